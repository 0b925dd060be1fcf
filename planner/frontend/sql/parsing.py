"""From text to the tree of one query, and from a table's name to its declaration."""

import logging
from collections.abc import Collection

from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from planner.frontend.refusal import QueryError, Refusal
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.grammars import Translated, as_written
from planner.frontend.sql.syntax import Node

MAX_LENGTH = 100_000
RECURSIVE = "recursive__"
"""Starts the name that the binder gives a recursive CTE."""

# What it would warn of is refused here, with its cause.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


def parse_translated(sql: str) -> Node:
    """The tree of what the binder wrote."""
    (tree,) = Translated().parse(sql)
    assert tree is not None
    return tree


def parse(text: str, dialect: Dialect) -> Node:
    if len(text) > MAX_LENGTH:
        raise QueryError(Refusal.LIMIT, f"the query is over the limit of {MAX_LENGTH:,} characters")
    try:
        trees = [each for each in as_written(dialect).parse(text) if each]
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        if "recursion" in first.get("description", ""):
            raise RecursionError from None
        where = f" at `{first['highlight']}`, on its line {first['line']}" if first else ""
        raise QueryError(Refusal.SYNTAX, f"this is not {dialect} SQL{where}") from None
    except SqlglotError:
        if "${" in text:
            raise QueryError(Refusal.VARIABLE, "a ${…} has no value; fill it in first") from None
        raise QueryError(Refusal.SYNTAX, "a quote or a comment is never closed") from None
    trees = [each for each in trees if not isinstance(each, exp.Semicolon)]
    if len(trees) != 1:
        raise QueryError(Refusal.SYNTAX, f"there are {len(trees)} statements, and a query is one")
    (tree,) = trees
    if not isinstance(tree, exp.Query) or tree.find(exp.DML, exp.DDL, exp.Into, exp.Command):
        raise QueryError(Refusal.UNSUPPORTED, "only a SELECT that changes nothing can be planned")
    if any(not select.expressions for select in tree.find_all(exp.Select)):
        raise QueryError(Refusal.SYNTAX, "a SELECT has no columns")
    if tree.find(exp.Placeholder, exp.Parameter):
        raise QueryError(Refusal.VARIABLE, "a query parameter has no value; write one in its place")
    return tree


def table_name(table: exp.Table, declared: Collection[str]) -> str:
    return declared_name(".".join(part.name.lower() for part in table.parts), declared)


def declared_name(name: str, declared: Collection[str]) -> str:
    """The declared name, if there is just one that it could be. Either may lack its schema."""
    alike = [
        each for each in declared if f".{name}".endswith(f".{each}") or each.endswith(f".{name}")
    ]
    return alike[0] if name not in declared and len(alike) == 1 else name


def is_recursive(table: exp.Table) -> bool:
    """Whether the table is a recursive CTE, which is the one kind that is not written out."""
    return table.name.startswith(RECURSIVE)

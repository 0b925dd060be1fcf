"""From text to the tree of one query, with its CTEs and views written out where they are used."""

import logging
from collections.abc import Collection, Mapping

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect as Grammar
from sqlglot.errors import ParseError, SqlglotError

from planner.frontend.refusal import QueryError, Refusal
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.grammars import Translated, as_written
from planner.frontend.sql.syntax import Node, size

MAX_LENGTH = 100_000
RECURSIVE = "recursive__"
"""Starts the name that the binder gives a recursive CTE."""

# What it would warn of is refused here, with its cause.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


def parse(text: str, dialect: Dialect) -> Node:
    return _parse(text, dialect, as_written(dialect))


def parse_translated(sql: str) -> Node:
    """The tree of what the binder wrote."""
    (tree,) = Translated().parse(sql)
    assert tree is not None
    for table in tree.find_all(exp.Table):
        table.meta["recursive"] = table.name.startswith(RECURSIVE)
    return tree


def grammar(dialect: Dialect) -> Grammar:
    return Grammar.get_or_raise(dialect.value)


def parse_folded(text: str, dialect: Dialect) -> Node:
    """With sqlglot's own nodes for functions, for a dialect that has no table."""
    return _parse(text, dialect, grammar(dialect))


def _parse(text: str, dialect: Dialect, read_by: Grammar) -> Node:
    if len(text) > MAX_LENGTH:
        raise QueryError(Refusal.LIMIT, f"the query is over the limit of {MAX_LENGTH:,} characters")
    try:
        trees = [each for each in read_by.parse(text) if each]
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
    return bool(table.meta.get("recursive"))


def written_out(tree: Node, views: Mapping[str, str], dialect: Dialect) -> Node:
    return _Inliner(views, dialect).query(tree, {}, ())


class _Inliner:
    def __init__(self, views: Mapping[str, str], dialect: Dialect) -> None:
        self._views, self._dialect, self._nodes = views, dialect, 0

    def query(
        self, tree: Node, ctes: Mapping[str, exp.CTE | None], within: tuple[str, ...]
    ) -> Node:
        ctes = dict(ctes)
        if block := tree.args.get("with_"):
            block.pop()
            kept = []
            for cte in block.expressions:
                name = cte.alias.lower()
                own = any(each.name.lower() == name for each in cte.this.find_all(exp.Table))
                recursive = own and bool(block.args.get("recursive"))
                cte.set(
                    "this", self.query(cte.this, ctes | {name: None} if recursive else ctes, within)
                )
                ctes[name] = None if recursive else cte
                kept += [cte] * recursive
            block.set("expressions", kept)
        for node in list(tree.walk(prune=lambda each: each is not tree and "with_" in each.args)):
            if node is not tree and "with_" in node.args:
                self.query(node, ctes, within)
            elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
                self._table(node, ctes, within)
        if block and block.expressions:
            tree.set("with_", block)
        return tree

    def _table(
        self, table: exp.Table, ctes: Mapping[str, exp.CTE | None], within: tuple[str, ...]
    ) -> None:
        name, columns = table.name.lower(), table.alias_column_names
        if not table.db and name in ctes:
            if (cte := ctes[name]) is None:
                table.meta["recursive"] = True
                return
            body, columns = cte.this.copy(), columns + cte.alias_column_names[len(columns) :]
        elif (view := table_name(table, self._views)) in self._views:
            if view in within:
                raise QueryError(Refusal.UNSUPPORTED, f"the view {view} reads itself")
            try:
                body = self.query(
                    parse_folded(self._views[view], self._dialect), {}, (*within, view)
                )
            except QueryError as error:
                raise QueryError(error.code, f"in the view {view}, {error.cause}") from None
        else:
            return
        self._nodes = size(body, self._nodes)
        alias = exp.TableAlias(
            this=exp.to_identifier(table.alias_or_name),
            columns=list(map(exp.to_identifier, columns)),
        )
        kept = {key: table.args.get(key) for key in ("joins", "pivots", "sample")}
        table.replace(exp.Subquery(this=body, alias=alias, **kept))

"""A SQL query as a tree of what its author wrote."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import sqlglot
from sqlglot import exp

from planner.regression.edits.trees import MAX_PARTS, Part

_DIALECTS = ("clickhouse", "postgres", "duckdb")
_WHOLE = (exp.Column, exp.Table, exp.Interval, exp.Literal, exp.DataType)
"""A change within one of these reads best as a change of all of it."""


def sql_trees(before: str, after: str) -> tuple[Part, Part] | None:
    """A snapshot has no dialect, so it is the one that prints both most nearly as they stand."""
    found = []
    for dialect in _DIALECTS:
        with suppress(sqlglot.errors.SqlglotError, RecursionError):
            trees = [sqlglot.parse_one(text, read=dialect) for text in (before, after)]
            if all(sum(1 for _ in tree.walk()) <= MAX_PARTS for tree in trees):
                old, new = (_part(tree, dialect) for tree in trees)
                foreign = _words(f"{old.text} {new.text}") - _words(f"{before} {after}")
                found.append((len(foreign), old, new))
    return min(found, key=lambda reading: reading[0])[1:] if found else None


def _words(text: str) -> set[str]:
    return set("".join(c if c.isalnum() else " " for c in text.lower()).split())


def _part(node: exp.Expr, dialect: str) -> Part:
    text = node.sql(dialect, comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)
    children = () if isinstance(node, _WHOLE) else tuple(_children(node, dialect))
    named = f"{node.key} {node.name}" if isinstance(node.args.get("this"), str) else node.key
    return Part(text, children, "" if isinstance(node, exp.Identifier) else named)


def _children(node: exp.Expr, dialect: str) -> Iterator[Part]:
    if isinstance(node, exp.Where | exp.Having):
        terms = node.this.flatten() if isinstance(node.this, exp.And) else [node.this]
        yield from (replace(_part(term, dialect), role="condition") for term in terms)
        return
    for key, value in sorted(node.args.items()):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, exp.Expr):
                yield replace(_part(child, dialect), role=_role(node, key), key=key)


def _role(parent: exp.Expr, key: str) -> str:
    roles: dict[type, str] = {exp.Select: "column", exp.Group: "group key", exp.Order: "sort key"}
    return roles.get(type(parent), "") if key == "expressions" else ""

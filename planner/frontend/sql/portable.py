"""A query's tree, rewritten so that DuckDB gives it the meaning that it had in its dialect."""

import re
from collections.abc import Mapping

from sqlglot import exp

from planner.frontend.refusal import QueryError, Refusal
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.kinds import Kind, Kinds
from planner.frontend.sql.parsing import grammar
from planner.frontend.sql.statistics import portable_aggregate
from planner.frontend.sql.syntax import (
    Node,
    bare,
    called,
    rewritten,
)
from planner.frontend.sql.table_functions import OTHERWISE_IN_POSTGRES, TABLE_FUNCTIONS
from planner.frontend.sql.times import portable_time
from planner.frontend.sql.zones import zoned
from planner.ir.facts import Table

_HARMLESS = ("settings", "format", "locks")
_PARSED_CALLS: Mapping[type[Node], str] = {
    exp.GenerateSeries: "generate_series",
    exp.Repeat: "repeat",
    exp.Unnest: "unnest",
}
"""The table functions that sqlglot has classes for."""


def portable(tree: Node, dialect: Dialect, tables: Mapping[str, Table]) -> Node:
    kinds = Kinds(tables)
    for node in tree.walk():
        _check(node, dialect)
    for select in list(tree.find_all(exp.Select)):
        _name_columns(select, dialect)

    def common(node: Node) -> Node | None:
        if isinstance(node, exp.Select):
            return _select(node)
        if isinstance(node, exp.Column) and dialect is not Dialect.DUCKDB:
            return _interpolated_decimal(node, kinds)
        if isinstance(node, exp.DateBin) and kinds.of(node.expression) is Kind.DATE:
            return None  # The bucket of a date is a date.
        if isinstance(node, exp.Xor):
            return exp.Paren(this=node)  # It is written for DuckDB as an OR, with no brackets.
        if isinstance(node, exp.EQ | exp.NEQ):
            return _membership(node)
        return portable_aggregate(node, clickhouse=False) or portable_time(node)

    def own(node: Node) -> Node | None:
        if isinstance(node, exp.Binary):
            kinds.of(node)  # From the leaves up, so that a long chain needs no recursion.
        if found := zoned(node, kinds, all_instants=False):
            return portable_time(found) or found
        if dialect is Dialect.POSTGRES:
            return _from_postgres(node, kinds)
        return None

    return rewritten(tree, lambda node: own(node) or common(node))


def _membership(node: exp.Binary) -> Node | None:
    """`= ANY` and `<> ALL` of a list that is written out are `IN` and `NOT IN`."""
    right = node.right
    if isinstance(node, exp.EQ):
        listed = [bare(right.this)] if isinstance(right, exp.Any) else []
    else:
        listed = right.expressions if called(right) == "all" else []
    if not (listed and isinstance(listed[0], exp.Array) and listed[0].expressions):
        return None
    if listed[0].find(exp.Query):
        return None
    test = exp.In(this=node.left, expressions=listed[0].expressions)
    return test if isinstance(node, exp.EQ) else exp.Paren(this=exp.Not(this=test))


def _check(node: Node, dialect: Dialect) -> None:
    if _is_incomplete(node):
        cause = "a call lacks an argument; check the dialect, since each has its own order"
        raise QueryError(Refusal.SYNTAX, cause)
    if isinstance(node, exp.Final | exp.TableSample):
        cause = "FINAL and SAMPLE depend on how a table is stored; remove them"
        raise QueryError(Refusal.UNSUPPORTED, cause)
    if isinstance(node, exp.Pivot) and not node.args.get("unpivot") and not node.find(exp.In):
        raise QueryError(Refusal.UNSUPPORTED, "a PIVOT must list its values with IN")
    if isinstance(node, exp.Group) and node.args.get("totals"):
        raise QueryError(Refusal.UNSUPPORTED, "WITH TOTALS is not supported; remove it")
    if isinstance(node, exp.Table) and not isinstance(source := node.this, exp.Identifier):
        name = _PARSED_CALLS.get(type(source)) or called(source)
        if name not in TABLE_FUNCTIONS:
            cause = "a table function reads what the planner cannot cost; name a table instead"
            raise QueryError(Refusal.UNSUPPORTED, cause)
        if dialect is Dialect.POSTGRES and name in OTHERWISE_IN_POSTGRES:
            cause = f"the table function {name} is another one in DuckDB; name a table instead"
            raise QueryError(Refusal.UNSUPPORTED, cause)


def _is_incomplete(node: Node) -> bool:
    """sqlglot lets these through."""
    match node:
        case exp.Quantile() | exp.ApproxQuantile():
            return not (node.this and node.args.get("quantile"))
        case exp.AggFunc() if node.arg_types.get("this"):
            return not node.this
        case exp.WithinGroup():
            return not node.expression
        case exp.Distinct():
            return isinstance(node.parent, exp.Func) and not node.expressions
        case _:
            return any(each is None for each in node.expressions)


def _name_columns(select: exp.Select, dialect: Dialect) -> None:
    """A column with no alias is named now, while it still reads as it was written."""
    for each in select.expressions:
        if not isinstance(each, exp.Alias | exp.Column | exp.Star) and not each.find(exp.Columns):
            if dialect is Dialect.POSTGRES:
                name = _postgres_name(each)
            else:
                name = grammar(dialect).generate(each, normalize_functions="lower", comments=False)
            each.replace(exp.alias_(each.copy(), name, quoted=True))


def _postgres_name(node: Node) -> str:
    """A column's or a function's name, through any casts."""
    while isinstance(node, exp.Cast | exp.Paren | exp.Filter | exp.WithinGroup | exp.Window):
        node = node.this
    if isinstance(node, exp.Column):
        return node.name
    if isinstance(node, exp.Binary) or not isinstance(node, exp.Func):
        return "?column?"
    written = grammar(Dialect.POSTGRES).generate(node, comments=False)
    return re.split(r"\W", written, maxsplit=1)[0].lower()


def _from_postgres(node: Node, kinds: Kinds) -> Node | None:
    """It truncates when both sides are integers, as DuckDB's `//` does. DuckDB has integers where
    it has none, such as a sum of counts. DuckDB's bare `numeric` keeps just three decimals."""
    if isinstance(node, exp.Div):
        division = exp.IntDiv if kinds.of(node) <= Kind.BIGINT else exp.Div
        return division(this=node.left, expression=node.right)
    if isinstance(node, exp.Cast) and node.to.this is exp.DType.DECIMAL and not node.to.expressions:
        return exp.cast(node.this, exp.DType.DOUBLE)
    if isinstance(node, exp.Dot) and node.this.name.lower() == "pg_catalog":
        return node.right
    return None


def _interpolated_decimal(node: exp.Column, kinds: Kinds) -> Node | None:
    """Only DuckDB interpolates a percentile of decimals as a decimal."""
    above = node.find_ancestor(exp.WithinGroup) if isinstance(node.parent, exp.Ordered) else None
    taken_by = above.this if above else node.parent
    interpolates = isinstance(taken_by, exp.PercentileCont | exp.ApproxQuantile | exp.Median)
    return (
        exp.cast(node, exp.DType.DOUBLE)
        if interpolates and kinds.of(node) is Kind.DECIMAL
        else None
    )


def _select(select: exp.Select) -> Node:
    for name in _HARMLESS:
        select.set(name, None)
    return select

"""From SQL text to an expression: aggregates over windows of rows, beneath one residual query."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from types import MappingProxyType

from sqlglot import exp
from sqlglot.errors import SqlglotError

from planner import operators as op
from planner.frontend.refusal import QueryError, Refusal, quoting
from planner.frontend.sql.blocks import lower_block
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.filters import variable
from planner.frontend.sql.idioms import without_counts
from planner.frontend.sql.inputs import Input, Setting
from planner.frontend.sql.parsing import parse_translated
from planner.frontend.sql.plain_rows import read_plain_rows
from planner.frontend.sql.rows import OtherShape, is_stored
from planner.frontend.sql.statistics import runnable
from planner.frontend.sql.syntax import Node, call, called, rewritten, sql
from planner.frontend.sql.translation import translate
from planner.frontend.sql.verbatim import is_verbatim
from planner.ir.expr import Expr
from planner.ir.facts import Table
from planner.ir.selection import Parameter
from planner.ir.workload import SqlSource


def lower(
    text: str,
    *,
    dialect: Dialect,
    tables: Mapping[str, Table] = MappingProxyType({}),
    views: Mapping[str, str] = MappingProxyType({}),
    offset: int = 0,
    datasource: str = "",
    parameters: Mapping[str, Parameter] = MappingProxyType({}),
    aggregates: bool = True,
    between_seconds: bool = False,
) -> Expr:
    """Lower a query, or raise `QueryError`. It reads no row.

    `offset` moves `now()` into the past. The text `'${name}'` stands for `parameters[name]`.
    Without `aggregates`, the residual query is the whole query, and reads only rows.

    >>> text = "SELECT max(v) AS top FROM t WHERE ts > now() - INTERVAL 5 MINUTE AND city = 'Oslo'"
    >>> print(lower(text, dialect=Dialect.DUCKDB).text)
    SELECT g.v0 AS "top" FROM input_0 AS g over (max(t{city="Oslo"}<v>[5m and later]))
    """
    setting = Setting(tables, offset, datasource, parameters)
    with quoting(text):
        try:
            translation = translate(
                text, dialect, tables, views, parameters.keys(), between_seconds=between_seconds
            )
            with _deeper():
                return _planned(parse_translated(translation.sql), setting, aggregates)
        except RecursionError:
            raise QueryError(Refusal.LIMIT, "the query is nested too deeply") from None
        except SqlglotError as error:
            cause = f"DuckDB has no way to say this: {str(error).splitlines()[0][:200]}"
            raise QueryError(Refusal.UNSUPPORTED, cause) from None


def lower_source(
    text: str,
    source: SqlSource,
    tables: Mapping[str, Table],
    *,
    aggregates: bool = True,
    between_seconds: bool = False,
) -> Expr:
    """As `lower`, from what a `Query` keeps."""
    return lower(
        text,
        dialect=Dialect(source.dialect),
        tables=tables,
        views=dict(source.views),
        offset=source.offset,
        datasource=source.datasource,
        parameters={parameter.name: parameter for parameter in source.parameters},
        aggregates=aggregates,
        between_seconds=between_seconds,
    )


@contextmanager
def _deeper() -> Iterator[None]:
    """A translation nests more deeply than the query that it is of."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit * 8)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def _planned(tree: Node, setting: Setting, aggregates: bool = True) -> Expr:
    tree = rewritten(tree, lambda node: _for_all(node, setting.parameters))
    if aggregates:
        tree = _with_blocks(tree, setting)
    for table in list(filter(is_stored, tree.find_all(exp.Table))):
        read_plain_rows(table, setting)
    return _residual(tree, setting)


def _for_all(node: Node, parameters: Mapping[str, Parameter]) -> Node | None:
    """A test against a variable that is set to All passes every row."""
    if not isinstance(node, exp.EQ | exp.NEQ | exp.In):
        return None
    used = (variable(each, parameters) for each in node.iter_expressions())
    everything = any(each and each.selects_all for each in used)
    return exp.Boolean(this=not isinstance(node, exp.NEQ)) if everything else None


def _with_blocks(tree: Node, setting: Setting) -> Node:
    """From the top down, so that an idiom is seen before the counts beneath it."""

    def lowered(node: Node) -> Node:
        if isinstance(node, exp.Select):
            with suppress(OtherShape):
                return lower_block(without_counts(node, setting.tables), setting)
            with suppress(OtherShape):
                return lower_block(node, setting)
        return node

    return tree.transform(lowered, copy=False)


def _residual(tree: Node, setting: Setting) -> Expr:
    used: dict[Input, int] = {}
    verbatim: dict[tuple[Input, int], bool] = {}
    tables = [each for each in tree.find_all(exp.Table, bfs=False) if "input" in each.meta]
    for table in tables:
        table.meta["groups"] = bool(setting.inputs[table.meta["input"]].relation.values)
    for table in tables:
        made, select = setting.inputs[table.meta["input"]], table.parent_select
        table.set("this", exp.to_identifier(f"input_{used.setdefault(made, len(used))}"))
        for n in range(made.relation.width):
            shown = (
                table.meta["groups"]
                and select
                and is_verbatim(select, {f"v{n}"}, is_top=made.is_top)
            )
            verbatim[made, n] = verbatim.get((made, n), True) and bool(shown)

    def final(node: Node) -> Node | None:
        if called(node) != "now":
            return runnable(node)
        now: Node = exp.cast(exp.Placeholder(this="now"), exp.DType.TIMESTAMPNTZ)
        return (
            exp.Paren(this=now - call("to_milliseconds", setting.offset)) if setting.offset else now
        )

    tree = rewritten(tree, final)
    left = {variable(each, setting.parameters) for each in tree.find_all(exp.Literal)}
    residual = op.ResidualQuery(
        sql(tree),
        tuple(each.relation for each in used),
        tuple(verbatim.values()),
        tuple(sorted(filter(None, left))),
    )
    return Expr(residual, tuple(expr for each in used for expr in each.exprs))

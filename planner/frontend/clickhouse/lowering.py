"""From a query's text to its blocks, and to an expression over them."""

from collections.abc import Mapping
from dataclasses import dataclass

from planner import operators as op
from planner.frontend.clickhouse.blocks import Block, block_of
from planner.frontend.clickhouse.declining import Cause, Declined
from planner.frontend.clickhouse.parsing import parse_query
from planner.frontend.clickhouse.scopes import Scope, makes_groups, reads_groups, selects_in
from planner.frontend.sql.dialects import Dialect
from planner.ir.expr import Expr
from planner.ir.facts import Table
from planner.ir.target import Target
from planner.ir.workload import Query, SqlSource, Usage


@dataclass(frozen=True, slots=True)
class Analysis:
    text: str
    """As it is saved. The blocks' spans are in this."""
    blocks: tuple[Block, ...] = ()
    """Each comes after those within it."""
    declined: tuple[Declined, ...] = ()
    """For each other SELECT that makes groups, or else for the whole query."""

    @property
    def expr(self) -> Expr:
        selects = tuple(Expr(op.AggregateTable(block.reading)) for block in self.blocks)
        return Expr(op.ClickHouseQuery(self.text), selects)


def analysis_of(query: Query, tables: Mapping[str, Table]) -> Analysis:
    return analyse(query.text, query.sql, query.usage, query.target, tables)


def analyse(
    text: str,
    source: SqlSource | None,
    usage: Usage,
    target: Target | None,
    tables: Mapping[str, Table],
) -> Analysis:
    template = usage.template
    text, blocks, declined = template.text if template else text, [], []
    try:
        if source is None or source.dialect != Dialect.CLICKHOUSE:
            raise Declined(Cause.OTHER_LANGUAGE)
        if usage.embedded:
            raise Declined(Cause.EMBEDDED)
        query = parse_query(text, template.macros if template else None)
        for item in query.selects[0].items:
            if not item.alias and any(part.selects for part in item.walk()):
                raise Declined(Cause.NAME, "ClickHouse numbers the subqueries in its name")
    except Declined as error:
        return Analysis(text, declined=(error,))
    views = {name for name, _ in source.views}
    for select, scope in selects_in(query, Scope(tables, template)):
        try:
            if makes_groups(select) and not reads_groups(select, scope):
                blocks.append(block_of(select, scope, approximate=target is not None))
        except Declined as error:
            is_view = error.cause is Cause.UNDECLARED and error.detail.lower() in views
            declined.append(
                Declined(Cause.ENGINE, f"{error.detail} is a view") if is_view else error
            )
    if not blocks and not declined:
        declined.append(Declined(Cause.NO_GROUPS))
    return Analysis(text, tuple(blocks), tuple(declined))

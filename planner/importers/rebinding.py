"""Binds the SQL queries on tables that no file declares, once the tables' data is given."""

from collections.abc import Mapping
from dataclasses import replace

from planner.analysis.selections import selections_in
from planner.frontend import QueryError
from planner.frontend.sql.tokens import unquoted
from planner.ir.facts import Column, Table
from planner.ir.workload import Query, SkippedQuery, Workload


def undeclared_tables(workload: Workload) -> set[str]:
    return {
        name for query in workload.queries if query.sql for name in _undeclared(workload, query)
    }


def _undeclared(workload: Workload, query: Query) -> set[str]:
    read = (selection for selection in selections_in(query.expr) if selection.rows)
    return {s.metric for s in read if s.metric and not workload.facts.table(s).columns}


def rebound(workload: Workload, columns: Mapping[str, Mapping[str, Column]]) -> Workload:
    """With the columns that each table's data has. A query that they refuse is skipped."""
    from planner.frontend.sql.lowering import lower_source

    tables = dict(workload.facts.tables)
    for name, own in columns.items():
        tables[name] = _with_columns(tables.get(name, Table()), own, _times(workload, name))
    queries: list[Query] = []
    skipped = list(workload.provenance.skipped)
    for query in workload.queries:
        if not query.sql or not _undeclared(workload, query):
            queries.append(query)
            continue
        try:
            expr = lower_source(query.text, query.sql, tables)
        except QueryError as error:
            cause = f"with the columns of its data, {error.cause}"
            skipped.append(SkippedQuery(query.id, query.text, error.code, cause, query.origin))
        else:
            queries.append(replace(query, expr=expr))
    return replace(
        workload,
        queries=tuple(queries),
        facts=replace(workload.facts, tables=tables),
        provenance=replace(workload.provenance, skipped=tuple(skipped)),
    )


def _times(workload: Workload, table: str) -> list[str]:
    """The columns that queries have taken for the table's time."""
    selections = selections_in(*(query.expr for query in workload.queries))
    return [unquoted(s.rows.time) for s in selections if s.rows and s.metric == table]


def _with_columns(table: Table, columns: Mapping[str, Column], times: list[str]) -> Table:
    if table.time_column:
        return replace(table, columns=columns)
    usable = [
        name for name in times if name in columns and columns[name].type in ("TIMESTAMP", "DATE")
    ]
    time = max(usable, key=usable.count, default="")
    return replace(table, columns=columns, time_column=time, time_assumed=bool(time))

"""The queries of a user's workload, in the form in which cases mix them in."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict

from fuzz.case import Document, text_of
from planner import operators as op
from planner.analysis.selections import selections_in
from planner.checking.answers.oracle import duckdb_answer
from planner.data.tables.loading import make_tables
from planner.frontend import QueryError
from planner.frontend.promql import is_promql
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.lowering import lower
from planner.functions.histograms import LE_BUCKETS
from planner.ir.expr import ValueType, walk
from planner.ir.facts import Table
from planner.ir.workload import Query, Workload
from planner.runtime.errors import EvaluationError


def seed_queries(workload: Workload) -> tuple[tuple[Document, ...], int]:
    """Each distinct one, and how many queries had to be left out."""
    tables = workload.facts.tables
    empty = make_tables(tables, {name: [] for name, table in tables.items() if table.columns})

    def accepts(text: str) -> bool:
        return not isinstance(duckdb_answer(text, tables, empty, 0), EvaluationError)

    seeds = [next(_seeds(query, tables, accepts), None) for query in workload.queries]
    distinct = {(text_of(seed), seed.get("dialect", "")): seed for seed in seeds if seed}
    return tuple(distinct[key] for key in sorted(distinct)), seeds.count(None)


def _seeds(
    query: Query, tables: Mapping[str, Table], accepts: Callable[[str], bool]
) -> Iterator[Document]:
    if query.expr.type is ValueType.TABLE:
        yield from _in_sql(query, tables, accepts)
    elif query.usage.promql and is_promql(query.expr):
        yield {"promql": query.text}
    # No text asks for that step alone, so witnesses could not write their queries.
    elif all(expr.operator != op.Function(LE_BUCKETS) for expr in walk(query.expr)):
        yield {"metricsql": query.text}


def _in_sql(
    query: Query, tables: Mapping[str, Table], accepts: Callable[[str], bool]
) -> Iterator[Document]:
    """Its text must stand alone, with no view or variable, on tables whose columns are known."""
    read = selections_in(query.expr)
    names = sorted({str(selection.metric) for selection in read})
    if not names or not all(name in tables and tables[name].columns for name in names):
        return
    # A lowered query does not say what dialect it was in. Any that reads it alike will do, and
    # DuckDB's is best, since DuckDB can then be asked.
    for dialect in sorted(Dialect, key=lambda dialect: dialect is not Dialect.DUCKDB):
        if dialect is Dialect.DUCKDB and not accepts(query.text):
            continue
        with suppress(QueryError):
            alone = lower(query.text, dialect=dialect, tables=tables, datasource=read[0].datasource)
            if alone == query.expr:
                sources = {name: _declaration(tables[name]) for name in names}
                yield {"sql": query.text, "dialect": dialect.value, "sources": sources}


def _declaration(table: Table) -> Document:
    given = asdict(
        table, dict_factory=lambda pairs: {k: v for k, v in pairs if v not in (None, "")}
    )
    # Witnesses need windows that end, so a seed's time column is always declared.
    del given["time_assumed"]
    return {"type": "table", **given}

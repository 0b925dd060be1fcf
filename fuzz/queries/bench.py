"""Answers many queries over the rows that cases are proved on, as `planner run` does."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, TypeAlias

from fuzz.queries import tables
from planner.checking.engines import Engine
from planner.checking.engines.comparing import difference
from planner.data.tables.loading import make_tables
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.lowering import lower
from planner.importers.loader import load_document
from planner.ir.workload import Query, Workload
from planner.runtime.engine import run_baseline
from planner.runtime.samples import Samples
from planner.runtime.values import Table

Outcome: TypeAlias = list[tuple[Any, ...]] | str
"""A query's rows, or why it failed."""

_NOW = (tables.NOW - datetime(1970, 1, 1)) // timedelta(milliseconds=1)


class Bench:
    """The table is declared to be large, so that plans keep panes wherever they can."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self._rows = dialect, tables.rows(dialect)
        query = {"sql": "SELECT 1", "dialect": dialect.value, "every": "1m", "phase": "0s"}
        facts = {tables.EVENTS: {"time_column": "ts", "rows_per_second": 20_000}}
        schema = {"dialect": dialect.value, "sql": tables.ddl(dialect)}
        self._workload = load_document({"schema": schema, "sources": facts, "queries": [query]})
        self.tables = self._workload.facts.tables
        loaded = {
            name: [list(map(tables.as_loaded, row)) for row in rows]
            for name, rows in self._rows.items()
        }
        self._database = make_tables(self.tables, loaded)

    def fill(self, engine: Engine) -> None:
        engine.create(tables.ddl(self.dialect))
        for name, rows in self._rows.items():
            engine.load(name, rows)

    def query(self, sql: str) -> Query:
        """Raises `QueryError`."""
        expr = lower(sql, dialect=self.dialect, tables=self.tables)
        return replace(self._workload.queries[0], id=sql, text=sql, expr=expr)

    def baselines(self, queries: Sequence[Query]) -> Mapping[str, Outcome]:
        answers = run_baseline(self._of(queries), Samples.empty(), _NOW, _NOW, self._database)
        return {answer.query: _outcome(answer.result) for answer in answers}

    def _of(self, queries: Sequence[Query]) -> Workload:
        return replace(self._workload, queries=tuple(queries))


def _outcome(result: object) -> Outcome:
    return list(result.rows) if isinstance(result, Table) else str(result)


def disagreement(sql: str, expected: Sequence[Sequence[Any]], found: Outcome) -> str | None:
    """A query that has an ORDER BY of its own must leave no ties."""
    if isinstance(found, str):
        return f"it fails: {found}"
    outermost = re.sub(r"'[^']*'", "", sql)
    while (flatter := re.sub(r"\([^()]*\)", "", outermost)) != outermost:
        outermost = flatter
    ordered = "ORDER BY" in outermost and not re.search(r"WITH TIES", outermost)
    if (problem := difference(expected, found, ordered=ordered)) and len(expected) == len(found):
        for place in range(len(found[0]) if len(found[0]) == len(expected[0]) > 2 else 0):
            own = ([(row[place],) for row in rows] for rows in (expected, found))
            if narrower := difference(*own, ordered=ordered):
                return f"in column {place + 1}, {narrower}"
    return problem

"""Holds the baseline's answers to SQL against the real engine's, which owe nothing to ours.

`check` holds the plan to the baseline. Those share a translation, so only this sees its faults.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from random import Random

from planner.analysis.selections import selections_in
from planner.checking.engines import (
    Engine,
    EngineError,
    EngineUnavailableError,
    Result,
    open_engine,
)
from planner.checking.engines.clock import at_time
from planner.checking.engines.question import Question, UnaskableError, question_of
from planner.checking.engines.schema import create_table
from planner.checking.engines.verdicts import mismatch
from planner.frontend.sql.dialects import Dialect
from planner.ir.expr import ValueType
from planner.ir.facts import Column
from planner.ir.time import EPOCH
from planner.ir.workload import Query, Workload
from planner.runtime.engine import run_baseline
from planner.runtime.labels import format_time
from planner.runtime.samples import Samples
from planner.runtime.tables.database import Database, quoted, stored
from planner.runtime.tables.faults import row_reads
from planner.runtime.tables.limits import OverLimitError
from planner.runtime.timeline import evaluation_times
from planner.runtime.values import Table


@dataclass(frozen=True, slots=True)
class Consultation:
    """What came of asking the real engine about one query."""

    engine: str = ""
    """Its name and version, if it was asked."""
    breach: str | None = None
    note: str | None = None


def consult(workload: Workload, tables: Database, start: int, end: int) -> dict[str, Consultation]:
    """For each SQL query, at its first evaluation and its last."""
    with ExitStack() as stack:
        oracle = _Oracle(workload, tables, stack)
        sql = (query for query in workload.queries if query.expr.type is ValueType.TABLE)
        return {query.id: oracle.consult(query, start, end) for query in sql}


class _Oracle:
    def __init__(self, workload: Workload, tables: Database, stack: ExitStack) -> None:
        self._workload, self._tables, self._stack = workload, tables, stack
        self._engines: dict[tuple[Dialect, bool], Engine] = {}
        self._held: dict[Engine, object] = {}

    def consult(self, query: Query, start: int, end: int) -> Consultation:
        try:
            question, times = self._question(query), evaluation_times(query.schedule, start, end)
            found = [self._at(query, question, time) for time in _first_and_last(times)]
        except (UnaskableError, EngineUnavailableError) as error:
            return Consultation(note=f"the real engine was not asked, since {error}")
        return max(
            found, key=lambda one: (bool(one.breach), bool(one.note)), default=Consultation()
        )

    def _question(self, query: Query) -> Question:
        # The texts and types in a stored plan may have been edited since they were accepted.
        if not (source := query.sql) or not query.origin:
            raise UnaskableError("a stored plan's text is not trusted; check its files instead")
        if "${" in query.text:
            raise UnaskableError("it has a variable with no value")
        read = {selection.metric or "" for selection in selections_in(query.expr)}
        views = {name: sql for name, sql in source.views if name not in read}
        return question_of(query.text, Dialect(source.dialect), read, views)

    def _at(self, query: Query, question: Question, time: int) -> Consultation:
        alone = replace(self._workload, queries=(query,))
        (answer,) = run_baseline(alone, Samples.empty(), time, time, self._tables)
        shifted = time - (query.sql.offset if query.sql else 0)
        now, cut = EPOCH + timedelta(milliseconds=shifted), self._cut_off(query, time, shifted)
        name, when = self._engine(question.dialect).version, f"at {format_time(time)}"

        def ask(sql: str, *, reordered: bool = False) -> Result:
            return self._filled(question, now, cut, reordered).ask(sql, now)

        try:
            if not isinstance(answer.result, Table):
                ask(question.sql)
                return Consultation(name, f"{when}, {name} answers and we fail: {answer.result}")
            found = mismatch(answer.result.rows, question, ask, partial(ask, reordered=True))
        except EngineError as error:
            if isinstance(answer.result, Table):
                return Consultation(note=f"{when}, {name} gives no answer: {error}")
            return Consultation(name)
        if found and found.excuse:
            return Consultation(name, note=f"{when}, {name} differs, but {found.excuse}")
        return Consultation(name, f"{when}, by {name}, {found.account}" if found else None)

    def _cut_off(self, query: Query, time: int, now: int) -> frozenset[str]:
        """The tables whose later rows have not arrived."""
        ahead: dict[str, set[bool]] = {}
        for _, window, selection in row_reads(query.expr):
            if self._workload.facts.table(selection).hides_later_rows:
                end = (window.at if isinstance(window.at, int) else time) - window.offset
                ahead.setdefault(selection.metric or "", set()).add(end > now)
        if any(len(ways) > 1 for ways in ahead.values()):
            raise UnaskableError("only a part of it reads rows that are later than now")
        return frozenset(name for name, ways in ahead.items() if True not in ways)

    def _engine(self, dialect: Dialect, *, reordered: bool = False) -> Engine:
        if (dialect, reordered) not in self._engines:
            engine = self._stack.enter_context(open_engine(dialect))
            engine.limit(self._tables.limits)
            self._engines[dialect, reordered] = engine
        return self._engines[dialect, reordered]

    def _filled(
        self, question: Question, now: datetime, cut: frozenset[str], reordered: bool
    ) -> Engine:
        engine, dialect = self._engine(question.dialect, reordered=reordered), question.dialect
        tables = {
            name: create_table(spelled, self._columns(name, question), dialect)
            for name, spelled in question.tables.items()
        }
        views = [
            f"CREATE VIEW {quoted(name)} AS {at_time(sql, dialect, now)}"
            for name, sql in question.views.items()
        ]
        if self._held.get(engine) != (contents := (tables, views, cut, cut and now)):
            self._held.pop(engine, None)
            try:
                engine.clear()
                for name, ddl in tables.items():
                    engine.create(ddl)
                    rows = self._rows(name, now if name in cut else None)
                    if reordered:
                        Random(0).shuffle(rows)
                    engine.load(question.tables[name], rows)
                for view in views:
                    engine.create(view)
            except EngineError as error:
                raise UnaskableError(f"its tables cannot be made there: {error}") from None
            self._held[engine] = contents
        return engine

    def _columns(self, name: str, question: Question) -> dict[str, Column]:
        """By their names in the engine. A file may have more than are declared."""
        declared = self._declared(name)
        everything = f"FROM {stored(name)} LIMIT 0"
        names, types = self._tables.rows(everything)[0], self._tables.types(everything)
        columns = declared or {n: Column(str(kind)) for n, kind in zip(names, types, strict=True)}
        return {
            (column.declared and column.declared.name) or question.column(label): column
            for label, column in columns.items()
        }

    def _declared(self, name: str) -> dict[str, Column]:
        table = self._workload.facts.tables.get(name)
        return dict(table.columns) if table else {}

    def _rows(self, name: str, until: datetime | None) -> list[tuple[object, ...]]:
        sql = f"SELECT {', '.join(map(quoted, self._declared(name))) or '*'} FROM {stored(name)}"
        if until:
            time = quoted(self._workload.facts.tables[name].time_column)
            sql += f" WHERE ({time} > TIMESTAMP '{until}') IS NOT TRUE"
        try:
            return self._tables.rows(sql)[1]
        except OverLimitError:
            raise UnaskableError(f"{name} is too large to be copied there") from None


def spell_oracles(consulted: Mapping[str, Consultation]) -> str:
    """The first line of a check's report."""
    asked = Counter(found.engine for found in consulted.values() if found.engine)
    engines = (f"{name} for {n:,} {'query' if n == 1 else 'queries'}" for name, n in asked.items())
    line = "Oracle: the baseline, which is this planner running each query by itself over raw data."
    return line + f" It is held to {' and '.join(engines)}." * bool(asked)


def _first_and_last(times: Iterator[int]) -> list[int]:
    listed = list(times)
    return sorted({*listed[:1], *listed[-1:]})

"""Holds the baseline's answers to SQL against the real engine's, which owe nothing to ours.

`check` holds the plan to the baseline. Those share a translation, so only this sees its faults.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cache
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
from planner.runtime.answer import Answer
from planner.runtime.engine import run_baseline
from planner.runtime.labels import format_time
from planner.runtime.samples import Samples
from planner.runtime.tables.database import Database, quoted, stored
from planner.runtime.tables.faults import row_reads
from planner.runtime.tables.limits import OverLimitError
from planner.runtime.timeline import evaluation_times
from planner.runtime.values import Table


class Agreement(StrEnum):
    SAME = "agree"
    BOTH_FAIL = "fail in both"
    EXCUSED = "differ, and both may be right"
    NOT_ASKED = "not asked"
    ENGINE_FAILS = "fail only in the engine"
    WE_FAIL = "fail only here"
    WRONG = "wrong"


@dataclass(frozen=True, slots=True)
class Consultation:
    """What came of asking the real engine about one query."""

    agreement: Agreement = Agreement.NOT_ASKED
    engine: str = ""
    """Its name and version, if it gave an answer or failed as we did."""
    account: str | None = None

    @property
    def breach(self) -> str | None:
        return self.account if self.agreement in (Agreement.WRONG, Agreement.WE_FAIL) else None

    @property
    def note(self) -> str | None:
        return None if self.breach else self.account


def consult(workload: Workload, tables: Database, start: int, end: int) -> dict[str, Consultation]:
    """For each SQL query, at its first evaluation and its last."""
    with ExitStack() as stack:

        @cache
        def engine_of(dialect: Dialect) -> Engine:
            engine = stack.enter_context(open_engine(dialect))
            engine.limit(tables.limits)
            return engine

        def worst(query: Query) -> Consultation:
            alone = replace(workload, queries=(query,))
            found = [
                oracle.judge(query, answer)
                for time in _first_and_last(evaluation_times(query.schedule, start, end))
                for answer in run_baseline(alone, Samples.empty(), time, time, tables)
            ]
            return max(found, key=lambda c: (bool(c.breach), bool(c.note)), default=Consultation())

        oracle = Oracle(workload, tables, engine_of)
        return {q.id: worst(q) for q in workload.queries if q.expr.type is ValueType.TABLE}


class Oracle:
    """It fills an engine with the tables that a query reads, and keeps them for the next.

    With `strict`, only evidence of a tie or of an estimate excuses a difference. That suits small
    tables, and queries that were written to have one answer.
    """

    def __init__(
        self,
        workload: Workload,
        tables: Database,
        engine_of: Callable[[Dialect], Engine],
        *,
        strict: bool = False,
    ) -> None:
        self._workload, self._tables, self._engine_of = workload, tables, engine_of
        self._strict = strict
        self._held: dict[Dialect, tuple[object, Mapping[str, object]]] = {}

    def judge(self, query: Query, answer: Answer) -> Consultation:
        try:
            return self._judge(query, self._question(query), answer)
        except (UnaskableError, EngineUnavailableError) as error:
            return Consultation(account=f"the real engine was not asked, since {error}")

    def _question(self, query: Query) -> Question:
        # The texts and types in a stored plan may have been edited since they were accepted.
        if not (source := query.sql) or not query.origin:
            raise UnaskableError("a stored plan's text is not trusted; check its files instead")
        if "${" in query.text:
            raise UnaskableError("it has a variable with no value")
        read = {selection.metric or "" for selection in selections_in(query.expr)}
        views = {name: sql for name, sql in source.views if name not in read}
        return question_of(query.text, Dialect(source.dialect), read, views)

    def _judge(self, query: Query, question: Question, answer: Answer) -> Consultation:
        time, ours = answer.time, answer.result
        shifted = time - (query.sql.offset if query.sql else 0)
        now, cut = EPOCH + timedelta(milliseconds=shifted), self._cut_off(query, time, shifted)
        name, when = self._engine_of(question.dialect).version, f"at {format_time(time)}"

        def ask(sql: str, order: int = 0) -> Result:
            return self._filled(question, now, cut, order).ask(sql, now)

        try:
            if not isinstance(ours, Table):
                ask(question.sql)
                account = f"{when}, {name} answers and we fail: {ours}"
                return Consultation(Agreement.WE_FAIL, name, account)
            found = mismatch(ours.rows, question, ask, strict=self._strict)
        except EngineError as error:
            if not isinstance(ours, Table):
                return Consultation(Agreement.BOTH_FAIL, name)
            account = f"{when}, {name} gives no answer: {error}"
            return Consultation(Agreement.ENGINE_FAILS, account=account)
        if found is None:
            return Consultation(Agreement.SAME, name)
        if found.excuse:
            return Consultation(
                Agreement.EXCUSED, name, f"{when}, {name} differs, but {found.excuse}"
            )
        return Consultation(Agreement.WRONG, name, f"{when}, by {name}, {found.account}")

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

    def _filled(self, question: Question, now: datetime, cut: frozenset[str], order: int) -> Engine:
        engine, dialect = self._engine_of(question.dialect), question.dialect
        tables = {
            name: (list(create_table(spelled, self._columns(name, question), dialect)), until)
            for name, spelled in question.tables.items()
            for until in [now if name in cut else None]
        }
        views = [
            f"CREATE VIEW {quoted(name)} AS {at_time(sql, dialect, now)}"
            for name, sql in question.views.items()
        ]
        setting, held = self._held.pop(dialect, (None, {}))
        if setting != (views, order) or any(held.get(name) != tables[name] for name in tables):
            try:
                engine.clear()
                # Two tables may have one enum.
                for ddl in dict.fromkeys(ddl for own, _ in tables.values() for ddl in own):
                    engine.create(ddl)
                for name, (_, until) in tables.items():
                    engine.load(question.tables[name], _in_order(self._rows(name, until), order))
                for view in views:
                    engine.create(view)
            except EngineError as error:
                raise UnaskableError(f"its tables cannot be made there: {error}") from None
            held = tables
        self._held[dialect] = (views, order), held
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


def _in_order(rows: list[tuple[object, ...]], order: int) -> list[tuple[object, ...]]:
    """Order 0 is their own, 1 is its reverse, and any other is a shuffle."""
    return Random(order).sample(rows, len(rows)) if order > 1 else rows[:: -1 if order else 1]


def spell_oracles(consulted: Mapping[str, Consultation]) -> str:
    """The first line of a check's report."""
    asked = Counter(found.engine for found in consulted.values() if found.engine)
    engines = (f"{name} for {n:,} {'query' if n == 1 else 'queries'}" for name, n in asked.items())
    line = "Oracle: the baseline, which is this planner running each query by itself over raw data."
    return line + f" It is held to {' and '.join(engines)}." * bool(asked)


def _first_and_last(times: Iterator[int]) -> list[int]:
    listed = list(times)
    return sorted({*listed[:1], *listed[-1:]})

"""The real engine's verdict on each query of a workload, where one failure hides nothing else."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from planner.checking.engines import Engine
from planner.checking.engines.oracle import Agreement, Oracle
from planner.checking.engines.question import code_of
from planner.frontend.refusal import QueryError
from planner.frontend.sql.binding.values import LIMIT
from planner.frontend.sql.lowering import lower_source
from planner.frontend.sql.tokens import Token, closing
from planner.ir.schedule import Schedule
from planner.ir.workload import Query, Workload
from planner.runtime.answer import Answer
from planner.runtime.engine import run_baseline
from planner.runtime.samples import Samples
from planner.runtime.tables.database import Database
from planner.runtime.timeline import evaluation_times
from planner.runtime.values import Table

_LIMITS = re.compile(f"{LIMIT}|Failure in decode")
"""The failures that docs/sql.md states."""
_ONE_SIDED = (Agreement.WE_FAIL, Agreement.ENGINE_FAILS)
_CLAUSES = ("from", "where", "group", "order", "limit", "having", "union", "except", "intersect")


@dataclass(frozen=True, slots=True)
class Judgement:
    query: Query
    answer: Answer
    agreement: Agreement
    account: str

    @property
    def is_fault(self) -> bool:
        return self.agreement in (Agreement.WRONG, *_ONE_SIDED)

    @property
    def has_rows(self) -> bool:
        return isinstance(self.answer.result, Table) and bool(self.answer.result.rows)


class Judge:
    """`asked_as` has the engine's text for each query that uses one of our extensions."""

    def __init__(
        self, workload: Workload, tables: Database, engine: Engine, asked_as: Mapping[str, str]
    ) -> None:
        self._workload, self._tables, self._asked_as = workload, tables, asked_as
        self._dialect = engine.dialect
        self._oracle = Oracle(workload, tables, lambda _: engine, strict=True)

    def judgements(self, queries: Sequence[Query], start: int) -> Iterator[Judgement]:
        """At each query's first evaluation. Where a query fails, or may differ, each of its columns
        is judged alone."""
        due: dict[int, list[Query]] = defaultdict(list)
        for query in queries:
            due[next(evaluation_times(query.schedule, start, 2**62))].append(query)
        for time, own in due.items():
            asked = [(query, self._asked_as.get(query.text, query.text)) for query in own]
            for (query, theirs), whole in zip(asked, self._judged(asked, time), strict=True):
                if whole.agreement in (Agreement.SAME, Agreement.NOT_ASKED):
                    yield whole
                    continue
                texts = zip(self._columns(query.text), self._columns(theirs), strict=False)
                parts = list(map(self._fairly, self._judged(self._lowered(query, *texts), time)))
                yield from parts
                if not parts or all(part.agreement is Agreement.SAME for part in parts):
                    yield self._fairly(whole)

    def _judged(self, asked: Sequence[tuple[Query, str]], time: int) -> list[Judgement]:
        once = [replace(q, id=str(n), schedule=Schedule()) for n, (q, _) in enumerate(asked)]
        workload = replace(self._workload, queries=tuple(once))
        answers = run_baseline(workload, Samples.empty(), time, time, self._tables) if once else ()
        by_id, found = {answer.query: answer for answer in answers}, []
        for number, (query, theirs) in enumerate(asked):
            answer = by_id[str(number)]
            said = self._oracle.judge(replace(query, text=theirs), answer)
            found.append(Judgement(query, answer, said.agreement, said.account or ""))
        return found

    def _fairly(self, judged: Judgement) -> Judgement:
        """A failure on one side is no fault at a stated limit, or where the other side skipped a
        part that it would have failed in too."""
        if judged.agreement not in _ONE_SIDED:
            return judged
        if judged.agreement is Agreement.WE_FAIL and _LIMITS.search(judged.account):
            return replace(judged, agreement=Agreement.EXCUSED, account="past a stated limit")
        texts = (f"SELECT {part} FROM events" for part in self._parts(judged.query.text))
        lowered = self._lowered(judged.query, *((text, text) for text in texts))
        for part in self._judged(lowered, judged.answer.time):
            if part.agreement is Agreement.BOTH_FAIL:
                account = f"both fail in {part.query.text}, which one of them skips"
                return replace(judged, agreement=Agreement.EXCUSED, account=account)
        return judged

    def _lowered(self, like: Query, *texts: tuple[str, str]) -> list[tuple[Query, str]]:
        assert like.sql
        found = []
        for ours, theirs in dict.fromkeys(texts):
            with suppress(QueryError):
                expr = lower_source(ours, like.sql, self._workload.facts.tables)
                found.append((replace(like, text=ours, expr=expr), theirs))
        return found

    def _columns(self, sql: str) -> list[str]:
        """A SELECT of three columns or more, with only the first and one other."""
        code, commas, depth = code_of(sql, self._dialect), list[Token](), 0
        for token in code if code[0].text.lower() == "select" else ():
            depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
            commas += [token] if not depth and token.text == "," else []
            if not depth and sql.startswith("FROM events", token.start) and len(commas) > 1:
                first, rest = sql[: commas[0].end], sql[token.start :]
                ends = zip(commas, [*commas[1:], token], strict=True)
                return [
                    f"{first} {sql[one.end : other.start].strip()} {rest}" for one, other in ends
                ]
        return []

    def _parts(self, sql: str) -> Iterator[str]:
        """Each call, thing in parentheses and item of a list. Some are no expressions."""
        code = code_of(sql, self._dialect)
        for place, token in enumerate(code):
            if token.text == "(":
                end = code[closing(code, place)].end
                yield sql[token.start : end]
                yield sql[code[max(place - 1, 0)].start : end]
            if token.text.lower() in ("(", ",", "select", "where"):
                last = place + 1
                while last < len(code) and code[last].text.lower() not in (",", ")", *_CLAUSES):
                    last = closing(code, last) + 1 if code[last].text == "(" else last + 1
                yield sql[token.end : code[last - 1].end]

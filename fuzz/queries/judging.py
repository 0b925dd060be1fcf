"""Drawn queries, each judged by the real engine."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from random import Random

from fuzz.queries.bench import Bench, Outcome, disagreement
from fuzz.queries.drawing import Drawer
from fuzz.queries.proofs import plain
from fuzz.queries.tables import NOW
from planner.checking.engines import Engine, EngineError
from planner.frontend.refusal import QueryError
from planner.frontend.sql.binding.values import LIMIT
from planner.frontend.sql.languages import language_of
from planner.ir.workload import Query

_LIMITS = re.compile(f"{LIMIT}|Failure in decode")
"""The failures that docs/sql.md states."""
_BATCH = 16
_BATCHES_ON_ONE_TABLE = 40


class Verdict(StrEnum):
    AGREES = "agree"
    REFUSED = "refused"
    PAST_LIMIT = "past a stated limit"
    BOTH_FAIL = "fail in both"
    ENGINE_FAILS = "fail only in the engine"
    WE_FAIL = "fail only here"
    WRONG = "wrong"


@dataclass(frozen=True, slots=True)
class Judgement:
    sql: str
    verdict: Verdict
    detail: str = ""


def judgements(
    engine: Engine, seed: int, *, planned: bool = True, having: str = ""
) -> Iterator[Judgement]:
    """Without end, and no query twice. Only those that have the text `having` are asked."""
    language, random, seen = language_of(engine.dialect), Random(seed), set[str]()
    drawer = Drawer(language, dict(Bench(engine.dialect).tables), random)
    drawn = drawer.queries()
    fresh = (sql for sql in drawn if having in sql and sql not in seen and not seen.add(sql))  # type: ignore[func-returns-value]
    while True:
        bench = Bench(engine.dialect, random.randrange(2**32))
        engine.clear()
        bench.fill(engine)
        for _ in range(_BATCHES_ON_ONE_TABLE):
            queries: list[Query] = []
            for sql in islice(fresh, _BATCH):
                try:
                    queries.append(bench.query(sql))
                except QueryError as error:
                    yield Judgement(sql, Verdict.REFUSED, error.cause.rpartition(", in: ")[0])
            if queries:
                found = {"baseline": bench.baselines(queries)}
                found |= {"plan": bench.planned(queries)} if planned else {}
                for query in queries:
                    judged = _judged(engine, query.text, {k: found[k][query.id] for k in found})
                    if judged.verdict is not Verdict.AGREES:
                        drawer.avoid(query.text)
                    yield judged


def _judged(engine: Engine, sql: str, found: dict[str, Outcome]) -> Judgement:
    try:
        expected = plain(engine.ask(sql, NOW).rows)
    except EngineError as error:
        fails = all(isinstance(outcome, str) for outcome in found.values())
        return Judgement(sql, Verdict.BOTH_FAIL if fails else Verdict.ENGINE_FAILS, str(error))
    if all(isinstance(outcome, str) and _LIMITS.search(outcome) for outcome in found.values()):
        return Judgement(sql, Verdict.PAST_LIMIT, str(found["baseline"]))
    for how, outcome in found.items():
        if problem := disagreement(sql, expected, plain(outcome)):
            verdict = Verdict.WE_FAIL if isinstance(outcome, str) else Verdict.WRONG
            return Judgement(sql, verdict, f"as {how}, {problem}")
    return Judgement(sql, Verdict.AGREES)

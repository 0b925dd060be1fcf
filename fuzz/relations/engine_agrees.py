"""A dialect's real engine runs a query's own text, and must give the baseline's answer.

`same-answers` and `any-plan` then tie the other plans to that baseline, on the same rows.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from fuzz.engines import CLICKHOUSE, DUCKDB, POSTGRES
from fuzz.queries.judging import Judge, Judgement
from fuzz.relations.comparison import refuted
from fuzz.relations.relation import HOLDS, Outcome, Relation, Verdict
from fuzz.relations.running import Rehearsal
from fuzz.relations.trial import Trial
from planner.checking.engines.oracle import Agreement
from planner.frontend.sql.dialects import Dialect

ENGINES = {Dialect.DUCKDB: DUCKDB, Dialect.CLICKHOUSE: CLICKHOUSE, Dialect.POSTGRES: POSTGRES}
_REASONS = {
    Agreement.WRONG: "an answer is not {}'s",
    Agreement.WE_FAIL: "a query fails that {} answers",
    Agreement.ENGINE_FAILS: "a query is answered that {} fails",
}


def judgements(trial: Trial, dialect: Dialect) -> Iterator[Judgement]:
    """There are none where the engine is absent."""
    case, asked_as = trial.case, trial.case.extra.get("asked_as", {})
    queries = [q for q in trial.workload.queries if q.sql and q.sql.dialect == dialect]
    if queries and (engine := trial.engine(ENGINES[dialect])):
        tables = Rehearsal(trial.workload, case.data).tables
        assert tables
        yield from Judge(trial.workload, tables, engine, asked_as).judgements(
            queries, case.data.start
        )


def _check(dialect: Dialect, trial: Trial) -> Outcome | None:
    return verdict(trial, dialect, judgements(trial, dialect))


def verdict(trial: Trial, dialect: Dialect, found: Iterable[Judgement]) -> Outcome | None:
    compared, undecided = [], None
    for judged in found:
        if judged.is_fault:
            query = judged.query
            detail = f"query {query.id}, as `{query.text}`: {judged.account}"
            return refuted(trial, _REASONS[judged.agreement].format(ENGINES[dialect].name), detail)
        if judged.agreement is Agreement.SAME:
            compared.append(judged.has_rows)
        else:
            undecided = Outcome(Verdict.INCONCLUSIVE, f"the answers {judged.agreement}")
    return replace(HOLDS, compared=len(compared), nonempty=sum(compared)) if compared else undecided


ENGINES_AGREE = tuple(
    Relation(
        f"{dialect}-agrees",
        f"A SQL query's answer is the one that {engine.name} gives for its text.",
        partial(_check, dialect),
        searches=False,
    )
    for dialect, engine in ENGINES.items()
)

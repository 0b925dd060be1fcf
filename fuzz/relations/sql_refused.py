"""SQL that is ill-typed or not listed is refused with its cause. It never crashes the planner, and
what is accepted has the engine's answer."""

from dataclasses import replace

from fuzz.queries.judging import Judge
from fuzz.relations.engine_agrees import ENGINES, verdict
from fuzz.relations.relation import HOLDS, Outcome, Relation, Verdict
from fuzz.relations.running import Rehearsal
from fuzz.relations.trial import Trial
from planner.frontend import QueryError
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.lowering import lower
from planner.frontend.sql.translation import translate
from planner.ir.workload import Query

_MOST_JUDGED = 12


def _check(trial: Trial) -> Outcome | None:
    workload, accepted = trial.workload, list[Query]()
    dialect = Dialect(trial.case.workload["schema"]["dialect"])
    with_engine = trial.chooser()((True, False))
    for place, mistake in enumerate(trial.case.extra["mistakes"]):
        sql, name = mistake["sql"], mistake.get("named", "")
        tables = {} if mistake.get("undeclared") else workload.facts.tables
        try:
            translate(sql, dialect, tables, {})
            # The rest takes far longer, so only some that are accepted go on.
            if mistake.get("judged") and with_engine and len(accepted) < _MOST_JUDGED:
                expr = lower(sql, dialect=dialect, tables=tables)
                accepted.append(replace(workload.queries[0], text=sql, expr=expr))
            elif not tables and place % 4 == 0:
                lower(sql, dialect=dialect)
        except QueryError as error:
            if name not in error.cause.lower():
                detail = f"`{sql}` is refused, but not for {name}: {error.cause}"
                return Outcome(Verdict.VIOLATED, "a refusal does not name its cause", detail)
        except Exception as error:
            error.add_note(f"The query is `{sql}`.")
            raise
        else:
            if name:
                return Outcome(
                    Verdict.VIOLATED, "an unknown name is accepted", f"It is in `{sql}`."
                )
    if not (accepted and (engine := trial.engine(ENGINES[dialect]))):
        return HOLDS
    tables_ = Rehearsal(workload, trial.case.data).tables
    assert tables_
    judged = Judge(workload, tables_, engine, {}).judgements(accepted, trial.case.data.start)
    found = verdict(trial, dialect, judged)
    return HOLDS if found is None or found.verdict is Verdict.INCONCLUSIVE else found


SQL_REFUSED = Relation(
    "sql-refused",
    "Wrong SQL is refused by name, and never crashes.",
    _check,
    generators=("sql-mistakes",),
)

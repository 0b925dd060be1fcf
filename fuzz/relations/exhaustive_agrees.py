"""Trying every plan of Stage 2 gives the cost that pruning and the MILP gave.

Where the whole workload is too large for that, its first queries are checked.
"""

from fuzz.relations.comparison import differs, with_evidence
from fuzz.relations.editing import with_queries
from fuzz.relations.relation import HOLDS, NOT_OPTIMAL, Outcome, Relation, Verdict
from fuzz.relations.trial import Run, Trial
from planner.optimizer.selection.exhaustive import TooLargeError, exhaustive

MAX_SIZE = 240
"""Physical candidates times queries."""
MAX_STEPS = 300_000

_GAVE_UP = Outcome(Verdict.INCONCLUSIVE, "exhaustive search gave up")


def _check(trial: Trial) -> Outcome | None:
    document = trial.case.workload
    queries = trial.chooser().rotated(document["queries"])
    parts = (with_queries(document, queries[:n]) for n in (3, 2, 1) if n < len(queries))
    for run in map(trial.run, (document, *parts)):
        roots = run.space.roots.values()
        if len(run.space.producers) * len(roots) <= MAX_SIZE and all(roots):
            return _compare(trial, run)
    return None


def _compare(trial: Trial, run: Run) -> Outcome:
    if not run.optimal:
        return NOT_OPTIMAL
    try:
        selection, cost, _ = exhaustive(run.space, max_steps=MAX_STEPS)
    except TooLargeError:
        return _GAVE_UP
    plans = {"exhaustive": run.space.plan(selection, run.planning.workload)} if selection else {}
    if difference := differs(trial, ("selected", run.cost), ("exhaustive", cost)):
        return with_evidence(difference, {"selected": run}, plans)
    return HOLDS


EXHAUSTIVE_AGREES = Relation(
    "exhaustive-agrees", "Exhaustive search finds the same least cost.", _check
)

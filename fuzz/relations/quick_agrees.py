"""`planner plan` plans each part by itself, without its names. That must lose nothing.

Whole stages apply Pass 2 by the same parts, so a workload that splits is also planned as one, as
it is whenever a rule is not built in.
"""

from dataclasses import replace

from fuzz.relations.comparison import BOUNDED, differs, with_evidence
from fuzz.relations.relation import HOLDS, NOT_OPTIMAL, Outcome, Relation
from fuzz.relations.trial import Run, Trial
from planner.optimizer.parts.stage1 import parts_of
from planner.optimizer.rules.ragged_edges import RAGGED_EDGES
from planner.optimizer.rules.rule import Rule

_IDLE = Rule("idle", "pass2", "Offers nothing.", lambda memo: ())


def _check(trial: Trial) -> Outcome:
    original = trial.original
    planner, workload = original.planning.planner, trial.workload
    runs = {"quick": Run(original.document, planner.run(workload))}
    if len(parts_of(workload, planner.rules)) > 1:
        unsplit = replace(planner, rules=(*planner.rules, _IDLE)).run_stages(workload)
        runs["unsplit"] = Run(original.document, unsplit)
    if not all(run.optimal for run in (original, *runs.values())):
        return NOT_OPTIMAL
    for name, run in runs.items():
        if difference := differs(trial, (name, run.cost), ("original", original.cost)):
            bounded = {hit.rule for hit in original.planning.bounds_hit}
            if name == "unsplit" and RAGGED_EDGES.name in bounded:
                return BOUNDED  # The parts of a crowded metric are not offered each other's widths.
            return with_evidence(difference, {"original": original, name: run})
    return HOLDS


QUICK_AGREES = Relation(
    "quick-agrees", "Planning by parts and shapes costs what whole stages do.", _check
)

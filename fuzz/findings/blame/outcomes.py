"""The blame for a violation, by what its outcome holds."""

from collections.abc import Mapping
from math import fsum, inf

from fuzz.findings.blame.answers import wrong_node
from fuzz.findings.blame.costs import lost_plan
from fuzz.findings.blame.stages import Walk, origins
from fuzz.findings.blame.verdicts import Blame, NeverOffered, WrongResult
from fuzz.relations import Outcome, Trial
from fuzz.witnesses import WITNESSES
from planner.ir.options import Stage
from planner.optimizer.pipeline import Planner

WITNESS, _DOUBLED = "witness", "doubled"


def blame(
    relation: str, outcome: Outcome, costs: Mapping[str, float | None], trial: Trial
) -> Blame:
    plain = WrongResult(note=outcome.reason)
    if outcome.wrong:
        planner = Planner(disabled_rules=trial.disabled_rules)
        workloads = outcome.wrong.plan.workload, *map(trial.load, outcome.workloads.values())
        plannings = (planner.run_stages(workload, Stage.PASS2) for workload in workloads)
        return wrong_node(outcome.wrong, origins(*plannings)) or plain
    if outcome.lacking:
        sizes = (node.computation.size for node in outcome.lacking.nodes)
        family = next((size.family for size in sizes if size), None)
        lost = Walk(outcome.lacking, trial.original.planning).lost({}, family)
        if isinstance(lost, NeverOffered) and lost.rule in trial.disabled_rules:
            return lost.model_copy(update={"switched_off": True})
        return lost or plain
    if (name := outcome.costlier) not in outcome.workloads:
        return plain
    runs = {own: trial.run(document) for own, document in outcome.workloads.items()}
    run = runs.pop(name)
    return lost_plan(
        trial,
        run,
        [outcome.plans[cheaper] for cheaper in _cheaper(name, costs)],
        known_cost(name, costs),
        [other.planning for other in runs.values()],
        next((witness.rule for witness in WITNESSES if witness.name == relation), None),
    )


def known_cost(name: str, costs: Mapping[str, float | None]) -> float:
    """What the witness costs, or else the plans other than `name` together."""
    others = [costs[cheaper] for cheaper in _cheaper(name, costs)]
    total = fsum(inf if cost is None else cost for cost in others) if others else inf
    return 2 * total if name == _DOUBLED else total


def _cheaper(name: str, costs: Mapping[str, float | None]) -> list[str]:
    return [WITNESS] if WITNESS in costs else [other for other in costs if other != name]

"""A finding as a corpus case, with a note on what the case can show."""

from collections.abc import Mapping
from math import fsum, inf

from fuzz.case import Document
from fuzz.relations import Outcome, Trial
from planner.documents.summary import summarize
from planner.importers import Expectation
from planner.regression.expectations import unmet

_WITNESS, _DOUBLED = "witness", "doubled"


def corpus_case(
    relation: str, outcome: Outcome, costs: Mapping[str, float | None], trial: Trial
) -> tuple[str, Document]:
    headline = f"{relation} violated: {outcome.reason}"
    name = outcome.costlier
    if name not in outcome.workloads:
        *_, workload = trial.case.workload, *outcome.workloads.values()
        return unchecked_case(headline, workload)
    workload, limit = outcome.workloads[name], _limit(name, costs)
    sunk = (costs.get("original") or 0.0) if _WITNESS in costs else 0.0
    if not trial.exceeds(trial.run(workload).cost, limit, sunk):
        return unchecked_case(headline, workload)

    # The corpus is planned with every rule.
    summary = summarize(
        (Trial(trial.case) if trial.disabled_rules else trial).run(workload).planning
    )
    baseline = fsum(query["baseline_cost_per_second"] or 0 for query in summary["queries"])
    if not baseline:
        return unchecked_case(headline, workload)
    share = float(f"{trial.allowed(limit, sunk) / baseline:.8g}")
    why = {"why": f"A plan this cheap is known to exist, from the relation {relation}."}
    if any(unmet(Expectation(cost_at_most=share), summary, offers={})):
        note = "An expected failure. Once the planner finds a plan this cheap, delete `fails`."
        return note, {**why, **workload, "expect": {"cost_at_most": share, "fails": headline}}
    note = "With every rule on, the planner finds a plan this cheap. This case keeps it so."
    return note, {**why, **workload, "expect": {"cost_at_most": share}}


def _limit(name: str, costs: Mapping[str, float | None]) -> float:
    """What the witness costs, or else the other plans together."""
    others = [costs[_WITNESS]] if _WITNESS in costs else [c for n, c in costs.items() if n != name]
    total = fsum(inf if cost is None else cost for cost in others) if others else inf
    return 2 * total if name == _DOUBLED else total


def unchecked_case(headline: str, workload: Document) -> tuple[str, Document]:
    """For a fault that no `expect` can state."""
    note = "This fails only if planning it fails. For any other fault, use `planner-fuzz replay`."
    return note, {"why": f"A fuzz campaign found a fault here ({headline}).", **workload}

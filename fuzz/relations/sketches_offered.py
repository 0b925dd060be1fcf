"""Whatever else a workload asks for, the smallest sketch that would serve a query is on offer."""

from collections.abc import Iterator
from dataclasses import replace

from fuzz.relations.comparison import refuted
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.trial import Trial
from planner import operators as op
from planner.ir.plan import Computation, Plan, Size, assemble
from planner.optimizer.accuracy.check import check_accuracy
from planner.optimizer.physical.baseline import baseline_plan
from planner.optimizer.physical.space import Space
from planner.sketches import FAMILIES, format_size
from planner.sketches.family import Family


def _check(trial: Trial) -> Outcome | None:
    workload, outcome = trial.workload, None
    if not workload.deployment.raw_retained:
        return None
    allowed = (
        FAMILIES.keys() if workload.deployment.families is None else workload.deployment.families
    )
    families = [family for name, family in FAMILIES.items() if name in allowed]
    read = _sketches_read(trial.space)
    for query in (query for query in workload.queries if query.target):
        baseline = baseline_plan(query, workload)
        for plan, estimate, size in _least_sketches(baseline, families):
            if (estimate, size) not in read:
                detail = f"{format_size(size)} for {estimate.result.text} would serve {query.id}."
                found = refuted(trial, "a sketch that meets a target is not on offer", detail, plan)
                return replace(found, lacking=plan)
            outcome = HOLDS
    return outcome


def _sketches_read(space: Space) -> set[tuple[Computation, Size | None]]:
    return {
        (candidate.computation, space.candidates[state].computation.size)
        for number in space.producers
        for candidate in [space.candidates[number]]
        if isinstance(candidate.computation.operator, op.SummaryEstimate)
        for state in space.below(number)
    }


def _least_sketches(
    baseline: Plan, families: list[Family]
) -> Iterator[tuple[Plan, Computation, Size]]:
    """The baseline with one statistic read from a sketch, wherever that meets the target."""
    for index, node in enumerate(baseline.nodes):
        result = node.computation.result
        for family in families:
            if not (result.reads_data and family.answers(result.operator)):
                continue
            assert isinstance(result.operator, op.Statistic)
            state = family.state(result)
            estimate = Computation(result, op.SummaryEstimate(result.operator), (state,))
            for size in family.sizes(result.operator):
                plan = _estimated(baseline, index, estimate, size)
                if not any(verdict.problem for verdict in check_accuracy(plan).values()):
                    yield plan, estimate, size
                    break


def _estimated(baseline: Plan, index: int, estimate: Computation, size: Size) -> Plan:
    nodes = {}
    for key, node in enumerate(baseline.nodes):
        if key == index:
            nodes[-1] = Computation.direct(estimate.operands[0], size), node.placement, node.inputs
            node = replace(node, computation=estimate, inputs=(-1,))
        nodes[key] = node.computation, node.placement, node.inputs
    return assemble(baseline.workload, nodes, baseline.roots)


SKETCHES_OFFERED = Relation(
    "sketches-offered",
    "The smallest sketch that meets a query's target is on offer.",
    _check,
    searches=False,
)

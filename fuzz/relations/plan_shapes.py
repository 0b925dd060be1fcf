"""What tells one plan from another, for a guide: what reads what, and by which rule.

A whole plan is nearly always new. These parts of it run out, so a new one means something.
"""

from collections.abc import Iterator

from planner.ir.plan import Computation
from planner.optimizer.pipeline import PlanResult


def plan_shapes(planning: PlanResult) -> Iterator[str]:
    for memo in planning.memos[-1:]:
        for candidate in memo.candidates():
            if candidate.reuses:
                computation = candidate.computation
                wanted = type(computation.result.operator).__name__
                yield f"{candidate.origin} offers {_kind(computation)} for {wanted}"
    if planning.outcome and planning.outcome.selected:
        nodes = planning.outcome.selected.plan.nodes
        kinds = [f"{_kind(node.computation)} at {node.placement}" for node in nodes]
        for node, kind in zip(nodes, kinds, strict=True):
            for middle in node.inputs:
                below = sorted({kinds[index] for index in nodes[middle].inputs})
                yield f"{kind} reads {kinds[middle]} of {', '.join(below)}"


def _kind(computation: Computation) -> str:
    family = f" {computation.size.family}" if computation.size else ""
    return f"{type(computation.operator).__name__}{family}"

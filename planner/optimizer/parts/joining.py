"""One plan from the plans of parts."""

from collections.abc import Sequence
from dataclasses import replace
from math import fsum

from planner.ir.plan import Computation, Lifetime, Placement, assemble
from planner.ir.workload import Workload
from planner.optimizer.cost.plan_cost import fixed_cost
from planner.optimizer.parts.template import PartPlan
from planner.optimizer.physical.space import Selection
from planner.optimizer.selection.search import Found
from planner.optimizer.selection.select import Selected, checked


def joined(
    workload: Workload, parts: Sequence[Sequence[PartPlan]], *, ignore_accuracy: bool
) -> Selected:
    """Equal nodes become one. Parts have some that read no data, and pieces of a part any.

    The plan is checked under its real names and facts, and must cost what its shapes did.
    """
    nodes: dict[int, tuple[Computation, Placement, tuple[int, ...]]] = {}
    known: dict[object, int] = {}
    roots: dict[str, int] = {}
    origins: list[str] = []
    for pieces in parts:
        for piece in pieces:
            numbers: list[int] = []
            for node, origin in zip(piece.nodes, piece.origins, strict=True):
                computation, at, number = node.computation, node.placement, len(nodes)
                inputs = tuple([numbers[index] for index in node.inputs])
                if len(pieces) > 1 or not computation.result.reads_data:
                    same = computation, replace(at, lifetime=Lifetime.NONE), inputs
                    number = known.setdefault(same, number)
                if number == len(nodes):
                    nodes[number] = computation, at, inputs
                    origins.append(origin)
                numbers.append(number)
            roots.update({query: numbers[root] for query, root in piece.roots.items()})

    plans, fixed = [piece for pieces in parts for piece in pieces], fixed_cost(workload)
    found = Found(
        Selection(roots, {number: inputs for number, (_, _, inputs) in nodes.items()}),
        fixed + fsum(piece.cost for piece in plans),
        fixed + fsum(piece.lower_bound for piece in plans),
        all(piece.optimal for piece in plans),
        len(parts),
    )
    return checked(
        assemble(workload, nodes, {query.id: roots[query.id] for query in workload.queries}),
        found,
        origins,
        ignore_accuracy=ignore_accuracy,
        may_cost_less=any(len(pieces) > 1 for pieces in parts),
    )

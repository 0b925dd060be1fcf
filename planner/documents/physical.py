"""The stage document's physical half: Stages 2 and 3."""

from collections import defaultdict
from functools import cache
from itertools import starmap
from math import fsum, isfinite

from planner.documents import schema
from planner.documents.logical import group_id, logical_properties
from planner.documents.summary import accepted, status_of
from planner.ir.expr import Expr, ValueType
from planner.ir.plan import Placement
from planner.optimizer.cost.plan_cost import node_costs
from planner.optimizer.physical.space import (
    PhysicalCandidate,
    Selection,
    Space,
    logical_rejection,
    placement_rejection,
    reads_plainly,
)
from planner.optimizer.selection.prices import price
from planner.optimizer.selection.select import Outcome, Selected
from planner.optimizer.selection.trees import cheapest_trees
from planner.optimizer.validation.edges import Rejection
from planner.sketches import format_size


def _id(number: int) -> str:
    return f"C{number + 1}"


def spell_demand(placement: Placement) -> str:
    return str(placement.demand) + (f", as of {placement.clock}" if placement.clock else "")


def _head(space: Space, number: int, placement: Placement | None = None) -> schema.PhysicalHead:
    each = space.candidates[number]
    placement = placement or each.placement
    return {
        "id": _id(number),
        "group": group_id(space.memo, each.computation.result),
        "index_in_group": each.logical.index,
        "operator": each.computation.operator.describe(),
        "properties": {
            **logical_properties(each.computation),
            "timing": placement.timing.value,
            "lifetime": placement.lifetime.value,
            "context": str(placement.context),
            "demand": spell_demand(placement),
            "error_metric": each.metric.value if each.metric else None,
        },
    }


def _edge(
    producer: int, logical: Rejection | None, physical: Rejection | None, selected: bool
) -> schema.Edge:
    rejection = logical or physical
    return {
        "producer": _id(producer),
        "satisfies_logical_requirement": logical is None,
        "satisfies_physical_requirement": physical is None,
        "rejection": rejection.value if rejection else None,
        "selected": selected,
    }


def stage2(space: Space, selection: Selection | None) -> schema.Stage2:
    """Equal edges are one object, so none may be changed."""
    by_group = defaultdict(list)
    for number in space.producers:
        offered = space.candidates[number]
        by_group[offered.computation.result].append((number, offered))
    chosen = {n: selection.inputs[n] for n in selection.reached()} if selection else {}

    edge = cache(_edge)  # Edges grow quadratically, and few of them differ.

    places: dict[object, int] = {}
    place = {
        number: places.setdefault((at.timing, at.context), len(places))
        for number in space.producers
        for at in [space.candidates[number].placement]
    }
    alike: dict[object, tuple[list[schema.Edge], list[int]]] = {}

    def edges(number: int, position: int, operand: Expr) -> list[schema.Edge]:
        """A producer in another timing or context is rejected for that, whatever the demand. So
        consumers that ask the same in one place differ only in their edges to producers there."""
        consumer, offers = space.candidates[number], by_group[operand]
        taken = chosen[number][position] if number in chosen else None

        def to(producer: int, offered: PhysicalCandidate) -> schema.Edge:
            logical = logical_rejection(consumer, position, offered)
            return edge(
                producer, logical, placement_rejection(consumer, offered), producer == taken
            )

        if operand.type is ValueType.STORE or taken is not None or not reads_plainly(consumer):
            return list(starmap(to, offers))
        if (key := (operand, place[number], consumer.tolerates[position])) not in alike:
            near = [n for n, (producer, _) in enumerate(offers) if place[producer] == place[number]]
            alike[key] = list(starmap(to, offers)), near
            return alike[key][0]
        listed, near = alike[key]
        listed = listed.copy()
        for n in near:
            listed[n] = to(*offers[n])
        return listed

    def inputs(number: int) -> list[schema.Input]:
        each = space.candidates[number]
        floor = each.logical.floor
        return [
            {
                "requirement": {
                    "group": group_id(space.memo, operand),
                    "floor": format_size(floor) if floor else None,
                    "error_metric": metric.value if (metric := each.tolerates[position]) else None,
                    "demand": str(each.computation.operator.input_demand(each.placement.demand)),
                },
                "edges": edges(number, position, operand),
            }
            for position, operand in enumerate(each.computation.operands)
        ]

    return {
        "physical_candidates": [{**_head(space, n), "inputs": inputs(n)} for n in space.producers],
        "pruned_candidates": [
            {**_head(space, number), "reason": pruned.reason.value}
            for number, pruned in space.pruned.items()
        ],
        "roots": {query: list(map(_id, options)) for query, options in space.roots.items()},
    }


def stage3(space: Space, outcome: Outcome) -> schema.Stage3:
    selected = outcome.selected
    found = selected.found if selected else None
    return {
        "selected_dag": _dag(space, selected) if selected else None,
        "cost": _cost(selected) if selected else None,
        "accepted": accepted(selected) if selected else {},
        "search": {
            "method": outcome.method.value,
            "status": status_of(outcome),
            "objective": found.objective if found else None,
            "candidates": len(space.producers) - len(outcome.pruned),
            "components": found.components if found else 0,
            "solver_calls": found.solves if found else 0,
            "variables": found.variables if found else 0,
            "plans_tried": found.plans_tried if found else 0,
            "seconds": outcome.seconds,
        },
        "pruned_candidates": [
            {
                "id": _id(number),
                "reason": each.reason.value,
                "dominated_by": None if each.dominated_by is None else _id(each.dominated_by),
            }
            for number, each in outcome.pruned.items()
        ],
        "candidate_costs": _candidate_costs(space),
    }


def _candidate_costs(space: Space) -> dict[str, schema.CandidateCost]:
    def finite(cost: float) -> float | None:
        return cost if isfinite(cost) else None

    prices = price(space)
    unshared = cheapest_trees(space, space.producers, prices).cost
    costs: dict[str, schema.CandidateCost] = {
        _id(number): {"cpu": finite(prices.node[number]), "unshared": finite(unshared[number])}
        for number in space.producers
    }
    for reader, stores in prices.retention.items():
        costs[_id(reader)]["retention"] = {_id(n): finite(cost) for n, cost in stores.items()}
    return costs


def _dag(space: Space, selected: Selected) -> schema.SelectedDag:
    plan, numbers = selected.plan, selected.found.selection.reached()
    retention, readers = plan.retention(), plan.readers()
    return {
        "nodes": [
            {
                **_head(space, numbers[index], node.placement),
                "children": [_id(numbers[each]) for each in node.inputs],
                "origin": space.candidates[numbers[index]].logical.origin,
                "retention_ms": retention.get(index),
                "queries": readers[index],
            }
            for index, node in enumerate(plan.nodes)
        ],
        "roots": {query.id: _id(numbers[plan.roots[query.id]]) for query in plan.workload.queries},
    }


def _cost(selected: Selected) -> schema.Cost:
    costs = node_costs(selected.plan)
    return {
        "total": selected.cost,
        "cpu": fsum(cost.cpu for cost in costs),
        "memory": fsum(cost.memory for cost in costs),
        "per_node": {
            _id(number): {"total": each.total, "cpu": each.cpu, "memory": each.memory}
            for number, each in zip(selected.found.selection.reached(), costs, strict=True)
        },
    }

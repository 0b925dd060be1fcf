"""A plan's outline: what it takes to draw one. A snapshot's Stage 3 has the same shape."""

from collections import Counter
from typing import NotRequired

from typing_extensions import TypedDict

from planner.documents.logical import logical_properties, result_text
from planner.documents.physical import spell_demand
from planner.documents.schema import StageDocument
from planner.ir.plan import Plan
from planner.optimizer.cost.plan_cost import node_costs


class OutlineNode(TypedDict):
    operator: str
    timing: str
    lifetime: str
    context: str
    demand: str
    cost: float
    inputs: list[str]
    queries: list[str]
    memory: NotRequired[float]
    """The part of its cost that is not CPU, where that is known."""
    result: NotRequired[str]
    parameters: NotRequired[str | None]
    window_layout: NotRequired[str | None]
    retention_ms: NotRequired[int | None]


class Outline(TypedDict):
    nodes: dict[str, OutlineNode]
    roots: dict[str, str]
    texts: NotRequired[dict[str, str]]


def selected_outline(document: StageDocument) -> Outline | None:
    """Nodes go by their ids. None if no plan was selected."""
    stage = document.get("stage3_plan_selection")
    if not stage or not (dag := stage["selected_dag"]) or not (cost := stage["cost"]):
        return None
    return {
        "nodes": {
            node["id"]: {
                "operator": node["operator"],
                "timing": at["timing"],
                "lifetime": at["lifetime"],
                "context": at["context"],
                "demand": at["demand"],
                "cost": cost["per_node"][node["id"]]["total"],
                "inputs": node["children"],
                "queries": node["queries"],
                "parameters": at["parameters"],
                "window_layout": at["window_layout"],
                "retention_ms": node["retention_ms"],
            }
            for node in dag["nodes"]
            for at in [node["properties"]]
        },
        "roots": dag["roots"],
    }


def plan_outline(plan: Plan) -> Outline:
    """Of any plan, whoever built it. Nodes go by result and place, so two plans' nodes pair up."""
    seen: Counter[str] = Counter()
    keys = []
    for node in plan.nodes:
        place = f"{node.placement.context} {spell_demand(node.placement)}"
        key = f"{node.computation.result.key.hex()} {place}"
        seen[key] += 1
        keys.append(f"{key} {seen[key]}")
    costs, readers, retention = node_costs(plan), plan.readers(), plan.retention()
    return {
        "nodes": {
            keys[index]: {
                "operator": node.computation.operator.describe(),
                "timing": node.placement.timing.value,
                "lifetime": node.placement.lifetime.value,
                "context": str(node.placement.context),
                "demand": spell_demand(node.placement),
                "cost": costs[index].total,
                "memory": costs[index].memory,
                "inputs": [keys[each] for each in node.inputs],
                "queries": readers[index],
                "result": result_text(node.computation.result),
                "retention_ms": retention.get(index),
                **logical_properties(node.computation),
            }
            for index, node in enumerate(plan.nodes)
        },
        "roots": {query: keys[index] for query, index in plan.roots.items()},
        "texts": {query.id: query.text for query in plan.workload.queries},
    }

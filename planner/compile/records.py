"""The shape of `planner-plan/v1`. Field names here, and in the IR values within, are the format.

Users keep these files, so a later release may only add a field that has a default. Expressions,
nodes and contexts go by their place in their list. A `comment` is for people, and is not read.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

from planner import operators as op
from planner.ir.deployment import Deployment
from planner.ir.expr import postorder
from planner.ir.facts import Facts
from planner.ir.plan import Lifetime, Plan, Size, Timing
from planner.ir.schedule import Schedule
from planner.ir.target import ErrorKind, Target
from planner.ir.time import EvaluationEdge
from planner.ir.workload import Recording, SqlSource
from planner.optimizer.accuracy.check import Verdict

FAMILY = "planner-plan/"
FORMAT = f"{FAMILY}v1"


@dataclass(frozen=True, slots=True)
class GridRecord:
    step: int
    offset: int = 0
    phase_of: int | None = None
    """The context whose undeclared phase the grid counts from."""


@dataclass(frozen=True, slots=True)
class DemandRecord:
    grid: GridRecord
    near: int
    far: int
    at: int | EvaluationEdge | None = None


@dataclass(frozen=True, slots=True)
class ExpressionRecord:
    id: int
    operator: op.Operator
    inputs: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeRecord:
    """It runs in a `context`, or else in the `upkeep` of a layout."""

    id: int
    comment: str = ""
    operator: op.Operator
    inputs: tuple[int, ...] = ()
    result: int
    size: Size | None = None
    layout: GridRecord | None = None
    timing: Timing
    lifetime: Lifetime
    context: int | None = None
    upkeep: GridRecord | None = None
    demand: DemandRecord


@dataclass(frozen=True, slots=True, kw_only=True)
class StoreRecord:
    node: int
    comment: str = ""
    state: op.Summary | None
    size: Size | None = None
    keys: int
    layout: GridRecord
    retention: int
    timing: Timing


@dataclass(frozen=True, slots=True, kw_only=True)
class ContextRecord:
    id: int
    comment: str = ""
    schedule: Schedule
    precompute: tuple[int, ...]
    inner_stores: tuple[StoreRecord, ...] = ()
    """The stores that the precompute DAG alone reads."""
    frontier: tuple[StoreRecord, ...]
    query: tuple[int, ...]
    roots: Mapping[str, int]


@dataclass(frozen=True, slots=True)
class QueryRecord:
    id: str
    text: str
    expression: int
    context: int
    target: Target | None = None
    title: str | None = None
    recording: Recording | None = None
    sql: SqlSource | None = None


@dataclass(frozen=True, slots=True)
class GuaranteeRecord:
    """What the sketches beneath a query promise. With no `metric`, they promise nothing."""

    sketches: tuple[Size, ...]
    metric: ErrorKind | None = None
    max_error: float = 0.0
    failure_probability: float = 0.0


@dataclass(frozen=True, slots=True)
class PlanRecord:
    format: str
    accuracy_ignored: bool
    contexts: tuple[ContextRecord, ...]
    nodes: tuple[NodeRecord, ...]
    guarantees: Mapping[str, GuaranteeRecord]
    """A query that is not here is exact."""
    queries: tuple[QueryRecord, ...]
    expressions: tuple[ExpressionRecord, ...]
    facts: Facts
    deployment: Deployment
    digests: Mapping[str, str]


def guarantee_record(plan: Plan, query: str, verdict: Verdict) -> GuaranteeRecord | None:
    """None for an exact answer. Figures are rounded, since logarithms differ between machines."""
    reached = postorder([plan.roots[query]], lambda index: plan.nodes[index].inputs)
    sizes = {size for index in reached if (size := plan.nodes[index].computation.size)}
    if verdict.guarantee is None:
        return GuaranteeRecord(tuple(sorted(sizes)))
    if (error := verdict.guarantee.error) is None:
        return None
    figures = (float(f"{x:.10g}") for x in (error.bound, verdict.guarantee.failure_probability))
    return GuaranteeRecord(tuple(sorted(sizes)), error.metric, *figures)


def digests(document: Mapping[str, Any]) -> dict[str, str]:
    """A digest of each part of the workload, as the file has it.

    The plan is checked against the workload, but nothing could check the workload: an expression
    edited from `rate` to `irate` would run under its old text. These show such an edit. They
    guard against accidents, and are no signature.
    """
    table = document["expressions"]
    roots = (query["expression"] for query in document["queries"])
    asked = sorted(postorder(roots, lambda index: table[index].get("inputs", ())))
    parts = {
        "queries": document["queries"],
        "query expressions": [table[index] for index in asked],
        "schedules": [context["schedule"] for context in document["contexts"]],
        "facts": document["facts"],
        "deployment": document["deployment"],
    }
    return {
        name: blake2b(json.dumps(part, sort_keys=True).encode(), digest_size=8).hexdigest()
        for name, part in parts.items()
    }

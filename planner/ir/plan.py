"""A plan: a DAG of computations, each placed in a context, with one root for each query."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeVar

from planner.ir.contract import Contract
from planner.ir.expr import Expr, postorder
from planner.ir.operator import Operator, Shapes, Store
from planner.ir.schedule import Context, Maintenance
from planner.ir.time import Demand, Grid
from planner.ir.workload import Workload


@dataclass(frozen=True, order=True, slots=True)
class Size:
    """A sketch's parameters, θ. Only its family knows what `parameter` means."""

    family: str
    parameter: float
    heap: int = 0
    """How many keys a top-k sketch remembers."""


@dataclass(frozen=True, slots=True)
class Computation:
    """One way to get `result`: an operator over the results `operands`.

    A sketch state has a `size`. A store, and a merge of panes, has a `layout` (ω): the ends of
    the panes, or the kept steps.
    """

    result: Expr
    operator: Operator
    operands: tuple[Expr, ...]
    size: Size | None = None
    layout: Grid | None = None

    @staticmethod
    def direct(result: Expr, size: Size | None = None, layout: Grid | None = None) -> Computation:
        """The result computed as it is written."""
        return Computation(result, result.operator, result.inputs, size, layout)

    def contract(self, shapes: Shapes) -> Contract:
        return self.operator.contract(self, shapes)

    @property
    def is_store(self) -> bool:
        return isinstance(self.operator, Store)

    @property
    def maintenance(self) -> Maintenance:
        """The context that fills a store."""
        assert self.layout is not None
        assert isinstance(self.operator, Store)
        alone = self.result.key.hex()[:16] if self.operator.runs_alone else ""
        return Maintenance(self.layout, alone)


class Timing(StrEnum):
    QUERY = "QueryTime"
    INGESTION = "IngestionTime"


class Lifetime(StrEnum):
    NONE = "None"
    ONE_EVALUATION = "OneEvaluation(Memory)"
    ACROSS_EVALUATIONS = "AcrossEvaluations(Memory)"


@dataclass(frozen=True, slots=True)
class Placement:
    """When a computation runs, how long its output lives, and what each run produces."""

    timing: Timing
    lifetime: Lifetime
    context: Context
    demand: Demand
    clock: str = ""
    """The rule group whose last evaluation the output dates from, if not from its own step."""


def reach(reader: Computation, placement: Placement, store: Computation) -> int:
    """How far back from now a reader needs a store to go, rounded up to whole entries."""
    assert store.layout is not None
    needed = reader.operator.input_demand(placement.demand).far + placement.context.lag
    return needed + -needed % store.layout.step


@dataclass(frozen=True, slots=True)
class Node:
    computation: Computation
    placement: Placement
    inputs: tuple[int, ...] = ()
    """For each operand, the index of the node that produces it."""


@dataclass(frozen=True, slots=True, repr=False)
class Plan:
    """Nodes come after their inputs. `roots` maps each query's id to its node."""

    workload: Workload
    nodes: tuple[Node, ...]
    roots: Mapping[str, int]

    def __repr__(self) -> str:
        stores = sum(node.computation.is_store for node in self.nodes)
        return f"<Plan: nodes={len(self.nodes)} stores={stores} queries={len(self.roots)}>"

    def readers(self) -> list[list[str]]:
        """For each node, the ids of the queries that depend on it, sorted."""
        readers: list[list[str]] = [[] for _ in self.nodes]
        for query in sorted(self.roots):
            for index in postorder([self.roots[query]], lambda node: self.nodes[node].inputs):
                readers[index].append(query)
        return readers

    def retention(self) -> dict[int, int]:
        """How long each store keeps an entry: as far back as its furthest reader needs."""
        kept = {index: 0 for index, node in enumerate(self.nodes) if node.computation.is_store}
        for node in self.nodes:
            for index in node.inputs:
                if index in kept:
                    needed = reach(node.computation, node.placement, self.nodes[index].computation)
                    kept[index] = max(kept[index], needed)
        return kept


Key = TypeVar("Key", bound=Hashable)


def assemble(
    workload: Workload,
    nodes: Mapping[Key, tuple[Computation, Placement, Sequence[Key]]],
    roots: Mapping[str, Key],
) -> Plan:
    """A plan from keyed nodes, given inputs first.

    A query-time result lives for one evaluation exactly when it has several consumers.
    """
    index = {key: position for position, key in enumerate(nodes)}
    readers = Counter(key for _, _, inputs in nodes.values() for key in inputs)
    readers.update(roots.values())
    built = []
    for key, (computation, placement, inputs) in nodes.items():
        if placement.timing is Timing.QUERY and not computation.is_store:
            lifetime = Lifetime.ONE_EVALUATION if readers[key] > 1 else Lifetime.NONE
            if lifetime is not placement.lifetime:
                placement = replace(placement, lifetime=lifetime)
        built.append(Node(computation, placement, tuple(index[source] for source in inputs)))
    return Plan(workload, tuple(built), {query: index[key] for query, key in roots.items()})

"""`plan_cost`: the one definition of what a plan costs."""

from dataclasses import dataclass
from functools import cached_property
from math import fsum

from planner.ir.plan import Plan
from planner.ir.workload import Workload
from planner.optimizer.cost.model import CostModel


@dataclass(frozen=True, slots=True)
class NodeCost:
    cpu: float
    memory: float = 0.0
    kept_bytes: float = 0.0
    """Of a store that the plan keeps."""

    @property
    def total(self) -> float:
        return self.cpu + self.memory


def write_costs(workload: Workload) -> dict[str, NodeCost]:
    """What each of the workload's recording rules pays to store its result, under any plan."""
    model = CostModel(workload)
    return {
        query.id: NodeCost(
            model.samples_written(query.expr, query.schedule.runs_per_second),
            model.series_written(query.expr) * model.units.keep_byte_second,
        )
        for query in workload.queries
        if query.usage.recording
    }


def fixed_cost(workload: Workload) -> float:
    """The part of `plan_cost` that no choice of plan changes, so that a search leaves it out."""
    return fsum(cost.total for cost in write_costs(workload).values())


@dataclass(frozen=True)
class Costed:
    """A plan's costs, each worked out once, since a large plan takes long to go through."""

    plan: Plan

    @cached_property
    def nodes(self) -> list[NodeCost]:
        """A recording rule's root includes the cost of writing."""
        costs = list(self._work)
        for query, written in self.written.items():
            if (root := self.plan.roots.get(query)) is not None:
                own = costs[root]
                costs[root] = NodeCost(
                    own.cpu + written.cpu, own.memory + written.memory, own.kept_bytes
                )
        return costs

    @property
    def total(self) -> float:
        return fsum(cost.total for cost in self.nodes)

    @cached_property
    def readers(self) -> list[list[str]]:
        return self.plan.readers()

    @cached_property
    def written(self) -> dict[str, NodeCost]:
        return write_costs(self.plan.workload)

    def by_query(self) -> dict[str, float]:
        """Each query's share: what it writes, and an even part of each node that it reads."""
        shares: dict[str, list[float]] = {query: [] for query in self.plan.roots}
        for cost, readers in zip(self._work, self.readers, strict=True):
            for query in readers:
                shares[query].append(cost.total / len(readers))
        for query, written in self.written.items():
            shares[query].append(written.total)
        return {query: fsum(parts) for query, parts in shares.items()}

    @cached_property
    def _work(self) -> list[NodeCost]:
        return _work_costs(self.plan)


def node_costs(plan: Plan) -> list[NodeCost]:
    return Costed(plan).nodes


def plan_cost(plan: Plan) -> float:
    """The modelled cost per second of any valid plan, where 1 is one CPU millisecond."""
    return Costed(plan).total


def _work_costs(plan: Plan) -> list[NodeCost]:
    model = CostModel(plan.workload)
    retention = plan.retention()
    costs = []
    for index, node in enumerate(plan.nodes):
        cpu = model.cpu(node.computation, node.placement)
        if index in retention:
            kept = (node.computation, node.placement, retention[index])
            costs.append(NodeCost(cpu, model.memory(*kept), model.kept_bytes(*kept)))
        else:
            costs.append(NodeCost(cpu))
    return costs

"""`plan_cost`: the one definition of what a plan costs."""

from dataclasses import dataclass, replace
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


def node_costs(plan: Plan) -> list[NodeCost]:
    """A recording rule's root includes the cost of writing."""
    costs = _work_costs(plan)
    for query, written in write_costs(plan.workload).items():
        if (root := plan.roots.get(query)) is not None:
            cpu, memory = costs[root].cpu + written.cpu, costs[root].memory + written.memory
            costs[root] = replace(costs[root], cpu=cpu, memory=memory)
    return costs


def query_costs(plan: Plan) -> dict[str, float]:
    """Each query's share: what it writes, and an even part of each node that it reads."""
    shares: dict[str, list[float]] = {query: [] for query in plan.roots}
    for cost, readers in zip(_work_costs(plan), plan.readers(), strict=True):
        for query in readers:
            shares[query].append(cost.total / len(readers))
    for query, written in write_costs(plan.workload).items():
        shares[query].append(written.total)
    return {query: fsum(parts) for query, parts in shares.items()}


def plan_cost(plan: Plan) -> float:
    """The modelled cost per second of any valid plan, where 1 is one CPU millisecond."""
    return fsum(cost.total for cost in node_costs(plan))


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

"""`plan_cost`: the one definition of what a plan costs."""

from dataclasses import dataclass
from math import fsum

from planner.cost.model import CostModel
from planner.ir.plan import Plan


@dataclass(frozen=True, slots=True)
class NodeCost:
    cpu: float
    memory: float = 0.0
    kept_bytes: float = 0.0

    @property
    def total(self) -> float:
        return self.cpu + self.memory


def node_costs(plan: Plan) -> list[NodeCost]:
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


def plan_cost(plan: Plan) -> float:
    """The modelled cost per second of any valid plan, where 1 is one CPU millisecond."""
    return fsum(cost.total for cost in node_costs(plan))

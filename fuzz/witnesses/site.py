"""A node of a selected plan, and the means to add nodes beside it."""

from collections.abc import Mapping
from dataclasses import replace

from planner import operators as op
from planner.analysis.statistics import window_of
from planner.functions import accumulators
from planner.ir import reads
from planner.ir.expr import Expr, postorder
from planner.ir.plan import Computation, Lifetime, Node, Placement, Plan, Size, Timing, assemble
from planner.ir.reads import Read
from planner.ir.schedule import Context, Maintenance, Schedule
from planner.ir.target import ErrorKind
from planner.ir.time import Demand, Grid
from planner.ir.workload import Query, Workload
from planner.sketches import FAMILIES


def running_in(context: Context, timing: Timing = Timing.QUERY) -> Placement:
    """Where a node gives just the steps that its context asks for."""
    return Placement(timing, Lifetime.NONE, context, context.demand)


class Site:
    """Nodes go by their index. The plan's own never change, and unread new ones are dropped."""

    def __init__(self, plan: Plan, query: Query, index: int) -> None:
        self.plan, self.query, self.index = plan, query, index
        self.nodes = list(plan.nodes)
        self.node = plan.nodes[index]
        self.result = self.node.computation.result
        self.here = running_in(self.node.placement.context, self.node.placement.timing)
        self.deployment = plan.workload.deployment

    @property
    def is_root(self) -> bool:
        return self.plan.roots[self.query.id] == self.index

    @property
    def state(self) -> int | None:
        """The state that this node reads its statistic from, if it does."""
        reads = op.FinalizeExactAccumulator | op.SummaryEstimate
        return self.node.inputs[0] if isinstance(self.node.computation.operator, reads) else None

    def result_of(self, index: int) -> Expr:
        return self.nodes[index].computation.result

    def metric(self, index: int) -> ErrorKind | None:
        """The kind of error that a node's result has, or None if it is exact."""
        below = postorder([index], lambda index: self.nodes[index].inputs)
        sizes = (self.nodes[index].computation.size for index in below)
        return next((FAMILIES[size.family].metric for size in sizes if size), None)

    def neighbours(self, at: Placement | None = None) -> dict[Expr, int]:
        """The plan's results that a node can read, placed here unless `at` says where."""
        at = at or self.here
        return {
            node.computation.result: index
            for index, node in enumerate(self.plan.nodes)
            if (node.placement.context, node.placement.timing) == (at.context, at.timing)
            and node.placement.demand.covers(at.demand)
        }

    def add(
        self,
        result: Expr,
        operator: op.Operator,
        *inputs: int,
        at: Placement | None = None,
        size: Size | None = None,
        layout: Grid | None = None,
    ) -> int:
        """A node that gives `result`, placed here unless `at` says where."""
        operands = tuple(map(self.result_of, inputs))
        computation = Computation(result, operator, operands, size, layout)
        self.nodes.append(Node(computation, at or self.here, inputs))
        return len(self.nodes) - 1

    def apply(self, operator: op.Operator, *inputs: int, at: Placement | None = None) -> int:
        """The operator over those nodes, computed as it is written."""
        result = Expr(operator, tuple(map(self.result_of, inputs)))
        return self.add(result, operator, *inputs, at=at)

    def read(self, result: Expr, state: int) -> int:
        """A statistic from its state, in the state's context."""
        statistic, node = result.operator, self.nodes[state]
        assert isinstance(statistic, op.Statistic)
        at = running_in(node.placement.context, node.placement.timing)
        if node.computation.size:
            return self.add(result, op.SummaryEstimate(statistic), state, at=at)
        held = self.result_of(state).operator
        assert isinstance(held, op.SummaryAgg)
        if isinstance(statistic, op.Aggregate) and held.summary is accumulators.COUNT:
            statistic = replace(statistic, name="count")  # A sum of counts, fused, is a count.
        finalize = op.FinalizeExactAccumulator(statistic, window_of(result))
        return self.add(result, finalize, state, at=at)

    def as_written(self, root: Expr, at: Placement) -> int:
        """An expression computed from its samples, sharing nothing with the plan."""
        made: dict[Read, int] = {}
        whole = Read(root, at.demand)
        for read in postorder([whole], reads.below):
            inputs = (made[source] for source in reads.below(read))
            made[read] = self.apply(
                read.result.operator, *inputs, at=replace(at, demand=read.demand)
            )
        return made[whole]

    def repeated(self, root: int, schedule: Schedule) -> int:
        """A node's work done again in another context, from the same stores."""

        def below(read: tuple[int, Demand]) -> list[tuple[int, Demand]]:
            node = self.nodes[read[0]]
            needed = node.computation.operator.input_demand(read[1])
            return [] if node.computation.is_store else [(source, needed) for source in node.inputs]

        made: dict[tuple[int, Demand], int] = {}
        for read in postorder([(root, schedule.demand)], below):
            computation = self.nodes[read[0]].computation
            made[read] = read[0] if computation.is_store else len(self.nodes)
            if not computation.is_store:
                at = replace(running_in(schedule), demand=read[1])
                self.nodes.append(
                    Node(computation, at, tuple(made[source] for source in below(read)))
                )
        return made[root, schedule.demand]

    def store(self, result: Expr, operator: op.Store, source: int, size: Size | None = None) -> int:
        """A store filled from `source`, which runs in the maintenance of the store's layout."""
        filling = self.nodes[source].placement
        assert isinstance(filling.context, Maintenance)
        at = replace(filling, lifetime=Lifetime.ACROSS_EVALUATIONS, demand=filling.context.demand)
        return self.add(result, operator, source, at=at, size=size, layout=filling.context.grid)

    def kept_for(self, schedule: Schedule, source: int) -> int:
        """A maintained result, kept, and read by a schedule whose times lie on its grid."""
        result = self.result_of(source)
        kept = self.store(Expr(op.KeptSteps(), (result,)), op.KeptSteps(), source)
        return self.add(result, op.ReadKept(), kept, at=running_in(schedule))

    def assembled(self, workload: Workload, roots: Mapping[str, int]) -> Plan:
        return reached_plan(Plan(workload, tuple(self.nodes), roots))


def reached_plan(plan: Plan) -> Plan:
    """The plan less whatever no root reads, with the lifetimes that are then right."""
    reached = sorted(postorder(plan.roots.values(), lambda index: plan.nodes[index].inputs))
    nodes = {
        index: (node.computation, node.placement, node.inputs)
        for index in reached
        for node in [plan.nodes[index]]
    }
    return assemble(plan.workload, nodes, plan.roots)

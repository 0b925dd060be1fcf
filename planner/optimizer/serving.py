"""What `planner serve` can run, and what its work costs.

The proxy holds no data. Its upstream evaluates whatever is written over samples, at the usual
prices, and each sample or point that comes out of it costs `fetch_sample`. The proxy can keep a
range query's steps, and the panes of an instant query's long windows.
"""

from collections import Counter
from dataclasses import replace

from planner import operators as op
from planner.functions import accumulators as states
from planner.ir.expr import Expr, ValueType, postorder, walk
from planner.ir.operator import Costs
from planner.ir.plan import Computation, Placement, Timing
from planner.ir.reads import Read, below
from planner.ir.reasons import PruneReason
from planner.ir.schedule import ONCE, Maintenance, Schedule
from planner.ir.time import SECOND, Demand, Window
from planner.ir.workload import Query, Workload

RULES = ("exact_accumulator", "ragged_edges", "kept_steps")
"""The built-in rules whose offers it can run."""
ACCUMULATORS = (
    *(states.SUM, states.COUNT, states.AVG, states.MIN, states.MAX),
    *(states.COUNTER, states.CHANGES, states.VARIANCE, states.REGRESSION),
)


def on_demand(workload: Workload) -> Workload:
    """The workload as a proxy meets it. Each query comes by itself, at a time of the client's
    choosing. Nothing is kept up while nobody asks, so a dashboard counts as always open."""

    def asked(query: Query) -> Schedule:
        schedule = query.schedule
        every = schedule.every or workload.deployment.evaluation_interval
        rate = SECOND / every if schedule.every or schedule.rate == ONCE else schedule.rate
        activity = max(1.0, schedule.activity)
        return Schedule(rate=rate, range=schedule.range, activity=activity, alone=query.id)

    queries = tuple(replace(query, schedule=asked(query)) for query in workload.queries)
    deployment = replace(workload.deployment, raw_retained=True)
    return replace(workload, queries=queries, deployment=deployment)


class Serving:
    def __init__(self, workload: Workload) -> None:
        self._lateness = workload.deployment.lateness
        self._ranged = {query.expr for query in workload.queries if query.schedule.range}
        instant = (query.expr for query in workload.queries if not query.schedule.range)
        self._windows = Counter(
            expr.inputs[0] for expr in walk(*instant) if isinstance(expr.operator, op.Range)
        )

    def problem(self, computation: Computation, placement: Placement) -> PruneReason | None:
        if placement.timing is Timing.INGESTION:
            return PruneReason.NO_INGESTION
        return None if self._runs(computation, placement) else PruneReason.NOT_ON_ENGINE

    def _runs(self, computation: Computation, placement: Placement) -> bool:
        context, demand, result = placement.context, placement.demand, computation.result
        instant = isinstance(context, Schedule) and not context.range and demand == context.demand
        match computation.operator:
            case op.QueryOperator():
                return computation == Computation.direct(result)
            case op.KeptSteps():
                return result.inputs[0] in self._ranged
            case op.ReadKept():
                ranged = isinstance(context, Schedule) and context.range is not None
                return ranged and demand == context.demand
            case op.Panes(summary, grouping, instants):
                stream = result.inputs[0].operator
                named = isinstance(stream, op.Scan) and stream.selection.metric is not None
                return named and summary in ACCUMULATORS and not grouping and not instants
            case op.InnerMerge() | op.RaggedMerge() | op.FinalizeExactAccumulator():
                return instant
            case _:
                return False

    def work(self, computation: Computation, placement: Placement, costs: Costs) -> float:
        """The CPU milliseconds of one run, in the proxy and its upstream together."""
        operator, units, shapes = computation.operator, costs.units, costs.estimator
        if isinstance(operator, op.Scan):
            return 0.0  # The upstream shares no scan, so each reader pays for its own.
        own = operator.work(computation, placement, costs)
        match operator:
            case op.Panes():
                stream = shapes.shape(computation.operands[0])
                samples = stream.series * stream.samples(placement.demand.grid.step)
                return own + samples * units.fetch_sample
            case op.RaggedMerge():
                return own + self._ends(
                    computation.operands[-1].inputs[0], operator.window, placement, costs
                )
            case op.ReadKept():
                grid = placement.demand.grid
                fresh = Demand(grid, far=min(self._lateness + grid.step, placement.demand.far))
                points = fresh.steps * shapes.shape(computation.result).series
                asked = _as_written(computation.result, replace(placement, demand=fresh), costs)
                return own + asked + points * units.fetch_sample
            case _ if isinstance(placement.context, Maintenance):
                return 0.0  # A step is kept from the last reply in which it was fresh.
            case _:
                return own + _reading(computation, placement.demand, costs)

    def _ends(self, stream: Expr, window: Window, placement: Placement, costs: Costs) -> float:
        """The fresh samples are counted at each run, and fetched once for all the windows on them.
        A window's old end fetches each sample once, as it passes."""
        shape = costs.estimator.shape(stream)
        fresh = shape.samples_per_second * max(0, self._lateness - window.offset) / SECOND
        passing = shape.samples_per_second / placement.context.runs_per_second
        fetched = fresh / max(1, self._windows[stream]) + passing
        counting = costs.scan(shape.series, fresh) if fresh else 0.0
        return counting + shape.series * fetched * costs.units.fetch_sample


def _reading(computation: Computation, demand: Demand, costs: Costs) -> float:
    """What the upstream reads from storage for a selector, or a function of a range."""
    if computation.result.type is ValueType.MATRIX:
        return 0.0
    work, needed = 0.0, computation.operator.input_demand(demand)
    for operand in computation.operands:
        stream, stretch = operand, needed
        if isinstance(operand.operator, op.Range):
            stream, stretch = operand.inputs[0], operand.operator.input_demand(needed)
        if isinstance(stream.operator, op.Scan):
            shape = costs.estimator.window(stream, stretch.span)
            work += costs.scan(shape.series, shape.samples(stretch.span))
    return work


def _as_written(root: Expr, placement: Placement, costs: Costs) -> float:
    work = 0.0
    for expr, demand in postorder([Read(root, placement.demand)], below):
        if not isinstance(expr.operator, op.Scan):
            direct, placed = Computation.direct(expr), replace(placement, demand=demand)
            work += expr.operator.work(direct, placed, costs) + _reading(direct, demand, costs)
    return work

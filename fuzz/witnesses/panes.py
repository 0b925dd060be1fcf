"""What the witnesses that read or build panes have in common."""

from dataclasses import dataclass, replace

from fuzz.witnesses.site import Site, running_in
from fuzz.witnesses.writing import rewritten
from planner import operators as op
from planner.analysis.statistics import accumulator_for, state_of
from planner.ir.expr import Expr
from planner.ir.plan import Computation, Placement, Timing
from planner.ir.schedule import Maintenance
from planner.ir.time import ANY_TIME, Grid, Window


@dataclass(frozen=True, slots=True)
class Windowed:
    """`statistic` is read from `state`, which summarises one window of a stream."""

    statistic: Expr
    state: Expr

    @property
    def window(self) -> Window:
        values = self.state.inputs[0].operator
        assert isinstance(values, op.Range)
        return values.window

    @property
    def panes(self) -> Expr:
        state = self.state.operator
        assert isinstance(state, op.SummaryAgg)
        panes = op.Panes(state.summary, state.grouping, self.window.is_instant)
        return Expr(panes, self.state.inputs[0].inputs)

    def over(self, window: Window) -> "Windowed":
        def change(expr: Expr) -> op.Operator:
            return op.Range(window) if expr == self.state.inputs[0] else expr.operator

        return Windowed(rewritten(self.statistic, change), rewritten(self.state, change))

    def lasting(self, length: int) -> "Windowed":
        return self.over(replace(self.window, length=length))


def merged_at(site: Site) -> tuple[Windowed, int, Grid] | None:
    """Where the plan reads a range function from panes: that, the panes, and their layout."""
    if site.state is None or isinstance(site.result.operator, op.Latest):
        return None
    merge = site.nodes[site.state]
    if not isinstance(merge.computation.operator, op.SummaryMerge):
        return None
    assert merge.computation.layout is not None
    windowed = Windowed(site.result, merge.computation.result)
    return windowed, merge.inputs[0], merge.computation.layout


def accumulable_at(site: Site) -> Windowed | None:
    """A statistic of a past window of samples that has an exact state, however it is computed."""
    match site.result:
        case Expr(statistic, (Expr(op.Range(), (Expr(op.Scan()),)),)):
            summary = accumulator_for(statistic)
            if not (summary and site.result.settled):
                return None
            return Windowed(site.result, state_of(site.result, summary))
        case _:
            return None


def merge(site: Site, windowed: Windowed, panes: int, at: Placement | None = None) -> int:
    """The window's state."""
    kept, operator = site.nodes[panes].computation, op.SummaryMerge(windowed.window)
    return site.add(windowed.state, operator, panes, at=at, size=kept.size, layout=kept.layout)


def new_panes(site: Site, windowed: Windowed, layout: Grid) -> int | None:
    """The plan's own panes if it has just these. Otherwise they are filled from samples, as they
    arrive if the deployment can do that."""
    deployment, panes = site.deployment, windowed.panes
    for index, node in enumerate(site.plan.nodes):
        ready = node.placement.timing in (Timing.INGESTION, site.here.timing)
        if ready and (node.computation.result, node.computation.layout) == (panes, layout):
            return index
    if layout == ANY_TIME or not (deployment.ingestion or deployment.keep_results):
        return None
    at = running_in(Maintenance(layout), Timing.INGESTION if deployment.ingestion else Timing.QUERY)
    one_pane = Computation.direct(panes).operator.input_demand(at.demand)
    scan = site.as_written(panes.inputs[0], replace(at, demand=one_pane))
    assert isinstance(panes.operator, op.Panes)
    return site.store(panes, panes.operator, scan)


def from_new_panes(site: Site, windowed: Windowed) -> int | None:
    """The statistic, from the widest panes that fit its window here."""
    panes = new_panes(site, windowed, windowed.window.edges(site.here.demand.grid))
    return None if panes is None else site.read(windowed.statistic, merge(site, windowed, panes))

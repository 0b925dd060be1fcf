"""A day's window, at any times at all, from panes of an hour and an hour's samples at each end."""

from fuzz.case import Chooser
from fuzz.witnesses.panes import accumulable_at, new_panes
from fuzz.witnesses.site import Site, running_in
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.ir.expr import Expr
from planner.ir.schedule import Schedule
from planner.ir.time import DAY, HOUR, MINUTE, SECOND, Grid, Window

_WINDOWS_AND_WIDTHS = ((DAY, HOUR), (6 * HOUR, HOUR), (HOUR, 5 * MINUTE))


def _derive(site: Site, choose: Chooser) -> Derived | None:
    if not site.deployment.raw_retained or (plain := accumulable_at(site)) is None:
        return None
    length, width = choose(_WINDOWS_AND_WIDTHS)
    long, layout = plain.lasting(length), Grid(width)
    if (panes := new_panes(site, long, layout)) is None:
        return None
    at = running_in(choose((Schedule(rate=0.2), Schedule(every=30 * SECOND))))
    window, (stream,), state = long.window, long.panes.inputs, long.state.operator
    assert isinstance(state, op.SummaryAgg)
    inner = op.InnerMerge(window, layout)
    inside = site.add(Expr(inner, (long.panes,)), inner, panes, at=at, layout=layout)
    ends = (
        site.as_written(Expr(op.Range(Window(width, offset)), (stream,)), at)
        for offset in (window.offset + length - width, window.offset)
    )
    whole = op.RaggedMerge(window, layout, state.summary, state.grouping)
    return Derived(site.read(long.statistic, site.add(long.state, whole, inside, *ends, at=at)))


RAGGED_WINDOW = Witness(
    "ragged-window",
    "A long window reads wide panes, and raw data at its two ends.",
    _derive,
    rule="ragged_edges",
)

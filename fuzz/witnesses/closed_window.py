"""`ts BETWEEN now() - 5m AND now()` is five minutes of panes, and the one instant before them.

Only SQL can write such a window.
"""

from fuzz.case import Chooser
from fuzz.witnesses.panes import accumulable_at, merge, new_panes
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.analysis.chains import rows_of
from planner.ir.plan import Timing
from planner.ir.time import SECOND, Window


def _derive(site: Site, choose: Chooser) -> Derived | None:
    plain, times = accumulable_at(site), site.here.demand.grid
    if plain is None or not rows_of(plain.state.inputs[0]) or times.step % SECOND:
        return None
    length = times.step * choose((5, 2, 60))
    whole, inside, end = map(plain.over, (Window(length + 1), Window(length), Window(1, length)))
    if (panes := new_panes(site, inside, times)) is None:
        return None
    if site.deployment.raw_retained and site.here.timing is Timing.QUERY and choose((True, False)):
        instant = site.as_written(end.state, site.here)
    else:
        instants = new_panes(site, end, times)
        assert instants is not None
        instant = merge(site, end, instants)
    state = site.add(whole.state, op.Union(), instant, merge(site, inside, panes))
    return Derived(site.read(whole.statistic, state))


CLOSED_WINDOW = Witness(
    "closed-window",
    "A window with both of its ends reads panes, and one instant.",
    _derive,
    rule="closed_windows",
)

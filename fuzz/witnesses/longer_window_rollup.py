"""A slow query over a long window keeps wide panes, each merged once from the narrow ones.

The narrow panes must have a declared phase, or no other schedule can be known to lie on them.
"""

from fuzz.case import Chooser
from fuzz.witnesses.panes import merge, merged_at
from fuzz.witnesses.site import Site, running_in
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.ir.schedule import Maintenance, Schedule
from planner.ir.time import Grid, Window


def _derive(site: Site, choose: Chooser) -> Derived | None:
    if (found := merged_at(site)) is None:
        return None
    windowed, narrow, layout = found
    if layout.anchor:
        return None
    width, kept = layout.step * choose((5, 2, 30)), site.nodes[narrow]
    maintenance = running_in(Maintenance(Grid(width, layout.offset)), kept.placement.timing)
    newest = merge(site, windowed.over(Window(width)), narrow, maintenance)
    wide = site.store(windowed.panes, op.PanesFromStates(), newest, kept.computation.size)
    longer = windowed.over(Window(width * choose((12, 2, 48))))
    slower = running_in(Schedule(every=width, phase=layout.offset))
    return Derived(site.read(longer.statistic, merge(site, longer, wide, slower)))


LONGER_WINDOW_ROLLUP = Witness(
    "longer-window-rollup", "Wide panes are filled from narrow ones.", _derive, rule="coarser_panes"
)

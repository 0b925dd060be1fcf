"""A window of fewer whole panes merges the newest of the same chain."""

from fuzz.case import Chooser
from fuzz.witnesses.panes import merge, merged_at
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness


def _derive(site: Site, choose: Chooser) -> Derived | None:
    if (found := merged_at(site)) is None:
        return None
    windowed, panes, layout = found
    if (count := windowed.window.length // layout.step) < 2:
        return None
    shorter = windowed.lasting(layout.step * choose((count // 2, count - 1, 1)))
    return Derived(site.read(shorter.statistic, merge(site, shorter, panes)))


SHORTER_WINDOW = Witness(
    "shorter-window", "A shorter window reads the panes that are already kept.", _derive
)

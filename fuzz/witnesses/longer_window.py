"""A window of more whole panes lengthens the chain, at the same sketch size.

Where the plan has no panes for an exact state, the witness builds them.
"""

from fuzz.case import Chooser
from fuzz.witnesses.panes import accumulable_at, from_new_panes, merge, merged_at
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness


def _derive(site: Site, choose: Chooser) -> Derived | None:
    factor = choose((2, 3, 12))
    if found := merged_at(site):
        windowed, panes, _ = found
        longer = windowed.lasting(windowed.window.length * factor)
        return Derived(site.read(longer.statistic, merge(site, longer, panes)))
    if (plain := accumulable_at(site)) is None:
        return None
    root = from_new_panes(site, plain.lasting(plain.window.length * factor))
    return None if root is None else Derived(root)


LONGER_WINDOW = Witness(
    "longer-window",
    "A longer window reads the same panes, kept for longer.",
    _derive,
    rule="tumbling_panes",
)

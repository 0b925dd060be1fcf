"""The same query at a multiple of its interval needs nothing more to be kept.

Its times must be known to be among the first query's, so an undeclared phase rules it out. The
steps of a range evaluation lie on the epoch's grid whatever its phase.
"""

from dataclasses import replace

from fuzz.case import Chooser
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness


def _derive(site: Site, choose: Chooser) -> Derived | None:
    schedule = site.query.schedule
    if not site.is_root or schedule.every is None or schedule.demand.grid.anchor:
        return None
    phase = None if schedule.phase is None else schedule.phase + schedule.every * choose((0, 1))
    slower = replace(schedule, every=schedule.every * choose((2, 5, 60)), phase=phase)
    return Derived(site.repeated(site.index, slower), site.query.target)


SLOWER_REPEAT = Witness("slower-repeat", "A slower repeat reads the same stores.", _derive)

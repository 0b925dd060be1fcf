"""A graph of a result keeps its steps, and computes only the newest.

The witness builds the kept steps, from raw data, as a recording rule would.
"""

from fuzz.case import Chooser
from fuzz.witnesses.site import Site, running_in
from fuzz.witnesses.witness import Derived, Witness
from planner.ir.expr import ValueType
from planner.ir.schedule import Maintenance, RangeEvaluation, Schedule
from planner.ir.time import MINUTE, SECOND, Grid


def _derive(site: Site, choose: Chooser) -> Derived | None:
    result, deployment = site.result, site.deployment
    keepable = result.settled and result.type in (ValueType.VECTOR, ValueType.SCALAR)
    if not (keepable and deployment.raw_retained and deployment.keep_results):
        return None
    step = choose((MINUTE, 30 * SECOND, 5 * MINUTE))
    graph = Schedule(every=step, range=RangeEvaluation(step * choose((60, 10)), step))
    return Derived(
        site.kept_for(graph, site.as_written(result, running_in(Maintenance(Grid(step)))))
    )


RANGE_FROM_KEPT_STEPS = Witness(
    "range-from-kept-steps",
    "A range evaluation computes each step once.",
    _derive,
    rule="kept_steps",
)

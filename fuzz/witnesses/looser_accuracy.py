"""An exact result meets every target, and an estimate meets any that is looser than its own."""

from dataclasses import replace

from fuzz.case import Chooser
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner.ir.target import ErrorKind, Target


def _derive(site: Site, choose: Chooser) -> Derived | None:
    if not site.is_root:
        return None
    if target := site.query.target:
        looser = replace(target, max_error=min(0.99, target.max_error * choose((2, 10))))
        # No metric is looser than a named one, except than `frequency`, which it does not take.
        unnamed = target.metric if target.metric is ErrorKind.FREQUENCY else None
        return Derived(site.index, replace(looser, metric=choose((target.metric, unnamed))))
    return Derived(site.index, Target(choose((0.01, 0.1, 1e-6)), metric=choose((None, *ErrorKind))))


LOOSER_ACCURACY = Witness("looser-accuracy", "A result serves any looser target.", _derive)

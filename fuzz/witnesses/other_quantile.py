"""A sketch answers every φ, and exact quantiles share their input."""

from dataclasses import replace

from fuzz.case import Chooser
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.analysis.statistics import quantile_of
from planner.ir.expr import Expr


def _derive(site: Site, choose: Chooser) -> Derived | None:
    quantile = site.result.operator
    if (phi := quantile_of(quantile)) is None:
        return None
    assert isinstance(quantile, op.Function | op.Aggregate)
    phi = choose([level for level in (0.5, 0.99, 0.0, 1.0) if level != phi])
    other = replace(quantile, arguments=(phi, None))
    if site.state is not None:
        return Derived(site.read(Expr(other, site.result.inputs), site.state))
    if site.node.computation.operands == site.result.inputs:
        return Derived(site.apply(other, *site.node.inputs))
    return None


OTHER_QUANTILE = Witness(
    "other-quantile", "Another quantile reads the same sketch, or the same values.", _derive
)

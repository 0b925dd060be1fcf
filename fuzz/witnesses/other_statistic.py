"""One state answers several statistics: all four variances, or a distinct count and an L2 norm."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fuzz.case import Chooser
from fuzz.witnesses.site import Site
from fuzz.witnesses.witness import Derived, Witness
from planner import operators as op
from planner.analysis.chains import rows_of
from planner.analysis.statistics import quantile_of, state_of
from planner.functions.frequency import Frequency
from planner.ir.expr import Expr
from planner.sketches import FAMILIES

_OVER_TIME = (
    ("stddev_over_time", "stdvar_over_time"),
    ("rate", "increase", "delta"),
    ("irate", "idelta"),
    ("changes", "resets"),
    ("count_over_time", "present_over_time"),
)
_OF_SERIES = (("stddev", "stdvar"),)
_OF_ROWS = (
    ("stdvar_samp", "stddev_samp", "stddev", "stdvar"),
    ("quantile", "quantile_disc"),
    tuple(statistic.value for statistic in Frequency),
)
_VARIANCE_FOR = {
    name + suffix: "stdvar" + suffix
    for name in ("sum", "avg", "min", "max")
    for suffix in ("", "_over_time")
}


def _prepare(expr: Expr, choose: Chooser) -> Sequence[Expr]:
    """A statistic whose state answers nothing else gives way to a variance."""
    top = expr.operator
    if isinstance(top, op.Function | op.Aggregate) and top.name in _VARIANCE_FOR:
        return [Expr(replace(top, name=_VARIANCE_FOR[top.name]), expr.inputs)]
    return [expr]


def _others(result: Expr) -> Iterator[op.Function | op.Aggregate]:
    top = result.operator
    if isinstance(top, op.Function | op.Aggregate) and result.inputs:
        across = _OF_ROWS if rows_of(result.inputs[0]) else _OF_SERIES
        for names in _OVER_TIME if isinstance(top, op.Function) else across:
            if top.name in names:
                yield from (replace(top, name=name) for name in names if name != top.name)
        if (phi := quantile_of(top)) is not None:
            yield replace(top, arguments=(0.25 if phi != 0.25 else 0.75, None))


def _derive(site: Site, choose: Chooser) -> Derived | None:
    if site.state is None:
        return None
    held = site.nodes[site.state].computation
    assert isinstance(held.result.operator, op.SummaryAgg)
    options = [
        other
        for statistic in _others(site.result)
        for other in [Expr(statistic, site.result.inputs)]
        if state_of(other, held.result.operator.summary) == held.result
        # An exact state of estimates may bound the error of one statistic, and not of the next.
        and (
            FAMILIES[held.size.family].bound(statistic)
            if held.size
            else not site.metric(site.index)
        )
        and (not held.size or FAMILIES[held.size.family].answers(statistic))
    ]
    return Derived(site.read(choose(options), site.state)) if options else None


OTHER_STATISTIC = Witness(
    "other-statistic", "Another statistic reads a state that the plan has.", _derive, _prepare
)

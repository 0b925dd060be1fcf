"""DDSketch: quantiles within a relative error, always."""

from math import log

from planner.analysis.statistics import quantile_of
from planner.ir.target import ErrorKind
from planner.sketches.family import LISTED_ERRORS, Contents, Family

ASSUMED_SPREAD = 1e6
"""The ratio of the largest value to the smallest. It sizes the sketch, not its guarantee."""


def _items(alpha: float, seen: Contents) -> float:
    """The buckets that are expected to be in use, if each is as likely as any other.

    >>> round(_items(0.01, Contents(691, 691)))  # As many values as buckets fill 1 - 1/e of them.
    437
    """
    buckets = log(ASSUMED_SPREAD) / log((1 + alpha) / (1 - alpha))
    return min(seen.values, buckets * (1 - float((1 - 1 / buckets) ** seen.values)))


DDSKETCH = Family(
    name="ddsketch",
    summary="Estimates quantiles of non-negative values within a relative error, always.",
    answers=lambda operator: quantile_of(operator) is not None,
    parameters=LISTED_ERRORS,
    spell=lambda size: f"DDSketch(alpha={size.parameter:g})",
    metric=ErrorKind.RELATIVE,
    error=lambda alpha, _: alpha,
    bounds="the value, against Prometheus's interpolated quantile",
    random=False,
    # Between a negative and a positive order statistic the true quantile can be as near zero as
    # it likes, so no relative bound survives the interpolation.
    needs_non_negative=True,
    items=_items,
    item_bytes=12,
    update_cost=lambda units: units.ddsketch_update,
    sorts_to_read=False,
)

"""KLL: quantiles within a rank error, with high probability."""

from math import ceil, log, log2, sqrt

from planner.analysis.statistics import quantile_of
from planner.ir.target import ErrorKind
from planner.sketches.family import LISTED_ERRORS, Contents, Family

# Apache DataSketches' fit of the single-sided rank error, which holds with probability 0.99.
_SCALE, _EXPONENT, _FITTED_FAILURE = 2.296, 0.9723, 0.01


def rank_error(k: float, failure_probability: float) -> float:
    """The rank error of one quantile.

    The error is a sum of bounded terms with mean zero, one for each compaction, so its tail is
    sub-Gaussian (Azuma-Hoeffding): it grows with sqrt(ln(2 / δ)). That scales the fitted error to
    a smaller δ. A larger δ earns no discount.

    >>> round(rank_error(269, 0.01), 6)
    0.009966
    """
    tail = log(2 / min(failure_probability, _FITTED_FAILURE)) / log(2 / _FITTED_FAILURE)
    return float(_SCALE / k**_EXPONENT) * sqrt(tail)


def _items(k: float, seen: Contents) -> float:
    """A level is added each time that the values double. The top one has room for k, and each
    beneath it for 2/3 of the one above, so only endless levels would hold 3k.

    >>> round(_items(900, Contents(3600, 3600)))  # 900 + 600 + 400
    1900
    """
    if seen.values <= k:
        return seen.values
    levels = 1 + log2(seen.values / k)
    return min(seen.values, 3 * k * (1 - float((2 / 3) ** levels)))


KLL = Family(
    name="kll",
    summary="Estimates quantiles within a rank error, with high probability.",
    answers=lambda operator: quantile_of(operator) is not None,
    parameters=tuple(ceil((_SCALE / error) ** (1 / _EXPONENT)) for error in LISTED_ERRORS),
    spell=lambda size: f"Kll(k={size.parameter:g})",
    metric=ErrorKind.RANK,
    error=rank_error,
    bounds="the rank of the estimate among the values, with 1/n of slack",
    random=True,
    needs_non_negative=False,
    items=_items,
    item_bytes=8,
    update_cost=lambda units: units.kll_update,
    sorts_to_read=True,
)

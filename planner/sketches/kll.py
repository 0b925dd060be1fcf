"""KLL: quantiles within a rank error, with high probability."""

from collections.abc import Sequence
from math import ceil, log, log2, sqrt
from typing import Any

import numpy as np

from planner.arrays import Floats, Ints
from planner.ir.target import ErrorKind
from planner.sketches.family import LISTED_ERRORS, Contents, Family
from planner.sketches.quantiles import QuantileSketch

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


class Kll(QuantileSketch):
    """From DataSketches. Its parameter is k, and it holds up to k values exactly."""

    @staticmethod
    def build(parameter: float, values: Floats, lo: Ints, hi: Ints) -> list[bytes]:
        kll, built = _library(), []
        for start, stop in zip(lo.tolist(), hi.tolist(), strict=True):
            sketch = kll(int(parameter))
            sketch.update(values[start:stop])
            built.append(sketch.serialize())
        return built

    @staticmethod
    def merge(parameter: float, sketches: Sequence[bytes], lo: Ints, hi: Ints) -> list[bytes]:
        kll, merged = _library(), []
        opened: dict[int, Any] = {}
        for start, stop in zip(lo.tolist(), hi.tolist(), strict=True):
            # Neighbouring windows share most of their panes.
            opened = {
                index: opened[index] if index in opened else kll.deserialize(sketches[index])
                for index in range(start, stop)
            }
            sketch = kll(int(parameter))
            for pane in opened.values():
                sketch.merge(pane)
            merged.append(sketch.serialize())
        return merged

    @staticmethod
    def order_statistics(parameter: float, sketches: Sequence[bytes], ranks: Ints) -> Floats:
        kll, found = _library(), np.empty(ranks.shape)
        for row, wanted in enumerate(ranks.tolist()):
            sketch = kll.deserialize(sketches[row])
            # The middle of a rank's share of [0, 1] is safe from rounding either way.
            found[row] = sketch.get_quantiles([(rank + 0.5) / sketch.n for rank in wanted])
        return found


def _library() -> Any:
    from datasketches import kll_doubles_sketch

    return kll_doubles_sketch


KLL = Family(
    name="kll",
    summary="Estimates quantiles within a rank error, with high probability.",
    sketch=Kll,
    parameters=tuple(ceil((_SCALE / error) ** (1 / _EXPONENT)) for error in LISTED_ERRORS),
    format=lambda size: f"Kll(k={size.parameter:g})",
    metric=ErrorKind.RANK,
    error=rank_error,
    bounds="the rank of the estimate among the values, with 1/n of slack",
    random=True,
    items=_items,
    item_bytes=8,
    update_cost=lambda units: units.kll_update,
    sorts_to_read=True,
)

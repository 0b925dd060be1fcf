"""KLL, from datasketches. Its parameter is k, and it holds up to k values exactly."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from planner.arrays import Floats, Ints


def _kll() -> Any:
    from datasketches import kll_doubles_sketch

    return kll_doubles_sketch


def build(parameter: float, values: Floats, lo: Ints, hi: Ints) -> list[bytes]:
    kll, built = _kll(), []
    for start, stop in zip(lo.tolist(), hi.tolist(), strict=True):
        sketch = kll(int(parameter))
        sketch.update(values[start:stop])
        built.append(sketch.serialize())
    return built


def merge(parameter: float, sketches: Sequence[bytes], lo: Ints, hi: Ints) -> list[bytes]:
    kll, merged = _kll(), []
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


def order_statistics(parameter: float, sketches: Sequence[bytes], ranks: Ints) -> Floats:
    kll, found = _kll(), np.empty(ranks.shape)
    for row, wanted in enumerate(ranks.tolist()):
        sketch = kll.deserialize(sketches[row])
        # The middle of a rank's share of [0, 1] is safe from rounding either way.
        found[row] = sketch.get_quantiles([(rank + 0.5) / sketch.n for rank in wanted])
    return found

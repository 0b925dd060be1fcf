"""Count Sketch with a heap: as Count-Min, for weights of either sign."""

from math import comb

import numpy as np

from planner.arrays import Bools, Floats
from planner.sketches.heap import DEPTH, Heaps, heap_family

_MAJORITY = DEPTH // 2 + 1


def share_error(width: float, failure_probability: float) -> float:
    """One row is off by more than ε of the total absolute weight with probability at most
    p = 1 / (ε * width), by Markov's inequality. The median is off only if most rows are, which has
    probability at most C(DEPTH, majority) * p ** majority.

    >>> round(share_error(1000, 35e-4), 6)
    0.01
    """
    return float((comb(DEPTH, _MAJORITY) / failure_probability) ** (1 / _MAJORITY) / width)


class CountSketchHeap(Heaps):
    @staticmethod
    def signs(coins: Bools) -> Floats:
        return np.where(coins, -1.0, 1.0)

    @staticmethod
    def estimate(by_row: Floats) -> Floats:
        return np.sort(by_row, axis=1)[:, DEPTH // 2]


COUNT_SKETCH_HEAP = heap_family(
    "count_sketch_heap",
    "CountSketchHeap",
    CountSketchHeap,
    "Estimates a top-k of weights of either sign, each within a share of their absolute total.",
    share_error,
    needs_non_negative=False,
)

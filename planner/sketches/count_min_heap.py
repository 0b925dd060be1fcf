"""Count-Min with a heap: the largest keys, each within a share of the total weight."""

import numpy as np

from planner.arrays import Bools, Floats
from planner.sketches.heap import DEPTH, Heaps, heap_family


def share_error(width: float, failure_probability: float) -> float:
    """In one row a key collects, on average, 1 / width of the others' weight. By Markov's
    inequality it collects c times that with probability at most 1 / c, and in every one of the
    independent rows with at most c ** -DEPTH.

    >>> round(share_error(1000, 1e-7), 6)
    0.01
    """
    return float(failure_probability ** (-1 / DEPTH) / width)


class CountMinHeap(Heaps):
    @staticmethod
    def signs(coins: Bools) -> Floats:
        return np.ones(coins.shape)

    @staticmethod
    def estimate(by_row: Floats) -> Floats:
        return np.sort(by_row, axis=1)[:, 0]


COUNT_MIN_HEAP = heap_family(
    "count_min_heap",
    "CountMinHeap",
    CountMinHeap,
    "Estimates a top-k of non-negative weights, each within a share of their total.",
    share_error,
    # A negative weight could cancel another key's, and the least row would no longer be the best.
    needs_non_negative=True,
)

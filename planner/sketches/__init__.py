"""The sketch families. Each is one file, with its sizes, guarantee, bytes, price and state.

`family` says what one is. `quantiles`, `frequencies` and `top_k` have the interfaces of states.
"""

from planner.ir.plan import Size
from planner.registry import Group, Registry
from planner.sketches.count_min_heap import COUNT_MIN_HEAP
from planner.sketches.count_sketch_heap import COUNT_SKETCH_HEAP
from planner.sketches.ddsketch import DDSKETCH
from planner.sketches.family import Family
from planner.sketches.hll import HLL
from planner.sketches.hydra import HYDRA
from planner.sketches.kll import KLL
from planner.sketches.kmv import KMV
from planner.sketches.univmon import UNIVMON

_BUILT_IN = (KLL, DDSKETCH, COUNT_MIN_HEAP, COUNT_SKETCH_HEAP, HLL, KMV, UNIVMON, HYDRA)
FAMILIES = Registry("sketch family", Group.SKETCHES, Family, lambda: _BUILT_IN)


def format_size(size: Size) -> str:
    return FAMILIES[size.family].format(size)


def size_rank(size: Size) -> int:
    """A listed size's place in its family, from 0 for the smallest."""
    return FAMILIES[size.family].parameters.index(size.parameter)


def meets(size: Size, floor: Size) -> bool:
    return size_rank(size) >= size_rank(floor) and size.heap >= floor.heap

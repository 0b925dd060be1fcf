"""The test of a relative bound that may fail.

These sketches have fixed hashes, so estimates over the same values fail together, and none is an
independent trial. Markov's inequality needs none: if each of n values misses some bound with
probability p, then k of them do with probability at most pn/k.
"""

from dataclasses import dataclass, field

from planner.arrays import Floats
from planner.checking.answers.tolerance import Tolerance

FALSE_ALARM = 1e-5
"""Of each of the two tests. Much further out, HLL and UnivMon have no bound left to miss."""


@dataclass(slots=True)
class Misses:
    """The values that are past the bound, each as a multiple of the bound's logarithm."""

    _sizes: list[float] = field(default_factory=list)
    _worst: tuple[float, str] = (0.0, "")

    def add(self, sizes: Floats, account: str) -> None:
        """`account` is of the largest."""
        self._sizes += sizes.tolist()
        self._worst = max(self._worst, (float(sizes.max()), account))

    def breach(self, tolerance: Tolerance, values: int) -> str | None:
        """One value may be too far off, or half of them may."""
        sizes = sorted(self._sizes, reverse=True)
        for count in (1, (values + 1) // 2):
            if 0 < count <= len(sizes) and sizes[count - 1] >= tolerance.widening(
                FALSE_ALARM * count / values
            ):
                others = f", with {len(sizes) - 1:,} more past it" * (count > 1)
                return f"{self._worst[1]}: too far past the bound to be chance{others}"
        return None

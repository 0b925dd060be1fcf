"""The k minimum values, as datasketches' Theta sketch. Its parameter is lg_k."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.functions.frequency import Frequency
from planner.runtime.states.frequency import FrequencySketch
from planner.runtime.states.hashing import Words


@dataclass(frozen=True, slots=True)
class Kmv(FrequencySketch):
    image: bytes

    @classmethod
    def build(cls, parameter: int, identities: Words) -> Self:
        from datasketches import update_theta_sketch

        sketch = update_theta_sketch(parameter)
        for each in identities.view(np.int64).tolist():
            sketch.update(each)
        sketch.trim()  # It would keep up to twice k, and the bound is for exactly k.
        return cls(sketch.compact().serialize())

    @classmethod
    def merge(cls, parameter: int, parts: Sequence[Self]) -> Self:
        from datasketches import compact_theta_sketch, theta_union

        union = theta_union(parameter)
        for part in parts:
            union.update(compact_theta_sketch.deserialize(part.image))
        return cls(union.get_result().serialize())

    @property
    def nbytes(self) -> int:
        return len(self.image)

    def estimate(self, statistic: Frequency) -> float:
        from datasketches import compact_theta_sketch

        return float(round(compact_theta_sketch.deserialize(self.image).get_estimate()))

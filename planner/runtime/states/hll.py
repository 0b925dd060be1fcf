"""HyperLogLog, from datasketches, with a byte for each register. Its parameter is lg_k."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.functions.frequency import Frequency
from planner.runtime.states.frequency import FrequencySketch
from planner.runtime.states.hashing import Words


@dataclass(frozen=True, slots=True)
class Hll(FrequencySketch):
    image: bytes

    @classmethod
    def build(cls, parameter: int, identities: Words) -> Self:
        from datasketches import hll_sketch, tgt_hll_type

        sketch = hll_sketch(parameter, tgt_hll_type.HLL_8)
        for each in identities.view(np.int64).tolist():
            sketch.update(each)
        return cls(sketch.serialize_compact())

    @classmethod
    def merge(cls, parameter: int, parts: Sequence[Self]) -> Self:
        from datasketches import hll_sketch, hll_union, tgt_hll_type

        union = hll_union(parameter)
        for part in parts:
            union.update(hll_sketch.deserialize(part.image))
        return cls(union.get_result(tgt_hll_type.HLL_8).serialize_compact())

    @property
    def nbytes(self) -> int:
        return len(self.image)

    def estimate(self, statistic: Frequency) -> float:
        from datasketches import hll_sketch

        return float(round(hll_sketch.deserialize(self.image).get_estimate()))

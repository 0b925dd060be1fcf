"""Statistics of how often each value occurs, from all the values."""

import numpy as np

from planner.arrays import Floats, blocks
from planner.functions.frequency import Frequency
from planner.runtime.segments import Segments


def frequency(statistic: Frequency, segments: Segments) -> Floats:
    found = np.empty(len(segments.lo))
    for which, index in blocks(segments.lo, segments.hi):
        ordered, size = np.sort(segments.values[index], axis=1), index.shape[1]
        new = np.ones(ordered.shape, dtype=bool)
        new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
        starts = np.flatnonzero(new)
        owner, counts = starts // size, np.diff(starts, append=new.size).astype(np.float64)
        match statistic:
            case Frequency.DISTINCT:
                found[which] = np.bincount(owner)
            case Frequency.L2:
                found[which] = np.sqrt(np.bincount(owner, counts * counts))
            case Frequency.ENTROPY:
                found[which] = np.bincount(owner, counts / size * np.log2(size / counts))
    return found

"""Aggregates over a range of a table's rows."""

import numpy as np

from planner import operators as op
from planner.analysis.statistics import accumulator_for, frequency_of, quantile_of
from planner.arrays import Floats, blocks
from planner.errors import InvariantError
from planner.functions.frequency import Frequency
from planner.runtime.frame import Frame
from planner.runtime.kernels.finalize import finalize
from planner.runtime.kernels.quantiles import order_statistics, read_quantile
from planner.runtime.segments import Segments, grouped_rows
from planner.runtime.states.exact import ACCUMULATORS
from planner.runtime.values import Matrix, States, Vector


def aggregate_rows(operator: op.Aggregate, matrix: Matrix, frame: Frame) -> Vector:
    segments = grouped_rows(matrix, operator.grouping)
    labels, present = segments.labels, segments.present
    if accumulator := accumulator_for(operator):
        state = ACCUMULATORS[accumulator].build(segments)
        return finalize(operator, States(frame.times, labels, present, state), None)
    if (phi := quantile_of(operator)) is not None:
        count = segments.hi - segments.lo
        values = read_quantile(operator.name, phi, count, order_statistics(segments))
    elif statistic := frequency_of(operator):
        values = frequency(statistic, segments)
    else:
        raise InvariantError("runtime", f"{operator.name} is not an aggregate of rows")
    return Vector.scatter(frame.times, labels, present, values)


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

"""The operators that build, merge and read states."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from planner import operators as op
from planner.analysis.statistics import top_count
from planner.runtime.frame import Frame
from planner.runtime.kernels import summarize
from planner.runtime.kernels.calls import call, combine
from planner.runtime.kernels.estimate import estimate
from planner.runtime.kernels.finalize import Span, finalize
from planner.runtime.kernels.merging import regroup, unite
from planner.runtime.kernels.relabel import union
from planner.runtime.kernels.top import leaders
from planner.runtime.values import Matrix, States, Value, Vector


def build(operator: op.SummaryAgg, values: Matrix | Vector, frame: Frame) -> States:
    if isinstance(values, Matrix):
        return summarize.over_time(operator.summary, values, frame, operator.grouping)
    assert operator.grouping is not None
    return summarize.across_series(operator.summary, values, operator.grouping, frame)


def coarsen(operator: op.Regroup, states: States, frame: Frame) -> States:
    return regroup(states, operator.grouping)


def together(operator: op.Union, *parts: States | Vector, frame: Frame) -> States | Vector:
    if isinstance(parts[0], States):
        return unite(cast("Sequence[States]", parts))
    vectors = cast("Sequence[Vector]", parts)
    return combine(operator.combine, vectors, frame) if operator.combine else union(vectors)


def read_exact(operator: op.FinalizeExactAccumulator, states: States, frame: Frame) -> Vector:
    statistic, window = operator.statistic, operator.window
    literals = statistic.arguments if isinstance(statistic, op.Call) else ()
    numbers = [np.full(len(frame.times), value) for value in literals if isinstance(value, float)]
    span = Span(frame.ends(window), window.length) if window else None
    return finalize(statistic, states, span, numbers)


def read_sketch(operator: op.SummaryEstimate, states: States, frame: Frame) -> Value:
    if isinstance(top := operator.statistic, op.Aggregate) and (k := top_count(top)):
        return call(top, leaders(states, k), frame=frame)
    return estimate(operator.statistic, states)

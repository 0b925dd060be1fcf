"""Building states from values."""

from collections.abc import Sequence

from planner.errors import InvariantError
from planner.ir import operators as op
from planner.ir.selection import Grouping
from planner.runtime.arrays import Ints
from planner.runtime.frame import Frame
from planner.runtime.kernels.merging import regroup
from planner.runtime.labels import Labels, group_of
from planner.runtime.samples import Samples
from planner.runtime.segments import Segments, keyed, spans
from planner.runtime.states.exact import ACCUMULATORS
from planner.runtime.states.sketch import Sketches
from planner.runtime.states.state import State
from planner.runtime.values import Matrix, States, Vector


def over_time(
    summary: op.Summary, matrix: Matrix, frame: Frame, grouping: Grouping | None = None
) -> States:
    starts = matrix.ends - matrix.length
    return between(summary, matrix.samples, starts, matrix.ends, frame, grouping)


def between(
    summary: op.Summary,
    samples: Samples,
    starts: Ints,
    ends: Ints,
    frame: Frame,
    grouping: Grouping | None,
) -> States:
    """At each step, the state of each series' or group's samples in (start, end]."""
    segments = spans(samples, starts, ends, markers=summary is op.Accumulator.LATEST)
    states = _build(summary, segments, frame)
    return regroup(states, grouping) if grouping else states


def across_series(summary: op.Summary, vector: Vector, grouping: Grouping, frame: Frame) -> States:
    return by_key(summary, vector, [group_of(each, grouping) for each in vector.labels], frame)


def by_key(summary: op.Summary, vector: Vector, keys: Sequence[Labels], frame: Frame) -> States:
    """A state for each key, from the rows that have it."""
    return _build(summary, keyed(vector, keys)[0], frame)


def _build(summary: op.Summary, segments: Segments, frame: Frame) -> States:
    state: State
    if isinstance(summary, op.Accumulator):
        state = ACCUMULATORS[summary].build(segments)
    elif frame.size is not None and frame.size.family == summary.family:
        state = Sketches.build(segments, frame.size)
    else:
        raise InvariantError("runtime", f"a {summary} sketch has the size {frame.size}")
    return States.scatter(frame.times, segments.labels, segments.present, state)

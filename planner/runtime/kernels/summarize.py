"""Building states, and merging panes."""

import numpy as np

from planner.errors import InvariantError
from planner.ir import operators as op
from planner.ir.selection import Grouping
from planner.ir.time import Window
from planner.runtime.arrays import offsets_of
from planner.runtime.frame import Frame
from planner.runtime.samples import Samples
from planner.runtime.segments import Segments, groups, windows
from planner.runtime.states.exact import ACCUMULATORS
from planner.runtime.states.sketch import Sketches
from planner.runtime.states.state import State
from planner.runtime.values import Matrix, States, Vector


def over_time(summary: op.Summary, matrix: Matrix, frame: Frame) -> States:
    return _build(summary, windows(matrix, markers=summary is op.Accumulator.LATEST), frame)


def across_series(summary: op.Summary, vector: Vector, grouping: Grouping, frame: Frame) -> States:
    return _build(summary, groups(vector, grouping), frame)


def panes(summary: op.Summary, samples: Samples, frame: Frame) -> States:
    return over_time(summary, Matrix(frame.times, samples, frame.times, _width(frame)), frame)


def merge(held: States, window: Window, frame: Frame) -> States:
    """Each step's window, from the panes inside it. A pane that is not held counts as empty."""
    ends, width = frame.ends(window), _width(frame)
    if window.length % width or (len(held.times) and ((ends - held.times[0]) % width).any()):
        raise InvariantError("runtime", f"the window {window} cuts through panes of {width}ms")
    first = np.searchsorted(held.times, ends - window.length, "right")
    last = np.searchsorted(held.times, ends, "right")
    rows = np.arange(len(held.labels))[:, None] * len(held.times)
    before = offsets_of(held.present.ravel())
    lo, hi = before[rows + first], before[rows + last]
    present = hi > lo
    merged = held.packed().merge(lo[present], hi[present])
    return States.scatter(frame.times, held.labels, present, merged)


def _width(frame: Frame) -> int:
    if frame.layout is None:
        raise InvariantError("runtime", "panes have no layout")
    return frame.layout.step


def _build(summary: op.Summary, segments: Segments, frame: Frame) -> States:
    state: State
    if isinstance(summary, op.Accumulator):
        state = ACCUMULATORS[summary].build(segments)
    elif frame.size is not None and frame.size.family == summary.family:
        state = Sketches.build(segments, frame.size)
    else:
        raise InvariantError("runtime", f"a {summary} sketch has the size {frame.size}")
    return States.scatter(frame.times, segments.labels, segments.present, state)

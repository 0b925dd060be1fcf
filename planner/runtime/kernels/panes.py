"""Filling panes, and putting windows together from them."""

import numpy as np

from planner import operators as op
from planner.arrays import Ints
from planner.errors import InvariantError
from planner.runtime.frame import Frame
from planner.runtime.kernels.merging import unite
from planner.runtime.kernels.summarize import between
from planner.runtime.samples import Samples
from planner.runtime.values import Matrix, States


def fill(panes: op.Panes, samples: Samples, frame: Frame) -> States:
    starts = frame.times - (1 if panes.instants else _width(frame))
    return between(panes.summary, samples, starts, frame.times, frame, panes.grouping)


def merge(operator: op.SummaryMerge, held: States, frame: Frame) -> States:
    """Each step's window, which starts and ends on the edges of panes, or is one such edge."""
    window = operator.window
    ends, width = frame.ends(window), _width(frame)
    cuts = window.length % width and not window.is_instant
    if cuts or (len(held.times) and ((ends - held.times[0]) % width).any()):
        raise InvariantError("runtime", f"the window {window} cuts through panes of {width}ms")
    return _merge_between(held, ends - window.length, ends, frame)


def merge_inner(inner: op.InnerMerge, held: States, frame: Frame) -> States:
    return _merge_between(held, *frame.inner_edges(inner.window, inner.layout), frame)


def merge_ragged(
    ragged: op.RaggedMerge, inner: States, old: Matrix, new: Matrix, frame: Frame
) -> States:
    first, last = frame.inner_edges(ragged.window, ragged.layout)
    before = between(
        ragged.summary, old.samples, old.ends - old.length, first, frame, ragged.grouping
    )
    after = between(ragged.summary, new.samples, last, new.ends, frame, ragged.grouping)
    return unite([before, inner, after])


def _merge_between(held: States, starts: Ints, ends: Ints, frame: Frame) -> States:
    """The panes that end in (start, end]. One that is not held counts as empty."""
    first = np.searchsorted(held.times, starts, "right")
    last = np.searchsorted(held.times, ends, "right")
    bounds = held.bounds(np.concatenate([first, last]))
    lo, hi = bounds[:, : len(first)], bounds[:, len(first) :]
    present = hi > lo
    merged = held.state.merge(lo[present], hi[present])
    return States(frame.times, held.labels, present, merged)


def _width(frame: Frame) -> int:
    if frame.layout is None:
        raise InvariantError("runtime", "panes have no layout")
    return frame.layout.step

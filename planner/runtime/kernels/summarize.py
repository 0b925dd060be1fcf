"""Building states from values."""

from dataclasses import replace

from planner import operators as op
from planner.arrays import Ints
from planner.errors import InvariantError
from planner.ir.plan import Size
from planner.ir.selection import Grouping
from planner.runtime.accumulators import Sum
from planner.runtime.frame import Frame
from planner.runtime.kernels.frequencies import tally
from planner.runtime.kernels.merging import regroup
from planner.runtime.kernels.top import weigh
from planner.runtime.labels import unnamed
from planner.runtime.samples import Samples
from planner.runtime.segments import Segments, groups, keyed, spans
from planner.runtime.series_index import mapped
from planner.runtime.values import Matrix, States, Vector
from planner.sketches import FAMILIES
from planner.sketches.family import SketchKind
from planner.sketches.frequencies import FrequencySketch, GroupedSketch
from planner.sketches.quantiles import Quantiles, QuantileSketch
from planner.sketches.state import State
from planner.sketches.top_k import TopKSketch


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
    markers = isinstance(summary, op.Accumulator) and summary.sees_markers
    segments = spans(samples, starts, ends, markers)
    if grouping is not None:
        # A group's state stands in for a function of each series, which would drop their names.
        segments = replace(segments, labels=mapped(segments.labels, unnamed))
    sketch = _sketch(summary)
    if sketch and issubclass(sketch, FrequencySketch | GroupedSketch):
        return tally(sketch, frame.times, segments, grouping, _key(summary), _size(summary, frame))
    if grouping is None:
        return _build(summary, segments, frame)
    if sketch and issubclass(sketch, TopKSketch):
        sums = Sum.build(segments).over(1)
        weights = Vector.scatter(frame.times, segments.labels, segments.present, sums)
        return across_series(summary, weights, grouping, frame)
    return regroup(_build(summary, segments, frame), grouping)


def across_series(summary: op.Summary, vector: Vector, grouping: Grouping, frame: Frame) -> States:
    sketch = _sketch(summary)
    if sketch and issubclass(sketch, TopKSketch):
        return weigh(sketch, vector, _key(summary), grouping, _size(summary, frame))
    if sketch and issubclass(sketch, FrequencySketch | GroupedSketch):
        series = keyed(vector, vector.labels)[0]
        return tally(sketch, frame.times, series, grouping, _key(summary), _size(summary, frame))
    return _build(summary, groups(vector, grouping), frame)


def _build(summary: op.Summary, segments: Segments, frame: Frame) -> States:
    state: State
    if isinstance(summary, op.Accumulator):
        state = summary.build(segments)
    elif issubclass(sketch := FAMILIES[summary.family].sketch, QuantileSketch):
        size = _size(summary, frame)
        state = Quantiles.build(sketch, size, segments.values, segments.lo, segments.hi)
    else:
        raise InvariantError("runtime", f"a {summary} sketch needs a grouping")
    return States(frame.times, segments.labels, segments.present, state)


def _sketch(summary: op.Summary) -> type[SketchKind] | None:
    return FAMILIES[summary.family].sketch if isinstance(summary, op.Sketch) else None


def _key(summary: op.Summary) -> Grouping | None:
    return summary.key if isinstance(summary, op.Sketch) else None


def _size(summary: op.Summary, frame: Frame) -> Size:
    assert isinstance(summary, op.Sketch)
    if frame.size is None or frame.size.family != summary.family:
        raise InvariantError("runtime", f"a {summary} sketch has the size {frame.size}")
    return frame.size

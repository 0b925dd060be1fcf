"""What docs/cost.md says that a node pays for, counted in the values that it read and gave."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, log2
from typing import NamedTuple

from planner import operators as op
from planner.ir.plan import Timing
from planner.runtime.executor import Runs, Task
from planner.runtime.samples import Samples
from planner.runtime.timeline import times_in
from planner.runtime.values import Matrix, Scalar, States, Value, Vector

_SKETCH_FACTOR = 3.0
"""For the items of a sketch, which depend on its values."""
_UPDATES = {
    "kll": ("kll_update", 1),
    "ddsketch": ("ddsketch_update", 1),
    "hll": ("distinct_update", 1),
    "kmv": ("distinct_update", 1),
    "univmon": ("univmon_update", 1),
    "count_min_heap": ("counter_update", 7),
    "count_sketch_heap": ("counter_update", 7),
}
"""A family's price, and how many times one value pays it."""
_SORTS = {"quantile": 1, "quantile_over_time": 1, "mad_over_time": 2, "sum": 0, "rate": 0, "+": 0}


class Between(NamedTuple):
    least: float
    most: float

    def plus(self, other: Between) -> Between:
        return Between(self.least + other.least, self.most + other.most)

    def times(self, factor: float | Between) -> Between:
        least, most = factor if isinstance(factor, Between) else (factor, factor)
        return Between(self.least * least, self.most * most)


def _about(count: float, slack: float = 0) -> Between:
    return Between(max(0, count - slack), count + slack)


@dataclass(frozen=True, slots=True)
class NodeRun:
    """The runtime may do several runs as one."""

    task: Task
    runs: Runs
    inputs: Sequence[Value]
    output: Value

    @property
    def is_one(self) -> bool:
        return self.runs.first == self.runs.last


def series_in(value: Value) -> int | None:
    """None if they come and go."""
    match value:
        case Vector() | States():
            return len(value.labels) if value.present.all() else None
        case Matrix():
            return len(value.samples.labels)
        case Samples():
            return len(value.labels)
        case _:
            return 1


def work(run: NodeRun, *, ragged: bool) -> Mapping[str, Between]:
    """By price. `ragged` is whether the plan has a ragged merge."""
    output, demand = run.output, run.task.node.placement.demand
    if not isinstance(output, Vector | States | Scalar):
        return _of_stream(run, ragged)
    if not (steps := len(output.times)) or (demand.steps > 1 and not run.is_one):
        return {}  # Steps that several runs have in common are computed once.
    # A subquery whose range is no multiple of its step is charged for the most steps it can have.
    uneven = demand.span % demand.grid.step > 1
    if uneven and not run.is_one:
        return {}
    allowed = Between(1, 1 + uneven / steps)
    return {price: count.times(allowed) for price, count in _of_steps(run, output).items()}


def _of_stream(run: NodeRun, ragged: bool) -> Mapping[str, Between]:
    placement, stream = run.task.node.placement, run.output
    if isinstance(run.task.operator, op.KeyFilter):
        return {"process_value": _about(series_in(run.inputs[0]) or 0)} if run.is_one else {}
    if not isinstance(run.task.operator, op.Scan):
        return {"process_value": _about(0)}
    assert isinstance(stream, Samples)
    after, until = run.runs.stretch(placement.demand)
    samples = _samples(len(stream.times), stream, until - after, 1)
    if placement.timing is Timing.INGESTION:
        return {"process_value": samples, "read_sample": _about(0), "open_series": _about(0)}
    # The runtime reads once for several runs, and less than a whole pane for a ragged end.
    counted = {"open_series": _about(len(stream.labels)), "read_sample": samples}
    return counted if run.is_one and not ragged else {}


def _of_steps(run: NodeRun, output: Vector | States | Scalar) -> Mapping[str, Between]:
    size, steps, given = run.task.node.computation.size, len(output.times), _values(output)
    update, rows = _UPDATES[size.family] if size else ("process_value", 1)
    operator = run.task.operator
    match operator, run.inputs:
        case op.Call(), inputs:
            read = _values(*inputs)
            if any(isinstance(value, Matrix) and len(set(value.ends)) == 1 for value in inputs):
                return {"process_value": read.times(Between(1 / steps, 1))}  # It is pinned by `@`.
            return {"process_value": read, **_sorting(operator, read, given.most, steps)}
        case op.SummaryAgg(), [values]:
            return {update: _values(values).times(rows), "merge_item": _finishing(run)}
        case op.Panes(), [Samples() as stream]:
            assert run.task.layout
            read = _samples(len(stream.times), stream, run.task.layout.step, steps)
            return {"process_value": given, update: read.times(rows) if size else read.plus(given)}
        case op.SummaryMerge(window) | op.InnerMerge(window), [States() as panes]:
            ends = (output.times - window.offset if window.at is None else panes.times[-1:])[
                :, None
            ]
            inside = (panes.times > ends - window.length) & (panes.times <= ends)
            merged = inside.sum(axis=1).mean() * steps * len(panes.labels)
            # The model also prices the panes that a window cuts.
            cut = given.most * isinstance(operator, op.InnerMerge)
            return _merging(run, _about(merged, cut), panes)
        case op.Regroup() | op.Union(), [States() as first, *others]:
            return _merging(run, _values(first, *others), first)
        case op.Union() | op.FinalizeExactAccumulator(), inputs:
            return {"process_value": _values(*inputs)}
        case op.KeyFilter(), [values]:
            return (
                {"process_value": given.plus(_about(series_in(values) or 0))} if run.is_one else {}
            )
        case op.RaggedMerge(_, layout), [_, Matrix(samples=stream), _]:
            # Its two ends hold one pane's samples between them, on average.
            read = _about(layout.step / (_gap(stream) or 1) * steps * len(stream.labels))
            return {update: read.times(rows) if size else read.plus(given)} if _gap(stream) else {}
        case _:
            return {"process_value": given}


def _values(*values: Value) -> Between:
    total = _about(0)
    for value in values:
        match value:
            case Vector() | States():
                total = total.plus(_about(int(value.present.sum())))
            case Matrix():
                steps = len(value.times)
                count = sum(len(value.window(step).times) for step in range(steps))
                total = total.plus(_samples(count, value.samples, value.length, steps))
            case Scalar():
                total = total.plus(_about(len(value.times)))
            case _:
                raise TypeError(f"{type(value).__name__} has no steps")
    return total


def _samples(count: int, stream: Samples, length: int, steps: int) -> Between:
    """A stretch that is no multiple of the time between samples holds one more or one fewer."""
    even = (gap := _gap(stream)) and length % gap <= 1
    return _about(count, 0 if even else steps * len(stream.labels))


def _gap(stream: Samples) -> int:
    return int(stream.times[1] - stream.times[0]) if stream.counts[0] > 1 else 0


def _sorting(operator: op.Operator, read: Between, given: float, steps: int) -> dict[str, Between]:
    """Among n values, each takes log₂ n comparisons."""
    assert isinstance(operator, op.Call)
    sorts, lists = _SORTS.get(operator.name), given
    if operator.name in ("sort", "sort_desc"):
        sorts, lists = 1, steps
    if sorts is None or (sorts and operator.arguments.count(None) > 1):
        return {}
    return {"sort_comparison": Between(*(sorts * n * log2(max(1, n / lists)) for n in read))}


def _items(states: States) -> Between:
    """From the 8-byte words of one state. A compensated sum takes two, and a sketch has a head."""
    words = states.state.nbytes / states.present.sum() / 8
    if hasattr(states.state, "size"):
        return Between(max(0, words - 32) / _SKETCH_FACTOR, words * _SKETCH_FACTOR + 4)
    return Between(max(1, words / 2.2), words)


def _finishing(run: NodeRun) -> Between:
    """A sketch that may be read is put in order."""
    assert isinstance(run.output, States)
    if not run.task.node.computation.size or isinstance(run.task.operator, op.InnerMerge):
        return _about(0)
    return _items(run.output).times(_values(run.output))


def _merging(run: NodeRun, merged: Between, read: States) -> Mapping[str, Between]:
    return {"process_value": merged, "merge_item": merged.times(_items(read)).plus(_finishing(run))}


def kept_bytes(store: Task, reader: NodeRun) -> Between:
    """64 for each series, and its entries from the oldest that is read to the newest."""
    (held,), (after, _) = reader.inputs, reader.runs.stretch(reader.task.needs)
    now, lag = reader.runs.first, reader.task.node.placement.context.lag
    assert store.layout
    # Other runs may lie otherwise among the entries, and a graph's last step may lie far back.
    entries = Between(
        len(times_in(store.layout, after, now)), ceil((now - after + lag) / store.layout.step)
    )
    if isinstance(store.operator, op.Panes) and store.node.placement.timing is Timing.INGESTION:
        entries = entries.plus(_about(1))  # The one that is open
    words = _items(held) if isinstance(held, States) else _about(1)
    return entries.times(words).times(8).plus(_about(64)).times(series_in(held) or 0)

"""Runs a plan's nodes, over the raw samples and the stores that it holds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from planner import operators as op
from planner.compile.split import CompiledPlan
from planner.errors import InvariantError
from planner.ir.expr import ValueType
from planner.ir.plan import Node, Timing
from planner.ir.selection import Selection
from planner.ir.time import Demand, Grid, Window
from planner.runtime.errors import EvaluationError
from planner.runtime.failures import Failures, attempt, inherited
from planner.runtime.frame import Frame
from planner.runtime.history import History
from planner.runtime.samples import Samples
from planner.runtime.series_index import SeriesIndex, renewed
from planner.runtime.stores import Store
from planner.runtime.tables.residual import ResidualQuery
from planner.runtime.tables.streams import Streams, labels_read
from planner.runtime.timeline import anchored, first_after, times_in
from planner.runtime.values import States, Value, Vector

_NO_STEPS = np.empty(0, dtype=np.int64)


class Output(NamedTuple):
    value: Value
    failures: Failures


class Runs(NamedTuple):
    """Runs of a context, done as one: those whose last steps lie from `first` to `last`."""

    first: int
    last: int
    now: int
    """When the first of them is due."""
    evaluation: Frame

    @staticmethod
    def of(evaluation: Frame) -> "Runs":
        """One run, due at its last step."""
        return Runs(evaluation.end, evaluation.end, evaluation.end, evaluation)

    def stretch(self, demand: Demand) -> tuple[int, int]:
        """The times (after, until] that hold what they all demand."""
        if demand.at is None:
            return self.first - demand.far, self.last - demand.near
        at = self.evaluation.resolve(demand.at)
        return at - demand.far, at - demand.near


@dataclass(frozen=True, slots=True)
class Task:
    """A node, with what would otherwise be worked out at every run."""

    node: Node
    operator: op.Operator
    """With any undeclared phase resolved, as in the grids below."""
    grid: Grid | None
    """Of its steps. A stream has none."""
    layout: Grid | None
    needs: Demand
    """What a run reads of each input."""

    @staticmethod
    def of(node: Node, start: int) -> "Task":
        computation, demand = node.computation, node.placement.demand
        operator: Any = computation.operator
        for field in fields(operator):
            if isinstance(grid := getattr(operator, field.name), Grid):
                operator = replace(operator, **{field.name: anchored(grid, start)})
        return Task(
            node,
            operator,
            None if computation.result.type is ValueType.STREAM else anchored(demand.grid, start),
            computation.layout and anchored(computation.layout, start),
            computation.operator.input_demand(demand),
        )


class Executor:
    def __init__(self, compiled: CompiledPlan, start: int, streams: Streams | None) -> None:
        plan = compiled.plan
        self.tasks = [Task.of(node, start) for node in plan.nodes]
        self.scans: dict[int, History] = {}
        """What each scan reads. Scans of one selection share it."""
        self.histories: dict[Selection, History] = {}
        for index, node in enumerate(plan.nodes):
            if isinstance(scan := node.computation.operator, op.Scan):
                if (
                    node.placement.timing is Timing.QUERY
                    and not plan.workload.deployment.raw_retained
                    and not node.placement.demand.is_of_later_rows
                ):
                    cause = f"{scan.selection} is read at query time, but raw data is not retained"
                    raise InvariantError("runtime", cause)
                self.scans[index] = self.histories.setdefault(
                    scan.selection, History(scan.selection)
                )
        self._residuals: dict[op.Operator, ResidualQuery] = {}
        if streams:
            for selection, labels in labels_read(plan).items():
                self.histories[selection].take(streams.samples(selection, labels))
            for task in self.tasks:
                if isinstance(task.operator, op.ResidualQuery):
                    self._residuals[task.operator] = ResidualQuery(task.operator, streams.database)
        self._retention = {index: kept.retention for index, kept in compiled.stores.items()}
        self._ragged = _ragged_scans(self.tasks, plan.roots.values())
        self._series_indexes: dict[tuple[int, int], SeriesIndex] = {}
        self.stores: dict[int, Store[Any]] = {}
        self._failures: dict[int, dict[int, EvaluationError]] = {i: {} for i in compiled.stores}
        self._last_reader = {each: i for i, node in enumerate(plan.nodes) for each in node.inputs}
        for root in plan.roots.values():
            self._last_reader.pop(root, None)

    def run(self, nodes: Iterable[tuple[int, Runs]], outputs: dict[int, Output]) -> None:
        """Run each node once, in order. Stores take their new steps.

        `outputs` holds the roots, and whatever later nodes have yet to read.
        """
        for index, runs in nodes:
            node = self.tasks[index].node
            if index in self.scans:
                outputs[index] = self._scan(index, runs)
                continue
            output = self._compute(index, runs, outputs)
            if index in self._retention:
                self._append(index, output)
            else:
                outputs[index] = output
            for each in node.inputs:
                if self._last_reader.get(each) == index:
                    outputs.pop(each, None)

    def evict(self, nodes: Iterable[int], now: int) -> None:
        for index in nodes:
            if index in self.stores:
                expired = now - self._retention[index]
                self.stores[index].evict(expired + 1)
                if failures := self._failures[index]:
                    self._failures[index] = {t: e for t, e in failures.items() if t > expired}

    def _scan(self, index: int, runs: Runs) -> Output:
        after, until = runs.stretch(self.tasks[index].node.placement.demand)
        if uses := self._ragged.get(index):
            afters, untils = zip(*(use.stretch(runs) for use in uses), strict=True)
            after, until = max(after, min(afters)), min(until, max(untils))
        return Output(
            self._with_series_index((index, index), self.scans[index].read(after, until)), {}
        )

    def _compute(self, index: int, runs: Runs, outputs: Mapping[int, Output]) -> Output:
        task = self.tasks[index]
        computation, demand = task.node.computation, task.node.placement.demand
        whole = runs.evaluation
        times = _NO_STEPS if task.grid is None else times_in(task.grid, *runs.stretch(demand))
        if len(times) == len(whole.times) == 1 and times[0] == whole.times[0]:
            times = whole.times  # Values with the very same array of steps need no lining up.
        frame = Frame(times, whole.start, whole.end, whole.step, computation.size, task.layout)
        inputs = [
            self._read(each, index, runs, frame) if each in self._retention else outputs[each]
            for each in task.node.inputs
        ]
        values = [operand.value for operand in inputs]
        value: Value
        if isinstance(task.operator, op.ResidualQuery):
            value, failures = self._residuals[task.operator].run(values, frame)
        else:
            value, failures = attempt(task.operator, values, frame)
        # The first error in order of evaluation is the one that is reported.
        for operand in reversed(inputs):
            if operand.failures:
                failures = {**failures, **_passed_on(operand.failures, task, frame)}
        return Output(value, failures)

    def _read(self, index: int, reader: int, runs: Runs, frame: Frame) -> Output:
        after, until = runs.stretch(self.tasks[reader].needs)
        # Eviction waits for a whole chunk of steps, which would hide a retention that is too short.
        if runs.now - after > self._retention[index]:
            cause = (
                f"node {index} keeps {self._retention[index]}ms, and {runs.now - after}ms is read"
            )
            raise InvariantError("runtime", cause)
        held = self.stores[index].read(after, until, _merged(self.tasks[reader].operator, frame))
        return Output(self._with_series_index((index, reader), held), self._failures[index])

    def _with_series_index(self, edge: tuple[int, int], value: Value) -> Value:
        """The value with the series index of the last one read here, if its series are the same."""
        if not isinstance(value, Samples | Vector | States):
            return value
        series_index = self._series_indexes[edge] = renewed(
            self._series_indexes.get(edge), value.labels
        )
        return value if series_index is value.labels else replace(value, labels=series_index)

    def _append(self, index: int, output: Output) -> None:
        steps: Any = output.value
        if index in self.stores:
            self.stores[index].append(steps)
        else:
            self.stores[index] = Store(steps)
        self._failures[index].update(output.failures)


def _merged(reader: op.Operator, frame: Frame) -> tuple[int, int] | None:
    """The panes (start, end] that a reader merges into one, if it has only one step."""
    match reader:
        case op.SummaryMerge(window) if len(frame.times) == 1:
            end = frame.ends(window).item()
            return end - window.length, end
        case op.InnerMerge(window, layout) if len(frame.times) == 1:
            first, last = frame.inner_edges(window, layout)
            return first.item(), last.item()
        case _:
            return None


class _Use(NamedTuple):
    """What one reader takes of a stream. For a ragged end, it has the layout of the panes."""

    needs: Demand
    old_end: Grid | None = None
    new_end: Grid | None = None

    def stretch(self, runs: Runs) -> tuple[int, int]:
        """From a window's first pane edge to its last, the panes have it all."""
        after, until = runs.stretch(self.needs)
        if layout := self.old_end:
            until = first_after(layout, until - layout.step - 1)
        if layout := self.new_end:
            after = first_after(layout, after)
        return after, until


def _ragged_scans(tasks: Sequence[Task], roots: Iterable[int]) -> dict[int, list[_Use]]:
    """The streams that are read for a ragged end, each with all of its uses."""
    readers: dict[int, list[int]] = defaultdict(list, {root: [root] for root in roots})
    for index, task in enumerate(tasks):
        for each in task.node.inputs:
            readers[each].append(index)
    ends: dict[int, _Use] = {}
    for task in tasks:
        if isinstance(task.operator, op.RaggedMerge):
            _, old, new = task.node.inputs
            if len(readers[old]) == 1:
                ends[old] = _Use(tasks[old].needs, old_end=task.operator.layout)
            if len(readers[new]) == 1:
                ends[new] = _Use(tasks[new].needs, new_end=task.operator.layout)
    return {
        stream: [ends.get(each) or _Use(tasks[each].needs) for each in readers[stream]]
        for end in ends
        for stream in tasks[end].node.inputs
    }


def _passed_on(failures: Failures, task: Task, frame: Frame) -> Failures:
    computation, demand = task.node.computation, task.node.placement.demand
    reads = computation.operator.input_demand(replace(demand, near=0, far=1, at=None))
    if task.grid is None or isinstance(computation.operator, op.Panes):
        # These only carry a stream on. It is for the window at the end of it to fail.
        return {time: error for time, error in failures.items() if time % reads.grid.step == 0}
    if isinstance(inner := task.operator, op.InnerMerge):
        # A pane that the window cuts may have failed for a step outside it.
        return inherited(failures, *frame.inner_edges(inner.window, inner.layout), frame)
    ends = frame.ends(Window(reads.span, reads.near, reads.at))
    return inherited(failures, ends - reads.span, ends, frame)

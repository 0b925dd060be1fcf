"""What flows between operators. Arrays are shared freely, so nothing writes to one it was given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from planner.arrays import (
    Bools,
    Columns,
    Floats,
    Ints,
    everywhere,
    interleave,
    offsets_of,
    spread,
)
from planner.errors import InvariantError
from planner.runtime.labels import Labels
from planner.runtime.samples import Samples
from planner.runtime.series_index import subset, united

if TYPE_CHECKING:
    from planner.sketches.state import State


@dataclass(frozen=True, slots=True, eq=False)
class Text:
    value: str

    def at(self, times: Ints) -> Text:
        return self


class _Stepped:
    """A value that can be kept."""

    __slots__ = ()
    times: Ints

    @property
    def extent(self) -> tuple[int, int, int, int]:
        """The first step, the last, and how many series and cells there are."""
        rows = len(self.labels) if isinstance(self, Vector | States) else 1
        return int(self.times[0]), int(self.times[-1]), rows, rows * len(self.times)

    def _within(self, after: int, until: int) -> slice:
        return slice(*self.times.searchsorted((after, until), "right").tolist())


@dataclass(frozen=True, slots=True, eq=False)
class Scalar(_Stepped):
    """One value for each step."""

    times: Ints
    values: Floats

    @staticmethod
    def join(parts: Sequence[Scalar]) -> Scalar:
        """A copy of consecutive runs of steps as one."""
        times = np.concatenate([part.times for part in parts])
        return Scalar(times, np.concatenate([part.values for part in parts]))

    @property
    def nbytes(self) -> int:
        return self.times.nbytes + self.values.nbytes

    def at(self, times: Ints) -> Scalar:
        return Scalar(times, self.values[_steps(self.times, times)])

    def between(self, after: int, until: int) -> Scalar:
        steps = self._within(after, until)
        return Scalar(self.times[steps].copy(), self.values[steps].copy())


@dataclass(frozen=True, slots=True, eq=False)
class Vector(_Stepped):
    """A row for each label set and a column for each step. A value counts only where `present`.

    The order of the rows is the order of an instant query's result.
    """

    times: Ints
    labels: tuple[Labels, ...]
    values: Floats
    present: Bools

    @staticmethod
    def scatter(times: Ints, labels: tuple[Labels, ...], present: Bools, values: Floats) -> Vector:
        """From the values of the present cells alone, row by row."""
        if len(values) == present.size:
            return Vector(times, labels, np.asarray(values, float).reshape(present.shape), present)
        table = np.full(present.shape, np.nan)
        table[present] = values
        return Vector(times, labels, table, present)

    @staticmethod
    def join(parts: Sequence[Vector]) -> Vector:
        """A copy of consecutive runs of steps as one."""
        times, labels, rows, present = _lay_out(parts)
        values = _side_by_side([part.values for part in parts], rows, np.nan)
        return Vector(times, labels, values, present)

    @property
    def nbytes(self) -> int:
        return self.times.nbytes + self.values.nbytes + self.present.nbytes

    def at(self, times: Ints) -> Vector:
        if times is self.times:
            return self
        steps = _steps(self.times, times)
        return Vector(times, self.labels, self.values[:, steps], self.present[:, steps])

    def between(self, after: int, until: int) -> Vector:
        """A copy of the steps in (after, until], with only the series that have a value there."""
        steps = self._within(after, until)
        alive: Bools = np.any(self.present[:, steps], axis=1)
        values, present = self.values[alive, steps], self.present[alive, steps]
        return Vector(self.times[steps].copy(), subset(self.labels, alive), values, present)

    def take(self, rows: Ints) -> Vector:
        labels = tuple([self.labels[row] for row in rows.tolist()])
        return Vector(self.times, labels, self.values[rows], self.present[rows])

    def where(self, kept: Bools) -> Vector:
        """The cells that are kept, and only the series that have one."""
        present = self.present & kept
        alive: Bools = present[:, 0] if len(self.times) == 1 else np.any(present, axis=1)
        if everywhere(alive):
            return Vector(self.times, self.labels, self.values, present)
        return Vector(self.times, subset(self.labels, alive), self.values[alive], present[alive])

    def stream(self) -> Samples:
        """Each present cell as a sample at its step's time."""
        times = np.broadcast_to(self.times, self.present.shape)[self.present]
        offsets = offsets_of(self.present.sum(axis=1))
        stale = np.zeros(len(times), dtype=bool)
        return Samples(self.labels, offsets, times, self.values[self.present], stale)


@dataclass(frozen=True, slots=True, eq=False)
class Matrix:
    """A view of a stream: at each step, the samples in (end - length, end]."""

    times: Ints
    samples: Samples
    ends: Ints
    length: int

    def at(self, times: Ints) -> Matrix:
        return Matrix(times, self.samples, self.ends[_steps(self.times, times)], self.length)

    def window(self, step: int) -> Samples:
        """The samples of one step: the answer to a query that is a range."""
        end = int(self.ends[step])
        return self.samples.between(end - self.length, end).without_markers()


@dataclass(frozen=True, slots=True, eq=False)
class States(_Stepped):
    """A state for each series and step that is `present`. `state` has those, row by row."""

    times: Ints
    labels: tuple[Labels, ...]
    present: Bools
    state: State

    @staticmethod
    def join(parts: Sequence[States]) -> States:
        """A copy of consecutive runs of steps as one."""
        times, labels, rows, present = _lay_out(parts)
        joined: Columns
        if all(own is rows[-1] for own in rows) and everywhere(present):
            fields = zip(*(part._tables for part in parts), strict=True)
            joined = [_flat(np.concatenate(field, axis=1)) for field in fields]
        else:
            columns = [[*part.state.columns.values()] for part in parts]
            counts = [part.present.sum(axis=1) for part in parts]
            _, joined = interleave(columns, rows, counts, len(labels))
        return States(times, labels, present, parts[0].state.with_columns(joined))

    @property
    def nbytes(self) -> int:
        return self.times.nbytes + self.present.nbytes + self.state.nbytes

    def at(self, times: Ints) -> States:
        if times is self.times:
            return self
        steps = _steps(self.times, times)
        present = self.present[:, steps]
        if len(times) == len(self.times):
            return States(times, self.labels, present, self.state)
        return States(times, self.labels, present, self.state.take(self.places[:, steps][present]))

    def between(self, after: int, until: int) -> States:
        """A copy of the steps in (after, until], with only the series that have a state there."""
        steps = self._within(after, until)
        if steps.start < steps.stop and everywhere(self.present):
            state = self.state.with_columns([_flat(e[:, steps].copy()) for e in self._tables])
            return States(
                self.times[steps].copy(), self.labels, self.present[:, steps].copy(), state
            )
        lo, hi = self.bounds(np.array([steps.start, max(steps.start, steps.stop)])).T
        alive = hi > lo
        present, state = self.present[alive, steps], self.state.take(spread(lo, hi))
        return States(self.times[steps].copy(), subset(self.labels, alive), present, state)

    def merged(self, time: Ints) -> States:
        """Each series' states as one, at the one step `time`."""
        lo, hi = self.bounds(np.array([0, len(self.times)])).T
        some = hi > lo
        return States(time, self.labels, some[:, None], self.state.merge(lo[some], hi[some]))

    def only(self, chosen: Bools, labels: tuple[Labels, ...]) -> States:
        """The chosen series, which have these labels."""
        lo, hi = self.bounds(np.array([0, len(self.times)]))[chosen].T
        return States(self.times, labels, self.present[chosen], self.state.take(spread(lo, hi)))

    def bounds(self, steps: Ints) -> Ints:
        """For each series and each of these steps, how many of `state` come before it."""
        cells: Ints = (steps[:, None] + np.arange(len(self.labels)) * len(self.times)).T
        return cells if everywhere(self.present) else offsets_of(self.present.ravel())[cells]

    @property
    def places(self) -> Ints:
        """Where each present cell is in `state`."""
        return self.bounds(np.arange(len(self.times)))

    @property
    def _tables(self) -> Columns:
        """With no gap each field is a table, which copies many times faster."""
        shape = self.present.shape
        return [each.reshape(shape + each.shape[1:]) for each in self.state.columns.values()]


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    """A SQL query's answer, and the values that its residual query made it from."""

    columns: tuple[str, ...]
    rows: Sequence[tuple[Any, ...]]
    inputs: tuple[Vector | Samples, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Tables:
    """One table for each step."""

    times: Ints
    tables: tuple[Table, ...]

    def at(self, times: Ints) -> Tables:
        steps = np.arange(len(self.times))[_steps(self.times, times)]
        return Tables(times, tuple(self.tables[step] for step in steps.tolist()))


Value: TypeAlias = Text | Scalar | Vector | Samples | Matrix | States | Tables


def _flat(table: NDArray[Any]) -> NDArray[Any]:
    rows, steps, *rest = table.shape
    return table.reshape(rows * steps, *rest)


def _steps(held: Ints, wanted: Ints) -> Ints | slice:
    """Where the wanted times lie. A run of neighbours is a slice, which copies nothing."""
    if held is wanted or (len(held) == len(wanted) == 1 and held[0] == wanted[0]):
        return slice(None)
    if not len(wanted):
        return slice(0)
    steps = held.searchsorted(wanted)
    if steps[-1] == len(held) or (held[steps] != wanted).any():
        missing = np.setdiff1d(wanted, held)[0]
        raise InvariantError("runtime", f"the step at {missing}ms is read but is not held")
    return slice(steps[0], steps[-1] + 1) if steps[-1] - steps[0] == len(steps) - 1 else steps


def _lay_out(
    parts: Sequence[Vector | States],
) -> tuple[Ints, tuple[Labels, ...], list[Ints], Bools]:
    """The joint steps and series, where each part's rows go, and which cells are present.

    The newest part's series come first, so that it keeps its order.
    """
    labels, rows = united([part.labels for part in reversed(parts)])
    rows.reverse()
    present = _side_by_side([part.present for part in parts], rows, False)
    return np.concatenate([part.times for part in parts]), labels, rows, present


def _side_by_side(tables: Columns, rows: Sequence[Ints], absent: float) -> NDArray[Any]:
    """The columns of the tables in turn, with each one's rows in their places."""
    if all(own is rows[-1] for own in rows):
        return np.concatenate(tables, axis=1)
    edges = offsets_of(np.array([table.shape[1] for table in tables])).tolist()
    height = max(int(own.max(initial=-1)) for own in rows) + 1
    joined = np.full((height, edges[-1]), absent, dtype=tables[0].dtype)
    for table, own, start, stop in zip(tables, rows, edges, edges[1:], strict=False):
        joined[own, start:stop] = table
    return joined

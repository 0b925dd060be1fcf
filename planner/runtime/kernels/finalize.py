"""Statistics, read from states. Raw samples and merged panes both come this way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from planner import operators as op
from planner.arrays import Bools, Floats, Ints
from planner.errors import InvariantError
from planner.functions.kernels import Accumulated
from planner.ir.time import SECOND
from planner.runtime import accumulators
from planner.runtime.kernels.instant import absent
from planner.runtime.kernels.relabel import drop_name
from planner.runtime.segments import per_cell
from planner.runtime.values import States, Vector
from planner.sketches.state import State


@dataclass(frozen=True, slots=True, eq=False)
class Span:
    """The window that states cover: where it ends at each step, and its length."""

    ends: Ints
    length: int


@dataclass(frozen=True, slots=True, eq=False)
class Place:
    """Where states are read. Each array has a number for each state, and times are milliseconds."""

    _states: States
    _span: Span | None
    _numbers: Sequence[Floats]

    @property
    def times(self) -> Floats:
        return per_cell(self._states.times, self._states.present)

    @property
    def window(self) -> tuple[Floats, int]:
        """Where it ends, and its length."""
        assert self._span is not None
        return per_cell(self._span.ends, self._states.present), self._span.length

    @property
    def numbers(self) -> list[Floats]:
        """The statistic's scalar arguments."""
        return [per_cell(number, self._states.present) for number in self._numbers]


def finalize(
    statistic: op.Statistic, states: States, span: Span | None, numbers: Sequence[Floats] = ()
) -> Vector:
    """`numbers` are the scalar arguments, each with a value for every step."""
    state = states.state
    defined: Bools | None
    if isinstance(statistic, op.Latest):
        assert isinstance(state, accumulators.Last)
        values = state.last_time / SECOND if statistic.timestamps else state.last
        defined = ~state.stale
    elif isinstance(kernel := statistic.definition.kernel, Accumulated):
        values = kernel.read(state, Place(states, span, numbers))
        defined = kernel.defined(state) if kernel.defined else None
    else:
        raise unreadable(statistic, state)
    vector = Vector.scatter(states.times, states.labels, states.present, values)
    return finished(statistic, vector, defined)


def finished(statistic: op.Statistic, vector: Vector, defined: Bools | None) -> Vector:
    """A statistic's result, from its value for each window or group, and which of those count."""
    kept = vector.present.copy()
    if defined is not None:
        kept[vector.present] = defined
    if isinstance(statistic, op.Function) and statistic.definition.labels.absence:
        return absent(vector.where(kept), *map(str, statistic.arguments[1:]))
    return named_for(statistic, vector.where(kept))


def named_for(statistic: op.Statistic, vector: Vector) -> Vector:
    """The vector with `__name__` dropped, unless the statistic keeps it."""
    keeps_name = isinstance(statistic, op.Aggregate) or statistic.keeps_name
    return vector if keeps_name else drop_name(vector)


def unreadable(statistic: op.Statistic, state: State) -> InvariantError:
    problem = f"{statistic.describe()} cannot be read from a state of {type(state).__name__}"
    return InvariantError("runtime", problem)

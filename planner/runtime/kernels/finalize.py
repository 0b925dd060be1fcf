"""Statistics, read from states. Raw samples and merged panes both come this way."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from planner import operators as op
from planner.arrays import Bools, Floats, Ints
from planner.errors import InvariantError
from planner.ir.spelling import describe
from planner.ir.time import SECOND
from planner.runtime.kernels.instant import absent
from planner.runtime.kernels.relabel import drop_name
from planner.runtime.segments import per_cell
from planner.runtime.states import exact
from planner.runtime.values import States, Vector
from planner.sketches.state import State

_KEEP_NAME = frozenset({"first_over_time", "last_over_time"})


@dataclass(frozen=True, slots=True, eq=False)
class Span:
    """The window that states cover: where it ends at each step, and its length."""

    ends: Ints
    length: int


def finalize(
    statistic: op.Statistic, states: States, span: Span | None, ahead: Floats | None = None
) -> Vector:
    """`ahead` is the horizon of `predict_linear` at each step, where it is not a literal."""
    present, state = states.present, states.state
    defined: Bools | None = None
    match statistic, state:
        case op.Function("absent_over_time", (_, *labels)), exact.Count():
            return absent(states.times, present, labels)
        case op.Latest(_, timestamps), exact.Last():
            values = state.last_time / SECOND if timestamps else state.last
            defined = ~state.stale
        case op.Function("rate" | "increase" | "delta" as name), exact.Counter() if span:
            values = _extrapolate(name, state, per_cell(span.ends, present), span.length)
            defined = state.count > 1
        case op.Function("irate" | "idelta" as name), exact.LastTwo():
            values = state.last - state.previous
            if name == "irate":
                seconds = (state.last_time - state.previous_time) / SECOND
                values = np.where(state.last < state.previous, state.last, values) / seconds
            defined = state.previous_time < state.last_time
        case op.Aggregate("stdvar_samp" | "stddev_samp" as name), exact.Variance():
            values, defined = state.squares / (state.count - 1), state.count > 1
            values = np.sqrt(values) if name == "stddev_samp" else values
        case op.Function("deriv"), exact.Regression():
            values, defined = state.products / state.squares, state.count > 1
        case op.Function("predict_linear", (_, horizon)), exact.Regression():
            ahead = np.full(len(states.times), horizon) if ahead is None else ahead
            now = (per_cell(states.times, present) - state.first_time) / SECOND
            run = now - state.mean_time + per_cell(ahead, present)
            values = state.first + (state.mean + state.products / state.squares * run)
            defined = state.count > 1
        case _:
            values = _read(statistic, state)
    vector = Vector.scatter(states.times, states.labels, present, values)
    kept = present.copy()
    if defined is not None:
        kept[present] = defined
    return named_for(statistic, vector.where(kept))


def named_for(statistic: op.Statistic, vector: Vector) -> Vector:
    """The vector with `__name__` dropped, unless the statistic keeps it."""
    match statistic:
        case op.Latest(_, timestamps=True, named=False):
            return drop_name(vector)
        case op.Function(name) if name not in _KEEP_NAME:
            return drop_name(vector)
        case _:
            return vector


def _read(statistic: op.Statistic, state: State) -> Floats:
    """A statistic that needs nothing but its state, and that one sample is enough for."""
    name = "" if isinstance(statistic, op.Latest) else statistic.name.removesuffix("_over_time")
    match name, state:
        case "sum", exact.Sum():
            return state.over(1)
        case "avg", exact.Average():
            return state.value
        case "count", exact.Count():
            return state.count.astype(np.float64)
        case "present" | "group", exact.Count():
            return np.ones(len(state.count))
        case ("min", exact.Min(value)) | ("max", exact.Max(value)):
            return value
        case "stdvar", exact.Variance():
            return state.squares / state.count
        case "stddev", exact.Variance():
            return np.sqrt(state.squares / state.count)
        case "last", exact.Last():
            return state.last
        case "ts_of_last", exact.Last():
            return state.last_time / SECOND
        case "first", exact.Counter():
            return state.first
        case "ts_of_first", exact.Counter():
            return state.first_time / SECOND
        case "changes", exact.Changes():
            return state.changes.astype(np.float64)
        case "resets", exact.Changes():
            return state.resets.astype(np.float64)
        case _:
            raise unreadable(statistic, state)


def _extrapolate(name: str, state: exact.Counter, ends: Floats, length: int) -> Floats:
    """The change between the outermost samples, stretched towards the window's edges."""
    change = state.last - state.first
    sampled = (state.last_time - state.first_time) / SECOND
    interval = sampled / (state.count - 1)

    def reach(gap: Floats) -> Floats:
        # A series that stops well short of an edge is taken to end half an interval further on.
        return np.where(gap >= interval * 1.1, interval / 2, gap)

    before = reach((state.first_time - (ends - length)) / SECOND)
    after = reach((ends - state.last_time) / SECOND)
    if name != "delta":
        change = change + state.lost
        # A counter cannot have been negative.
        to_zero = sampled * (state.first / change)
        before = np.where((change > 0) & (state.first >= 0) & (to_zero < before), to_zero, before)
    factor = (sampled + before + after) / sampled
    stretched: Floats = change * (factor / (length / SECOND) if name == "rate" else factor)
    return stretched


def unreadable(statistic: op.Statistic, state: State) -> InvariantError:
    problem = f"{describe(statistic)} cannot be read from a state of {type(state).__name__}"
    return InvariantError("runtime", problem)

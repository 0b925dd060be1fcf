"""An instant query, from panes.

The plan's long windows are merged here, and the upstream evaluates each part that has none. What
lies above them is computed by the runtime's kernels, if those are known to agree with the upstream.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
import orjson

from planner import operators as op
from planner.analysis.labels import selects
from planner.backends.serve.dialect import Dialect, Rates
from planner.backends.serve.errors import DeclinedError, Reason
from planner.backends.serve.panes import Chain
from planner.backends.serve.replies import body_of
from planner.backends.serve.requests import INSTANT
from planner.backends.serve.routes import UNSTATED_STEP, Match, window_of
from planner.backends.serve.streams import Stream
from planner.backends.serve.times import read_time, write_time
from planner.backends.serve.victoria import rates
from planner.backends.serve.victoria.gaps import LEAD
from planner.backends.serve.victoria.operators import (
    KEEP_NAMES,
    is_plain,
    keeps_order,
    pairs_alike,
    without_nan,
)
from planner.backends.serve.visit import Visit
from planner.data.responses import format_point
from planner.frontend.promql.printing import promql
from planner.functions.definition import BinaryKind
from planner.functions.histograms import LE_BUCKETS
from planner.ir.expr import Expr, ValueType, postorder, walk
from planner.ir.selection import NAME_LABEL, Matcher, Selection
from planner.ir.time import SECOND, Window
from planner.runtime import accumulators
from planner.runtime.apply import apply
from planner.runtime.errors import EvaluationError
from planner.runtime.frame import Frame
from planner.runtime.kernels.finalize import Span, finalize
from planner.runtime.kernels.relabel import drop_name
from planner.runtime.labels import Labels, format_value, label_set, passes, value_of
from planner.runtime.series_index import filtered
from planner.runtime.values import Scalar, States, Value, Vector

_RATES = frozenset({"rate", "increase", "delta"})
_FOLDS = frozenset(f"{name}_over_time" for name in ("sum", "count", "avg", "min", "max", "present"))
_COUNTS = frozenset({"changes", "resets"})
_SPREADS = frozenset({"stddev_over_time", "stdvar_over_time"})
_MOMENTS = _SPREADS | {"deriv", "predict_linear"}
_AGGREGATIONS = frozenset({"sum", "count", "avg", "min", "max", "group", "topk", "bottomk"})
_ROUNDINGS = frozenset({"ceil", "floor", "round"})
_FUNCTIONS = _ROUNDINGS | {
    *(op.NEGATE, "abs", "sqrt", "clamp_min", "clamp_max", "sort", "sort_desc", "histogram_quantile")
}
_OF_PROMETHEUS = frozenset({"clamp", "label_join", "label_replace", "exp", "ln", "log2", "log10"})
_OF_VICTORIA = frozenset({LE_BUCKETS, "histogram_fraction"})
"""What `histogram_share` is lowered to."""
_PLAIN = re.compile(r"[\w .|()*+/:-]+", re.ASCII)
"""A matcher's value that means the same to every server's regular expressions as to ours."""
_NUDGE = 1e-11
"""More than rounding can put between our value and the upstream's."""


async def evaluation_time(visit: Visit) -> tuple[int, int]:
    """The time that the reply carries, and the time that it is evaluated at."""
    own, dialect = visit.request.own, visit.dialect
    if "time" in own:
        time = read_time(own["time"], truncates=dialect.victoria)
        is_moved = abs(visit.now - time) < dialect.latency_offset + 10 * SECOND
        if not (dialect.victoria and is_moved and not visit.request.nocache):
            return time, time
    # Both depend on the upstream's clock.
    given = {"time": own["time"]} if "time" in own else {}
    ((stamp, value),) = (
        row["value"] for row in await visit.fetch(INSTANT, {"query": "time()", **given})
    )
    return round(stamp * SECOND), round(float(value) * SECOND)


def as_asked_at(visit: Visit, time: int) -> dict[str, str]:
    """The client's parameters, for just this time."""
    exactly = {"nocache": "1"} if visit.dialect.victoria else {}
    return {**visit.request.own, "time": write_time(time), **exactly}


class Way(Enum):
    PANES = auto()
    FILTER = auto()  # some of the series of another window, as the errors are of all requests
    UPSTREAM = auto()
    KERNEL = auto()


class Part(NamedTuple):
    expr: Expr
    way: Way
    inputs: tuple[Expr, ...] = ()


@lru_cache(maxsize=256)
def parts_of(match: Match, dialect: Dialect) -> list[Part]:
    """What to evaluate, and how, with inputs first."""
    paned = [expr for expr in match.widths if _has_panes(expr, dialect)]
    parts = {expr: Part(expr, Way.PANES) for expr in paned}
    for narrow, wide in permutations(paned, 2):
        if _further_matchers(narrow, wide):
            parts[narrow] = Part(narrow, Way.FILTER, (wide,))
    for expr in walk(match.expr):
        if any(operand in parts for operand in expr.inputs):
            parts[expr] = Part(expr, Way.KERNEL, expr.inputs)
        if expr.operator == op.Steps(UNSTATED_STEP):
            raise DeclinedError(Reason.UNMATCHED)
    order = postorder([match.expr], lambda expr: parts[expr].inputs if expr in parts else ())
    ordered = [parts.get(expr) or Part(expr, Way.UPSTREAM) for expr in order]
    types = [ValueType.VECTOR] if dialect.victoria else [ValueType.VECTOR, ValueType.SCALAR]
    if not paned or not all(
        expr.type in types and (way is not Way.KERNEL or _agrees(expr, dialect))
        for expr, way, _ in ordered
    ):
        raise DeclinedError(Reason.UNMATCHED)
    return ordered


async def answer_instant(visit: Visit, match: Match, stamp: int, time: int) -> bytes:
    dialect, frame = visit.dialect, Frame(np.array([time]), time, time)
    values: dict[Expr, Value] = {}
    value: Value
    for expr, way, inputs in parts_of(match, dialect):
        match way:
            case Way.PANES:
                value = await _from_panes(visit, expr, match.widths[expr], frame)
            case Way.FILTER:
                value = _filtered(values[inputs[0]], _further_matchers(expr, *inputs))
            case Way.UPSTREAM:
                value = await _from_upstream(visit, expr, frame)
            case Way.KERNEL:
                value = _computed(expr, [values[operand] for operand in inputs], frame, dialect)
        if dialect.victoria and isinstance(value, Vector):
            value = without_nan(value)
        values[expr] = value
    await visit.confirm()
    result = values[match.expr]
    assert isinstance(result, Vector)
    ordering = [match.expr] if dialect.victoria else walk(match.expr)
    return _body(result, stamp, dialect, ordered=any(map(keeps_order, ordering)))


def _further_matchers(narrow: Expr, wide: Expr) -> tuple[Matcher, ...]:
    """If those are all that one function of a window has beyond another."""
    ours, theirs = _selection(narrow), _selection(wide)
    further = tuple(test for test in ours.matchers if test not in theirs.matchers)
    alike = (
        (narrow.operator, window_of(narrow)) == (wide.operator, window_of(wide))
        and ours == replace(theirs, matchers=theirs.matchers + further)
        and all(_PLAIN.fullmatch(test.value) and test.label[:2] != "__" for test in further)
    )
    return further if alike else ()


def _filtered(whole: Value, tests: tuple[Matcher, ...]) -> Vector:
    assert isinstance(whole, Vector)
    labels, chosen = filtered(whole.labels, _passes, tests)
    return Vector(whole.times, labels, whole.values[chosen], whole.present[chosen])


def _passes(labels: Labels, tests: tuple[Matcher, ...]) -> bool:
    if any("\n" in value_of(labels, test.label) for test in tests):
        raise DeclinedError(Reason.UNMATCHED)  # Versions differ over whether a dot matches it.
    return passes(labels, tests)


def _has_panes(expr: Expr, dialect: Dialect) -> bool:
    assert isinstance(expr.operator, op.Function)
    name = expr.operator.name
    known = (
        _FOLDS | _SPREADS | {"predict_linear"} if dialect.victoria else _FOLDS | _COUNTS | _MOMENTS
    )
    by_version = rates.FUNCTIONS if dialect.victoria else _RATES
    return dialect.closed is not None and (
        name in known or (name in by_version and bool(dialect.rates))
    )


def _agrees(expr: Expr, dialect: Dialect) -> bool:
    match operator := expr.operator:
        case op.Aggregate(name, grouping):
            return name in _AGGREGATIONS and NAME_LABEL not in grouping.labels
        case op.Function(name):
            return name in _FUNCTIONS or name in (
                _OF_VICTORIA if dialect.victoria else _OF_PROMETHEUS
            )
        case op.Binary(name, _, matching):
            plain = operator.definition.kind is not BinaryKind.ARITHMETIC or name in "+-*/"
            named = matching is not None and NAME_LABEL in matching.key.labels + matching.include
            return plain and not named and (not dialect.victoria or pairs_alike(expr))
        case _:
            return False


async def _from_panes(visit: Visit, expr: Expr, width: int, frame: Frame) -> Vector:
    function, window = expr.operator, window_of(expr)
    assert isinstance(function, op.Function)
    assert window is not None
    assert function.accumulator is not None
    dialect, stream = visit.dialect, Stream(visit, _selection(expr))
    until = frame.end - window.offset
    if until - window.length <= 2 * max(width, LEAD):
        raise DeclinedError(Reason.PARAMETERS)  # Not every server takes a time before 1970.
    if dialect.victoria and function.name in rates.FUNCTIONS:
        chain = Chain(stream, rates.COUNTER, width)
        change = await rates.change(function.name, chain, window, frame.end)
        return drop_name(replace(change, times=frame.times))

    after = until - window.length - bool(dialect.closed)
    states = await Chain(stream, function.accumulator, width).window(after, until, window.offset)
    if states is None:
        return _vector(frame, [], [])
    states = replace(states, times=frame.times)
    if dialect.rates is Rates.PROMETHEUS_2_42 and function.name in ("rate", "increase"):
        return _extrapolated_as_in_2_42(function.name, states, window, until)
    numbers = [np.array([value]) for value in function.arguments if isinstance(value, float)]
    vector = finalize(function, states, Span(np.array([until]), window.length), numbers)
    if dialect.victoria and function.name in KEEP_NAMES:
        # It predicts from the window's end, and from a single sample too.
        if function.name == "predict_linear" and (
            window.offset or len(vector.labels) < len(states.labels)
        ):
            raise DeclinedError(Reason.UNMATCHED)
        return replace(vector, labels=states.labels)
    return vector


def _selection(expr: Expr) -> Selection:
    scan = expr.inputs[0].inputs[0].operator
    assert isinstance(scan, op.Scan)
    return scan.selection


def _extrapolated_as_in_2_42(name: str, states: States, window: Window, until: int) -> Vector:
    """It limits the reach to where the counter was zero before it asks whether the series began
    inside the window. Later versions ask first."""
    state = states.state
    assert isinstance(state, accumulators.Counter)
    rise = state.last - state.first + state.lost
    sampled = (state.last_time - state.first_time) / SECOND
    interval = sampled / (state.count - 1)
    before = (state.first_time - (until - window.length)) / SECOND
    to_zero = sampled * (state.first / rise)
    before = np.where((rise > 0) & (state.first >= 0) & (to_zero < before), to_zero, before)
    covered = sampled
    for gap in (before, (until - state.last_time) / SECOND):
        covered = covered + np.where(gap < interval * 1.1, gap, interval / 2)
    factor = covered / sampled / (window.length / SECOND if name == "rate" else 1)
    vector = Vector.scatter(states.times, states.labels, states.present, rise * factor)
    return drop_name(vector.where((state.count > 1)[:, None]))


async def _from_upstream(visit: Visit, expr: Expr, frame: Frame) -> Value:
    rows = await visit.instant(promql(expr), frame.end)
    values = [float(row["value"][1]) for row in rows]
    if expr.type is ValueType.SCALAR:
        return Scalar(frame.times, np.array(values))
    return _vector(frame, [row["metric"] for row in rows], values)


def _vector(frame: Frame, metrics: Sequence[dict[str, str]], values: Sequence[float]) -> Vector:
    column = np.array(values, dtype=np.float64).reshape(-1, 1)
    return Vector(frame.times, tuple(map(label_set, metrics)), column, np.ones(column.shape, bool))


def _computed(expr: Expr, inputs: Sequence[Value], frame: Frame, dialect: Dialect) -> Value:
    operator = expr.operator
    assert isinstance(operator, op.Call)
    vectors = [value for value in inputs if isinstance(value, Vector)]
    if dialect.victoria and not is_plain(operator, vectors):
        raise DeclinedError(Reason.UNMATCHED)
    try:
        value = apply(operator, inputs, frame)
        compares = (
            isinstance(operator, op.Binary) and operator.definition.kind is BinaryKind.COMPARISON
        )
        if compares or selects(operator) or operator.name in _ROUNDINGS:
            for sign in (-1, 1):
                nudged = _nudged(expr, inputs, sign, dialect)
                if not _alike(value, apply(operator, nudged, frame)):
                    raise DeclinedError(Reason.CLOSE_CALL)
    except EvaluationError:
        raise DeclinedError(Reason.UNMATCHED) from None  # The upstream has its own words for it.
    return value


def _nudged(expr: Expr, inputs: Sequence[Value], sign: int, dialect: Dialect) -> list[Value]:
    """The inputs, with each value that rounding may have moved a little further off."""
    rounding = _MOMENTS | ({"rate"} if dialect.victoria else _RATES)
    rounds = any(getattr(below.operator, "name", "") in rounding for below in walk(expr))
    place = next(index for index, value in enumerate(inputs) if isinstance(value, Vector))
    vector = inputs[place]
    assert isinstance(vector, Vector)
    values = vector.values
    if selects(expr.operator):  # Of equal values, any may be chosen.
        ramp = sign * np.linspace(0.5, 1, len(values))[:, None]
        values = values + ramp * (np.abs(values) * _NUDGE + 1e-300)
    else:
        values = np.where(
            rounds | (values != np.rint(values)), values * (1 + sign * _NUDGE), values
        )
    return [*inputs[:place], replace(vector, values=values), *inputs[place + 1 :]]


def _alike(one: Value, other: Value) -> bool:
    assert isinstance(one, Vector)
    assert isinstance(other, Vector)
    ours, theirs = (np.sort(vector.values[vector.present]) for vector in (one, other))
    return set(one.labels) == set(other.labels) and np.allclose(
        ours, theirs, rtol=10 * _NUDGE, atol=1e-299, equal_nan=True
    )


def _body(vector: Vector, stamp: int, dialect: Dialect, *, ordered: bool) -> bytes:
    vector = vector.where(vector.present)
    series = list(zip(vector.labels, vector.values[:, 0].tolist(), strict=True))
    if not ordered:
        series.sort(key=lambda own: (value_of(own[0], NAME_LABEL) * dialect.victoria, own[0]))
    rows = []
    for labels, value in series:
        time, text = format_point(stamp, value)
        point = time, format_value(value + 0.0) if dialect.victoria else text
        rows.append({"metric": dict(labels), "value": point})
    return body_of("vector", [orjson.dumps(rows)[1:-1]])

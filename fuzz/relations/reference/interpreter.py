"""Turns each node of a query into a function of the time."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from math import isnan, nan, pi
from typing import Any, TypeAlias, cast

import numpy as np
import promql_parser as ast

from fuzz.relations.reference import numbers, vectors
from fuzz.relations.reference.vectors import (
    NAME,
    FailedError,
    Labels,
    UnknownError,
    Vector,
    changed,
    unnamed,
    value_of,
    vector_of,
)

Points: TypeAlias = Sequence[tuple[int, Any]]
"""A value of None is a staleness marker."""
Evaluate: TypeAlias = Callable[[int], Any]

_NATIVE = ("count", "sum", "avg", "stddev", "stdvar")
_ODD = {"nan": "NaN", "inf": "+Inf", "-inf": "-Inf"}
_NO_LABELS: Labels = frozenset()
_ALL = '{__name__=~".+"}'
_BEFORE_1970 = "9999"
"""The parser fails on a negative time after `@`, so it sees these digits in place of the sign."""


@dataclass(frozen=True, slots=True)
class _Windows:
    start: int
    end: int
    series: Mapping[Labels, Points]


@dataclass(frozen=True, slots=True)
class Reference:
    series: Mapping[Labels, Points]
    first: int
    last: int
    step: int
    """Those three are the evaluation's."""
    lookback: int
    default_step: int

    def read(self, text: str) -> Evaluate:
        """What gives a scalar or a vector at each time."""
        before, *rest = text.split("@ -")
        padded = (f"@ {_BEFORE_1970}{'0' * (7 - _digits(part))}{part}" for part in rest)
        try:
            return self._node(ast.parse(before + "".join(padded)))
        except ValueError:  # The front end knows newer PromQL than the parser.
            raise UnknownError from None

    def _node(self, node: ast.Expr) -> Evaluate:
        return cache(self._uncached(_bare(node)))

    def _uncached(self, node: ast.Expr) -> Evaluate:
        match node:
            case ast.NumberLiteral(val=number):
                return lambda _: np.float64(number)
            case ast.StringLiteral(val=text):
                return lambda _: text
            case ast.UnaryExpr():
                inner = self._node(node.expr)
                return lambda time: _mapped(np.negative, inner(time))
            case ast.VectorSelector():
                latest = self._latest(node)
                return lambda time: {key: value for key, (_, value) in latest(time).items()}
            case ast.MatrixSelector():
                return self._window(node.vector_selector, _milliseconds(node.range))
            case ast.SubqueryExpr():
                return self._subquery(node)
            case ast.AggregateExpr():
                inner, given = self._node(node.expr), node.param and self._node(node.param)
                return lambda time: vectors.aggregated(node, given and given(time), inner(time))
            case ast.BinaryExpr():
                left, right = self._node(node.lhs), self._node(node.rhs)
                return lambda time: vectors.operated(node, left(time), right(time))
            case ast.Call(func=function, args=[only]) if function.name == "timestamp" and (
                isinstance(selector := _bare(only), ast.VectorSelector)
            ):
                latest = self._latest(selector)
                return lambda time: vector_of(
                    (unnamed(key), at / 1000) for key, (at, _) in latest(time).items()
                )
            case ast.Call(func=function) if function.name == "info":
                return self._info(node)
            case ast.Call(func=function, args=arguments):
                name, operands = function.name, list(map(self._node, arguments))
                missing = _missing(_bare(arguments[0])) if "absent" in name else _NO_LABELS
                return lambda time: self._call(name, [own(time) for own in operands], time, missing)
            case _:
                raise UnknownError

    def _ends(self, node: ast.VectorSelector | ast.SubqueryExpr) -> Callable[[int], int]:
        offset, at = _milliseconds(node.offset), node.at
        if at is None:
            return lambda time: time - offset
        if at.at is None:
            fixed = self.first if at.type == ast.AtModifierType.Start else self.last
        else:
            fixed, zero = round(at.at.timestamp() * 1000), int(_BEFORE_1970) * 10**10
            fixed = zero - fixed if fixed >= zero else fixed
        return lambda _: fixed - offset

    def _window(self, node: ast.VectorSelector, length: int, *, markers: bool = False) -> Evaluate:
        ends, tests = self._ends(node), node.matchers
        branches = [tests.matchers + branch for branch in tests.or_matchers or [[]]]
        chosen = {
            key: [point for point in points if markers or point[1] is not None]
            for key, points in self.series.items()
            if node.name in (None, value_of(key, NAME))
            and any(all(_passes(test, key) for test in branch) for branch in branches)
        }

        def cut(points: Points, end: int) -> Points:
            lo, hi = (bisect_right(points, at, key=lambda p: p[0]) for at in (end - length, end))
            return points[lo:hi]

        def window(time: int) -> _Windows:
            end = ends(time)
            seen = {key: some for key, points in chosen.items() if (some := cut(points, end))}
            return _Windows(end - length, end, seen)

        return window

    def _latest(self, node: ast.VectorSelector) -> Evaluate:
        window = self._window(node, self.lookback, markers=True)
        return lambda time: {
            key: points[-1]
            for key, points in window(time).series.items()
            if points[-1][1] is not None
        }

    def _subquery(self, node: ast.SubqueryExpr) -> Evaluate:
        inner, ends, length = self._node(node.expr), self._ends(node), _milliseconds(node.range)
        step = _milliseconds(node.step) or self.default_step

        def window(time: int) -> _Windows:
            start, series = ends(time) - length, defaultdict(list)
            for at in range(start - start % step + step, start + length + 1, step):
                for key, value in inner(at).items():
                    series[key].append((at, value))
            return _Windows(start, start + length, series)

        return window

    def _info(self, node: ast.Call) -> Evaluate:
        inner, *given = node.args
        if re.search("offset|@", str(inner)):
            raise UnknownError
        tests = [test for own in given for test in cast(ast.VectorSelector, own).matchers.matchers]
        on_name = [test for test in tests if test.name == NAME]
        on_data = [test for test in tests if test.name != NAME]
        # Every series, from which `enrich` picks.
        vector, latest = self._node(inner), self._latest(cast(ast.VectorSelector, ast.parse(_ALL)))

        def is_info(key: Labels) -> bool:
            passes = all(_passes(test, key) for test in on_name)
            return passes if on_name else value_of(key, NAME) == "target_info"

        def enrich(time: int) -> Vector:
            infos = [k for k in latest(time) if is_info(k) and all(_passes(t, k) for t in on_data)]
            optional = all(_passes(test, _NO_LABELS) for test in on_data)
            return vector_of(
                vectors.enriched(key, infos, {test.name for test in on_data}, value, optional)
                if not is_info(key)
                else (key, value)
                for key, value in vector(time).items()
            )

        return enrich

    def _call(self, name: str, arguments: list[Any], time: int, missing: Labels) -> Any:
        clocks = {"time": time, "start": self.first, "end": self.last, "step": self.step}
        clocks["range"] = self.last - self.first
        match name, arguments:
            case _, [] if name in clocks or name == "pi":
                return np.float64(pi if name == "pi" else clocks[name] / 1000)
            case _, [] if name in numbers.DATES:
                return _mapped(numbers.POINTWISE[name], {_NO_LABELS: time / 1000})
            case _, [value, *rest] if name in numbers.POINTWISE:
                return _mapped(lambda number: numbers.POINTWISE[name](number, *rest), value)
            case "absent" | "absent_over_time", [found]:
                return vector_of([(missing, None if getattr(found, "series", found) else 1)])
            case "vector", [number]:
                return {_NO_LABELS: number}
            case "scalar", [vector]:
                return next(iter(vector.values())) if len(vector) == 1 else np.float64(nan)
            case "timestamp", [vector]:
                return _mapped(lambda _: time / 1000, vector)
            case "label_replace", [vector, *how]:
                return vector_of((vectors.replaced(key, *how), v) for key, v in vector.items())
            case "label_join", [vector, target, between, *sources]:
                return vector_of(
                    (changed(key, {target: between.join(value_of(key, s) for s in sources)}), value)
                    for key, value in vector.items()
                )
            case _, [vector, *labels] if name.startswith("sort"):
                return vectors.in_order(name, vector, labels)
            case _ if name == "start_timestamp" or name.removeprefix("histogram_") in _NATIVE:
                return {}
            case "histogram_quantile", [phi, buckets]:
                return _per_histogram(numbers.bucket_quantile, buckets, phi)
            case "histogram_fraction", [lower, upper, buckets]:
                return _per_histogram(numbers.bucket_fraction, buckets, lower, upper)
            case "histogram_quantiles", [buckets, label, *quantiles]:
                found = _per_histogram(numbers.bucket_quantile, buckets, 0)
                if any(value_of(key, label) for key in found):
                    raise FailedError("the label is taken")
                return vector_of(
                    (changed(key, {label: _ODD.get(str(phi), str(phi))}), value)
                    for phi in quantiles
                    for key, value in _per_histogram(numbers.bucket_quantile, buckets, phi).items()
                )
            case _:
                return _over_time(name, arguments, time)


def _over_time(name: str, arguments: list[Any], time: int) -> Vector:
    for windows in (argument for argument in arguments if isinstance(argument, _Windows)):
        given = [argument for argument in arguments if argument is not windows]
        if "smoothing" in name and windows.series and any(n <= 0 or n >= 1 for n in given):
            raise FailedError("a factor is out of range")
        edges = windows.start, windows.end, time
        keeps_name = name in ("last_over_time", "first_over_time")
        with suppress(KeyError):
            return vector_of(
                (
                    key if keeps_name else unnamed(key),
                    numbers.over_time(name, at, values, given, edges),
                )
                for key, points in windows.series.items()
                for at, values in [zip(*points, strict=True)]
            )
    raise UnknownError


def _per_histogram(compute: Callable[..., Any], buckets: Vector, *given: float) -> Vector:
    histograms: dict[Labels, dict[float, Any]] = defaultdict(dict)
    for key, count in buckets.items():
        if value_of(key, "vmrange"):
            raise UnknownError  # VictoriaMetrics is the oracle for those.
        with suppress(ValueError):
            if not isnan(bound := float(value_of(key, "le"))):
                own = histograms[changed(key, {"le": ""})]
                own[bound] = own.get(bound, 0) + count
    return vector_of((unnamed(key), compute(own, *given)) for key, own in histograms.items())


def _mapped(compute: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return vector_of((unnamed(key), compute(number)) for key, number in value.items())
    return np.float64(compute(value))


def _missing(node: ast.Expr) -> Labels:
    """The labels of `absent`: each whose last test is its first `=`."""
    node = node.vector_selector if isinstance(node, ast.MatrixSelector) else node
    if not isinstance(node, ast.VectorSelector) or node.matchers.or_matchers:
        return _NO_LABELS
    labels: dict[str, str] = {}
    equalled = {NAME}
    for test in node.matchers.matchers:
        first = test.op == ast.MatchOp.Equal and test.name not in equalled
        labels[test.name] = test.value if first else ""
        equalled.update([test.name] * first)
    return changed(_NO_LABELS, labels)


def _passes(test: ast.Matcher, labels: Labels) -> bool:
    value = value_of(labels, test.name)
    if test.op in (ast.MatchOp.Equal, ast.MatchOp.NotEqual):
        return (value == test.value) is (test.op == ast.MatchOp.Equal)
    return bool(vectors.whole_match(test.value, value)) is (test.op == ast.MatchOp.Re)


def _bare(node: ast.Expr) -> ast.Expr:
    return _bare(node.expr) if isinstance(node, ast.ParenExpr) else node


def _digits(text: str) -> int:
    return len(text) - len(text.lstrip("0123456789"))


def _milliseconds(duration: timedelta | None) -> int:
    return duration // timedelta(milliseconds=1) if duration else 0

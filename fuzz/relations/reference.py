"""A slow and plain PromQL, on the parser's own tree. It shares no code with the planner.

It knows the common functions, and finite values only.
"""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from math import fsum
from statistics import fmean, pstdev, pvariance
from typing import TypeAlias

import promql_parser as ast

Labels: TypeAlias = frozenset[tuple[str, str]]
Points: TypeAlias = Sequence[tuple[int, float]]
Vector: TypeAlias = dict[Labels, float]

_CLOSE, _LARGEST = 1e-6, 1e6
"""A larger factor would lift rounding above what the two answers may differ by."""
_FOLDS: Mapping[str, Callable[[Sequence[float]], float]] = {
    "sum": fsum,
    "count": len,
    "avg": fmean,
    "min": min,
    "max": max,
    "stddev": pstdev,
    "stdvar": pvariance,
    "group": lambda _: 1,
    "last": lambda values: values[-1],
    "changes": lambda values: sum(a != b for a, b in pairwise(values)),
    "resets": lambda values: sum(b < a for a, b in pairwise(values)),
}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_COMPARISONS = {">": operator.gt, "<": operator.lt, ">=": operator.ge, "<=": operator.le}


class UnknownError(Exception):
    """The reference lacks something in the query, or rounding or a tie would decide its answer."""


@dataclass(frozen=True, slots=True)
class Reference:
    series: Mapping[Labels, Sequence[tuple[int, float | None]]]
    """None is a staleness marker."""
    first: int
    last: int
    """The evaluation's first and last step."""
    lookback: int

    def vector(self, node: ast.Expr, time: int) -> Vector:
        match node:
            case ast.ParenExpr(expr=inner):
                return self.vector(inner, time)
            case ast.UnaryExpr(expr=inner):
                return _nameless((key, -value) for key, value in self.vector(inner, time).items())
            case ast.VectorSelector():
                end = self._end(node, time)
                seen = self._selected(node, end - self.lookback, end).items()
                return {key: v for key, points in seen for _, v in points[-1:] if v is not None}
            case ast.AggregateExpr():
                return self._aggregate(node, time)
            case ast.BinaryExpr() if node.modifier is None or _is_plain(node.modifier):
                return self._binary(node, time)
            case ast.Call(func=function, args=[inner]) if function.name == "abs":
                return _nameless((key, abs(v)) for key, v in self.vector(inner, time).items())
            case ast.Call(args=[*numbers, ast.MatrixSelector() | ast.SubqueryExpr() as window]):
                return self._over_time(node.func.name, list(map(_number, numbers)), window, time)
            case _:
                raise UnknownError

    def _end(self, node: ast.VectorSelector | ast.SubqueryExpr, time: int) -> int:
        if node.at and node.at.at:
            time = round(node.at.at.timestamp() * 1000)
        elif node.at:
            time = self.first if node.at.type == ast.AtModifierType.Start else self.last
        return time - _milliseconds(node.offset)

    def _selected(
        self, node: ast.VectorSelector, after: int, until: int
    ) -> dict[Labels, list[tuple[int, float | None]]]:
        if node.matchers.or_matchers or not node.name:
            raise UnknownError
        return {
            key: [point for point in points if after < point[0] <= until]
            for key, points in self.series.items()
            if ("__name__", node.name) in key
            and all(
                _passes(matcher, dict(key).get(matcher.name, ""))
                for matcher in node.matchers.matchers
            )
        }

    def _over_time(
        self,
        name: str,
        numbers: list[float],
        node: ast.MatrixSelector | ast.SubqueryExpr,
        time: int,
    ) -> Vector:
        windows: dict[Labels, list[tuple[int, float]]] = defaultdict(list)
        end = self._end(node if isinstance(node, ast.SubqueryExpr) else node.vector_selector, time)
        start = end - _milliseconds(node.range)
        if isinstance(node, ast.MatrixSelector):
            for key, points in self._selected(node.vector_selector, start, end).items():
                windows[key] = [(at, value) for at, value in points if value is not None]
        # Rounding in a subquery's values would look like changes and resets.
        elif (step := _milliseconds(node.step)) and name.endswith("_over_time"):
            for at in range(start - start % step + step, end + 1, step):
                for key, value in self.vector(node.expr, at).items():
                    windows[key].append((at, value))
        else:
            raise UnknownError

        if name in ("rate", "increase", "delta"):
            per = (end - start) / 1000 if name == "rate" else 1
            return _nameless(
                (key, _extrapolated(points, start, end, counter=name != "delta") / per)
                for key, points in windows.items()
                if len(points) > 1
            )
        fold = _fold(name.removesuffix("_over_time"), numbers)
        folded = ((key, fold([v for _, v in points])) for key, points in windows.items() if points)
        return dict(folded) if name == "last_over_time" else _nameless(folded)

    def _aggregate(self, node: ast.AggregateExpr, time: int) -> Vector:
        name, numbers = str(node.op), [_number(node.param)] if node.param else []
        listed = set(node.modifier.labels) if node.modifier else set()
        without = bool(node.modifier and node.modifier.type == ast.AggModifierType.Without)
        groups: dict[Labels, Vector] = defaultdict(dict)
        for key, value in self.vector(node.expr, time).items():
            pairs = _unnamed(key) if without else key
            groups[frozenset(p for p in pairs if (p[0] in listed) != without)][key] = value
        if name not in ("topk", "bottomk"):
            fold = _fold(name, numbers)
            return {group: fold(list(members.values())) for group, members in groups.items()}
        best, k = Vector(), int(numbers[0])
        for members in groups.values():
            ranked = sorted(members.items(), key=lambda pair: pair[1], reverse=name == "topk")
            if 0 < k < len(ranked):
                _require_apart(ranked[k - 1][1], ranked[k][1])
            best.update(ranked[: max(0, k)])
        return best

    def _binary(self, node: ast.BinaryExpr, time: int) -> Vector:
        sign = str(node.op)
        left, right = (
            _number(operand)
            if isinstance(operand, ast.NumberLiteral)
            else self.vector(operand, time)
            for operand in (node.lhs, node.rhs)
        )
        if isinstance(left, dict) and isinstance(right, dict):
            others = _nameless(right.items())
            if sign == "or":
                ours = set(map(_unnamed, left))
                return {k: v for k, v in right.items() if _unnamed(k) not in ours} | left
            if sign in ("and", "unless"):
                return {k: v for k, v in left.items() if (_unnamed(k) in others) == (sign == "and")}
            _nameless(left.items())
            pairs = {k: (v, others[_unnamed(k)]) for k, v in left.items() if _unnamed(k) in others}
        elif isinstance(left, dict) and isinstance(right, float):
            pairs = {key: (value, right) for key, value in left.items()}
        elif isinstance(left, float) and isinstance(right, dict) and sign in _ARITHMETIC:
            pairs = {key: (left, value) for key, value in right.items()}
        else:
            raise UnknownError

        for a, b in pairs.values():
            if sign == "/" or sign in _COMPARISONS:
                _require_apart(0 if sign == "/" else a, b)
        if sign in _COMPARISONS:
            return {key: a for key, (a, b) in pairs.items() if _COMPARISONS[sign](a, b)}
        if sign not in _ARITHMETIC:
            raise UnknownError
        return _nameless((key, _ARITHMETIC[sign](a, b)) for key, (a, b) in pairs.items())


def _extrapolated(points: Points, start: int, end: int, *, counter: bool) -> float:
    """The change over the samples, stretched towards the ends of the window."""
    (first_time, first), (last_time, last) = points[0], points[-1]
    change = last - first + (fsum(a for (_, a), (_, b) in pairwise(points) if b < a) * counter)
    sampled = last_time - first_time
    spacing = sampled / (len(points) - 1)
    for gap in (first_time - start, end - last_time):
        _require_apart(gap, 1.1 * spacing)
    before, after = (
        gap if gap < 1.1 * spacing else spacing / 2 for gap in (first_time - start, end - last_time)
    )
    if counter and change > 0 and first >= 0:
        before = min(before, sampled * first / change)  # A counter was never below zero.
    return change * (before + sampled + after) / sampled


def _fold(name: str, numbers: list[float]) -> Callable[[Sequence[float]], float]:
    if name == "quantile" and 0 <= numbers[0] <= 1:
        return lambda values: _quantile(numbers[0], sorted(values))
    if name not in _FOLDS:
        raise UnknownError
    return _FOLDS[name]


def _quantile(phi: float, ordered: Sequence[float]) -> float:
    below, share = divmod(phi * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return low + (high - low) * share


def _passes(matcher: ast.Matcher, value: str) -> bool:
    if matcher.op in (ast.MatchOp.Equal, ast.MatchOp.NotEqual):
        return (value == matcher.value) is (matcher.op == ast.MatchOp.Equal)
    if not re.fullmatch(r"([\w/|-]|\.[*+]?)*", matcher.value):
        raise UnknownError  # Python and RE2 agree on little more.
    return bool(re.fullmatch(matcher.value, value, re.DOTALL)) is (matcher.op == ast.MatchOp.Re)


def _is_plain(modifier: ast.BinModifier) -> bool:
    fill = modifier.fill_values
    return not (modifier.matching or modifier.return_bool) and fill.lhs is fill.rhs is None


def _number(node: ast.Expr) -> float:
    if not (isinstance(node, ast.NumberLiteral) and abs(node.val) <= _LARGEST):
        raise UnknownError
    return node.val


def _require_apart(a: float, b: float) -> None:
    if abs(a - b) <= _CLOSE * (1 + abs(b)):
        raise UnknownError


def _nameless(series: Iterable[tuple[Labels, float]]) -> Vector:
    """Series that then collide fail the query, and the reference knows no failures."""
    pairs = [(_unnamed(key), value) for key, value in series]
    if len(vector := dict(pairs)) < len(pairs):
        raise UnknownError
    return vector


def _unnamed(labels: Labels) -> Labels:
    return frozenset(pair for pair in labels if pair[0] != "__name__")


def _milliseconds(duration: timedelta | None) -> int:
    return duration // timedelta(milliseconds=1) if duration else 0

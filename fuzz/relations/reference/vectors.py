"""Operators on the series of one instant."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import isnan
from typing import Any, TypeAlias

import numpy as np
import promql_parser as ast
import re2

from fuzz.relations.reference.numbers import ARITHMETIC, COMPARISONS, FOLDS

Labels: TypeAlias = frozenset[tuple[str, str]]
Vector: TypeAlias = dict[Labels, Any]
NAME = "__name__"


class UnknownError(Exception):
    """The reference lacks something in the query."""


class FailedError(Exception):
    """Prometheus fails this evaluation."""


def vector_of(series: Iterable[tuple[Labels, Any]]) -> Vector:
    pairs = [(key, np.float64(value)) for key, value in series if value is not None]
    if len(vector := dict(pairs)) < len(pairs):
        raise FailedError("two series have the same labels")
    return vector


def value_of(labels: Labels, name: str) -> str:
    return dict(labels).get(name, "")


def changed(labels: Labels, changes: Mapping[str, str]) -> Labels:
    return frozenset(pair for pair in {**dict(labels), **changes}.items() if pair[1])


def unnamed(labels: Labels) -> Labels:
    return frozenset(pair for pair in labels if pair[0] != NAME)


def group_of(labels: Labels, listed: Sequence[str], *, without: bool) -> Labels:
    pairs = unnamed(labels) if without else labels
    return frozenset(pair for pair in pairs if (pair[0] in listed) != without)


def whole_match(pattern: str, text: str) -> Any:
    return re2.fullmatch(f"(?s){pattern}", text)


def replaced(labels: Labels, target: str, template: str, source: str, pattern: str) -> Labels:
    if not (found := whole_match(pattern, value_of(labels, source))):
        return labels
    groups = {str(n): found.group(n) for n in range(found.re.groups + 1)} | found.groupdict()

    def expand(use: re.Match[str]) -> str:
        return "$" if use[0] == "$$" else groups.get(use[1] or use[2]) or ""

    return changed(labels, {target: re.sub(r"\$(?:\$|\{(\w+)\}|(\w+))", expand, template)})


def enriched(
    labels: Labels, infos: Sequence[Labels], wanted: set[str], value: Any, optional: bool
) -> tuple[Labels, Any]:
    """A series with what `info` adds from the info series of its target, which may lack one only
    if that is `optional`."""
    target = group_of(labels, ("instance", "job"), without=False)
    own = [
        one
        for one in infos
        if target and group_of(one, ("instance", "job"), without=False) == target
    ]
    if len(own) > 1:
        raise UnknownError
    added = {
        name: text for one in own for name, text in unnamed(one) if name in wanted or not wanted
    }
    return changed(frozenset(), added | dict(labels)), value if own or optional else None


def aggregated(node: ast.AggregateExpr, parameter: Any, vector: Vector) -> Vector:
    name, listed = str(node.op), node.modifier.labels if node.modifier else []
    without = bool(node.modifier and node.modifier.type == ast.AggModifierType.Without)
    groups: dict[Labels, Vector] = defaultdict(dict)
    for key, value in vector.items():
        if name != "count_values":
            groups[group_of(key, listed, without=without)][key] = value
            continue
        shown = np.format_float_positional(value, trim="-").replace("nan", "NaN")
        labelled = changed(key, {parameter: "+Inf" if shown == "inf" else shown.replace("i", "I")})
        group = group_of(labelled, listed if without else [*listed, parameter], without=without)
        groups[group][key] = value
    if fold := FOLDS.get("count" if name == "count_values" else name):
        numbers = [parameter] * (name == "quantile")
        return vector_of((key, fold([*own.values()], *numbers)) for key, own in groups.items())
    if isnan(parameter) or (name != "limit_ratio" and parameter >= 2**63):
        raise FailedError("the parameter is out of range")
    if name == "limit_ratio":
        if 0 < abs(parameter) < 1:
            raise UnknownError  # Which series it picks is not defined.
        return vector if parameter else {}
    sign = {"topk": -1, "bottomk": 1, "limitk": 0}[name]

    def rank(key: Labels) -> object:
        value = vector[key] if sign else 0
        return isnan(value), 0 if isnan(value) else sign * value, sorted(key)

    best = (sorted(own, key=rank)[: int(max(0, parameter))] for own in groups.values())  # type: ignore[arg-type]
    return {key: vector[key] for keys in best for key in keys}


def operated(node: ast.BinaryExpr, left: Any, right: Any) -> Any:
    sign, modifier = str(node.op), node.modifier
    filters = sign in COMPARISONS and not (modifier and modifier.return_bool)
    compute = ARITHMETIC.get(sign) or COMPARISONS.get(sign)

    def result(labels: Labels, a: Any, b: Any, kept: Any) -> tuple[Labels, Any]:
        assert compute
        if filters:
            return labels, kept if compute(a, b) else None
        return unnamed(labels), compute(a, b)

    match left, right:
        case dict(), dict():
            return _matched(sign, modifier, left, right, result)
        case dict(), _:
            return vector_of(result(key, value, right, value) for key, value in left.items())
        case _, dict():
            return vector_of(result(key, left, value, value) for key, value in right.items())
        case _:
            return np.float64(result(frozenset(), left, right, None)[1])


def _matched(
    sign: str, modifier: ast.BinModifier | None, left: Vector, right: Vector, result: Any
) -> Vector:
    matching = modifier.matching if modifier else None
    listed = matching.labels if matching else []
    ignoring = not matching or matching.type != ast.LabelModifierType.Include

    def key_of(labels: Labels) -> Labels:
        return group_of(labels, listed, without=ignoring)

    if sign in ("and", "unless", "or"):
        kept, tested = (right, left) if sign == "or" else (left, right)
        keys = set(map(key_of, tested))
        chosen = {own: v for own, v in kept.items() if (key_of(own) in keys) == (sign == "and")}
        return left | chosen if sign == "or" else chosen

    card = modifier.card if modifier else ast.VectorMatchCardinality.OneToOne
    one_to_one = card == ast.VectorMatchCardinality.OneToOne
    turned = card == ast.VectorMatchCardinality.OneToMany
    many, single = (right, left) if turned else (left, right)
    fills = (modifier.fill_values.lhs, modifier.fill_values.rhs) if modifier else (None, None)
    if not many and fills == (None, None):
        return {}
    partners = {key_of(labels): (labels, value) for labels, value in single.items()}
    if len(partners) < len(single):
        raise FailedError("one side has two series for a match")
    pairs = [
        (labels, value, *partners.get(key := key_of(labels), (key, fills[1])))
        for labels, value in many.items()
    ]
    taken = set(map(key_of, many))
    pairs += [(key, fills[0], *partner) for key, partner in partners.items() if key not in taken]
    results, seen = [], set()
    for labels, own, other, theirs in pairs:
        if own is None or theirs is None:
            continue
        a, b = (theirs, own) if turned else (own, theirs)
        shown, value = result(labels, a, b, a)
        if one_to_one:
            shown = frozenset(pair for pair in shown if (pair[0] in listed) != ignoring)
        elif modifier and modifier.group_labels:
            shown = changed(shown, {name: value_of(other, name) for name in modifier.group_labels})
        if (match := (key_of(labels), one_to_one or shown)) in seen:
            raise FailedError("a match is ambiguous")
        seen.add(match)
        results.append((shown, value))
    return vector_of(results)


def in_order(name: str, vector: Vector, names: Sequence[str]) -> Vector:
    falling = name.endswith("_desc")

    def natural(text: str) -> list[Any]:
        return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", text))]

    def by_labels(key: Labels) -> Any:
        return [natural(value_of(key, label)) for label in names], sorted(key)

    def by_value(key: Labels) -> Any:
        return (True, 0) if isnan(vector[key]) else (False, vector[key] * (-1) ** falling)

    if "label" in name:
        return {key: vector[key] for key in sorted(vector, key=by_labels, reverse=falling)}
    return {key: vector[key] for key in sorted(vector, key=by_value)}

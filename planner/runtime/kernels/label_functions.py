"""Functions that rewrite labels or order series."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from planner.errors import InputError
from planner.ir.selection import anchored_regex, quote
from planner.runtime.errors import EvaluationError
from planner.runtime.kernels.relabel import check_label_name, relabel
from planner.runtime.labels import Labels, updated, value_of
from planner.runtime.series_index import mapped
from planner.runtime.values import Vector

_REFERENCE = re.compile(r"\$(?:\$|(\w+)|\{(\w+)\})")


def label_replace(vector: Vector, target: str, template: str, source: str, pattern: str) -> Vector:
    try:
        anchored_regex(pattern)
    except InputError:
        problem = f"invalid regular expression in label_replace(): {quote(pattern)}"
        raise EvaluationError(problem) from None
    check_label_name(target)
    return relabel(vector, mapped(vector.labels, _replaced, target, template, source, pattern))


def _replaced(labels: Labels, target: str, template: str, source: str, pattern: str) -> Labels:
    found = anchored_regex(pattern)(value_of(labels, source))
    return updated(labels, {target: _expand(template, found)}) if found else labels


def _expand(template: str, found: Any) -> str:
    """As Go does: `$1x` names the group `1x`, and a group that is not there is empty."""
    groups = {str(index): text for index, text in enumerate((found.group(), *found.groups()))}
    groups |= found.groupdict()
    return _REFERENCE.sub(
        lambda mention: "$" if mention[0] == "$$" else groups.get(mention[1] or mention[2]) or "",
        template,
    )


def label_join(vector: Vector, target: str, separator: str, *sources: str) -> Vector:
    for name in (target, *sources):
        check_label_name(name)
    return relabel(vector, mapped(vector.labels, _joined, target, separator, sources))


def _joined(labels: Labels, target: str, separator: str, sources: Sequence[str]) -> Labels:
    return updated(labels, {target: separator.join(value_of(labels, name) for name in sources)})


def sort_by_value(vector: Vector, descending: bool) -> Vector:
    """By the last step, since only an instant query's order shows. NaN comes last either way."""
    if not len(vector.times):
        return vector
    values = vector.values[:, -1]
    return vector.take(np.argsort(-values if descending else values, kind="stable"))


def sort_by_label(vector: Vector, *names: str, descending: bool) -> Vector:
    def key(row: int) -> tuple[list[list[tuple[str, int, str]]], Labels]:
        labels = vector.labels[row]
        return [_natural(value_of(labels, name)) for name in names], labels

    order = sorted(range(len(vector.labels)), key=key, reverse=descending)
    return vector.take(np.array(order, dtype=np.int64))


def _natural(text: str) -> list[tuple[str, int, str]]:
    """A key under which runs of digits compare as numbers.

    >>> sorted(["a10", "a9", "a-"], key=_natural)
    ['a9', 'a10', 'a-']
    """
    return [
        (other, 0, "") if other else ("0", len(digits), digits)
        for digits, other in re.findall(r"0*([0-9]+)|([^0-9]+)", text)
    ]

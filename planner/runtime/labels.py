"""Label sets, and numbers as text."""

import math
import re
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from planner.ir.selection import (
    METADATA_LABELS,
    NAME_LABEL,
    Grouping,
    Matcher,
    Selection,
    format_name,
    quote,
)
from planner.ir.time import SECOND
from planner.runtime.parameters import resolved

Labels: TypeAlias = tuple[tuple[str, str], ...]
"""Pairs in order of name, `__name__` among them. No value is empty: that is an absent label."""

NUMBER = re.compile(
    r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity)|nan", re.ASCII | re.IGNORECASE
)
"""A number in Prometheus's text. Python's `float` takes more, such as `1_0`."""


@lru_cache(maxsize=1024)
def number_in(text: str) -> float:
    """The number that a label's value spells, such as a bucket's bound, or else NaN."""
    return float(text) if NUMBER.fullmatch(text) else math.nan


def label_set(labels: Mapping[str, str]) -> Labels:
    return tuple(sorted(pair for pair in labels.items() if pair[1]))


def value_of(labels: Labels, name: str) -> str:
    for label, value in labels:
        if label == name:
            return value
    return ""


def updated(labels: Labels, changes: Mapping[str, str]) -> Labels:
    return label_set({**dict(labels), **changes})


def without(labels: Labels, names: Container[str]) -> Labels:
    return tuple([pair for pair in labels if pair[0] not in names])


def unnamed(labels: Labels) -> Labels:
    """The labels of a result that is no longer the metric it came from."""
    return without(labels, METADATA_LABELS)


def group_of(labels: Labels, grouping: Grouping) -> Labels:
    if grouping.without:
        return without(labels, (NAME_LABEL, *grouping.labels))
    return tuple([pair for pair in labels if pair[0] in grouping.labels])


def passes(labels: Labels, matchers: Iterable[Matcher]) -> bool:
    return all(
        (resolved(matcher) if matcher.parameters else matcher).matches(
            value_of(labels, matcher.label)
        )
        for matcher in matchers
    )


def selects(selection: Selection, labels: Labels) -> bool:
    return (
        selection.metric in (None, value_of(labels, NAME_LABEL))
        and passes(labels, selection.matchers)
        and (not selection.any_of or any(passes(labels, branch) for branch in selection.any_of))
    )


def format_labels(labels: Labels) -> str:
    return "{" + ", ".join(f"{format_name(name)}={quote(value)}" for name, value in labels) + "}"


def format_value(value: float) -> str:
    """A value as Prometheus writes it in a label.

    >>> [format_value(value) for value in (12.0, 1e-7, -math.inf, math.nan)]
    ['12', '0.0000001', '-Inf', 'NaN']
    """
    if math.isfinite(value):
        return np.format_float_positional(value, trim="-")
    return "NaN" if math.isnan(value) else "+Inf" if value > 0 else "-Inf"


def format_time(time: int) -> str:
    return format_value(time / SECOND)


def format_float(value: float) -> str:
    """A value as OpenMetrics writes it.

    >>> [format_float(value) for value in (12.0, 1e-7, math.inf)]
    ['12.0', '1e-07', '+Inf']
    """
    return repr(float(value)) if math.isfinite(value) else format_value(value)

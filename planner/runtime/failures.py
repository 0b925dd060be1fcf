"""Errors belong to steps. A failed step is empty, and fails whatever reads it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from planner import operators as op
from planner.arrays import Ints
from planner.runtime.apply import apply
from planner.runtime.errors import EvaluationError
from planner.runtime.frame import Frame
from planner.runtime.values import Value, Vector

Failures: TypeAlias = Mapping[int, EvaluationError]
"""The steps that failed, by time."""


def attempt(operator: op.Operator, inputs: Sequence[Value], frame: Frame) -> tuple[Value, Failures]:
    """As `apply`. That fails as a whole, so the steps at fault are found by halving."""
    try:
        return apply(operator, inputs, frame), {}
    except EvaluationError as raised:
        # A traceback would keep the kernel's arrays alive for as long as the step is kept.
        error = EvaluationError(*raised.args)
    times = frame.times
    if len(times) <= 1:
        nothing = np.zeros((0, len(times)), dtype=bool)
        return Vector.scatter(times, (), nothing, np.empty(0)), dict.fromkeys(times.tolist(), error)
    halves: list[Vector] = []
    failures: dict[int, EvaluationError] = {}
    for half in np.array_split(times, 2):
        value, failed = attempt(operator, inputs, replace(frame, times=half))
        assert isinstance(value, Vector), "only an operator that gives a vector can fail"
        halves.append(value)
        failures |= failed
    return Vector.join(halves), failures


def inherited(failures: Failures, starts: Ints, ends: Ints, frame: Frame) -> Failures:
    """The frame's steps that read a failed one, where each reads its input over (start, end]."""
    failed = np.array(sorted(failures), dtype=np.int64)
    first = np.searchsorted(failed, starts, "right")
    hit = first < np.searchsorted(failed, ends, "right")
    causes = zip(frame.times[hit].tolist(), failed[first[hit]].tolist(), strict=True)
    return {time: failures[cause] for time, cause in causes}

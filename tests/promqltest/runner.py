"""Holds an evaluator to promqltest's cases.

An evaluator is `(query, samples, start, end, step) -> Text | Scalar | Vector | Samples`, with times
in milliseconds and a step of 0 for an instant. It raises `EvaluationError` where the query fails,
`InputError` where it is refused, and `InfeasibleError` where it has no plan.
"""

import math
from enum import StrEnum

from planner import operators as op
from planner.errors import InfeasibleError, InputError
from planner.frontend.promql import lower
from planner.ir.expr import walk
from planner.ir.time import MINUTE
from planner.runtime.errors import EvaluationError
from planner.runtime.labels import selects
from planner.runtime.samples import Samples
from planner.runtime.values import Scalar, Text, Vector
from tests.promqltest.script import HISTOGRAM, read_script

TOLERANCE = 1e-6
"""Relative, as in Prometheus's own runner."""


class Outcome(StrEnum):
    PASSED = "passed"
    WRONG = "wrong"
    REFUSED = "refused"
    NATIVE_HISTOGRAMS = "native histograms"
    NO_PLAN = "no plan"


def read_cases(folder):
    scripts = sorted(folder.glob("*.test"))
    return [case for path in scripts for case in read_script(path.name, path.read_text("utf-8"))]


def judge(case, evaluate):
    """The outcome, and what went wrong."""
    if _has_native_histograms(case):
        return Outcome.NATIVE_HISTOGRAMS, ""
    try:
        result = evaluate(case.query, case.samples, case.start, case.end, case.step)
    except InfeasibleError as error:
        return Outcome.NO_PLAN, str(error)
    except InputError as error:
        return Outcome.PASSED if case.fails else Outcome.REFUSED, str(error)
    except EvaluationError as error:
        return Outcome.PASSED if case.fails else Outcome.WRONG, str(error)
    got = _points(result)
    if case.fails or not _agree(got, case.expected, case.ordered):
        return Outcome.WRONG, f"got {got}, not {'an error' if case.fails else case.expected}"
    return Outcome.PASSED, ""


def _has_native_histograms(case):
    """Decided before the case is run, so that no failure can hide here."""
    if isinstance(case.expected, dict) and any(
        HISTOGRAM in points.values() for points in case.expected.values()
    ):
        return True
    try:
        root = lower(case.query, lookback=5 * MINUTE, evaluation_interval=MINUTE)
    except InputError:
        return False
    scans = [each.operator for each in walk(root) if isinstance(each.operator, op.Scan)]
    return any(selects(scan.selection, labels) for scan in scans for labels in case.histograms)


def _points(result):
    match result:
        case Text(value):
            return value
        case Scalar(times, values):
            return {None: dict(zip(times.tolist(), values.tolist(), strict=True))}
        case Vector():
            return _points(result.stream())
        case Samples(labels, offsets, times, values):
            assert len(set(labels)) == len(labels), "a label set is repeated"
            return {
                each: dict(zip(times[lo:hi].tolist(), values[lo:hi].tolist(), strict=True))
                for each, lo, hi in zip(labels, offsets, offsets[1:], strict=False)
                if hi > lo
            }


def _agree(got, expected, ordered):
    if isinstance(got, str) or isinstance(expected, str):
        return got == expected
    if None in got and () in expected:
        # A script may write a scalar as a series with no labels.
        got = {(): got[None]}
    return (
        (list(got) == list(expected) if ordered else got.keys() == expected.keys())
        and all(got[labels].keys() == points.keys() for labels, points in expected.items())
        and all(
            _close(got[labels][time], value)
            for labels, points in expected.items()
            for time, value in points.items()
        )
    )


def _close(a, b):
    return math.isclose(a, b, rel_tol=TOLERANCE) or (math.isnan(a) and math.isnan(b))

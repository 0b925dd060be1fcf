"""Holds a function's definition to what its kernel does."""

from dataclasses import replace

import numpy as np
import pytest

from planner.frontend.promql import lower
from planner.frontend.promql.printing import promql, string
from planner.functions.definition import (
    AggregateDefinition,
    BinaryDefinition,
    Clock,
    FunctionDefinition,
)
from planner.functions.parameters import MATCHERS
from planner.ir.expr import ValueType
from planner.ir.selection import NAME_LABEL
from planner.ir.time import DAY
from planner.ir.workload import Query, Workload
from planner.runtime.engine import run, run_baseline
from planner.runtime.values import Scalar, Vector
from tests.runtime.running import compiled, every, samples_of

NOW = 120_000
_VALUES = {"1": [3, 5, 0.5, 0.25, 7], "2": [4, 9, 2, 0.75, 8], "+Inf": [6, 9, 9, 1, 11]}


def samples(sign=1, later=0):
    series = {
        f"x job=a instance=i le={le}": {
            later / 1000 + 3 + 7 * n: sign * values[n % 5] for n in range(17)
        }
        for le, values in _VALUES.items()
    }
    return samples_of(series)


def call(definition, count=None):
    """A query that is drawn from the signature alone."""
    takes = definition.takes
    count = len(takes) if count is None else count
    arguments = [
        _argument(takes[min(n, len(takes) - 1)], n) if takes else "1" for n in range(count)
    ]
    if isinstance(definition, BinaryDefinition):
        return f" {definition.name} ".join(arguments)
    return f"{definition.name}({', '.join(arguments)})"


def _argument(parameter, place):
    match parameter.types[0]:
        case ValueType.VECTOR:
            return '{region=~".*"}' if parameter is MATCHERS else "x"
        case ValueType.MATRIX:
            return "x[1m]"
        case ValueType.STRING:
            return string(parameter.examples[0])
        case ValueType.SCALAR:
            # A parameter that repeats needs other values.
            return repr(parameter.examples[place % len(parameter.examples) if place > 2 else 0])


def workload(text, **deployment):
    loaded = Workload((Query("q", text, lower(text, metricsql=True), every(20)),))
    return replace(loaded, deployment=replace(loaded.deployment, **deployment))


def answer(text, sign=1, later=0):
    (found,) = run_baseline(workload(text), samples(sign, later), NOW + later, NOW + later)
    assert isinstance(found.result, Scalar | Vector), found.result
    return found.result


def _values(result):
    return result.values[result.present] if isinstance(result, Vector) else result.values


def check_claims(definition):
    text = call(definition)
    expr, result = lower(text, metricsql=True), answer(text)
    assert lower(promql(expr), metricsql=True) is expr
    assert expr.operator.accepts(tuple(operand.type for operand in expr.inputs))
    assert isinstance(result, Scalar) == (expr.type is ValueType.SCALAR), "its type"

    for sign in (1, -1):
        given = [sign > 0] * len(expr.inputs)
        if hasattr(expr.operator, "non_negative") and expr.operator.non_negative(given):
            assert not (_values(answer(text, sign)) < 0).any(), "its sign"

    if isinstance(result, Vector):
        names = {name for labels in result.labels for name, _ in labels}
        for new in names - {NAME_LABEL, "job", "instance", "le"}:
            assert expr.operator.may_set(new), "the labels that it writes"
    if isinstance(definition, AggregateDefinition) and result.labels:
        assert (NAME_LABEL in names) == definition.selects, "whether it selects"
    if isinstance(definition, FunctionDefinition):
        if isinstance(result, Vector) and result.labels:
            assert (NAME_LABEL in names) == definition.labels.keeps_name, (
                "whether it keeps the name"
            )
        if definition.clock is Clock.NONE:
            later = _values(answer(text, later=DAY))
            assert np.array_equal(later, _values(result), equal_nan=True), "its clock"

    if isinstance(definition, FunctionDefinition) and definition.accumulator:
        plan = compiled(workload(text, raw_retained=False))
        *_, merged = run(plan, samples(), NOW - 40_000, NOW)
        assert merged.result.labels == result.labels
        expected = pytest.approx(_values(result), rel=1e-9, nan_ok=True)
        assert _values(merged.result) == expected, "how it merges"

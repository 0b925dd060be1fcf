"""Functions, aggregations and binary operators, each by the kernel that its definition gives."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planner import operators as op
from planner.arrays import Floats
from planner.functions.kernels import Accumulated, Collected, OfEvaluation, Pointwise, Whole
from planner.ir.expr import ValueType
from planner.ir.time import SECOND
from planner.runtime.frame import Frame
from planner.runtime.kernels.binary import binary
from planner.runtime.kernels.finalize import Span, finalize, finished, named_for
from planner.runtime.kernels.instant import to_vector
from planner.runtime.kernels.relabel import stack
from planner.runtime.kernels.streams import literal
from planner.runtime.segments import (
    Segments,
    grouped_rows,
    groups,
    keyed,
    per_cell,
    windows,
)
from planner.runtime.values import Matrix, Scalar, States, Text, Value, Vector


def operate(operator: op.Binary, *inputs: Value, frame: Frame) -> Value:
    return binary(operator, *_arguments(operator, inputs, frame))


def call(operator: op.Function | op.Aggregate, *inputs: Value, frame: Frame) -> Value:
    arguments = _arguments(operator, inputs, frame)
    numbers = [value.values for value in arguments if isinstance(value, Scalar)]
    match kernel := operator.definition.kernel:
        case Accumulated() | Collected():
            (values,) = (value for value in inputs if isinstance(value, Matrix | Vector))
            span = Span(values.ends, values.length) if isinstance(values, Matrix) else None
            return _fold(operator, members(operator, values), frame, span, numbers)
        case Pointwise():
            # A date function with no argument takes the time of the step.
            first = (
                arguments[0] if arguments else to_vector(Scalar(frame.times, frame.times / SECOND))
            )
            if not isinstance(first, Vector):
                return Scalar(frame.times, kernel.compute(*numbers))
            result = replace(first, values=kernel.compute(first.values, *numbers))
            if kernel.empty:
                result = result.where(~kernel.empty(first.values, *numbers))
            return named_for(operator, result)
        case OfEvaluation():
            scalar = Scalar(frame.times, np.full(len(frame.times), kernel.compute(frame, *numbers)))
            assert isinstance(operator, op.Function)
            return to_vector(scalar) if operator.definition.returns is ValueType.VECTOR else scalar
        case Whole():
            more = {"grouping": operator.grouping} if isinstance(operator, op.Aggregate) else {}
            whole: Value = kernel.compute(*map(_plain, arguments), **more)
            return whole


def members(statistic: op.Function | op.Aggregate, values: Matrix | Vector) -> Segments:
    """The values of each window or group."""
    if isinstance(statistic, op.Function):
        assert isinstance(values, Matrix)
        return windows(values)
    if isinstance(values, Matrix):
        return grouped_rows(values, statistic.grouping)
    return groups(values, statistic.grouping)


def combine(name: str, parts: Sequence[Vector], frame: Frame) -> Vector:
    """The parts together, with the values of equal label sets aggregated."""
    stacked = stack(parts)
    return _fold(op.Aggregate(name), keyed(stacked, stacked.labels)[0], frame, None, ())


def _fold(
    statistic: op.Function | op.Aggregate,
    segments: Segments,
    frame: Frame,
    span: Span | None,
    numbers: Sequence[Floats],
) -> Vector:
    kernel, labels, present = statistic.definition.kernel, segments.labels, segments.present
    if isinstance(kernel, Accumulated):
        states = States(frame.times, labels, present, kernel.accumulator.build(segments))
        return finalize(statistic, states, span, numbers)
    assert isinstance(kernel, Collected)
    values = kernel.read(segments, *(per_cell(number, present) for number in numbers))
    vector = Vector.scatter(frame.times, labels, present, values)
    return finished(statistic, vector, kernel.defined(segments) if kernel.defined else None)


def _arguments(operator: op.Call, inputs: Sequence[Value], frame: Frame) -> list[Value]:
    rest = iter(inputs)
    return [next(rest) if value is None else literal(value, frame) for value in operator.arguments]


def _plain(value: Value) -> object:
    if isinstance(value, Scalar):
        return value.values
    return value.value if isinstance(value, Text) else value

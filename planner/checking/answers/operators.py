"""One of a query's own operators over bounded inputs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planner import operators as op
from planner.checking.answers.bounded import Bounded, Cells, UndecidableError
from planner.checking.answers.buckets import bound_histogram, bound_le_buckets
from planner.checking.answers.choices import CHOICES, bound_choice
from planner.checking.answers.folds import bound_fold
from planner.checking.answers.matching import bound_binary, without_name
from planner.checking.answers.pointwise import pointwise
from planner.functions import BINARY_OPERATORS
from planner.functions.definition import FunctionDefinition
from planner.functions.histograms import LE_BUCKETS
from planner.functions.kernels import Accumulated, Collected, Pointwise
from planner.ir.contract import Carries
from planner.runtime.apply import apply
from planner.runtime.errors import EvaluationError
from planner.runtime.frame import Frame
from planner.runtime.values import Matrix, Scalar, Value, Vector


def bound(operator: op.Operator, inputs: Sequence[Bounded], frame: Frame) -> Bounded:
    """Raises `EvaluationError` where every right plan fails, and `UndecidableError` where some
    may."""
    try:
        with np.errstate(all="ignore"):
            return _bound(operator, inputs, frame)
    except EvaluationError:
        parameters = [operand for operand in inputs if isinstance(operand.places, Scalar)]
        if any(operand.cells.doubt.any() for operand in inputs) or (
            not isinstance(operator, op.Binary) and not all(map(is_exact, parameters))
        ):
            raise UndecidableError from None
        raise


def _bound(operator: op.Operator, inputs: Sequence[Bounded], frame: Frame) -> Bounded:
    def moved(*values: Value) -> Bounded:
        return inputs[0].moved(apply(operator, values or [inputs[0].places], frame))

    arguments = _arguments(operator, inputs, frame)
    match operator:
        case op.Steps() | op.Range():
            return moved()
        case op.Binary():
            return bound_binary(operator, *arguments)
        case op.Function(definition=definition) if inputs and isinstance(
            definition.kernel, Pointwise
        ):
            return _map(definition, arguments)
        case op.Function("scalar"):
            only = moved()
            assert isinstance(only.places, Scalar)
            radius = np.where(inputs[0].cells.doubt.any(axis=0), np.inf, only.cells.radius)
            return Bounded.of(only.places, replace(Cells.exact(only.cells.center), radius=radius))
        case op.Function(definition=definition) if inputs and (
            definition.carries is Carries.ANY or definition.orders
        ):
            return moved()
        case op.Function("timestamp"):
            seconds = apply(op.Function("time", ()), [], frame)
            assert isinstance(seconds, Scalar)
            cells = Cells.exact(np.broadcast_to(seconds.values, inputs[0].vector.values.shape))
            doubted = replace(cells, doubt=inputs[0].cells.doubt)
            return without_name(Bounded.of(inputs[0].vector, doubted))
        case op.Function(definition=definition) if definition.labels.absence:
            possible = Bounded.exact(apply(operator, [_without_doubt(inputs[0])], frame))
            return possible.doubting_all_but(moved().vector)
        case op.Function("info") if not inputs[1].cells.doubt.any():
            return moved(*(operand.places for operand in inputs))
        case op.Function(name) if name == LE_BUCKETS:
            return bound_le_buckets(inputs[0])
        case op.Function("histogram_quantile" | "histogram_fraction" as name):
            *numbers, buckets = arguments
            return bound_histogram(name, [_exact(number).center for number in numbers], buckets)
        case op.Aggregate(name) if name in CHOICES:
            k = _exact(arguments[0]).center
            apply(operator, [operand.centers for operand in inputs], frame)  # It may refuse k.
            return bound_choice(operator, k, inputs[-1])
        case op.Aggregate("limit_ratio"):
            ratio = Scalar(frame.times, _exact(arguments[0]).center)
            sampling = replace(operator, arguments=(None, None))
            return inputs[-1].moved(apply(sampling, [ratio, inputs[-1].places], frame))
        case op.Function() | op.Aggregate() if isinstance(
            operator.definition.kernel, Accumulated | Collected
        ):
            return bound_fold(operator, inputs, frame)
        case _ if all(map(is_exact, inputs)):
            return Bounded.exact(apply(operator, [operand.centers for operand in inputs], frame))
        case _:
            raise UndecidableError


def _arguments(operator: op.Operator, inputs: Sequence[Bounded], frame: Frame) -> list[Bounded]:
    """The inputs, with the literals among them."""
    rest = iter(inputs)
    return [
        next(rest) if each is None else Bounded.exact(apply(op.Constant(each), [], frame))
        for each in getattr(operator, "arguments", ())
    ]


def _map(definition: FunctionDefinition, arguments: Sequence[Bounded]) -> Bounded:
    cells = [argument.cells for argument in arguments]
    shape, result = arguments[0].places, pointwise(definition, cells)
    if isinstance(shape, Scalar):
        return Bounded.of(shape, result)
    assert isinstance(shape, Vector)
    if definition.name == "clamp":
        empty = pointwise(BINARY_OPERATORS["<"], [cells[2], cells[1]])
        shape = replace(shape, present=shape.present & ((empty.center == 0) | empty.loose))
        result = replace(result, doubt=result.doubt | empty.loose)
    elif isinstance(definition.kernel, Pointwise) and definition.kernel.empty:
        raise UndecidableError
    mapped = Bounded.of(shape, result)
    return mapped if definition.labels.keeps_name else without_name(mapped)


def _without_doubt(bounded: Bounded) -> Value:
    if isinstance(matrix := bounded.places, Matrix):
        stale = matrix.samples.stale | bounded.cells.doubt
        return replace(matrix, samples=replace(matrix.samples, stale=stale))
    return bounded.sure


def is_exact(bounded: Bounded) -> bool:
    cells = bounded.cells
    return not (cells.loose.any() or cells.doubt.any())


def _exact(parameter: Bounded) -> Cells:
    if not is_exact(parameter):
        raise UndecidableError
    return parameter.cells

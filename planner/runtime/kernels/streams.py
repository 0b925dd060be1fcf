"""Literals, streams, and windows on them."""

import numpy as np

from planner import operators as op
from planner.functions.accumulators import LATEST
from planner.runtime.frame import Frame
from planner.runtime.kernels import summarize
from planner.runtime.kernels.finalize import finalize
from planner.runtime.samples import Samples
from planner.runtime.segments import stretch
from planner.runtime.values import Matrix, Scalar, Text, Value, Vector


def literal(value: float | str, frame: Frame) -> Scalar | Text:
    if isinstance(value, str):
        return Text(value)
    return Scalar(frame.times, np.full(len(frame.times), value, dtype=np.float64))


def constant(operator: op.Constant, frame: Frame) -> Scalar | Text:
    return literal(operator.value, frame)


def unchanged(operator: op.Operator, value: Value, frame: Frame) -> Value:
    return value


def steps(operator: op.Steps, vector: Vector, frame: Frame) -> Samples:
    """Every step of its input that lies on its grid, whatever the frame's are."""
    return vector.at(vector.times[vector.times % operator.step == 0]).stream()


def window(operator: op.Range, samples: Samples, frame: Frame) -> Matrix:
    ends, length = frame.ends(operator.window), operator.window.length
    return Matrix(frame.times, stretch(samples, ends, length), ends, length)


def latest(operator: op.Latest, samples: Samples, frame: Frame) -> Vector:
    matrix = Matrix(frame.times, samples, frame.ends(operator.window), operator.window.length)
    return finalize(operator, summarize.over_time(LATEST, matrix, frame), None)

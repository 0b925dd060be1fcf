"""One operator over its inputs."""

from collections.abc import Sequence

import numpy as np

from planner.ir.operator import Operator, Stepwise
from planner.runtime.frame import Frame
from planner.runtime.samples import Samples
from planner.runtime.values import Value


def apply(operator: Operator, inputs: Sequence[Value], frame: Frame) -> Value:
    """The operator's value at the frame's steps. An input may hold more than is needed.

    A store's operator gives the steps to append, and its reader takes what was read from it.
    Raises `EvaluationError` where Prometheus would fail the evaluation.
    """
    if isinstance(operator, Stepwise):
        inputs = [held if isinstance(held, Samples) else held.at(frame.times) for held in inputs]
    # NaN and the infinities are ordinary values in PromQL.
    with np.errstate(all="ignore"):
        value: Value = type(operator).kernel(operator, *inputs, frame=frame)
    return value

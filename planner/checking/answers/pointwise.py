"""Radii through functions of a few numbers, found by trying the ends of their intervals."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from planner.arrays import Bools, Floats
from planner.checking.answers.bounded import Cells, finite_size, rounding, same
from planner.functions.definition import Definition
from planner.functions.kernels import Pointwise


def pointwise(definition: Definition, operands: Sequence[Cells]) -> Cells:
    """A function or a binary operator. A comparison gives 0 or 1."""
    kernel = definition.kernel
    assert isinstance(kernel, Pointwise)

    def function(*numbers: Floats) -> Floats:
        return np.asarray(kernel.compute(*numbers), dtype=np.float64)

    centers = [operand.center for operand in operands]
    center = function(*centers)
    radius, doubt = np.zeros(center.shape), np.zeros(center.shape, dtype=bool)
    unknown: Bools = np.zeros(center.shape, dtype=bool)
    for operand in operands:
        doubt, unknown = doubt | operand.doubt, unknown | (operand.radius == np.inf)
    for corner in product(*map(_corners, operands)):
        value = function(*corner)
        radius = np.maximum(radius, np.where(same(value, center), 0.0, np.abs(value - center)))
        if kernel.piece:
            unknown = unknown | ~same(kernel.piece(*corner), kernel.piece(*centers))
    radius = np.where(radius == 0, 0.0, radius + rounding(radius + finite_size(center)))
    return Cells(center, np.where(unknown | np.isnan(radius), np.inf, radius), doubt)


def _corners(cells: Cells) -> list[Floats]:
    if not cells.loose.any():
        return [cells.center]
    low, high = cells.low, cells.high
    spans_zero = cells.loose & (low <= 0) & (high >= 0)
    zeros = [np.where(spans_zero, zero, low) for zero in (-0.0, 0.0)] if spans_zero.any() else []
    return [low, high, *zeros]

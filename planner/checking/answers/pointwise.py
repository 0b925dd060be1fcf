"""Radii through functions of a few numbers, found by trying the ends of their intervals."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

import numpy as np

from planner import operators as op
from planner.arrays import Bools, Floats
from planner.checking.answers.bounded import Cells, finite_size, rounding, same
from planner.runtime.kernels.binary import binary
from planner.runtime.kernels.instant import CALENDAR, ELEMENTWISE, calendar
from planner.runtime.values import Scalar

_PIECES: dict[str, Callable[..., Floats]] = {
    "sin": lambda x: np.floor(x / np.pi + 0.5),
    "tan": lambda x: np.floor(x / np.pi + 0.5),
    "cos": lambda x: np.floor(x / np.pi),
    "round": lambda x, nearest=1.0: nearest,
    "%": lambda a, b: np.trunc(a / b),
    "^": lambda a, b: np.where(a < 0, b, 0.0),
    "==": lambda a, b: np.sign(a - b),
    "!=": lambda a, b: np.sign(a - b),
    **dict.fromkeys(CALENDAR, np.trunc),
}
"""These are monotone only while this stays the same. The rest are, on each side of zero."""


def is_pointwise(name: str) -> bool:
    return name in ELEMENTWISE or name in CALENDAR


def pointwise(name: str, operands: Sequence[Cells]) -> Cells:
    """A function or a binary operator. A comparison gives 0 or 1."""
    function = _function(name)
    centers = [each.center for each in operands]
    center = function(*centers)
    radius, doubt = np.zeros(center.shape), np.zeros(center.shape, dtype=bool)
    unknown: Bools = np.zeros(center.shape, dtype=bool)
    for each in operands:
        doubt, unknown = doubt | each.doubt, unknown | (each.radius == np.inf)
    for corner in product(*map(_corners, operands)):
        value = function(*corner)
        radius = np.maximum(radius, np.where(same(value, center), 0.0, np.abs(value - center)))
        if name in _PIECES:
            unknown = unknown | ~same(_PIECES[name](*corner), _PIECES[name](*centers))
    radius = np.where(radius == 0, 0.0, radius + rounding(radius + finite_size(center)))
    return Cells(center, np.where(unknown | np.isnan(radius), np.inf, radius), doubt)


def _corners(cells: Cells) -> list[Floats]:
    if not cells.loose.any():
        return [cells.center]
    low, high = cells.low, cells.high
    spans_zero = cells.loose & (low <= 0) & (high >= 0)
    zeros = [np.where(spans_zero, zero, low) for zero in (-0.0, 0.0)] if spans_zero.any() else []
    return [low, high, *zeros]


def _function(name: str) -> Callable[..., Floats]:
    if name in CALENDAR:
        return partial(calendar, name)
    return ELEMENTWISE.get(name) or partial(_operate, name)


def _operate(name: str, left: Floats, right: Floats) -> Floats:
    no_times = np.empty(0, dtype=np.int64)
    return binary(op.Binary(name), Scalar(no_times, left), Scalar(no_times, right)).values

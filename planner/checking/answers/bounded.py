"""A value together with how far any right plan may stray from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Bools, Floats, Ints
from planner.runtime.labels import Labels
from planner.runtime.samples import Samples
from planner.runtime.values import Matrix, Scalar, Value, Vector

ROUNDING = 1e-13
"""What one operator may lose, as a share of the magnitudes that it adds: about 450 ulps."""
TINY = 1e-305
"""Near the least normal float, beneath which rounding is no longer relative."""


class UndecidableError(Exception):
    """Rounding or a tie could change this evaluation in a way that no radius describes."""


@dataclass(frozen=True, slots=True, eq=False)
class Cells:
    """Each value lies within `radius` of `center`, and may be absent where there is `doubt`.

    An infinite radius allows anything, NaN included.
    """

    center: Floats
    radius: Floats
    doubt: Bools

    @staticmethod
    def exact(values: Floats) -> Cells:
        return Cells(values, np.zeros(values.shape), np.zeros(values.shape, dtype=bool))

    def __getitem__(self, index: Any) -> Cells:
        return Cells(self.center[index], self.radius[index], self.doubt[index])

    @property
    def low(self) -> Floats:
        return np.where(self.radius == np.inf, -np.inf, self.center - self.radius)

    @property
    def high(self) -> Floats:
        # Adding a radius of 0 would turn -0 into 0.
        return np.where(self.radius == np.inf, np.inf, -(-self.center - self.radius))

    @property
    def loose(self) -> Bools:
        return self.radius > 0


@dataclass(frozen=True, slots=True, eq=False)
class Bounded:
    """`places` has every cell that may be present, and holds its index in `table`.

    So the kernels themselves work out labels, windows and matches, by moving indices about.
    The table's last entry is an exact NaN, for which an index of NaN or -1 stands.
    """

    places: Value
    table: Cells

    @staticmethod
    def of(shape: Scalar | Vector | Samples, cells: Cells) -> Bounded:
        radius = np.where(np.isnan(cells.radius), np.inf, cells.radius)
        radius = np.where(np.isfinite(cells.center) | (radius == np.inf), radius, 0.0)
        table = Cells(
            np.append(cells.center, np.nan), np.append(radius, 0.0), np.append(cells.doubt, False)
        )
        places = np.arange(radius.size, dtype=np.float64).reshape(radius.shape)
        return Bounded(replace(shape, values=places), table)

    @staticmethod
    def exact(value: Value) -> Bounded:
        if isinstance(value, Scalar | Vector | Samples):
            return Bounded.of(value, Cells.exact(value.values))
        return Bounded(value, Cells.exact(np.array([np.nan])))

    @property
    def vector(self) -> Vector:
        assert isinstance(self.places, Vector)
        return self.places

    @property
    def cells(self) -> Cells:
        """Those of a scalar, a vector or a stream, in its shape."""
        match self.places:
            case Vector(_, _, values, present):
                return self.look_up(np.where(present, values, -1))
            case Matrix(_, samples):
                return self.look_up(samples.values)
            case Scalar() | Samples():
                return self.look_up(self.places.values)
            case _:
                return self.table

    @property
    def centers(self) -> Value:
        match self.places:
            case Matrix(_, samples):
                return replace(self.places, samples=replace(samples, values=self.cells.center))
            case Scalar() | Vector() | Samples():
                return replace(self.places, values=self.cells.center)
            case _:
                return self.places

    @property
    def sure(self) -> Vector:
        """The places that every right plan has."""
        return self.vector.where(~self.cells.doubt)

    def look_up(self, places: Floats) -> Cells:
        return self.table[np.nan_to_num(places, nan=-1).astype(np.int64)]

    def moved(self, places: Value) -> Bounded:
        return Bounded(places, self.table)

    def doubting_all_but(self, sure: Vector) -> Bounded:
        cells, (_, kept) = self.cells, on_rows(sure, self.vector.labels)
        return Bounded.of(self.vector, replace(cells, doubt=cells.doubt | ~kept))


def on_rows(vector: Vector, labels: Sequence[Labels]) -> tuple[Floats, Bools]:
    """The vector's values and presence, with a row for each of `labels`."""
    own = {each: row for row, each in enumerate(vector.labels)}
    rows: Ints = np.array([own.get(label, -1) for label in labels], dtype=np.int64)

    def padded(table: NDArray[Any], filler: float) -> NDArray[Any]:
        return np.vstack([table, np.full((1, len(vector.times)), filler, dtype=table.dtype)])[rows]

    present = padded(vector.present, False)
    return np.where(present, padded(vector.values, np.nan), np.nan), present


def same(a: Floats, b: Floats) -> Bools:
    equal: Bools = (a == b) | (np.isnan(a) & np.isnan(b))
    return equal


def finite_size(values: Floats) -> Floats:
    """Magnitudes, with 0 for NaN and the infinities, which come out the same in any order."""
    return np.where(np.isfinite(values), np.abs(values), 0.0)


def rounding(scale: Floats) -> Floats:
    """The error allowed of a sum whose terms' magnitudes add up to `scale`."""
    return np.where(scale == 0, 0.0, ROUNDING * scale + TINY)

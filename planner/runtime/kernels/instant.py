"""Functions of each value by itself, and those that make or unmake a vector."""

from collections.abc import Callable, Sequence

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.operators import NEGATE, Argument
from planner.runtime.labels import Labels, label_set
from planner.runtime.values import Scalar, Vector


def _round(values: Floats, nearest: Floats | float = 1.0) -> Floats:
    inverse = 1 / nearest
    return np.floor(values * inverse + 0.5) / inverse


def _at_least(values: Floats, least: Floats) -> Floats:
    """Go's `math.Max`, where +Inf beats NaN."""
    return np.where((values == np.inf) | (least == np.inf), np.inf, np.maximum(values, least))


def _at_most(values: Floats, most: Floats) -> Floats:
    return -_at_least(-values, -most)


ELEMENTWISE: dict[str, Callable[..., Floats]] = {
    NEGATE: np.negative,
    "abs": np.abs,
    "acos": np.arccos,
    "acosh": np.arccosh,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
    "atan": np.arctan,
    "atanh": np.arctanh,
    "ceil": np.ceil,
    "clamp_max": _at_most,
    "clamp_min": _at_least,
    "clamp": lambda values, least, most: _at_least(_at_most(values, most), least),
    "cos": np.cos,
    "cosh": np.cosh,
    "deg": lambda values: values * 180 / np.pi,
    "exp": np.exp,
    "floor": np.floor,
    "ln": np.log,
    "log10": np.log10,
    "log2": np.log2,
    "max_of": _at_least,
    "min_of": _at_most,
    "rad": lambda values: values * np.pi / 180,
    "round": _round,
    "sgn": np.sign,
    "sin": np.sin,
    "sinh": np.sinh,
    "sqrt": np.sqrt,
    "tan": np.tan,
    "tanh": np.tanh,
}


def _count(seconds: Ints, unit: str, within: str) -> Ints:
    """How many whole units have passed since the larger one began, in UTC."""
    time = seconds.astype("datetime64[s]")
    passed = time.astype(f"datetime64[{unit}]") - time.astype(f"datetime64[{within}]")
    return np.asarray(passed, dtype=np.int64)


def _days_in_month(seconds: Ints) -> Ints:
    month = seconds.astype("datetime64[s]").astype("datetime64[M]")
    following = (month + np.timedelta64(1, "M")).astype("datetime64[D]")
    return np.asarray(following - month, dtype=np.int64)


CALENDAR: dict[str, Callable[[Ints], Ints]] = {
    "minute": lambda seconds: _count(seconds, "m", "h"),
    "hour": lambda seconds: _count(seconds, "h", "D"),
    # NumPy's weeks begin on Thursday, which PromQL calls 4.
    "day_of_week": lambda seconds: (_count(seconds, "D", "W") + 4) % 7,
    "day_of_month": lambda seconds: _count(seconds, "D", "M") + 1,
    "day_of_year": lambda seconds: _count(seconds, "D", "Y") + 1,
    "days_in_month": _days_in_month,
    "month": lambda seconds: _count(seconds, "M", "Y") + 1,
    "year": lambda seconds: seconds.astype("M8[s]").astype("M8[Y]").astype(int) + 1970,
}


def calendar(name: str, seconds: Floats) -> Floats:
    """NaN where the value is no time at all."""
    valid = np.abs(seconds) < 2.0**62
    return np.where(valid, CALENDAR[name](np.where(valid, seconds, 0).astype(np.int64)), np.nan)


def to_vector(scalar: Scalar, labels: Labels = ()) -> Vector:
    values = scalar.values[None, :]
    return Vector(scalar.times, (labels,), values, np.ones(values.shape, dtype=bool))


def to_scalar(vector: Vector) -> Scalar:
    only = np.where(vector.present, vector.values, -np.inf).max(axis=0, initial=-np.inf)
    return Scalar(vector.times, np.where(vector.present.sum(axis=0) == 1, only, np.nan))


def absent(times: Ints, present: Bools, pairs: Sequence[Argument]) -> Vector:
    """1 at each step with no series. `pairs` are the result's label names and values in turn."""
    texts = [str(each) for each in pairs]
    labels = label_set(dict(zip(texts[::2], texts[1::2], strict=True)))
    return to_vector(Scalar(times, np.ones(len(times))), labels).where(~np.any(present, axis=0))

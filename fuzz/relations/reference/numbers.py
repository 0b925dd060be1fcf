"""What each function makes of plain numbers. They are NumPy's, so that nothing raises."""

import calendar
import operator
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import pairwise
from math import inf, isfinite, isnan, nan
from typing import Any

import numpy as np

Numbers = Sequence[Any]


def _extreme(choose: Callable[..., Any], values: Numbers) -> Any:
    return choose((value for value in values if not isnan(value)), default=nan)


def _variance(values: Numbers) -> Any:
    mean = sum(values) / len(values)
    return sum((value - mean) ** 2 for value in values) / len(values)


def _quantile(values: Numbers, phi: float) -> Any:
    if not 0 <= phi <= 1:
        return phi * inf
    ordered = sorted(values, key=lambda value: (not isnan(value), value))
    below, share = divmod(phi * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return low * (1 - share) + high * share


def _median_deviation(values: Numbers) -> Any:
    if any(map(isnan, values)):
        return nan
    median = _quantile(values, 0.5)
    return _quantile([abs(value - median) for value in values], 0.5)


FOLDS: Mapping[str, Callable[..., Any]] = {
    "sum": sum,
    "count": len,
    "avg": lambda values: sum(values) / len(values),
    "min": partial(_extreme, min),
    "max": partial(_extreme, max),
    "range": lambda values: _extreme(max, values) - _extreme(min, values),
    "stdvar": _variance,
    "stddev": lambda values: np.sqrt(_variance(values)),
    "quantile": _quantile,
    "median": partial(_quantile, phi=0.5),
    "mad": _median_deviation,
    "distinct": lambda values: len({"NaN" if isnan(value) else value for value in values}),
    "group": lambda _: 1,
    "present": lambda _: 1,
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
}
"""Each is an aggregation, or a function whose name ends in `_over_time`, or both."""


def over_time(
    name: str, times: Sequence[int], values: Numbers, numbers: Numbers, edges: tuple[int, int, int]
) -> Any:
    """`edges` are the window's two, and the time of the step. None is no value."""
    start, end, now = edges
    short = name.removesuffix("_over_time")
    which = short.removeprefix("ts_of_") if "ts_of_" in short else short.removeprefix("t")
    if short in FOLDS:
        return FOLDS[short](values, *numbers)
    if which in ("first", "last"):
        return FOLDS[which](times) / 1000
    if which in ("min", "max"):
        best = FOLDS[which](values)
        return max(t for t, v in zip(times, values, strict=True) if v == best or isnan(best)) / 1000
    match name:
        case "lag":
            return (end - times[-1]) / 1000
        case "changes":
            return sum(a != b and not (isnan(a) and isnan(b)) for a, b in pairwise(values))
        case "resets":
            return sum(b < a for a, b in pairwise(values))
        case "rate" | "increase" | "delta" | "irate" | "idelta" if len(times) < 2:
            return None
        case "deriv" | "predict_linear" | "double_exponential_smoothing" if len(times) < 2:
            return None
        case "rate" | "increase" | "delta":
            change = _extrapolated(times, values, start, end, counter=name != "delta")
            return change / ((end - start) / 1000) if name == "rate" else change
        case "idelta":
            return values[-1] - values[-2]
        case "irate":
            rise = values[-1] if values[-1] < values[-2] else values[-1] - values[-2]
            return rise / ((times[-1] - times[-2]) / 1000)
        case "deriv":
            return _line(times, values, now)[0]
        case "predict_linear":
            slope, level = _line(times, values, now)
            return level + slope * numbers[0]
        case "double_exponential_smoothing":
            return _smoothed(values, *numbers)
        case _:
            raise KeyError(name)


def _extrapolated(
    times: Sequence[int], values: Numbers, start: int, end: int, *, counter: bool
) -> Any:
    """The change over the samples, stretched towards the ends of the window."""
    change = values[-1] - values[0] + sum(a for a, b in pairwise(values) if counter and b < a)
    sampled = (times[-1] - times[0]) / 1000
    spacing = sampled / (len(times) - 1)
    gaps = (times[0] - start) / 1000, (end - times[-1]) / 1000
    before, after = (gap if gap < spacing * 1.1 else spacing / 2 for gap in gaps)
    if counter and change > 0 and values[0] >= 0:
        before = min(before, sampled * (values[0] / change))  # A counter was never below zero.
    return change * ((before + sampled + after) / sampled)


def _line(times: Sequence[int], values: Numbers, now: int) -> tuple[Any, Any]:
    """The slope by least squares, and the line's value now."""
    seconds = np.array([time - times[0] for time in times]) / 1000
    rises = np.array(values) - values[0]
    centred = seconds - seconds.mean()
    slope = (centred * (rises - rises.mean())).sum() / (centred**2).sum()
    return slope, values[0] + rises.mean() + slope * ((now - times[0]) / 1000 - seconds.mean())


def _smoothed(values: Numbers, smoothing: float, following: float) -> Any:
    previous, level, trend = None, values[0], values[1] - values[0]
    for value in values[1:]:
        if previous is not None:
            trend = following * (level - previous) + (1 - following) * trend
        previous, level = level, smoothing * value + (1 - smoothing) * (level + trend)
    return level


def _date(part: Callable[[datetime], int], seconds: float) -> float:
    if not isfinite(seconds):
        return nan
    # The calendar repeats every 400 years, and Python's ends in 9999.
    cycles, rest = divmod(int(seconds), 146_097 * 86_400)
    date = datetime.fromtimestamp(0, UTC) + timedelta(seconds=rest)
    return part(date) + 400 * cycles * (part is _YEAR)


_YEAR = operator.attrgetter("year")
DATES: Mapping[str, Callable[[datetime], int]] = {
    **{name: operator.attrgetter(name) for name in ("minute", "hour", "month")},
    "year": _YEAR,
    "day_of_month": lambda date: date.day,
    "day_of_week": lambda date: date.isoweekday() % 7,
    "day_of_year": lambda date: date.timetuple().tm_yday,
    "days_in_month": lambda date: calendar.monthrange(date.year, date.month)[1],
}


def _greater(a: Any, b: Any) -> Any:
    """As in Go: an infinity beats NaN, and 0 beats -0."""
    if inf in (a, b):
        return np.float64(inf)
    return a + b if a == b == 0 else np.maximum(a, b)


def _lesser(a: Any, b: Any) -> Any:
    return -_greater(-a, -b)


_TRIGONOMETRY = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
POINTWISE: Mapping[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("abs", "ceil", "floor", "sqrt", "exp", "log2")},
    **{name: getattr(np, name) for name in ("log10", *_TRIGONOMETRY)},
    **{f"a{name}": getattr(np, f"arc{name}") for name in _TRIGONOMETRY},
    **{name: partial(_date, part) for name, part in DATES.items()},
    "ln": np.log,
    "sgn": lambda value: 1 if value > 0 else -1 if value < 0 else value,
    "deg": lambda value: value * 180 / np.pi,
    "rad": lambda value: value * np.pi / 180,
    "round": lambda value, unit=1.0: np.floor(value * (1 / unit) + 0.5) / (1 / unit),
    "clamp": lambda value, lo, hi: None if hi < lo else _greater(lo, _lesser(hi, value)),
    **dict.fromkeys(("clamp_min", "max_of"), _greater),
    **dict.fromkeys(("clamp_max", "min_of"), _lesser),
}
ARITHMETIC: Mapping[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": np.fmod,
    "^": np.power,
    "atan2": np.arctan2,
}
COMPARISONS: Mapping[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
    ">=": operator.ge,
    "<=": operator.le,
}


def bucket_quantile(buckets: Mapping[float, Any], phi: float) -> Any:
    """`buckets` has the count up to each bound."""
    if not 0 <= phi <= 1:
        return phi * inf
    bounds, counts = sorted(buckets), list[Any]()
    for count in map(buckets.__getitem__, bounds):
        level = counts and (count < counts[-1] or _nearly(count, counts[-1]))
        counts.append(counts[-1] if level else count)
    if bounds[-1] != inf or len(bounds) < 2 or counts[-1] == 0:
        return nan
    rank, lo, hi = phi * counts[-1], 0, len(bounds) - 1
    while lo < hi:  # NaN makes it matter that the search is binary.
        middle = (lo + hi) // 2
        lo, hi = (lo, middle) if counts[middle] >= rank else (middle + 1, hi)
    if lo == len(bounds) - 1:
        return bounds[-2]
    if lo == 0 and bounds[0] <= 0:
        return bounds[0]
    floor, below = (bounds[lo - 1], counts[lo - 1]) if lo else (0.0, 0.0)
    return floor + (bounds[lo] - floor) * ((rank - below) / (counts[lo] - below))


def _nearly(a: Any, b: Any) -> Any:
    return abs(a - b) / min(abs(a) + abs(b), np.finfo(float).max) < 1e-12


def bucket_fraction(buckets: Mapping[float, Any], lower: float, upper: float) -> Any:
    bounds = sorted(buckets)
    if bounds[-1] != inf or (total := buckets[inf]) == 0 or isnan(lower) or isnan(upper):
        return nan

    def rank(value: float) -> Any:
        below = np.float64(0)
        for floor, bound in pairwise([0.0 if bounds[0] > 0 else -inf, *bounds]):
            if floor >= value:
                return below
            if value < bound:
                rise = (buckets[bound] - below) * (value - floor) / (bound - floor)
                return buckets[bound] if floor == -inf else below + rise
            below = buckets[bound]
        return total

    return 0 if lower >= upper else (min(rank(upper), total) - min(rank(lower), total)) / total

"""The parts of a time in Unix seconds, in UTC."""

from collections.abc import Callable

import numpy as np

from planner.arrays import Floats, Ints


def _date_part(part: Callable[[Ints], Ints]) -> Callable[[Floats], Floats]:
    """NaN where the value is no time at all."""

    def of_values(seconds: Floats) -> Floats:
        valid = np.abs(seconds) < 2.0**62
        return np.where(valid, part(np.where(valid, seconds, 0).astype(np.int64)), np.nan)

    return of_values


def _count(seconds: Ints, unit: str, within: str) -> Ints:
    """How many whole units have passed since the larger one began, in UTC."""
    time = seconds.astype("datetime64[s]")
    passed = time.astype(f"datetime64[{unit}]") - time.astype(f"datetime64[{within}]")
    return np.asarray(passed, dtype=np.int64)


def _days_in_month(seconds: Ints) -> Ints:
    month = seconds.astype("datetime64[s]").astype("datetime64[M]")
    following = (month + np.timedelta64(1, "M")).astype("datetime64[D]")
    return np.asarray(following - month, dtype=np.int64)


minute = _date_part(lambda seconds: _count(seconds, "m", "h"))
hour = _date_part(lambda seconds: _count(seconds, "h", "D"))
# NumPy's weeks begin on Thursday, which PromQL calls 4.
day_of_week = _date_part(lambda seconds: (_count(seconds, "D", "W") + 4) % 7)
day_of_month = _date_part(lambda seconds: _count(seconds, "D", "M") + 1)
day_of_year = _date_part(lambda seconds: _count(seconds, "D", "Y") + 1)
days_in_month = _date_part(_days_in_month)
month = _date_part(lambda seconds: _count(seconds, "M", "Y") + 1)
year = _date_part(lambda seconds: seconds.astype("M8[s]").astype("M8[Y]").astype(int) + 1970)

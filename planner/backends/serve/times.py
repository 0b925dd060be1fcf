"""Times and steps in a request, read to the millisecond as the upstream reads them."""

import math
import re
from datetime import UTC, datetime, timedelta

from planner.backends.serve.errors import DeclinedError, Reason
from planner.frontend.promql.literals import UNITS
from planner.ir.time import SECOND

_SECONDS = re.compile(r"[0-9]{1,10}(\.[0-9]{1,20})?")
_RFC_3339 = re.compile(
    r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)", re.ASCII
)
_UNITS = ("y", "w", "d", "h", "m", "s", "ms")
_DURATION = re.compile("".join(f"(?:([0-9]{{1,8}}){unit})?" for unit in _UNITS))
_LATEST = 9e9
"""In seconds. Go's nanoseconds end soon after."""


def read_time(text: str, *, truncates: bool) -> int:
    """Prometheus rounds seconds to the millisecond. VictoriaMetrics `truncates` a product.

    >>> read_time("1.0019", truncates=False), read_time("1.001", truncates=True)
    (1002, 1000)
    >>> read_time("1970-01-01T01:00:02.0019+01:00", truncates=False)
    2001
    """
    if _SECONDS.fullmatch(text) and (seconds := float(text)) < _LATEST:
        fraction, whole = math.modf(seconds)
        rounded = int(whole) * SECOND + math.floor(fraction * SECOND + 0.5)
        return int(seconds * SECOND) if truncates else rounded
    if match := _RFC_3339.fullmatch(text):
        try:
            since = datetime.fromisoformat(match[1] + match[3]) - datetime.fromtimestamp(0, UTC)
        except ValueError:
            raise DeclinedError(Reason.PARAMETERS) from None
        nanoseconds = since // timedelta(seconds=1) * 10**9 + int((match[2] or "").ljust(9, "0"))
        if 0 <= nanoseconds < _LATEST * 1e9:
            return int(float(nanoseconds) / 1e9 * SECOND) if truncates else nanoseconds // 10**6
    raise DeclinedError(Reason.PARAMETERS)


def read_step(text: str) -> int:
    """Only one that every server takes for the same whole number of milliseconds.

    >>> read_step("15"), read_step("1m30s"), read_step("0.5")
    (15000, 90000, 500)
    """
    seconds = 0.0
    if _SECONDS.fullmatch(text):
        seconds = float(text)
    elif match := _DURATION.fullmatch(text):
        counts = zip(match.groups("0"), _UNITS, strict=True)
        seconds = sum(int(count) * UNITS[unit] for count, unit in counts) / SECOND
    step = int(seconds * SECOND)
    if not 0 < seconds < _LATEST / 10 or int(seconds * 1e9) != step * 10**6:
        raise DeclinedError(Reason.PARAMETERS)
    return step


def write_time(time: int) -> str:
    """With a fifth of a millisecond added, so that to round it and to truncate it are the same.

    >>> write_time(1001), write_time(2000)
    ('1.0012', '2')
    """
    whole, rest = divmod(time, SECOND)
    return f"{whole}.{rest:03}2" if rest else str(whole)

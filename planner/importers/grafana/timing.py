"""A panel's time range and step, worked out as Grafana does."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from planner.errors import InputError
from planner.frontend.promql.literals import UNITS
from planner.importers.durations import MAX_YEARS, parse_duration
from planner.ir.time import SECOND, format_duration

MAX_POINTS = 11_000
"""The most steps that Prometheus answers in one query."""

_ROUNDING_TABLE = """
    10ms 1ms, 15ms 10ms, 35ms 20ms, 75ms 50ms, 150ms 100ms, 350ms 200ms, 750ms 500ms,
    1.5s 1s, 3.5s 2s, 7.5s 5s, 12.5s 10s, 17.5s 15s, 25s 20s, 45s 30s,
    1.5m 1m, 3.5m 2m, 7.5m 5m, 12.5m 10m, 17.5m 15m, 25m 20m, 45m 30m,
    1.5h 1h, 2.5h 2h, 4.5h 3h, 9h 6h, 1d 12h, 1w 1d, 3w 1w, 6w 30d
"""
"""Each step, after the limit of the intervals that round to it."""
_ROUNDING = [tuple(map(parse_duration, pair.split())) for pair in _ROUNDING_TABLE.split(",")]

_UNITS = {**UNITS, "M": 30 * UNITS["d"], "Q": 91 * UNITS["d"]}
_DATE_MATH = re.compile(r"([-+/])([0-9]{0,9})f?([smhdwMQy])")


@dataclass(frozen=True, slots=True)
class TimeRange:
    span: int
    offset: int = 0
    """How long before now it ends."""
    relative: bool = True


@dataclass(frozen=True, slots=True)
class Steps:
    span: int
    step: int
    rate_interval: int

    @property
    def variables(self) -> dict[str, str]:
        """The values of Grafana's own variables."""
        seconds = max(1, round(self.span / SECOND))
        return {
            "__interval": largest_unit(self.step),
            "__interval_ms": str(self.step),
            "__rate_interval": format_duration(self.rate_interval),
            "__rate_interval_ms": str(self.rate_interval),
            "__range": f"{seconds}s",
            "__range_s": str(seconds),
            "__range_ms": str(self.span),
        }


def largest_unit(length: int) -> str:
    """Grafana spells an interval in its largest unit alone, so 90s becomes 1m."""
    unit = next(name for name in UNITS if name != "w" and length >= UNITS[name])
    return f"{length // UNITS[unit]}{unit}"


def round_interval(interval: float) -> int:
    """The round step that the browser takes for an interval. One on a limit goes up.

    >>> round_interval(3_600), round_interval(86_400), round_interval(90_000)
    (5000, 60000, 120000)
    """
    return next((step for limit, step in _ROUNDING if interval < limit), UNITS["y"])


def _round_on_server(interval: float) -> int:
    """Grafana's server rounds by the same table, but one on any limit before the last goes down."""
    steps = (step for limit, step in _ROUNDING[:-1] if interval <= limit)
    return next(steps, round_interval(interval))


def interval_of(text: str) -> int:
    """An interval in Grafana's spelling. It is zero where none is given.

    >>> interval_of(">10s"), interval_of("30"), interval_of("")
    (10000, 30000, 0)
    """
    text = text.strip().lstrip("<>")
    if match := re.fullmatch("([0-9]{1,9})(M?)", text):
        text = f"{int(match[1]) * 30}d" if match[2] else f"{text}s"
    return parse_duration(text) if text else 0


def steps_of(
    span: int, points: float, panel_minimum: int, min_step: int, factor: int, scrape: int
) -> Steps:
    """`panel_minimum` is the panel's "Min interval" and `min_step` the target's, or zero."""
    exact = span / points
    interval = max(round_interval(exact), panel_minimum or scrape)
    # The server rounds again, and does not hold the result to the minimum.
    least = min_step or interval
    step = least if exact < least else _round_on_server(exact)
    step = max(step, _round_on_server(span / MAX_POINTS))
    return Steps(span, step * factor, rate_interval(interval, min_step or scrape))


def rate_interval(interval: int, scrape: int) -> int:
    return max(interval + scrape, 4 * scrape)


def time_range(start: str, end: str) -> TimeRange:
    """The range between two of Grafana's times. One that depends on the clock is its average.

    >>> time_range("now-1h", "now-1m"), time_range("now/d", "now").span / 3_600_000
    (TimeRange(span=3540000, offset=60000, relative=True), 12.0)
    """
    start, end = start.strip(), end.strip()
    first, last = _time(start, rounding=-1), _time(end, rounding=1)
    relative = start.startswith("now")
    if relative != end.startswith("now"):
        raise InputError(f"the span from {start!r} to {end!r} depends on today's date")
    if not 0 < last - first <= MAX_YEARS * UNITS["y"]:
        raise InputError(f"the time range from {start!r} to {end!r} is empty, or far too long")
    return TimeRange(last - first, max(0, -last) if relative else 0, relative)


def _time(text: str, rounding: int) -> int:
    """Milliseconds from now, or from the epoch for a date."""
    math = "".join(text.removeprefix("now").split())
    if not text.startswith("now") or _DATE_MATH.sub("", math):
        return _instant(text)
    time = 0
    for sign, count, unit in _DATE_MATH.findall(math):
        length = int(count or 1) * _UNITS[unit]
        time += rounding * length // 2 if sign == "/" else int(f"{sign}1") * length
    return time


def _instant(text: str) -> int:
    if re.fullmatch("[0-9]{9,16}", text):
        return int(text)
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{text[:40]!r} is not a time; write one such as now-6h") from None
    return round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * SECOND)

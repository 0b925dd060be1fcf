"""Between an instant, which is held in UTC, and the time on a zone's clocks."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from planner.frontend.sql.binding.values import LIMIT, Refuse, failing, fill, literal, once

_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z| ?[+-]\d\d:?\d\d)?)?")


@cache
def offsets(zone: str) -> frozenset[int]:
    """In seconds, those that the zone has had since 1970."""
    if zone in ("", "UTC"):
        return frozenset({0})
    times = (datetime.fromtimestamp(week * 604_800, ZoneInfo(zone)) for week in range(0, 3500, 2))
    return frozenset(int((time.utcoffset() or timedelta()).total_seconds()) for time in times)


def local(sql: str, zone: str) -> str:
    if len(offsets(zone)) > 1:
        return fill("timezone({1}, {0:TIMESTAMPTZ})", sql, literal(zone))
    (offset,) = offsets(zone)
    return fill("{0} + to_milliseconds({1})", sql, str(offset * 1000)) if offset else sql


def instant(sql: str, zone: str, *, is_start: bool = False) -> str:
    """A time that the clocks skip or repeat is the earlier instant, within its own day. But a
    period
    whose start is skipped starts when the clocks have changed."""
    if len(offsets(zone)) == 1:
        (offset,) = offsets(zone)
        return fill("{0} - to_milliseconds({1})", sql, str(offset * 1000)) if offset else sql
    # First by the offset of the day before, and then by the offset at the instant that this gives.
    before = f"{{0}} - ({local('({0} - to_days(1))', zone)} - ({{0}} - to_days(1)))"
    after = f"{{0}} - ({local('{1}', zone)} - {{1}})"
    same_day = f"CAST({local(after, zone)} AS DATE) >= CAST({{0}} AS DATE)"
    exists = f"{local(after, zone)} = {{0}}"
    chosen = once(
        f"CASE WHEN {exists if is_start else same_day} THEN {after} ELSE {{1}} END", "{0}", before
    )
    return once(chosen, sql, depth=1)


def in_range(sql: str, first: str = "1970-01-01", end: str = "2106") -> str:
    """The time, or a failure. Out of its type's range ClickHouse wraps, clamps or does neither."""
    outside = f"{{0}} < CAST('{first}' AS TIMESTAMP) OR {{0}} >= CAST('{end}-01-01' AS TIMESTAMP)"
    return once(failing(outside, f"{LIMIT}a time before {first} or from {end} on", "{0}"), sql)


def read_time(text: str, zone: str) -> datetime:
    """The instant that a literal stands for."""
    try:
        if re.fullmatch(r"\d{9,10}", text):
            return datetime.fromtimestamp(int(text), UTC).replace(tzinfo=None)
        time = datetime.fromisoformat(re.sub(r" ([+-])", r"\1", text))
    except ValueError:
        time = None
    if time is None or not _TIME.fullmatch(text) or not 1900 <= time.year < 2300:
        raise Refuse(f"{text!r:.60} is not listed as a time; write it as '2024-01-31 12:00:00'")
    if time.tzinfo is None:
        readings = (time.replace(tzinfo=ZoneInfo(zone or "UTC"), fold=fold) for fold in (0, 1))
        time = min(reading.astimezone(UTC) for reading in readings)
    return time.astimezone(UTC).replace(tzinfo=None)

"""Reads dates and times from text. One that could be two different times is refused."""

from planner.data.tables.given import Given
from planner.runtime.tables.database import literal

EXAMPLE = "2024-01-31 12:00:00"

_CLOCK = r"([T ]\d\d?:\d\d(:\d\d(\.\d+)?)?)?"
_ZONE = r"(Z|[+-]\d\d(:?\d\d){0,2}| UTC| GMT| \w+/[\w/+-]+)"
_LOCAL = rf"\d{{4}}-\d\d?-\d\d?{_CLOCK}"
_ISO = rf"{_LOCAL}{_ZONE}?|-?infinity"
_YEAR_FIRST = r"^(\d{4})[/.](\d\d?)[/.](\d\d?)\b"
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})\b"
_SHORT_YEAR = r"^\d\d?[-/.]\d\d?[-/.]\d\d?(\D|$)"
_EPOCH_DIGITS = (10, 13, 16, 19)
"""From 2001 to 2286, the seconds since 1970 have 10 digits, the milliseconds 13, and so on."""


def timestamps(given: Given, zone: str) -> str:
    """SQL for the column's times in UTC, or for NULL where it has none.

    A time that names no zone is in `zone`.
    """
    text = given.text
    if given.first(f"NOT {_matches(text, _ISO)}"):
        if not given.first(f"NOT {_matches(text, r'[0-9.]+')} OR {text} LIKE '%.%.%'"):
            return _from_numbers(given)
        text = _as_iso(given)
    # DuckDB takes a zone only after seconds.
    text = _replaced(text, r"^(\S+[T ]\d\d?:\d\d)([^:\d])", r"\1:00\2")
    if zone in ("", "UTC"):
        return _parsed(text)
    time = _parsed(text)
    return f"CASE WHEN {_matches(text, _LOCAL)} THEN {_from_local(time, zone)} ELSE {time} END"


def _parsed(text: str) -> str:
    # A cast from text straight to TIMESTAMP would drop the zone's offset.
    instant = f"TRY_CAST({text} AS TIMESTAMPTZ)"
    return f"CASE WHEN {_matches(text, _ISO)} THEN CAST({instant} AS TIMESTAMP) END"


def _from_local(local: str, zone: str) -> str:
    """Of a time that a clock shows twice, ClickHouse takes the first, and DuckDB the second."""

    def in_utc(time: str) -> str:
        return f"CAST(timezone({literal(zone)}, {time}) AS TIMESTAMP)"

    before = f"{in_utc(f'{local} - INTERVAL 1 DAY')} + INTERVAL 1 DAY"
    shown = f"timezone({literal(zone)}, CAST({before} AS TIMESTAMPTZ))"
    return f"CASE WHEN {shown} = {local} THEN {before} ELSE {in_utc(local)} END"


def _as_iso(given: Given) -> str:
    """The order of day and month is the one in which every date of the column is a date."""
    given.refuse(
        f"regexp_matches({given.text}, {literal(_SHORT_YEAR)})",
        "which is an ambiguous date: its year could be its first part or its last. "
        f"Write dates as in {EXAMPLE}",
    )
    text = _replaced(_replaced(given.text, _YEAR_FIRST, r"\1-\2-\3"), r" ([+-]\d\d)", r"\1")
    day_first, month_first = (
        _replaced(text, _YEAR_LAST, order) for order in (r"\3-\2-\1", r"\3-\1-\2")
    )
    by_day, by_month = (
        f"TRY_CAST(regexp_extract({reading}, '^[-0-9]+') AS DATE)"
        for reading in (day_first, month_first)
    )
    only_by_day = given.first(f"{by_day} IS NOT NULL AND {by_month} IS NULL")
    only_by_month = given.first(f"{by_month} IS NOT NULL AND {by_day} IS NULL")
    if bool(only_by_day) == bool(only_by_month):
        given.refuse(
            f"{by_day} IS DISTINCT FROM {by_month}",
            "which is an ambiguous date: the column does not show whether days or months come "
            f"first. Write dates as in {EXAMPLE}",
        )
    return month_first if only_by_month else day_first


def _from_numbers(given: Given) -> str:
    """A count since 1970, in the unit that its number of digits shows."""
    text = given.text
    _, sample = given.first(f"{text} IS NOT NULL") or (0, "")
    digits = len((sample or "").strip().partition(".")[0])
    given.refuse(
        f"length(split_part({text}, '.', 1)) <> {digits if digits in _EPOCH_DIGITS else -1}",
        "which is a number of an unknown unit. Write times as the seconds since 1970 in 10 digits "
        f"throughout, as milliseconds in 13, or such as {EXAMPLE}",
    )
    as_hour = f"try_strptime({text}, '%Y%m%d%H') BETWEEN '1990-01-01' AND '2099-12-31'"
    if digits == 10 and not given.first(f"{text} IS NOT NULL AND ({as_hour}) IS NOT TRUE"):
        cause = "which is an ambiguous date: it could be seconds since 1970, or a day and an hour"
        given.refuse(as_hour, f"{cause}. Write dates as in {EXAMPLE}")
    microseconds = f"rpad(replace({text}, '.', ''), 16, '0')"
    return f"make_timestamp(TRY_CAST({microseconds} AS BIGINT))"


def _matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"


def _replaced(text: str, pattern: str, replacement: str) -> str:
    return f"regexp_replace({text}, {literal(pattern)}, {literal(replacement)})"

"""How a SELECT uses its time column, which decides the panes that can stand in for its rows.

A pane can if every expression of the time has one value throughout it. For a bucket that depends on
the pane's width. A comparison has two values in at most one pane, which is read from the table.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from fractions import Fraction
from functools import cache
from math import gcd
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from planner.frontend.clickhouse.declining import Cause, Declined
from planner.frontend.clickhouse.moments import (
    ANY_ZONE,
    FLOORS,
    SUFFIXES,
    TICKS,
    UNITS,
    as_sum,
    interval,
    moment,
    with_values,
)
from planner.frontend.clickhouse.printing import sql
from planner.frontend.clickhouse.syntax import Kind, Node, call, column
from planner.ir.rollups import DAY_SECONDS, WIDEST_FOR_STEPS, TimeColumn

MIRRORED = {
    "less": "greater",
    "lessOrEquals": "greaterOrEquals",
    "greater": "less",
    "greaterOrEquals": "lessOrEquals",
    "equals": "equals",
    "notEquals": "notEquals",
}
"""Each comparison, with its sides changed over."""
_PARTS = {
    r"toMinute|toRelativeMinuteNum|(?i:minute)": 60,
    r"toHour|(?i:hour)": 3600,
    r"to(DayOf(Week|Month|Year)|(ISO|Year)?Week|Month|Quarter|(ISO)?Year|YYYYMM(DD)?|LastDayOfMonth)"
    r"|toRelativeDayNum|(?i:day|month|year)": DAY_SECONDS,
}
_SPECIFIERS = {"iR": 60, "HIklhp": 3600, "YyCGgmcdejDFVuwaWbQ%nt": DAY_SECONDS}
"""Of `formatDateTime`. `%M` was the minute, and is now the month's name."""
_FRACTIONS = {"millisecond": 10**3, "microsecond": 10**6, "nanosecond": 10**9}


@dataclass(frozen=True, slots=True)
class Instant:
    """An expression that follows the time column to the second."""

    ticks: int = 0
    """Of a number: how much it grows in a second. It is 0 for a time."""
    zone: str = ""
    shift: int = 0
    """A multiple of what has been added to it, in seconds."""


@dataclass(frozen=True, slots=True)
class Edge:
    """Where a comparison with the time changes its value."""

    bound: Node
    side: Instant
    aligned: int
    is_time: bool


@dataclass(frozen=True, slots=True)
class Step:
    """A bucket's width that a variable sets, as a count of units."""

    count: Node
    seconds: Fraction


@dataclass(slots=True)
class TimeUse:
    time: TimeColumn
    values: Mapping[str, str]
    grain: int = DAY_SECONDS
    edges: list[Edge] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    def add(self, node: Node) -> list[Node]:
        """Take in an expression. Rows that agree on the parts returned give it the same value."""
        if self.time.name not in node.columns:
            return []
        if self._compares(node) or self._buckets(node):
            return [node]
        if self.instant(node) or node.kind is Kind.COLUMN:
            if self.time.ticks > 1 or not (self.time.ticks or self.time.in_seconds):
                raise Declined(Cause.TIME, f"it uses {sql(node):.80}")
            self.grain = 1
            return [node]
        if node.calls("isNull", "isNotNull") and self.instant(node.args[0]):
            return [node]
        return [part for argument in node.args for part in self.add(argument)]

    def instant(self, node: Node) -> Instant | None:
        if node == column(self.time.name):
            return Instant(self.time.ticks, zone_of(self.time.type))
        node = as_sum(node)
        if node.calls("CAST") and (node.args[-1].text or "").isalnum():
            node = call(f"to{node.args[-1].text}", node.args[0])
        if node.kind is not Kind.CALL or not node.args or not (found := self.instant(node.args[0])):
            return None
        if any(
            argument.kind is not Kind.NUMBER and not _is_plain(argument)
            for argument in node.args[1:]
        ):
            return None
        return self._of_number(node, found) if found.ticks else self._of_time(node, found)

    def _of_time(self, node: Node, time: Instant) -> Instant | None:
        name, last = node.name, node.args[-1]
        if name in ("toDateTime", "toDateTime64", "toTimeZone", "toTimezone"):
            return replace(time, zone=last.text or time.zone)
        if name in ("toUnixTimestamp", "toUInt32", "toUInt64", "toInt64"):
            return Instant(1, shift=time.shift)
        if name == "toFloat64" and not re.search(r"64\([789]", self.time.type or "64(9"):
            return Instant(1, shift=time.shift)
        if ticks := SUFFIXES.get(name.removeprefix("toUnixTimestamp64")):
            return Instant(ticks, shift=time.shift)
        if name in ("plus", "minus"):
            count, unit = interval(last) or (last, "second")
            if count.whole_number and unit in UNITS:
                # Days are added to the clock on the wall, which may have been changed since.
                length = count.whole_number * UNITS[unit] if UNITS[unit] < DAY_SECONDS else ANY_ZONE
                return replace(time, shift=gcd(time.shift, length))
        return None

    def _of_number(self, node: Node, number: Instant) -> Instant | None:
        name, last = node.name, node.args[-1]
        if name in ("toUInt64", "toInt64") or (name == "toUInt32" and number.ticks == 1):
            return number
        if name in ("multiply", "divide", "intDiv") and (factor := last.whole_number) in TICKS:
            ticks = number.ticks * factor if name == "multiply" else number.ticks // factor
            # A float cannot hold the time to the nanosecond.
            is_exact = name != "divide" or number.ticks < TICKS[-1]
            return replace(number, ticks=ticks) if ticks in TICKS and is_exact else None
        formats = name in ("fromUnixTimestamp", "FROM_UNIXTIME")
        is_seconds = name in ("toDateTime", "toDateTime64") or (formats and not node.args[1:])
        ticks = 1 if is_seconds else SUFFIXES.get(name.removeprefix("fromUnixTimestamp64"), 0)
        return Instant(0, last.text or "", number.shift) if ticks == number.ticks else None

    def _compares(self, node: Node) -> bool:
        if not (sides := comparison(node)) or not (side := self.instant(sides[0])) or side.shift:
            return False
        _, name, bound = sides
        found = moment(bound, self.values)
        is_literal = bound.kind is Kind.STRING and side.ticks
        starts_a_pane = name in ("greaterOrEquals", "less") and not side.ticks and not is_literal
        aligned = found.aligned if found and starts_a_pane else 0
        edge = Edge(bound, side, aligned, bool(found and found.is_time))
        self.edges += [edge] * (edge not in self.edges)
        return True

    def _buckets(self, node: Node) -> bool:
        if node.kind is not Kind.CALL or not (bucket := self._bucket(node)):
            return False
        instant, count, seconds, zone = bucket
        saved = with_values(count, self.values)
        if not saved or not saved.whole_number or (saved.whole_number * seconds).denominator != 1:
            if count != saved:
                raise Declined(Cause.VARIABLE, f"{sql(count)} is no whole number of seconds")
            return False
        if count != saved:
            self.steps += [Step(count, seconds)] * (Step(count, seconds) not in self.steps)
            self.grain = gcd(self.grain, WIDEST_FOR_STEPS)
        local = DAY_SECONDS if zone is None else zone_grain(zone)
        self.grain = gcd(self.grain, int(saved.whole_number * seconds), local, instant.shift)
        return True

    def _bucket(self, node: Node) -> tuple[Instant, Node, Fraction, str | None] | None:
        """The time that it rounds, its width as a count and a unit, and the zone that it is in."""
        name, args = node.name, node.args
        if name == "CAST" and args[-1].text in ("Date", "Date32"):
            name, args = "toDate", args[:1]
        if name.lower() in ("date_trunc", "datetrunc") and args[1:]:
            one = call(f"toInterval{(args[0].text or '').title()}", _ONE)
            name, args = "toStartOfInterval", (args[1], one, *args[2:])
        if name.lower() == "floor" and len(args) == 1 and args[0].calls("divide"):
            name, args = "intDiv", args[0].args
        if name == "minus" and args[1].calls("modulo") and args[1].args[0] == args[0]:
            name, args = "intDiv", args[1].args
        if not args or any(a.columns for a in args[1:]) or not (instant := self.instant(args[0])):
            return None
        if name == "intDiv" and (instant.ticks or self.time.in_seconds):
            is_conversion = self.instant(node) is not None
            return (
                None if is_conversion else (instant, args[1], Fraction(1, instant.ticks or 1), None)
            )
        if instant.ticks and not (name == "toDate" and instant.ticks == 1):
            return None
        zones = args[2:] if name in ("toStartOfInterval", "formatDateTime") else args[1:]
        if any(zone.kind not in (Kind.STRING, Kind.NUMBER, Kind.VARIABLE) for zone in zones):
            return None  # An origin
        named = [zone.text or "" for zone in zones if zone.kind is not Kind.NUMBER]
        zone = named[0] if named else instant.zone
        if name == "toStartOfInterval" and args[1:] and (width := interval(args[1])):
            count, unit = width
            if UNITS.get(unit, 0) >= DAY_SECONDS:
                return instant, _ONE, Fraction(DAY_SECONDS), zone
            known = unit in UNITS or unit in _FRACTIONS
            return (
                (instant, count, Fraction(UNITS.get(unit, 1), _FRACTIONS.get(unit, 1)), zone)
                if known
                else None
            )
        seconds = (
            _formatted(args[1].text) if name == "formatDateTime" and args[1:] else _period(name)
        )
        return (instant, _ONE, Fraction(seconds), zone) if seconds else None


_ONE = Node(Kind.NUMBER, "1")


def comparison(node: Node) -> tuple[Node, str, Node] | None:
    """Of something in a row with a constant, in that order."""
    if not node.calls(*MIRRORED) or len(node.args) != 2:
        return None
    left, right = node.args
    if bool(left.columns) == bool(right.columns):
        return None
    return (left, node.name, right) if left.columns else (right, MIRRORED[node.name], left)


def zone_of(type_name: str) -> str:
    found = re.search(r"'(.*)'", type_name)
    return found[1] if found else ""


@cache
def zone_grain(zone: str) -> int:
    """What each offset of the zone is a multiple of. The server's own zone is not known.

    >>> [zone_grain(zone) for zone in ("UTC", "Europe/Oslo", "Australia/Lord_Howe", "")]
    [86400, 3600, 1800, 900]
    """
    try:
        rules = ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return ANY_ZONE
    times = (datetime(year, month, 1, tzinfo=UTC) for year in range(1970, 2040) for month in (1, 7))
    offsets = {
        int(offset.total_seconds()) for t in times if (offset := t.astimezone(rules).utcoffset())
    }
    grain = gcd(3600, *offsets) if offsets else DAY_SECONDS
    return max(grain, ANY_ZONE)


def _is_plain(argument: Node) -> bool:
    width = interval(argument)
    return argument.text is not None or (width[0] if width else argument).whole_number is not None


def _period(name: str) -> int:
    parts = (seconds for pattern, seconds in _PARTS.items() if re.fullmatch(pattern, name))
    return min(FLOORS.get(name) or next(parts, 0), DAY_SECONDS)


def _formatted(pattern: str | None) -> int:
    used = re.findall("%(.)", pattern or "%f")
    periods = (
        next((seconds for letters, seconds in _SPECIFIERS.items() if letter in letters), 0)
        for letter in used
    )
    return min(periods, default=DAY_SECONDS)

"""About when a constant time is, and what it is sure to be a multiple of."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from math import gcd

from planner.frontend.clickhouse.declining import Declined
from planner.frontend.clickhouse.functions import CLOCKS
from planner.frontend.clickhouse.parsing import VARIABLE, parse_expression
from planner.frontend.clickhouse.syntax import Kind, Node, call
from planner.ir.rollups import DAY_SECONDS

NOW = 4_000_000_000
"""Stands for `now()`. Only distances from it are used."""
ANY_ZONE = 900
"""Since 1972, every zone's offset from UTC is a multiple of this."""
UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": DAY_SECONDS, "week": 7 * DAY_SECONDS}
UNITS |= {"month": 30 * DAY_SECONDS, "quarter": 91 * DAY_SECONDS, "year": 365 * DAY_SECONDS}
FLOORS = {
    "toStartOfSecond": 1,
    "toStartOfMinute": 60,
    "toStartOfFiveMinute": 300,
    "toStartOfFiveMinutes": 300,
    "toStartOfTenMinutes": 600,
    "toStartOfFifteenMinutes": 900,
    "timeSlot": 1800,
    "toStartOfHour": 3600,
    **dict.fromkeys(("toStartOfDay", "toDate", "toDate32", "DATE", "date"), DAY_SECONDS),
    **dict.fromkeys(("toStartOfWeek", "toMonday"), UNITS["week"]),
    **{f"toStartOf{unit}": UNITS[unit.lower()] for unit in ("Month", "Quarter", "Year")},
}
"""The functions that round a time down, and about how far."""
TICKS = (1, 10**3, 10**6, 10**9)
SUFFIXES = {"Second": 1, "Milli": 10**3, "Micro": 10**6, "Nano": 10**9}
_CONVERSION = re.compile(
    r"toDateTime(64)?|toTimeZone|toTimezone|parseDateTime\w*|fromUnixTimestamp\w*|CAST"
    r"|to(UnixTimestamp\w*|U?Int(32|64))"
)


@dataclass(frozen=True, slots=True)
class Moment:
    at: float
    """In Unix seconds, and only for costs."""
    fixed: bool
    aligned: int = 0
    """What it is a multiple of, in any zone and at any time. It is 0 where that is not known."""
    ticks: int = 1
    """Of a number: how much it grows in a second."""
    is_date: bool = False
    """Whether it is sure to be a Date, so that a number added to it counts days."""
    is_time: bool = False
    """Whether it is sure to be a DateTime or a DateTime64."""


def with_values(node: Node, values: Mapping[str, str]) -> Node | None:
    """With the saved value of each variable, if they all have one."""

    def saved(part: Node) -> Node | None:
        if part.kind is not Kind.VARIABLE:
            return None
        return parse_expression(re.sub(VARIABLE, lambda found: values[found[0]], part.name))

    try:
        return node.replaced(saved)
    except (KeyError, Declined):
        return None


def interval(node: Node) -> tuple[Node, str] | None:
    """Its count and its unit."""
    if node.kind is Kind.CALL and node.name.startswith("toInterval") and len(node.args) == 1:
        (count,) = node.args
        count = Node(Kind.NUMBER, count.text) if count.text and count.text.isdecimal() else count
        return count, node.name.removeprefix("toInterval").lower()
    return None


def as_sum(node: Node) -> Node:
    """`subtractDays(x, 1)` and `dateSub(DAY, 1, x)` as `x - INTERVAL 1 DAY`."""
    name, args = node.name, node.args
    if (found := re.fullmatch(r"(add|subtract)([A-Z][a-z]+)s", name)) and len(args) == 2:
        return call(
            "plus" if found[1] == "add" else "minus",
            args[0],
            call(f"toInterval{found[2]}", args[1]),
        )
    if found := re.fullmatch(r"(?i)(?:date|timestamp)_?(add|sub)", name):
        if len(args) == 3:
            unit = (args[0].text or args[0].name).removesuffix("s").title()
            args = (args[2], call(f"toInterval{unit}", args[1]))
        return call("plus" if found[1].lower() == "add" else "minus", *args)
    return node


def moment(node: Node, values: Mapping[str, str]) -> Moment | None:
    if not any(part.kind is Kind.VARIABLE for part in node.walk()):
        return _moment(node)
    saved = with_values(node, values)
    found = _moment(saved) if saved else None
    return found and replace(found, aligned=0, is_time=False)


def _moment(node: Node) -> Moment | None:
    if node.text is not None:
        return _written(node.text)
    if (number := node.whole_number) is not None:
        ticks = max((ticks for ticks in TICKS if number >= ticks * 10**8), default=0)
        return Moment(number / ticks, _is_fixed(number / ticks), 0, ticks) if ticks else None
    if node.kind is not Kind.CALL:
        return None
    if CLOCKS.fullmatch(name := node.name):
        if re.search("(?i)day|date", name):
            ago = DAY_SECONDS * (1.5 if name == "yesterday" else 0.5)
            return Moment(NOW - ago, False, ANY_ZONE, is_date=True)
        return Moment(NOW, False, is_time=True)
    node = as_sum(node)
    if name.lower() in ("date_trunc", "datetrunc") and len(node.args) > 1:
        one = call(f"toInterval{(node.args[0].text or '').title()}", Node(Kind.NUMBER, "1"))
        node = call("toStartOfInterval", node.args[1], one)
    found = _moment(node.args[0]) if node.args else None
    return found and _applied(node, found)


def _applied(node: Node, found: Moment) -> Moment | None:
    name, other = node.name, node.args[-1]
    count, unit = interval(other) or (other, "day" if found.is_date else "second")
    length = (count.whole_number or 0) * UNITS.get(unit, 0)
    if name in ("plus", "minus") and count.whole_number is not None:
        shift = length / found.ticks * (1 if name == "plus" else -1)
        aligned = gcd(found.aligned, length) if found.aligned and length and found.ticks == 1 else 0
        is_date = found.is_date and UNITS.get(unit, 0) >= DAY_SECONDS
        return replace(found, at=found.at + shift, aligned=aligned, is_date=is_date)
    if name in FLOORS or (name == "toStartOfInterval" and len(node.args) == 2 and length):
        width = FLOORS.get(name, length)
        is_date = FLOORS.get(name, 0) > DAY_SECONDS or "date" in name.lower()
        at = found.at if found.fixed else found.at - width / 2
        return Moment(at, found.fixed, gcd(width, ANY_ZONE), is_date=is_date)
    if name in ("multiply", "divide", "intDiv") and other.whole_number in TICKS:
        ticks = found.ticks * length if name == "multiply" else found.ticks // length
        return Moment(found.at, found.fixed, 0, ticks) if ticks in TICKS else None
    if _CONVERSION.fullmatch(name):
        is_time = not re.match("to(U|I)|CAST", name) and "OrNull" not in name
        ticks = next((n for end, n in SUFFIXES.items() if name.endswith(end) and not is_time), 1)
        aligned = found.aligned if name.startswith("toDateTime") else 0
        is_time = is_time and not (name.startswith("from") and node.args[1:])
        return Moment(found.at, found.fixed, aligned, ticks, is_time=is_time)
    return None


def _written(text: str) -> Moment | None:
    try:
        time = datetime.fromisoformat(text)
        at = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
    is_plain = re.fullmatch(r"(19[89]|20\d)\d-\d\d-\d\d( \d\d:\d\d:\d\d)?", text)
    return Moment(at, _is_fixed(at), gcd(int(at), ANY_ZONE) if is_plain else 0)


def _is_fixed(at: float) -> bool:
    """A panel's range is filled in as numbers, near `NOW`."""
    return abs(at - NOW) > 10 * UNITS["year"]

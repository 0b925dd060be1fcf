"""The times and lengths in a translated query that are the same for every row."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlglot import exp

from planner.frontend.sql.syntax import Node, bare, called, numeric
from planner.ir.time import ALL_TIME, DAY, HOUR, MINUTE, SECOND

_DATE, _TIME_OF_DAY = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?"
_UNITS = {"second": SECOND, "minute": MINUTE, "hour": HOUR, "day": DAY, "week": 7 * DAY}
_TERM = re.compile(rf"(-?\d{{1,15}}) *({'|'.join(_UNITS)})s?")
_TIMESTAMPS = exp.DataType.TEMPORAL_TYPES - {exp.DType.TIME, exp.DType.TIMETZ}
_DATES = (exp.DType.DATE, exp.DType.DATE32)


@dataclass(frozen=True, slots=True)
class Moment:
    """Milliseconds after the evaluation's time, or else after the epoch."""

    relative: bool
    time: int


def shifted(kind: type[exp.Binary], time: Node, length: Node) -> Node:
    time = exp.cast(time, exp.DType.TIMESTAMPNTZ) if time.is_string else time
    return exp.Paren(this=kind(this=time, expression=length))


def duration(node: Node) -> int | None:
    """An interval of a fixed, whole number of milliseconds. A month has no fixed length."""
    node, length = bare(node), None
    if isinstance(node, exp.Cast) and node.to.is_type(exp.DType.INTERVAL):
        return duration(node.this)
    if called(node) == "to_milliseconds":
        length = numeric(node.expressions[0])
    elif node.is_string and (term := _TERM.fullmatch(node.name.lower())):
        length = int(term[1]) * _UNITS[term[2]]
    elif isinstance(node, exp.Neg) and (each := duration(node.this)) is not None:
        length = -each
    elif isinstance(node, exp.Mul):
        for factor, other in ((node.left, node.right), (node.right, node.left)):
            if (count := numeric(factor)) is not None and (each := duration(other)) is not None:
                length = count * each
    fits = length is not None and abs(length) < ALL_TIME / 4 and float(length).is_integer()
    return int(length) if length is not None and fits else None


def moment(node: Node) -> Moment | None:
    """A time that is the same for every row, where it is a whole number of milliseconds."""
    node = bare(node)
    if called(node) == "now":
        return Moment(relative=True, time=0)
    if node.is_string:
        return _read_time(node.name)
    if isinstance(node, exp.Cast) and node.to.this is exp.DType.TIMESTAMPTZ and node.this.is_string:
        return _read_time(node.this.name, zoned=True)
    if isinstance(node, exp.Cast) and node.to.this in _TIMESTAMPS and (found := moment(node.this)):
        if node.to.this not in _DATES:
            return found
        return None if found.relative else Moment(False, found.time - found.time % DAY)
    if isinstance(node, exp.Add | exp.Sub):
        start, length = moment(node.left), duration(node.right)
        sign = 1 if isinstance(node, exp.Add) else -1
        return (
            None
            if not start or length is None
            else Moment(start.relative, start.time + sign * length)
        )
    if called(node) == "epoch_ms" and node.expressions:
        return _since_epoch(numeric(node.expressions[0]), 1)
    return None


def _since_epoch(count: float | None, unit: int) -> Moment | None:
    if count is None or abs(count * unit) > ALL_TIME / 4 or not (count * unit).is_integer():
        return None
    return Moment(relative=False, time=int(count * unit))


def _read_time(text: str, *, zoned: bool = False) -> Moment | None:
    """Unless the text is known to be `zoned`, an offset counts or not by the column's type."""
    offset = r"[+-]\d\d(?::?\d\d)?" if zoned else r"\+00(?::00)?"
    if not re.fullmatch(rf"{_DATE}(?:[ T]{_TIME_OF_DAY}(?:Z|{offset})?)?", text):
        return None
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        return None
    parsed = parsed.replace(tzinfo=parsed.tzinfo or UTC)
    return _since_epoch((parsed - datetime.fromtimestamp(0, UTC)) / timedelta(milliseconds=1), 1)


def as_moment(node: Node) -> Moment | None:
    """What a time column is compared with. There a number counts seconds since the epoch."""
    return moment(node) or _since_epoch(numeric(node), SECOND)

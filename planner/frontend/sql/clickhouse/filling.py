"""The steps of WITH FILL."""

from collections.abc import Mapping

from planner.frontend.sql.binding.types import Kind
from planner.frontend.sql.binding.values import Refuse, Value, fill
from planner.frontend.sql.clickhouse.coercion import whole, wrong_type
from planner.frontend.sql.clickhouse.intervals import interval
from planner.frontend.sql.clickhouse.times import LENGTHS, MONTHS
from planner.frontend.sql.clickhouse.zones import offsets
from planner.ir.time import DAY


def series(least: Value, greatest: Value, given: Mapping[str, Value]) -> str:
    """From FROM or the least key, up to but without TO or the greatest key."""
    type_, step = least.type, given.get("step") or whole(1)
    if type_.nullable:
        raise Refuse("it is listed for a key that is not Nullable")
    for end in (given[name] for name in ("from_", "to") if name in given):
        fits = end.kind is type_.kind and end.type.scale == type_.scale
        fits &= (
            type_.kind is not Kind.INT
            or type_.signed
            or (type(end.constant) is int and end.constant >= 0)
        )
        if type_.kind is not Kind.UNKNOWN and not (fits and end.fixed):
            raise wrong_type(least, end)
    if type(step.constant) is not int or step.constant <= 0:
        raise Refuse("its step must be a positive whole number or an interval")
    ends = given.get("from_", least), given.get("to", greatest)
    if type_.kind in (Kind.INT, Kind.UNKNOWN) and step.kind is Kind.INT:
        return fill("range({0:BIGINT}, {1:BIGINT}, {2})", *ends, step)
    if type_.kind not in (Kind.DATE, Kind.TIMESTAMP, Kind.UNKNOWN):
        raise wrong_type(least, step)
    if step.kind is Kind.INT:
        step = interval(step, "day" if type_.kind is Kind.DATE else "second")
    unit = step.type.name
    by_calendar = unit in MONTHS or LENGTHS[unit] >= DAY
    if (type_.kind is Kind.DATE and not by_calendar) or (unit == "millisecond" and type_.scale < 3):
        raise wrong_type(least, step)
    if by_calendar and (
        len(offsets(type_.zone)) > 1 or (unit in MONTHS and offsets(type_.zone) != {0})
    ):
        raise Refuse(f"steps by the calendar of {type_.zone} are not listed")
    span = (
        f"to_months({step.sql} * {MONTHS[unit]})"
        if unit in MONTHS
        else f"to_milliseconds({step.sql} * CAST({LENGTHS[unit]} AS BIGINT))"
    )
    sql = fill("range({0:TIMESTAMP}, {1:TIMESTAMP}, {2})", *ends, span)
    return f"CAST({sql} AS DATE[])" if type_.kind is Kind.DATE else sql

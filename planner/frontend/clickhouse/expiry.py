"""A table's TTL. A view does not follow it, so a rollup is read only for younger rows."""

from dataclasses import dataclass

from planner.frontend.clickhouse.declining import Cause, Declined
from planner.frontend.clickhouse.moments import UNITS, as_sum, interval
from planner.frontend.clickhouse.printing import sql
from planner.frontend.clickhouse.scans import is_date
from planner.frontend.clickhouse.storage import StoredTable
from planner.frontend.clickhouse.syntax import Kind, Node
from planner.ir.rollups import DAY_SECONDS

_CONVERSIONS = ("toDateTime", "toDate", "toDateTime64", "toStartOfDay", "toStartOfHour")


@dataclass(frozen=True, slots=True)
class Expiry:
    columns: tuple[str, ...]
    """The one that the TTL names, and the one that that is computed from, if any."""
    safe_age: int
    """In seconds. No row that is younger has been touched."""


def expiry_of(table: StoredTable) -> Expiry | None:
    found = [_expiry(rule, table) for rule in table.definition.expiries]
    if len({expiry.columns for expiry in found}) > 1:
        raise Declined(Cause.TTL, "the table has several, on different columns")
    return min(found, key=lambda expiry: expiry.safe_age, default=None)


def _expiry(rule: Node, table: StoredTable) -> Expiry:
    total = as_sum(rule)
    start, length = total.args if total.calls("plus") else (total, total)
    names, by_day = [], False
    while start.calls(*_CONVERSIONS) or (start.kind is Kind.NAME and start.name not in names):
        if start.kind is Kind.CALL:
            by_day, start = by_day or "DateTime" not in start.name, start.args[0]
        elif table.column(start.name):
            names.append(start.name)
            by_day = by_day or is_date(table.type_of(start.name))
            start = table.definition.defaults.get(start.name, start)
        else:
            break
    count, unit = interval(length) or (length, "second")
    if not names or not count.whole_number or unit not in UNITS:
        raise Declined(Cause.TTL, f"`{sql(rule)}` is no column plus an interval")
    # A month may be short, a date starts before its rows, and clocks are put forward.
    shortest = {"month": 28 * DAY_SECONDS, "quarter": 89 * DAY_SECONDS}.get(unit, UNITS[unit])
    margin = DAY_SECONDS * by_day + UNITS["hour"] * (by_day or shortest >= DAY_SECONDS)
    return Expiry(tuple(names), count.whole_number * shortest - margin)

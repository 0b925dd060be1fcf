"""Percentiles and the mode, which are written with WITHIN GROUP."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import DOUBLE, Kind
from planner.frontend.sql.binding.values import Refuse, Value, bound, fill, literal, once
from planner.frontend.sql.postgres import intervals, numerics
from planner.frontend.sql.postgres.aggregates import FINE_SCALE, aggregate, folded
from planner.frontend.sql.postgres.coercion import typed
from planner.frontend.sql.postgres.literals import listed
from planner.frontend.sql.postgres.types import (
    INTERVAL,
    NUMBERS,
    array,
    plain,
)


def _level(value: Value) -> Decimal:
    level = typed(value, DOUBLE).constant
    is_number = isinstance(level, int | float | Decimal) and not isinstance(level, bool)
    if not is_number or not 0 <= float(str(level)) <= 1:
        raise Refuse("its fraction must be a number from 0 to 1 that is written out")
    return Decimal(str(level))


def _percentiles(one: Callable[[Call, Decimal], Value], call: Call) -> Value:
    if call.window:
        raise Refuse("it takes no OVER")
    (levels,) = call.levels
    if levels.items is None:
        return one(call, _level(levels))
    found = [one(call, _level(level)) for level in levels.items]
    if not found:
        raise Refuse("it needs a fraction")
    whole = listed(found, array(found[0].type))
    return Value(fill("CASE WHEN {0} IS NOT NULL THEN {1} END", found[0], whole), whole.type)


def _sorted(call: Call) -> str:
    """The values that are not NULL, in the order of WITHIN GROUP."""
    return replace(call, levels=()).only(fill("{0} IS NOT NULL", call[0])).fill("@list({0})")


def _continuous(call: Call, level: Decimal) -> Value:
    value = call[0]
    if value.kind is Kind.INTERVAL:
        place = f"({literal(float(level))} * (len({{0}}) - 1))"
        low, high = (
            f"list_extract({{0}}, CAST({way}({place}) AS BIGINT) + 1)" for way in ("floor", "ceil")
        )
        share = Value(f"{place} - floor({place})", DOUBLE)
        step = intervals.scaled(Value(f"{high} - {low}", INTERVAL), "*", share)
        return Value(once(f"{low} + ({step.sql})", _sorted(call), depth=2), INTERVAL)
    level = 1 - level if call.order and call.order[0].descending else level
    is_plain = value.kind in (Kind.INT, Kind.UNKNOWN)
    call = call if is_plain else call.on(numerics.double(value))
    return Value(folded(call, "quantile_cont", "{0}", literal(level)), DOUBLE)


def _discrete(call: Call, level: Decimal) -> Value:
    """The first value whose place is at least that fraction of the count."""
    value = call[0]
    is_plain = value.kind in (*NUMBERS, Kind.UNKNOWN) and value.type.scale < FINE_SCALE
    if is_plain and not call.order[0].descending:
        return Value(folded(call, "quantile_disc", "{0}", literal(float(level))), plain(value.type))
    place = f"greatest(CAST(ceil({literal(float(level))} * len({{0}})) AS BIGINT), 1)"
    return Value(once(f"list_extract({{0}}, {place})", _sorted(call)), plain(value.type))


def _mode(call: Call) -> Value:
    """Of several that are as frequent, the first in the order."""
    if call.window or not call.order or len(call.order) > 1 or call.levels:
        raise Refuse("it needs WITHIN GROUP, and takes no OVER")
    places = "list_transform({0}, lambda value_: list_position({0}, value_))"
    counts = f"map_entries(list_histogram({places}))"
    pairs = "[-CAST(struct_extract(entry, 'value') AS BIGINT), struct_extract(entry, 'key')]"
    first = f"list_extract(list_min(list_transform({counts}, lambda entry: {pairs})), 2)"
    return Value(bound(f"list_extract({{0}}, {first})", _sorted(call)), plain(call[0].type))


_WITHIN = "$({}) WITHIN GROUP (ORDER BY {})"
aggregate(
    "percentile_cont",
    {"level | number; level | interval": partial(_percentiles, _continuous)},
    *(
        _WITHIN.format(*pair)
        for pair in ((0.9, "bytes"), (0.25, "price DESC"), (0.3, "ts3 - d"), ("95 / 100.0", "id"))
    ),
    _WITHIN.format("ARRAY[0.5, 0.99]", "latency"),
)
aggregate(
    "percentile_disc",
    {"level | typed": partial(_percentiles, _discrete)},
    *(_WITHIN.format(*pair) for pair in ((0.5, "user_id"), (0.5, "price DESC"), (0, "severity"))),
    _WITHIN.format("ARRAY[0.5, 0.99]", "ts"),
)
aggregate(
    "mode",
    {"| typed": _mode},
    *(_WITHIN.format("", key) for key in ("status", "note DESC", "severity")),
)
aggregate(
    "QUANTILE",
    {"level, number": lambda call: _continuous(call.on(call[1]), _level(call[0]))},
    ("$(0.9, latency)", "percentile_cont(0.9) WITHIN GROUP (ORDER BY latency)"),
    repeatable=False,
    remark="our extension: `percentile_cont`",
)

"""Aggregates. Over no rows each but a count is NULL."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Case, Role, Rule
from planner.frontend.sql.binding.types import DOUBLE, TEXT, UNKNOWN, Finite, Kind, Type
from planner.frontend.sql.binding.values import Refuse, Value, fill, once
from planner.frontend.sql.postgres import intervals, numerics
from planner.frontend.sql.postgres.coercion import as_key, ranked, typed
from planner.frontend.sql.postgres.conditionals import by_rank
from planner.frontend.sql.postgres.table import TABLE, function
from planner.frontend.sql.postgres.types import (
    BIGINT,
    INTERVAL,
    IRRATIONAL,
    NUMERIC,
    QUOTIENT,
    REAL,
    decimal,
    is_float,
    plain,
    wrong_type,
)
from planner.frontend.sql.statistics import FINITE, UNPLANNED

_MAY_FAIL = re.compile(r"//|%|CAST\(|[*+-] ")
FINE_SCALE = 5
"""A plan adds in doubles, which leave too few digits before the point of such a decimal."""


def aggregate(names: str, rules: Mapping[str, Rule], *cases: Case, **more: Any) -> None:
    guarded = {signature: partial(_after_filter, rule) for signature, rule in rules.items()}
    TABLE.add(Role.AGGREGATE, names, guarded, *cases, **more)


def _after_filter(rule: Rule, call: Call) -> Value:
    """DuckDB works out an argument even for a row that FILTER leaves out, and may fail there."""

    def guarded(value: Value) -> Value:
        if not call.conditions or value.fixed or value.items or not _MAY_FAIL.search(value.sql):
            return value
        return Value(fill("CASE WHEN {0} THEN {1} END", call.conditions[0], value), value.type)

    call = _checked(call)
    return rule(call.on(*map(guarded, call)))


def _plain(template: str, type_: Type | None = None) -> Rule:
    return lambda call: call.gives(type_ or plain(call[0].type), template)


def _checked(call: Call) -> Call:
    if call.distinct and call.window:
        raise Refuse("DISTINCT is not listed with OVER")
    if call.distinct:
        if {key.value.sql for key in call.order} - {value.sql for value in call}:
            raise Refuse("with DISTINCT it can be ordered only by its argument")
        for value in call[0].items if call[0].kind is Kind.TUPLE and call[0].items else call:
            as_key(value)
    return call


def folded(call: Call, name: str, argument: str = "{0}", *more: str) -> str:
    """Order does not matter to it. The planner takes it only if its values are finite."""
    prefix = UNPLANNED * (call[0].type.finite is Finite.NOT_ALWAYS)
    return replace(call, order=()).fill(f"@{prefix}{name}({', '.join([argument, *more])})")


def _count(call: Call) -> Value:
    value = call[0]
    if value.kind is Kind.STAR and call.distinct:
        raise Refuse("DISTINCT needs a value")
    counts_rows = value.kind is Kind.STAR or (value.constant is not None and not call.distinct)
    return Value(folded(call, "count", "*" if counts_rows else "{0}"), BIGINT)


aggregate(
    "count",
    {"*; any; row": _count},
    "$(*), $(1), $(note), $(DISTINCT user_id), $(DISTINCT (user_id, ok)), $(*) / 2",
    distinct=True,
)


def _exactly(call: Call, name: str) -> Value:
    """The sum, the least or the greatest of decimals."""
    type_ = call[0].type
    result = decimal(38 if name == "sum" else type_.precision, type_.scale, type_.name)
    if type_.scale < FINE_SCALE:
        return Value(folded(call, name), result)
    if type_.precision > 18:
        return Value(folded(call, UNPLANNED + name), result)
    whole = Value(
        fill(f"CAST({{0}} * {10**type_.scale} AS BIGINT)", numerics.widened(call[0])), BIGINT
    )
    return replace(numerics.unscaled(folded(call.on(whole), name), type_.scale), type=result)


def _sum(call: Call) -> Value:
    type_ = plain(call[0].type)
    match type_.kind:
        case Kind.INT:
            return Value(folded(call, "sum"), BIGINT if type_.bits < 64 else decimal(38, 0))
        case Kind.DECIMAL:
            return _exactly(call, "sum")
        case Kind.INTERVAL if not call.distinct:
            parts = (intervals.MONTHS, intervals.DAYS, intervals.MICROSECONDS)
            sums = (folded(call, UNPLANNED + "sum", part) for part in parts)
            return Value(intervals.of_parts(*sums), INTERVAL)
        case Kind.FLOAT if type_ == REAL and not call.distinct:
            # PostgreSQL rounds to a real after each row.
            rows = call.only(fill("{0} IS NOT NULL", call[0])).fill("@list({0})")
            added = "list_reduce({0}, lambda total, next: total + next)"
            return Value(once(f"CASE WHEN len({{0}}) > 0 THEN {added} END", rows), REAL)
        case Kind.FLOAT if type_ == DOUBLE:
            return Value(folded(call, "sum"), type_)
        case Kind.FLOAT if not is_float(type_):
            return Value(numerics.snapped(folded(call, "sum")), _added(type_))
        case Kind.UNKNOWN:
            return Value(folded(call, "sum"), UNKNOWN)
        case _:
            raise wrong_type(*call)


def _added(type_: Type) -> Type:
    return NUMERIC if type_ == NUMERIC else numerics.recombined(type_)


def _avg(call: Call) -> Value:
    value = call[0]
    if value.kind is Kind.INTERVAL or (
        value.kind is Kind.DECIMAL and value.type.scale < FINE_SCALE
    ):
        total, count = _sum(call), Value(f"nullif({_count(call).sql}, 0)", BIGINT)
        if value.kind is Kind.INTERVAL:
            return intervals.scaled(total, "/", count)
        return numerics.divided(total, numerics.from_integer(count))
    if value.kind is Kind.INT:
        sides = (Value(folded(call, name), decimal(38, 0)) for name in ("sum", "count"))
        return Value(folded(call, "avg"), QUOTIENT, note=numerics.Mean(numerics.Ratio(*sides)))
    return _statistic("avg", call)


def _statistic(name: str, call: Call) -> Value:
    """It is a numeric unless it is of floats."""
    value = call[0]
    plain_number = value.kind in (Kind.INT, Kind.UNKNOWN) or plain(value.type) == REAL
    # DuckDB's variance of one NaN is 0, and of more it is an error.
    is_odd = name != "avg" and is_float(value.type)
    argument = f"{FINITE}({{0}})" if is_odd else "{0}"
    sql = folded(call if plain_number else call.on(numerics.double(value)), name, argument)
    if is_float(value.type) or value.kind is Kind.UNKNOWN:
        return Value(sql, DOUBLE)
    own = numerics.grade(value)
    type_ = (
        IRRATIONAL if "stddev" in name else QUOTIENT if own == NUMERIC else numerics.recombined(own)
    )
    return Value(numerics.snapped(sql), type_)


_OF_NUMBERS = "$(delta) / 2, $(bytes) / 7, $(price), $(latency), $(ratio)"
_OF_SPANS = (
    "$(100 / delta) FILTER (WHERE delta <> 0), "
    "$(now() - ts3)::text, $(extract(epoch FROM ts3 - d)), $(price / 4)"
)
aggregate(
    "sum",
    {"typed": _sum},
    _OF_NUMBERS,
    _OF_SPANS,
    "$(DISTINCT status)",
    distinct=True,
    ordered=True,
)
aggregate(
    "avg",
    {"number; interval": _avg},
    _OF_NUMBERS,
    _OF_SPANS,
    "$(DISTINCT status)",
    distinct=True,
    ordered=True,
)
for _names in ("stddev_samp, stddev", "stddev_pop", "var_samp, variance", "var_pop"):
    _rules = {"number": partial(_statistic, _names.split(",")[0])}
    aggregate(_names, _rules, "$(delta) / 2, $(price), $(latency)", distinct=True, exact=False)


def _extreme(name: str, call: Call) -> Value:
    value = typed(call[0], TEXT)
    if value.kind in (Kind.BOOL, Kind.UUID):
        raise wrong_type(value)
    if value.kind is Kind.DECIMAL:
        return _exactly(call, name)
    return by_rank(lambda rank: folded(call.on(rank), name), value)


for _name in ("min", "max"):
    aggregate(
        _name,
        {"any": partial(_extreme, _name)},
        "$(delta), $(price), $(ratio), $(note), $(severity), $(d), $(tz), $(now() - ts), $(nums)",
        "$(extract(epoch FROM ts3))",
        distinct=True,
    )
aggregate("bool_and, every", {"bool": _plain("@bool_and({0})")}, "$(ok), $(user_id > 1)")
aggregate("bool_or", {"bool": _plain("@bool_or({0})")}, "$(ok), $(user_id > 1)")
for _name in ("bit_and", "bit_or", "bit_xor"):
    aggregate(_name, {"integral": _plain(f"@{_name}({{0}})")}, "$(delta)")

_X_VARIES, _Y_VARIES = "@regr_sxx({0}, {1}) > 0", "@regr_syy({0}, {1}) > 0"
for _name, _defined in {
    "corr": f"{_X_VARIES} AND {_Y_VARIES}",
    **dict.fromkeys(("regr_slope", "regr_intercept", "regr_r2"), _X_VARIES),
    **dict.fromkeys(("covar_pop", "covar_samp", "regr_avgx", "regr_avgy"), ""),
    **dict.fromkeys(("regr_sxx", "regr_syy", "regr_sxy"), ""),
}.items():
    _call = f"@{_name}({{0}}, {{1}})"
    aggregate(
        _name,
        {
            "double, double": _plain(
                f"CASE WHEN {_defined} THEN {_call} END" if _defined else _call, DOUBLE
            )
        },
        "$(latency, user_id), $(status, level)",
        drawn=(f"{_name}(latency, delta)", f"{_name}(bytes, user_id)"),
        repeatable=False,
        exact=False,
    )
aggregate(
    "regr_count",
    {"double, double": _plain("CAST(@regr_count({0}, {1}) AS BIGINT)", BIGINT)},
    "$(id, user_id)",
)


for _name, _own in {"first": "min", "last": "max"}.items():
    aggregate(
        _name,
        {
            "typed, typed": lambda c, own=_own: c.gives(
                plain(c[0].type), f"@arg_{own}_null({{0}}, {{by}})", by=ranked(c[1])
            )
        },
        ("$(note, ts)", f"(array_agg(note ORDER BY ts {'DESC' * (_own == 'max')}))[1]"),
        repeatable=False,
        remark="TimescaleDB's",
    )
function(
    "grouping",
    {"typed... -> integer": "grouping({*})"},
    "SELECT city, ok, grouping(city), grouping(city, ok) FROM events GROUP BY CUBE (city, ok)",
    repeatable=False,
)

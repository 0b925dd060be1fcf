"""Aggregates. Over no rows each but a count is NULL."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Case, Role, Rule
from planner.frontend.sql.binding.types import DOUBLE, TEXT, UNKNOWN, Finite, Kind, Type
from planner.frontend.sql.binding.values import Refuse, Value, bound, failing, fill, literal, once
from planner.frontend.sql.postgres import intervals, numerics
from planner.frontend.sql.postgres.coercion import as_key, ranked, typed
from planner.frontend.sql.postgres.comparisons import by_rank
from planner.frontend.sql.postgres.json import as_json
from planner.frontend.sql.postgres.literals import listed
from planner.frontend.sql.postgres.table import TABLE, function
from planner.frontend.sql.postgres.types import (
    BIGINT,
    INTERVAL,
    IRRATIONAL,
    JSON,
    JSONB,
    NUMBERS,
    NUMERIC,
    QUOTIENT,
    REAL,
    array,
    decimal,
    is_float,
    plain,
    wrong_type,
)
from planner.frontend.sql.statistics import UNPLANNED

_MAY_FAIL = re.compile(r"//|%|CAST\(|[*+-] ")
_FINE_SCALE = 5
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


def _folded(call: Call, name: str, argument: str = "{0}", *more: str) -> str:
    """Order does not matter to it. The planner takes it only if its values are finite."""
    prefix = UNPLANNED * (call[0].type.finite is Finite.NOT_ALWAYS)
    return replace(call, order=()).fill(f"@{prefix}{name}({', '.join([argument, *more])})")


def _count(call: Call) -> Value:
    value = call[0]
    if value.kind is Kind.STAR and call.distinct:
        raise Refuse("DISTINCT needs a value")
    counts_rows = value.kind is Kind.STAR or (value.constant is not None and not call.distinct)
    return Value(_folded(call, "count", "*" if counts_rows else "{0}"), BIGINT)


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
    if type_.scale < _FINE_SCALE:
        return Value(_folded(call, name), result)
    if type_.precision > 18:
        return Value(_folded(call, UNPLANNED + name), result)
    whole = Value(
        fill(f"CAST({{0}} * {10**type_.scale} AS BIGINT)", numerics.widened(call[0])), BIGINT
    )
    return replace(numerics.unscaled(_folded(call.on(whole), name), type_.scale), type=result)


def _sum(call: Call) -> Value:
    type_ = plain(call[0].type)
    match type_.kind:
        case Kind.INT:
            return Value(_folded(call, "sum"), BIGINT if type_.bits < 64 else decimal(38, 0))
        case Kind.DECIMAL:
            return _exactly(call, "sum")
        case Kind.INTERVAL if not call.distinct:
            parts = (intervals.MONTHS, intervals.DAYS, intervals.MICROSECONDS)
            sums = (_folded(call, UNPLANNED + "sum", part) for part in parts)
            return Value(intervals.of_parts(*sums), INTERVAL)
        case Kind.FLOAT if type_ == REAL and not call.distinct:
            # PostgreSQL rounds to a real after each row.
            rows = call.only(fill("{0} IS NOT NULL", call[0])).fill("@list({0})")
            added = "list_reduce({0}, lambda total, next: total + next)"
            return Value(once(f"CASE WHEN len({{0}}) > 0 THEN {added} END", rows), REAL)
        case Kind.FLOAT if type_ == DOUBLE:
            return Value(_folded(call, "sum"), type_)
        case Kind.FLOAT if not is_float(type_):
            return Value(numerics.snapped(_folded(call, "sum")), _added(type_))
        case Kind.UNKNOWN:
            return Value(_folded(call, "sum"), UNKNOWN)
        case _:
            raise wrong_type(*call)


def _added(type_: Type) -> Type:
    return NUMERIC if type_ == NUMERIC else numerics.recombined(type_)


def _avg(call: Call) -> Value:
    value = call[0]
    if value.kind is Kind.INTERVAL or (
        value.kind is Kind.DECIMAL and value.type.scale < _FINE_SCALE
    ):
        total, count = _sum(call), Value(f"nullif({_count(call).sql}, 0)", BIGINT)
        if value.kind is Kind.INTERVAL:
            return intervals.scaled(total, "/", count)
        return numerics.divided(total, numerics.from_integer(count))
    if value.kind is Kind.INT:
        sides = (Value(_folded(call, name), decimal(38, 0)) for name in ("sum", "count"))
        return Value(_folded(call, "avg"), QUOTIENT, note=numerics.Mean(numerics.Ratio(*sides)))
    return _statistic("avg", call)


def _statistic(name: str, call: Call) -> Value:
    """It is a numeric unless it is of floats."""
    value = call[0]
    plain_number = value.kind in (Kind.INT, Kind.UNKNOWN) or plain(value.type) == REAL
    sql = _folded(call if plain_number else call.on(numerics.double(value)), name)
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
    return by_rank(lambda rank: _folded(call.on(rank), name), value)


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


def _gathered(call: Call) -> str:
    """A list of the values. With DISTINCT, PostgreSQL sorts them."""
    if not call.distinct:
        return call.fill("@list({0})")
    key = call.order[0] if call.order else None
    order = "DESC" if key and key.descending else "ASC"
    nulls = "FIRST" if key and key.nulls_first else "LAST"
    if ranked(call[0]) != call[0].sql:
        rank = ranked(Value("sorted", call[0].type))
        ranks = f"list_transform({{0}}, lambda sorted: {rank})"
        template = f"list_select({{0}}, list_grade_up({ranks}, '{order}', 'NULLS {nulls}'))"
        return once(template, replace(call, order=()).fill("@list({0})"))
    return replace(call, order=()).fill(f"list_sort(@list({{0}}), '{order}', 'NULLS {nulls}')")


def _string_agg(call: Call) -> Value:
    if not isinstance(call[1].constant, str):
        raise Refuse("its separator must be written out")
    return Value(f"list_aggr({_gathered(call)}, 'string_agg', {call[1].sql})", TEXT)


def _json_agg(type_: Type, call: Call) -> Value:
    if call[0].kind is Kind.ARRAY and type_ == JSON:
        raise wrong_type(*call)
    one = as_json(Value("member", call[0].type), type_)
    texts = f"list_transform({_gathered(call)}, lambda member: coalesce({one}, 'null'))"
    return Value(f"CAST('[' || array_to_string({texts}, ', ') || ']' AS JSON)", type_)


_IN_ORDER = {"distinct": True, "ordered": True, "repeatable": False}
aggregate(
    "string_agg",
    {"text, text": _string_agg},
    "$(note, ', ' ORDER BY id DESC), $(DISTINCT path, '|'), $(DISTINCT path, '' "
    "ORDER BY path DESC)",
    drawn=("string_agg({text}, {word} ORDER BY id)", "string_agg(DISTINCT {text}, {word})"),
    **_IN_ORDER,
)
aggregate(
    "array_agg",
    {"typed": lambda call: Value(_gathered(call), array(call[0].type))},
    "$(user_id ORDER BY severity, id), $(DISTINCT user_id), $(DISTINCT severity)::text[]",
    drawn=("array_agg({number} ORDER BY {key}{direction}, id)", "array_agg(DISTINCT {text})"),
    **_IN_ORDER,
)
for _made in (JSON, JSONB):
    aggregate(
        f"{_made.name}_agg",
        {"typed": partial(_json_agg, _made)},
        "$(note ORDER BY id), $(DISTINCT status), $(props ORDER BY id)",
        drawn=(f"{_made.name}_agg({{typed}} ORDER BY id)",),
        **_IN_ORDER,
    )


def _object_agg(type_: Type, call: Call) -> Value:
    """A jsonb keeps the last value of each key."""
    key = once(failing("{0} IS NULL", "a key is NULL", "{0}"), call[0])
    value = f"coalesce({as_json(call[1], type_)}, 'null')"
    keys, values = (call.on(Value(sql, TEXT)).fill("@list({0})") for sql in (key, value))
    places, (opening, colon, closing) = "range(1, len({0}) + 1)", ("{ ", " : ", " }")
    if type_ == JSONB:
        by_size = "list_transform(list_distinct({0}), lambda key_: row(strlen(key_), key_))"
        last = "len({0}) + 1 - list_position(list_reverse({0}), struct_extract(sized, 2))"
        places = f"list_transform(list_sort({by_size}), lambda sized: {last})"
        opening, colon, closing = "{", ": ", "}"
    name = as_json(Value("list_extract({0}, at_)", TEXT), type_)
    pair = f"{name} || '{colon}' || list_extract({{1}}, at_)"
    pairs = f"array_to_string(list_transform({places}, lambda at_: {pair}), ', ')"
    sql = bound(f"'{opening}' || {pairs} || '{closing}'", keys, values)
    return Value(f"CAST({sql} AS JSON)", type_)


for _made in (JSON, JSONB):
    aggregate(
        f"{_made.name}_object_agg",
        {"text, typed": partial(_object_agg, _made)},
        "$(path, user_id ORDER BY id)",
        ordered=True,
        repeatable=False,
    )


def _level(value: Value) -> Decimal:
    level = typed(value, DOUBLE).constant
    if not isinstance(level, int | float | Decimal) or not 0 <= level <= 1:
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
    return Value(_folded(call, "quantile_cont", "{0}", literal(level)), DOUBLE)


def _discrete(call: Call, level: Decimal) -> Value:
    """The first value whose place is at least that fraction of the count."""
    value = call[0]
    is_plain = value.kind in (*NUMBERS, Kind.UNKNOWN) and value.type.scale < _FINE_SCALE
    if is_plain and not call.order[0].descending:
        return Value(
            _folded(call, "quantile_disc", "{0}", literal(float(level))), plain(value.type)
        )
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

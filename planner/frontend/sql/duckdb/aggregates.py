"""Aggregates and window functions."""

from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Case, Role
from planner.frontend.sql.binding.types import DOUBLE, Finite, Kind, Type, stored_type
from planner.frontend.sql.binding.values import Refuse, Value, fill, known
from planner.frontend.sql.duckdb.comparisons import agreed
from planner.frontend.sql.duckdb.identity import identity, type_of
from planner.frontend.sql.duckdb.table import TABLE, unbounded
from planner.frontend.sql.duckdb.types import NUMBERS, STAMPS
from planner.frontend.sql.statistics import UNPLANNED

_COUNT = stored_type("BIGINT")
aggregate = partial(TABLE.add, Role.AGGREGATE)


def _inherited(call: Call, value: Value) -> Value:
    is_wild = any(argument.type.finite is Finite.NOT_ALWAYS for argument in call)
    return unbounded(value) if is_wild else value


def _same(call: Call) -> Value:
    return _inherited(call, identity(call, f"@{call.name}({{*}})"))


def same(names: str, signatures: str, *cases: Case, **more: Any) -> None:
    aggregate(names, {signatures: _same}, *cases, **more)


def _statistic(name: str, call: Call) -> Value:
    """In the spelling that a plan can take, if its values are finite."""
    template = f"@{name}({{*}})"
    if call[0].kind in STAMPS and name in ("min", "max"):
        return call.gives(type_of(call, template), template)
    if call[0].type.finite is Finite.NOT_ALWAYS and call[0].kind is Kind.FLOAT:
        return unbounded(call.gives(type_of(call, template), f"@{UNPLANNED}{template[1:]}"))
    return _inherited(call, identity(call, template))


def _count(call: Call) -> Value:
    if call.distinct and (not len(call) or call[0].kind is Kind.STAR):
        raise Refuse("it needs something to count")
    is_row = not len(call) or call[0].kind is Kind.STAR or call.constant(0) is not None
    if is_row and not call.distinct:
        return call.gives(_COUNT, "@count(*)")
    wild = call[0].type.finite is Finite.NOT_ALWAYS and not call.distinct
    return call.gives(_COUNT, f"@{UNPLANNED * wild}count({{0}})")


aggregate("count", {"; *; any": _count}, "$(), $(*), $(1), $(note), $(DISTINCT tz)", distinct=True)
aggregate("count_star", {"": _count}, "$()")
aggregate(
    "approx_count_distinct",
    {"any": lambda call: _count(replace(call, distinct=True))},
    "$(ok)",
    repeatable=False,
    drawn=("approx_count_distinct({bool})",),
    remark="the exact count",
)
aggregate(
    "count_if, countif",
    {"bool": lambda call: _statistic("sum", call.on(Value(fill("{0:INTEGER}", call[0]), _COUNT)))},
    "$(user_id > 1)",
)
for _name, _names, _signatures, _case in (
    ("sum", "sum", "number; bool", "$(delta), $(price), $(latency), $(ok), $(DISTINCT status)"),
    ("avg", "avg, mean", "number", "$(user_id), $(price), $(delta / level)"),
    ("min", "min", "any", "$(tz), $(severity), $(note), $(price), $(d)"),
    ("max", "max", "any", "$(tz), $(severity), $(note), $(price), $(d)"),
    ("var_pop", "var_pop", "number", "$(latency)"),
    ("var_samp", "var_samp, variance", "number", "$(latency)"),
    ("stddev_pop", "stddev_pop", "number", "$(latency)"),
    ("stddev_samp", "stddev_samp, stddev", "number", "$(latency)"),
):
    aggregate(
        _names,
        {_signatures: partial(_statistic, _name)},
        _case,
        distinct=True,
        exact=_name in ("sum", "avg", "min", "max"),
    )
aggregate("entropy", {"scalar": _same}, "$(status), $(note)", exact=False)


def _quantile(name: str, call: Call) -> Value:
    """Of several levels, each is a statistic of its own."""
    if not call[1].items:
        return _statistic(name, call)
    parts = [_statistic(name, call.on(call[0], level)) for level in call[1].items]
    type_ = Type(Kind.ARRAY, parts=(parts[0].type,), finite=parts[0].type.finite)
    return Value(fill("CASE WHEN {0} IS NOT NULL THEN [{*}] END", *parts), type_)


def _median(call: Call) -> Value:
    if call[0].kind not in (*NUMBERS, Kind.UNKNOWN):
        return _same(call)
    return _statistic("quantile_cont", call.on(call[0], Value("0.5", DOUBLE, 0.5, fixed=True)))


def _within_group(name: str, call: Call) -> Value:
    if len(call.order) != 1 or call.window:
        raise Refuse("it needs WITHIN GROUP with one key, and no OVER")
    if call[0].constant is not None or call[0].kind is Kind.NULL:
        raise Refuse("its key cannot be a literal")
    (level,), plain = call.levels, replace(call, levels=(), order=())
    if not call.order[0].descending:
        return _quantile(name, plain.on(call[0], level))
    if name == "quantile_cont" and not level.items and call[0].kind in (Kind.INT, Kind.FLOAT):
        below = 1 - Decimal(str(level.constant))
        return _statistic(name, plain.on(call[0], known(below, level.type)))
    # A level below zero counts from the top, and none can be -0.
    if level.items or not level.constant:
        raise Refuse("in descending order it takes one level, above 0")
    return _inherited(call, identity(plain.on(call[0], level), f"@{name}({{0}}, -{{1}})"))


aggregate("median", {"scalar": _median}, "$(latency), $(price), $(delta), $(tz), $(city)")
for _name, _names, _values in (
    ("quantile_cont", "quantile_cont", "amount"),
    ("quantile_disc", "quantile_disc, quantile", "scalar"),
):
    aggregate(
        _names,
        {f"{_values}, level; {_values}, levels": partial(_quantile, _name)},
        "$(latency, 0.9), $(delta, [0.25, 1]), $(price, 0.3), $(ts, 0.5)",
    )
    aggregate(
        _name.replace("quantile", "percentile"),
        {f"level | {_values}; levels | {_values}": partial(_within_group, _name)},
        "$(0.9) WITHIN GROUP (ORDER BY latency), $(0.25) WITHIN GROUP (ORDER BY delta DESC)",
    )
aggregate(
    "approx_quantile",
    {"number, level; number, levels": partial(_quantile, "quantile_cont")},
    "$(latency, 0), $(latency, 1)",
    repeatable=False,
    remark="the exact quantile, interpolated",
)

same("bool_and, bool_or", "bool", "$(user_id > 1)")
same("bit_and, bit_or, bit_xor", "int", "$(status)", distinct=True)
same("product, fsum, favg, sem, skewness, kurtosis, mad", "number", "$(latency)", exact=False)
same("geomean, geometric_mean", "number", "$(status)", exact=False, repeatable=False)
same(
    "corr, covar_pop, covar_samp, regr_slope, regr_intercept, regr_r2, regr_count, regr_avgx, "
    "regr_avgy, regr_sxx, regr_sxy, regr_syy",
    "number, number",
    "$(latency, id)",
    exact=False,
)
same("histogram", "scalar", "$(status), $(severity)")
same(
    "arg_max, arg_min, argmax, argmin, max_by, min_by",
    "any, scalar, k?",
    "$(tz, id), $(note, id, 2)",
    repeatable=False,
    drawn=("arg_max({any}, id)", "min_by({any}, id)"),
)
same(
    "first, last, any_value, arbitrary, list, array_agg",
    "any",
    "$(severity ORDER BY id DESC), $(note ORDER BY id)",
    distinct=True,
    ordered=True,
    repeatable=False,
    drawn=(
        "first({any} ORDER BY id DESC)",
        "list({any} ORDER BY id)",
        "any_value({any} ORDER BY id)",
    ),
)
same(
    "string_agg, group_concat, listagg",
    "scalar, word?",
    "$(note, '+' ORDER BY id), $(DISTINCT note ORDER BY note)",
    distinct=True,
    ordered=True,
    repeatable=False,
    drawn=("string_agg({scalar}, {word} ORDER BY id)",),
)
same("mode", "scalar", "$(status ORDER BY id)", ordered=True, repeatable=False)


def _grouping(call: Call) -> Value:
    if call.conditions or call.window:
        raise Refuse("it takes no FILTER or OVER")
    return call.gives(_COUNT, "grouping({*})")


aggregate(
    "grouping, grouping_id",
    {"any...": _grouping},
    "SELECT city, severity, $(city), $(city, severity) FROM events GROUP BY CUBE (city, severity)",
    "SELECT city, $(city), count(*) FROM events GROUP BY city",
    repeatable=False,
)

window = partial(TABLE.add, Role.WINDOW)
_OVER = " OVER (PARTITION BY city ORDER BY id)"


def _neighbor(call: Call) -> Value:
    """DuckDB casts the default to the value's type."""
    if len(call) == 3:
        agreed(call, [call[0], call[2]])
    return _same(call)


window("row_number", {"": _same}, "$()" + _OVER)
window(
    "rank, dense_rank, rank_dense, percent_rank, cume_dist",
    {"": _same},
    "$() OVER (ORDER BY severity)",
)
window("ntile", {"k": _same}, "$(3)" + _OVER)
window("lag, lead", {"any, n?; any, n, any": _neighbor}, f"$(tz){_OVER}, $(delta, 2, -1){_OVER}")
window("first_value, last_value", {"any": _same}, "$(note)" + _OVER)
window("nth_value", {"any, k": _same}, "$(severity, 2)" + _OVER)

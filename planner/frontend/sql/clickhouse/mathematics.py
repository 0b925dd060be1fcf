"""Rounding, and functions of a float."""

import math
from dataclasses import replace
from functools import partial
from itertools import pairwise

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import DOUBLE, Finite, Kind, held
from planner.frontend.sql.binding.values import Refuse, Value, fill, known, literal, once
from planner.frontend.sql.clickhouse.arithmetic import from_units, units
from planner.frontend.sql.clickhouse.coercion import OF_BOOL, unified, wrapped, wrong_type
from planner.frontend.sql.clickhouse.table import function, rule
from planner.frontend.sql.clickhouse.types import bounds_of, integer

_TO_EVEN = "CASE WHEN abs({0} % 2) = 0.5 THEN trunc({0}) ELSE round({0}) END"
_OF_FLOATS = {
    "round": _TO_EVEN,
    "roundBankers": _TO_EVEN,
    "floor": "floor({0})",
    "ceil": "ceil({0})",
    "trunc": "trunc({0})",
}
_OF_INTEGERS = {
    "round": "sign({0}) * ((abs({0}) + {half}) // {unit} * {unit})",
    "roundBankers": (
        "sign({0}) * ((abs({0}) + {half} - 1 + abs({0}) // {unit} % 2) // {unit} * {unit})"
    ),
    "floor": "{0} - ({0} % {unit} + {unit}) % {unit}",
    "ceil": "{0} + (-{0} % {unit} + {unit}) % {unit}",
    "trunc": "{0} // {unit} * {unit}",
}


def _rounded(how: str, call: Call) -> Value:
    """A float is rounded to even, and any other number away from zero."""
    value, digits = call[0], call.constant(1, 0)
    type_ = value.type
    if value.note is OF_BOOL or (how == "roundBankers" and type_.kind is Kind.INT and digits < 0):
        raise wrong_type(value)
    if type_.kind is Kind.FLOAT:
        scale = literal(10.0 ** abs(digits))
        scale = scale if type_.bits == 64 else f"CAST({scale} AS {held(type_)})"
        there, back = "*/" if digits > 0 else "/*"
        sql = once(_OF_FLOATS[how], fill(f"{{0}} {there} {scale}", value) if digits else value)
        return Value(fill(f"{{0}} {back} {scale}", sql) if digits else sql, type_)
    if digits >= type_.scale:
        return value
    unit = 10 ** (type_.scale - digits)
    template = _OF_INTEGERS[how].replace("{unit}", str(unit)).replace("{half}", str(unit // 2))
    if type_.kind is Kind.DECIMAL:
        if type_.scale - digits > type_.precision:
            raise Refuse("it rounds away every digit")
        return from_units(once(template, units(value, type_.scale)), type_)
    if unit > type_.limits[1]:
        raise Refuse("it rounds away every digit")
    low, high = bounds_of(type_)
    bounds = low - unit * (low < 0), high + unit
    return wrapped(once(template, call.fill("{0:HUGEINT}")), type_, bounds)


for _how, _names in {
    "round": "round",
    "roundBankers": "roundBankers",
    "floor": "floor",
    "ceil": "ceil, ceiling",
    "trunc": "trunc, truncate",
}.items():
    function(
        _names,
        {"number, digits?": partial(_rounded, _how)},
        "$(latency), $(latency / 7, 2), $(latency, -1), $(ratio, 1), $(price, 1)",
        f"$(delta * 5, {0 if _how == 'roundBankers' else -1})",
    )


@rule("roundDown", "number, numbers", "$(latency, [0, 100, 500]), $(delta, [5, -3])")
def _round_down(call: Call) -> Value:
    if not call[1].items or any(item.constant is None for item in call[1].items):
        raise wrong_type(*call)
    listed = sorted(call[1].items, key=lambda item: float(str(item.constant)))
    (value, *edges), type_ = unified([call[0], *listed])
    whens = " ".join(f"WHEN {{0}} < {high.sql} THEN {low.sql}" for low, high in pairwise(edges))
    template = f"CASE {whens} WHEN {{0}} IS NOT NULL THEN {edges[-1].sql} END"
    return Value(once(template, value), replace(type_, bounds=None))


function(
    "sign",
    {"number -> Int8": "CAST(sign({0}) AS TINYINT) + 2 * CAST(isnan({0:DOUBLE}) AS INTEGER) // 2"},
    "$(delta), $(latency), $(price)",
)
function("pi", {"": lambda _: known(math.pi, DOUBLE)}, "$()")
function("e", {"": lambda _: known(math.e, DOUBLE)}, "$()")
function(
    "pow, power",
    {"float, float -> wild": "pow({0}, {1})"},
    "$(delta, 2), $(delta, 0.5)",
    exact=False,
)
function("exp2", {"float -> wild": "pow(2, {0})"}, "$(delta)", exact=False)
function("exp10", {"float -> wild": "pow(10, {0})"}, "$(delta)", exact=False)
function(
    "hypot", {"float, float -> wild": "sqrt(pow({0}, 2) + pow({1}, 2))"}, "$(delta, 3)", exact=False
)
function("atan2", {"float, float -> Float64": "atan2({0}, {1})"}, "$(delta, level)", exact=False)
function("log1p", {"float -> wild": "ln(1 + {0})"}, "$(delta)", exact=False)
for _names, _own in {
    "sqrt": "sqrt",
    "cbrt": "cbrt",
    "exp": "exp",
    "log, ln": "ln",
    "log2": "log2",
    "log10": "log10",
    "sin": "sin",
    "cos": "cos",
    "tan": "tan",
    "asin": "asin",
    "acos": "acos",
    "atan": "atan",
    "degrees": "degrees",
    "radians": "radians",
}.items():
    function(
        _names, {"float -> wild": f"{_own}({{0}})"}, "$(delta), $(ratio)", exact=_own == "sqrt"
    )
for _name, _own in (("isNaN", "isnan"), ("isFinite", "isfinite"), ("isInfinite", "isinf")):
    function(_name, {"native -> test": f"{_own}({{0}})"}, "$(delta / level)")


@rule("ifNotFinite", "number, number", "$(delta / level, 0), $(user_id, 7)")
def _if_not_finite(call: Call) -> Value:
    if call[0].kind is Kind.DECIMAL:
        raise wrong_type(call[0])
    values, type_ = unified(call.arguments)
    sql = fill("CASE WHEN isfinite({0:DOUBLE}) THEN {0} ELSE {1} END", *values)
    return Value(sql, type_)


@rule("widthBucket, width_bucket", "native, native, native, k", "$(latency, 0, 1000, 10)")
def _width_bucket(call: Call) -> Value:
    low, high, count = (call.constant(n) for n in (1, 2, 3))
    if (
        low is None
        or high is None
        or not low < high
        or count > 60_000
        or call[0].type.finite is Finite.NOT_ALWAYS
    ):
        raise Refuse("its ends must be constant and ascend, and its value finite")
    inside = f"CAST(floor({count} * (({{0}} - {{1}}) / ({{2}} - {{1}})) + 1) AS BIGINT)"
    sql = f"CASE WHEN {{0}} < {{1}} THEN 0 WHEN {{0}} >= {{2}} THEN {count + 1} ELSE {inside} END"
    return call.gives(integer(2 * call[3].type.bits, signed=False), sql)


function(
    "roundToExp2",
    {
        "int": lambda call: Value(
            once(
                "CASE WHEN {0} <= 0 THEN 0 ELSE CAST(1 AS HUGEINT) << (length(bin({0})) - 1) END",
                call[0],
            ),
            replace(call[0].type, bounds=None),
        )
    },
    "$(bytes), $(delta)",
)

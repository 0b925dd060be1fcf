"""Functions of numbers. Most take a numeric as a numeric, and an integer as a double."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import DOUBLE, Kind, Type
from planner.frontend.sql.binding.values import LIMIT, Refuse, Value, failing, fill, once
from planner.frontend.sql.postgres import numerics
from planner.frontend.sql.postgres.buckets import counted
from planner.frontend.sql.postgres.coercion import exactly, implicit, unified
from planner.frontend.sql.postgres.table import function, operator, rule
from planner.frontend.sql.postgres.types import (
    INTEGER,
    IRRATIONAL,
    NUMERIC,
    decimal,
    is_float,
    is_numeric,
)


def _rounded(how: str, call: Call) -> Value:
    """A double rounds its halves to even, and a numeric away from zero."""
    if len(call) > 1 or is_numeric(call[0].type):
        found = numerics.rounded(call[0], how, call.constant(1, 0))
    else:
        template = "round_even({0}, 0)" if how == "round" else f"{how}({{0}})"
        found = Value(fill(template, numerics.as_double(call[0])), DOUBLE)
    return replace(found, note=counted(call[0])) if how == "floor" else found


_ROUNDED = "$(latency), $(price), $(delta) / 2, $(price / 4), $(latency::numeric), $(ratio)"
for _how in ("round", "trunc"):
    function(
        _how,
        {"number; numeric, digits": partial(_rounded, _how)},
        _ROUNDED,
        "$(price / 2, 2), $(price, 4)::text, $(bytes, -2), $((latency / 100)::numeric, 3)::text",
    )
function("floor", {"number": partial(_rounded, "floor")}, _ROUNDED)
function("ceil, ceiling", {"number": partial(_rounded, "ceil")}, _ROUNDED)
function("abs", {"number -> $0": "abs({0})"}, "$(delta) / 2, $(price), $(ratio)")
function(
    "sign",
    {"number": lambda c: c.gives(*_signed(c[0].type))},
    "$(delta) / 2, $(price), $(latency)",
)


def _signed(type_: Type) -> tuple[Type, str]:
    return (
        (decimal(1, 0), "sign({0})") if is_numeric(type_) else (DOUBLE, "CAST(sign({0}) AS DOUBLE)")
    )


def _inexact(template: str, invalid: str = "", *, numeric: bool = True) -> Callable[[Call], Value]:
    """`invalid` says for which arguments PostgreSQL fails."""

    def applied(call: Call) -> Value:
        types = [value.type for value in call]
        of_numerics = numeric and any(map(is_numeric, types)) and not any(map(is_float, types))
        # A numeric goes on where a double ends.
        cause = LIMIT * (of_numerics and template.startswith(("pow", "exp")))
        whole = failing(invalid, f"{cause}{call.name} is given a number out of its range", template)
        sql = once(whole if invalid else template, *map(numerics.as_double, call))
        if of_numerics:
            return Value(numerics.snapped(sql), IRRATIONAL)
        return Value(sql, DOUBLE)

    return applied


_POWER = _inexact(
    "pow({0}, {1})",
    "(isfinite({0}) AND isfinite({1}) AND NOT isfinite(pow({0}, {1})))"
    " OR ({0} <> 0 AND pow({0}, {1}) = 0)",
)


def _power(call: Call) -> Value:
    """A small whole power of a numeric is a product."""
    base, exponent = call[0], call[1].constant
    if is_numeric(base.type) and base.constant is None and type(exponent) is int and exponent == 2:
        square = numerics.combined("*", base, base)
        return exactly(square, numerics.grade(square))
    return _POWER(call)


_POWERS = "{0}(delta, 2), {0}(2, level), {0}(price, 2), {0}(status, 0.5), {0}(ratio, 3)"
function("power, pow", {"number, number": _power}, _POWERS.format("$"), exact=False)
operator("^", {"number, number": _power}, "-delta ^ 2, 2 ^ 3 ^ 2, 1 / 1024 ^ 2", exact=False)
_LOGARITHM = _inexact("log10({0})", "{0} <= 0")
function(
    "log",
    {
        "number": _LOGARITHM,
        "numeric, numeric": _inexact("ln({1}) / ln({0})", "{0} <= 0 OR {0} = 1 OR {1} <= 0"),
    },
    "$(status), $(2, status), floor($(1000.0)), floor($(10, 1000))",
    exact=False,
)
function("log10", {"number": _LOGARITHM}, "$(status)", exact=False)
for _name, _invalid in {"sqrt": "{0} < 0", "ln": "{0} <= 0", "exp": "abs({0}) > 709"}.items():
    _rules = {"number": _inexact(f"{_name}({{0}})", _invalid)}
    function(_name, _rules, "$(status), $(status / 100.0)", exact=False)
for _name in "cbrt sin cos tan atan asin acos sinh cosh tanh degrees radians".split():  # noqa: SIM905
    _rules = {
        "number": _inexact(
            f"{_name}({{0}})", "abs({0}) > 1" * (_name in ("asin", "acos")), numeric=False
        )
    }
    function(_name, _rules, "$(id / 20.0)", exact=False)
function("atan2", {"double, double -> float8": "atan2({0}, {1})"}, "$(delta, id)", exact=False)
function("pi", {"-> float8": "pi()"}, "$()", exact=False)


@rule("div", "numeric, numeric", "$(delta, 2), $(price, 0.3)")
def _div(call: Call) -> Value:
    return numerics.rounded(numerics.divided(*call), "trunc")


for _name in ("gcd", "lcm"):
    function(
        _name,
        {"int, int -> integer": f"{_name}({{*:BIGINT}})"},
        "$(delta, status)",
        drawn=(f"{_name}(delta, {{index}})",),
        repeatable=False,
    )


def _among_thresholds(call: Call) -> Value:
    value, listed = call
    bounds = [item.constant for item in listed.items or ()]
    numbers = [bound for bound in bounds if isinstance(bound, int | float | Decimal)]
    if not bounds or len(numbers) < len(bounds) or numbers != sorted(numbers):
        raise Refuse("its thresholds must be numbers that are written out, in ascending order")
    value, *items = unified([value, *(listed.items or ())])
    tests = (f"CAST({{0}} >= {item.sql} AS INTEGER)" for item in items)
    return Value(once(" + ".join(tests), value), INTEGER)


def _width_bucket(call: Call) -> Value:
    """As PostgreSQL 15 works it out."""
    value, low, high, count = call
    exacts = [implicit(number, NUMERIC) for number in (value, low, high)]
    inside = "floor({3} * (({0} - {1}) / ({2} - {1})))"
    if all(exacts) and any(is_numeric(number.type) for number in (value, low, high)):
        value, low, high = (numerics.settled(number) for number in exacts if number)
        offset, span = (numerics.combined("-", end, low) for end in (value, high))
        inside = f"floor({numerics.snapped('{3} * {4} / {5}')})"
        more = [numerics.as_double(offset), numerics.as_double(span)]
    else:
        more = []
    below, above = (
        f"({{0}} {a} {{{end}}} AND {{1}} < {{2}}) OR ({{0}} {b} {{{end}}} AND {{1}} > {{2}})"
        for a, b, end in (("<", ">", 1), (">=", "<=", 2))
    )
    bucket = f"CASE WHEN {below} THEN 0 WHEN {above} THEN {{3}} + 1 ELSE {inside} + 1 END"
    template = failing(
        "{1} = {2} AND {0} IS NOT NULL", "the bounds are equal", f"CAST({bucket} AS INTEGER)"
    )
    if any(number.kind is Kind.FLOAT for number in (value, low, high)):
        odd = "(isnan({0}) OR NOT isfinite({1} - {2})) AND {0} + {1} + {2} IS NOT NULL"
        template = failing(odd, "a bound is not finite, or the value is NaN", template)
    return Value(
        once(template, *map(numerics.as_double, (value, low, high)), count, *more), INTEGER
    )


function(
    "width_bucket",
    {"number, number, number, k": _width_bucket, "number, array": _among_thresholds},
    "$(latency, 0, 1000, 10), $(price, 0, 50, 4), $(delta, 10, -10, 3), $(delta, ARRAY[0, 5, 10])",
)

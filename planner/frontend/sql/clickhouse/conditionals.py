"""Choosing between values."""

from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import Finite, Kind
from planner.frontend.sql.binding.values import LIMIT, Refuse, Value, failing, fill
from planner.frontend.sql.clickhouse.coercion import (
    NONZERO,
    STORED,
    as_float,
    either,
    or_default,
    unified,
    wrong_type,
)
from planner.frontend.sql.clickhouse.comparisons import compared, may_be_nan, ranked
from planner.frontend.sql.clickhouse.table import function, operator, operator_rule, rule
from planner.frontend.sql.clickhouse.types import TEST, common


def _chosen(call: Call) -> Value:
    *pairs, otherwise = call
    if len(call) == 3 and call[0].note is NONZERO and call[1].kind is Kind.NULL:
        # ClickHouse then keeps the number as the mark of NULL, and groups by it.
        raise Refuse("for NULL its condition must be a test, such as x != 0")
    (*results, last), type_ = either([*pairs[1::2], otherwise])
    whens = (fill("WHEN {0} THEN {1}", *pair) for pair in zip(pairs[::2], results, strict=True))
    return Value(f"CASE {' '.join(whens)} ELSE {last.sql} END", type_)


_CHOICE = {"test, any, any": _chosen}
_CHOICES = {"(test, any)..., any": _chosen}
function(
    "if",
    _CHOICE,
    "$(user_id > 2, level, delta), $(level, price, 0), $(ok, d, ts), $(ok, bytes, -1)",
    strict=False,
)
operator("?:", _CHOICE, "ok ? severity : 'none'", strict=False)
function("multiIf", _CHOICES, "$(delta < 0, -1, user_id = 2, 0.5, NULL)", strict=False)
operator("CASE", _CHOICES, "CASE WHEN ok THEN city WHEN level THEN note END", strict=False)


@operator_rule(
    "CASE x",
    "scalar, (scalar, any)..., any",
    "CASE status WHEN 200 THEN 'ok' WHEN 404 THEN 'gone' ELSE city END, CASE user_id "
    "WHEN 1 THEN 5 END",
    strict=False,
)
def _by_value(call: Call) -> Value:
    subject, *rest = call
    for n in range(0, len(rest) - 1, 2):
        kinds = {subject.kind, rest[n].kind} - {Kind.UNKNOWN}
        if rest[n].type.nullable or (
            len(kinds) > 1 and kinds not in ({Kind.ENUM, Kind.TEXT}, {Kind.BOOL, Kind.INT})
        ):
            raise wrong_type(subject, rest[n])
        rest[n] = Value(compared("=", subject, rest[n]), TEST)
    return _chosen(call.on(*rest))


@rule(
    "transform",
    "scalar, array, array, scalar?",
    "$(status, [200, 404], ['ok', 'gone'], 'other'), $(city, ['Oslo'], ['NO'])",
    drawn=(
        "transform({int}, [0, 1, 200], ['a', 'b', 'c'], {text})",
        "transform({text}, ['', 'Oslo'], [1, -2], {int})",
    ),
    strict=False,
)
def _transform(call: Call) -> Value:
    keys, results = call[1].items, call[2].items
    if not (keys and results and len(keys) == len(results) and call[1].fixed and call[2].fixed):
        raise Refuse("its two arrays must be written out, and be as long as each other")
    if any(value.type.nullable for value in call):
        raise wrong_type(*call)
    otherwise = call[3] if len(call) > 3 else call[0]
    common([value.type for value in (*results, otherwise)])  # It makes no Variant.
    pairs = (value for pair in zip(keys, results, strict=True) for value in pair)
    return _by_value(call.on(call[0], *pairs, otherwise))


def _first_given(call: Call) -> Value:
    given = [value for value in call if value.kind is not Kind.NULL]
    sure = (
        n + 1 for n, v in enumerate(given) if not v.type.nullable and v.kind is not Kind.UNKNOWN
    )
    given = given[: next(sure, None)] or [call[0]]
    values, type_ = either(given)
    sql = fill("coalesce({*})", *values) if len(values) > 1 else values[0].sql
    return Value(sql, type_.or_null(given[-1].type.nullable))


function(
    "coalesce",
    {"any...": _first_given},
    "$(user_id, NULL, -1), $(note, city), $(level, 0.5)",
    strict=False,
)
function("ifNull", {"any, any": _first_given}, "$(user_id, 0)", strict=False)


@rule("nullIf", "scalar, scalar", "$(level, 0), $(city, note), $(severity, 'warn')", strict=False)
def _null_if(call: Call) -> Value:
    sql = fill("CASE WHEN {0} THEN NULL ELSE {1} END", compared("=", *call), call[0])
    return Value(sql, call[0].type.or_null())


@rule(
    "assumeNotNull",
    "scalar",
    "$(note), $(coalesce(user_id, toNullable(0)))",
    strict=False,
    repeatable=False,
)
def _assume_not_null(call: Call) -> Value:
    """For NULL it gives what lay beneath: a stored column's default, or else what is not known."""
    if not call[0].type.nullable:
        return call[0]
    if call[0].note is STORED and call[0].kind is not Kind.ENUM:
        return Value(
            or_default(call[0].sql, call[0].type.or_null(False)), call[0].type.or_null(False)
        )
    sql = failing(call.fill("{0} IS NULL"), f"{LIMIT}assumeNotNull of a computed NULL", call[0].sql)
    return Value(sql, call[0].type.or_null(False))


function("toNullable", {"scalar": lambda call: Value(call[0].sql, call[0].type.or_null())}, "$(id)")
function(
    "materialize, identity, toLowCardinality",
    {"scalar": lambda call: Value(call[0].sql, call[0].type)},
    "$(city)",
    repeatable=False,
)


def _extreme(name: str, call: Call) -> Value:
    """NULL is passed over, and so is NaN."""
    given = [value for value in call if value.kind is not Kind.NULL] or [call[0]]
    kinds = {value.kind for value in given}
    if len(given) == 2 and kinds == {Kind.DECIMAL, Kind.FLOAT}:
        given = [as_float(value) or value for value in given]
    if (
        len(given) == 2
        and kinds == {Kind.INT}
        and all(v.type.bits == 64 for v in given)
        and given[0].type.signed != given[1].type.signed
    ):
        raise wrong_type(*given)
    values, type_ = unified(given)
    if any(ranked(value) is not value for value in values) or type_.parts:
        raise wrong_type(*given)
    sql = fill(f"{name}({{*}})", *values)
    if any(map(may_be_nan, values)) and name == "greatest":
        sql = fill("-least({*})", *(fill("-{0}", value) for value in values))
    return Value(sql, type_)


for _name in ("greatest", "least"):
    function(
        _name,
        {"scalar...": partial(_extreme, _name)},
        "$(user_id, 2), $(delta, 0.5, level), $(city, note), $(d, ts), $(delta / level, 1)",
        strict=False,
    )


function(
    "max2", {"float, float": lambda call: _extreme("greatest", _not_null(call))}, "$(delta, 2.5)"
)
function("min2", {"float, float": lambda call: _extreme("least", _not_null(call))}, "$(delta, 2.5)")


def _not_null(call: Call) -> Call:
    if any(value.type.nullable or value.type.finite is Finite.NOT_ALWAYS for value in call):
        raise wrong_type(*call)
    return call

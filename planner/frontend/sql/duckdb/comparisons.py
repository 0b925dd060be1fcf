"""Comparisons, tests, subqueries, and the choice between values."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import BOOL, UNKNOWN, Kind, Type
from planner.frontend.sql.binding.values import Refuse, Value, fill, operand
from planner.frontend.sql.duckdb.casts import read_as
from planner.frontend.sql.duckdb.identity import identity, in_common, native, own_call, type_of
from planner.frontend.sql.duckdb.table import function, operator, operator_rule, same
from planner.frontend.sql.duckdb.types import (
    NUMBERS,
    OPEN,
    STAMPS,
    TEXTS,
    TIMES,
    has,
    is_literal,
    type_name,
    wrong_type,
)

_FAMILIES = ({*NUMBERS, Kind.BOOL}, {*TEXTS}, {*TIMES})
_EQUALITIES = ("=", "<>", "IN")


def _alike(left: Type, right: Type) -> bool:
    """DuckDB would cast one to the other, and fail at the first row that does not fit."""
    kinds = {left.kind, right.kind}
    if kinds & {*OPEN}:
        return True
    if left.parts or right.parts:
        return len(kinds) == 1 and all(map(_alike, left.parts, right.parts))
    return len(kinds) == 1 or any(kinds <= family for family in _FAMILIES)


def agreed(call: Call, values: Sequence[Value]) -> list[Value]:
    """Values that are to have one type. A literal among them is read as that now."""
    typed = [value for value in values if not is_literal(value) and value.kind is not Kind.NULL]
    if not all(_alike(value.type, other.type) for value in typed[:9] for other in typed):
        raise wrong_type(*values)
    literals = [value for value in values if is_literal(value) and not value.variable]
    if not (typed and literals):
        return list(values)
    common = type_of(Call(call.name, tuple(typed), str), "coalesce({*})")
    if common.kind in (*TEXTS, *OPEN):
        return list(values)
    read = {value.sql: read_as(value, common) for value in literals}
    return [read.get(value.sql, value) for value in values]


def _compared(template: str, call: Call) -> Value:
    call = call.on(*agreed(call, call.arguments))
    type_of(call, template)
    types = {type_name(value.type) for value in call}
    if call.name == "BETWEEN" and ("REAL" in types or ("BOOLEAN" in types and len(types) > 1)):
        # The planner takes its two halves apart, and each would find a common type of its own.
        call = call.on(*in_common(call.arguments))
    # In UTC a time compares as its instant does, and two labels are equal if their enums are.
    plain = (*STAMPS, *[Kind.ENUM] * (call.name in _EQUALITIES))
    values = (value if value.kind in plain else native(value) for value in call)
    return call.on(*values).gives(BOOL, template)


def _column(rows: Value) -> Value:
    if not rows.items or len(rows.items) != 1:
        raise Refuse("its subquery must have one column")
    return rows.items[0]


def _against_rows(test: str, call: Call) -> Value:
    value, column = agreed(call, [call[0], _column(call[1])])
    type_of(call.on(value, column), "{0} = {1}" if test == "IN" else f"{{0}} {test[:-4]} {{1}}")
    rows = str(call[1].constant)
    if test != "IN" or Kind.ENUM not in (value.kind, column.kind):
        rows = (
            rows
            if native(column) is column
            else f"(SELECT {native(column).sql} FROM {call[1].sql})"
        )
        value = native(value)
    return Value(f"{operand(value.sql)} {test} {rows}", BOOL)


def _against_list(test: str, call: Call) -> Value:
    """Of a list that is written out, `= ANY` is IN."""
    value, listed = call
    if listed.items and test in ("= ANY", "<> ALL"):
        type_of(call, "{0} = ANY ({1})")
        found = _compared("{0} IN ({1*})", replace(call.on(value, *listed.items), name="IN"))
        return found if test == "= ANY" else Value(fill("NOT {0}", found), BOOL)
    element = Value("element", listed.type.parts[0] if listed.type.parts else UNKNOWN)
    value, _ = agreed(call, [value, element])
    type_of(call.on(value, element), f"{{0}} {test[:-4]} {{1}}")
    return call.on(native(value), native(listed)).gives(
        BOOL, f"{{0}} {test} (SELECT unnest({{1}}))"
    )


for _sign in ("=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"):
    operator(
        _sign,
        {"any, any": partial(_compared, f"{{0}} {_sign} {{1}}")},
        ", ".join(
            f"({left} {_sign} {right})"
            for left, right in (
                *(("user_id", "2"), ("ratio", "0.1"), ("status", "'200'"), ("nums", "[1]")),
                *(("severity", "'info'"), ("city", "note"), ("d", "'2024-03-10 07:00:00'")),
                *(("tz", "'2024-03-10 09:30:00+02'"), ("ts", "'2024-03-10 07:30:00+02'")),
            )
        ),
    )
    for _test in (f"{_sign} ANY", f"{_sign} ALL") if len(_sign) < 3 else ():
        operator(
            _test,
            {
                "any, subquery": partial(_against_rows, _test),
                "scalar, list": partial(_against_list, _test),
            },
            f"(level {_test} (SELECT id FROM users)), (user_id {_test} (nums)), "
            f"(delta {_test} ([0, 3]))",
        )
operator(
    "BETWEEN",
    {"any, any, any": partial(_compared, "{0} BETWEEN {1} AND {2}")},
    "delta BETWEEN -1 AND user_id, d NOT BETWEEN '2024-03-10' AND now() - INTERVAL 13 HOUR",
)
operator(
    "IN",
    {
        "any, subquery": partial(_against_rows, "IN"),
        "any, any...": partial(_compared, "{0} IN ({1*})"),
    },
    "user_id IN (1, 4), level NOT IN (1, NULL), severity IN ('warn', 'other')",
    "user_id NOT IN (SELECT id FROM users), tz IN (SELECT max(tz) FROM events)",
)
for _test in ("IS NULL", "IS TRUE", "IS FALSE"):
    operator(
        _test,
        {("any" if _test == "IS NULL" else "bool") + " -> BOOLEAN": f"{{0}} {_test}"},
        f"(user_id > 1) {_test}, (user_id > 1) {_test.replace('IS', 'IS NOT')}",
    )
operator("NOT", {"bool -> BOOLEAN": "NOT {0}"}, "NOT user_id > 1")
for _word in ("AND", "OR"):
    operator(
        _word,
        {
            "bool, bool...": lambda call: Value(
                f" {call.name} ".join(operand(v.sql) for v in call), BOOL
            )
        },
        f"ok {_word} user_id > 1",
    )
operator(
    "EXISTS",
    {"subquery": lambda call: Value(f"EXISTS {call[0].constant}", BOOL)},
    "EXISTS (SELECT 1 FROM users WHERE users.id = user_id)",
)


@operator_rule("SUBQUERY", "subquery", "(SELECT max(tz) FROM events), (SELECT 1 WHERE FALSE)")
def _subquery(call: Call) -> Value:
    return Value(str(call[0].constant), _column(call[0]).type)


def _chosen(call: Call, template: str, *groups: Sequence[int]) -> Value:
    """Each group has the places of arguments that are to have one type."""
    values = list(call)
    for places in groups:
        for place, value in zip(places, agreed(call, [values[n] for n in places]), strict=True):
            values[place] = value
    return identity(call.on(*values), template)


def _case(call: Call) -> Value:
    subject = int(call.name == "CASE x")
    tests, last = range(subject, len(call) - 1, 2), len(call) - 1
    whens = " ".join(f"WHEN {{{n}}} THEN {{{n + 1}}}" for n in tests)
    results = [*(n + 1 for n in tests), last]
    template = f"CASE {'{0} ' * subject}{whens} ELSE {{{last}}} END"
    return _chosen(call, template, results, *[[0, *tests]] * subject)


def _one_of(call: Call) -> Value:
    if any(has(value.type, Kind.OTHER) for value in call):
        raise wrong_type(*call)
    return _chosen(call, own_call(call), range(len(call)))


def _null_if(call: Call) -> Value:
    """A literal is compared as the other value's type, and is given as text."""
    found = _one_of(call)
    return identity(call) if is_literal(call[0]) else found


operator(
    "CASE",
    {"(bool, any)..., any": _case},
    "CASE WHEN ok THEN price WHEN user_id > 1 THEN level END, CASE WHEN ok THEN tz ELSE d END",
)
operator(
    "CASE x", {"any, (any, any)..., any": _case}, "CASE severity WHEN 'warn' THEN 1 ELSE 0 END"
)
function(
    "if",
    {"bool, any, any": lambda call: _case(replace(call, name="CASE"))},
    "$(user_id > 1, severity, 'other')",
)
function("coalesce, greatest, least", {"any...": _one_of}, "$(user_id, 2.5), $(severity, 'info')")
_PAIRS = "$(user_id, 1), $(tz, '2024-03-10 09:30:00+02')"
function("ifnull", {"any, any": _one_of}, _PAIRS)
function("nullif", {"any, any": _null_if}, _PAIRS, "$('200', status)")
same("typeof", "any", "$(level + 1), $(price * 2), $(now()), $(severity), $(-2147483648)")

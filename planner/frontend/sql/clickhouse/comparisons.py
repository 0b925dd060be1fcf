"""Comparisons, membership and logic. NaN is neither less, equal nor greater there."""

import re
from dataclasses import replace
from decimal import Decimal
from functools import partial, reduce

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import BOOL, DOUBLE, TEXT, Finite, Kind
from planner.frontend.sql.binding.values import Refuse, Value, fill, known, operand
from planner.frontend.sql.clickhouse import times
from planner.frontend.sql.clickhouse.coercion import (
    as_float,
    as_number,
    ordinal,
    unified,
    whole,
    widened,
    wrong_type,
)
from planner.frontend.sql.clickhouse.table import function, operator, operator_rule
from planner.frontend.sql.clickhouse.types import (
    IPV4,
    NUMBERS,
    TEST,
    TIMES,
    common,
    decimal,
    type_name,
)
from planner.frontend.sql.clickhouse.zones import read_time

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "<>": "<>"}
_IPV4 = re.compile(r"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.(?=.)|$)){4}")


def _is_ranked(value: Value) -> bool:
    """Whether it is held as text, and ordered by a number."""
    return value.kind is Kind.ENUM or value.type.or_null(False) == IPV4


def _is_plain(value: Value) -> bool:
    """Whether DuckDB orders it as ClickHouse does, NaN aside."""
    parts = (Value("", part) for part in value.type.parts)
    if value.kind in (Kind.ARRAY, Kind.TUPLE):
        return (
            all(_is_plain(part) and not part.type.nullable for part in parts)
            and value.type.finite < Finite.NOT_ALWAYS
        )
    return value.kind not in (Kind.ENUM, Kind.OTHER, Kind.UUID, Kind.MAP, Kind.INTERVAL)


def ranked(value: Value) -> Value:
    """Something that DuckDB orders as ClickHouse orders the value."""
    if _is_ranked(value):
        return ordinal(value)
    if not _is_plain(value):
        raise Refuse(f"the order of {type_name(value.type)} is not listed")
    return value


def may_be_nan(value: Value) -> bool:
    return value.kind is Kind.FLOAT and value.type.finite > Finite.ALWAYS


def sorted_by(value: Value, *, descending: bool) -> tuple[str, bool]:
    """NaN comes last in either direction."""
    if descending and may_be_nan(value):
        return fill("-{0}", value), False
    return ranked(value).sql, descending


def _read_as(text: Value, other: Value) -> Value:
    """Text that is written out is read as the type that it is compared with."""
    written, type_ = str(text.constant), other.type.or_null(False)
    match type_.kind:
        case Kind.TIMESTAMP:
            return times.constant_time(read_time(written, type_.zone), type_)
        case Kind.DATE if re.fullmatch(r"\d{4}-\d\d-\d\d", written):
            return known(read_time(written, "").date(), type_)
        case Kind.BOOL if written in ("true", "false") and not type_.name:
            return known(written == "true", BOOL)
        case Kind.INT if (
            re.fullmatch(r"-?\d{1,20}", written)
            and type_.limits[0] <= int(written) <= type_.limits[1]
        ):
            return whole(int(written))
        case Kind.FLOAT if re.fullmatch(r"-?\d+(\.\d+)?", written):
            return widened(known(float(written), DOUBLE), type_)
        case Kind.DECIMAL if re.fullmatch(rf"-?\d{{1,9}}(\.\d{{0,{type_.scale}}})?", written):
            return known(Decimal(written), decimal(38, type_.scale))
        case Kind.UUID if re.fullmatch(r"[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}", written):
            return replace(text, type=type_)
        case Kind.OTHER if type_ == IPV4 and _IPV4.fullmatch(written):
            return replace(text, type=type_)
        case Kind.ENUM if written in dict(type_.labels):
            return replace(text, type=type_)
        case Kind.TEXT | Kind.ENUM:
            return text
        case _:
            raise Refuse(f"{written!r:.60} is not listed as a value of {type_name(other.type)}")


def comparable(left: Value, right: Value, *, ordered: bool) -> tuple[Value, Value]:
    """The two, so that DuckDB compares them as ClickHouse does."""
    kinds = {left.kind, right.kind}
    if left.variable or right.variable or kinds & {Kind.UNKNOWN, Kind.NULL}:
        return left, right
    if left.kind is Kind.TEXT and left.constant is not None and right.kind is not Kind.TEXT:
        return comparable(right, left, ordered=ordered)[::-1]
    if right.kind is Kind.TEXT and right.constant is not None:
        right = _read_as(right, left)
        if ordered and left.kind is Kind.ENUM and right.kind is Kind.TEXT:
            raise Refuse(f"the enum has no {right.sql:.60}")
        kinds = {left.kind, right.kind}
    if left.type.or_null() == right.type.or_null() and left.kind is not Kind.INTERVAL:
        if not ordered and not left.type.parts:
            return left, right
        return ranked(left), ranked(right)
    if ordered and kinds == {Kind.ENUM, Kind.TEXT} and (left.fixed or right.fixed):
        raise Refuse("beside an enum, constant text must be written out")
    if kinds in ({Kind.ENUM, Kind.TEXT}, {Kind.TEXT}):
        return left, right
    if Kind.INT in kinds and (_is_ranked(left) or _is_ranked(right)):
        return ranked(left), ranked(right)
    if kinds <= set(NUMBERS) and kinds != {Kind.BOOL}:
        left, right = as_number(left) or left, as_number(right) or right
        if (Kind.FLOAT in kinds and {left.type.bits, right.type.bits} != {32}) or kinds == {
            Kind.FLOAT,
            Kind.INT,
        }:
            return _beside_float(left, right), _beside_float(right, left)
        return left, right
    if Kind.TIMESTAMP in kinds and kinds & {Kind.INT, Kind.FLOAT}:
        return (
            times.beside_number(left, right)
            if left.kind is Kind.TIMESTAMP
            else times.beside_number(right, left)[::-1]
        )
    if kinds <= set(TIMES) or (
        len(kinds) == 1 and left.kind in (Kind.BOOL, Kind.ARRAY, Kind.TUPLE)
    ):
        if kinds == set(TIMES):
            time = (left if left.kind is Kind.TIMESTAMP else right).type
            return widened(left, time), widened(right, time)
        (left, right), _ = unified([left, right])
        return ranked(left), ranked(right)
    raise wrong_type(left, right)


def _beside_float(value: Value, other: Value) -> Value:
    is_exact = value.kind is Kind.INT and other.kind is Kind.FLOAT and other.type.bits == 64
    return value if is_exact else as_float(value) or value


def compared(sign: str, left: Value, right: Value) -> str:
    if left.items and right.items and left.kind is Kind.TUPLE and sign in ("=", "<>"):
        if len(left.items) != len(right.items):
            raise wrong_type(left, right)
        tests = (compared(sign, *pair) for pair in zip(left.items, right.items, strict=True))
        return (" AND " if sign == "=" else " OR ").join(map(operand, tests))
    left, right = comparable(left, right, ordered=sign not in ("=", "<>"))
    if sign in ("<", "<=") and may_be_nan(right):
        left, right, sign = right, left, _MIRRORED[sign]
    # In DuckDB NaN equals itself, and is greater than any number, even when it is negated.
    if may_be_nan(left) and may_be_nan(right):
        guard = (
            "OR isnan({0}) AND {1} IS NOT NULL"
            if sign == "<>"
            else "AND NOT (isnan({0}) AND {1} IS NOT NULL)"
        )
        return fill(f"{{0}} {sign} {{1}} {guard}", left, right)
    if may_be_nan(left) and sign in (">", ">="):
        negated = (
            known(-right.constant).sql
            if isinstance(right.constant, int | float)
            else fill("-{0:DOUBLE}", right)
        )
        return fill(f"-{{0}} {_MIRRORED[sign]} {{1}}", left, negated)
    return fill(f"{{0}} {sign} {{1}}", left, right)


def _comparison(sign: str, call: Call) -> Value:
    return Value(
        compared(sign, *call),
        TEST.or_null(
            any(part.nullable for v in call if v.kind is Kind.TUPLE for part in v.type.parts)
        ),
    )


_PAIRS = (
    *(
        "delta, bytes",
        "delta / level, 0",
        "ratio, 0.1",
        "price, 34.5",
        "user_id, 2",
        "city, 'Oslo'",
    ),
    *("severity, 'warn'", "tz, '2024-03-10 03:00:00'", "d, ts", "epoch, now() - 3600", "ok, 1"),
)
for _sign, _name in {
    "=": "equals",
    "<>": "notEquals",
    "<": "less",
    "<=": "lessOrEquals",
    ">": "greater",
    ">=": "greaterOrEquals",
}.items():
    _rules = {"any, any": partial(_comparison, _sign)}
    operator(_sign, _rules, ", ".join(pair.replace(",", f" {_sign}", 1) for pair in _PAIRS))
    function(_name, _rules, "$(delta, 0)")


@operator_rule(
    "BETWEEN",
    "scalar, scalar, scalar",
    "delta / level NOT BETWEEN 0 AND 1, NOT delta / level BETWEEN 0 AND 1",
    "delta BETWEEN -2 AND 3, severity BETWEEN 'info' AND 'warn'",
    strict=False,
)
def _between(call: Call) -> Value:
    tests = compared(">=", call[0], call[1]), compared("<=", call[0], call[2])
    return Value(
        " AND ".join(map(operand, tests)), TEST.or_null(any(v.type.nullable for v in call))
    )


def _not_distinct(negated: bool, call: Call) -> Value:
    common([value.type for value in call])
    sql = fill("coalesce({0}, {1} IS NULL AND {2} IS NULL)", compared("=", *call), *call)
    return Value(f"NOT {sql}" if negated else sql, TEST)


operator(
    "IS NOT DISTINCT FROM",
    {"scalar, scalar": partial(_not_distinct, False)},
    "user_id IS NOT DISTINCT FROM 2",
    strict=False,
)
operator(
    "IS DISTINCT FROM",
    {"scalar, scalar": partial(_not_distinct, True)},
    "note IS DISTINCT FROM ''",
    strict=False,
)


def _member(subject: Value, listed: Value) -> tuple[Value, Value]:
    """A member is converted to the subject's type, and left out if it does not fit."""
    if (
        subject.kind is Kind.TIMESTAMP
        and listed.kind is not Kind.TEXT
        and listed.type != subject.type.or_null(False)
    ):
        raise wrong_type(subject, listed)
    if {subject.kind, listed.kind} in (
        {Kind.DECIMAL, Kind.FLOAT},
        set(TIMES),
        {Kind.INT, Kind.TIMESTAMP},
    ) or (listed.kind is Kind.ENUM and subject.kind is not Kind.ENUM):
        raise wrong_type(subject, listed)
    if (
        subject.kind is Kind.ENUM
        and listed.kind is Kind.INT
        and listed.constant not in dict(subject.type.labels).values()
    ):
        raise Refuse(f"the enum has no {listed.sql:.60}")
    return comparable(subject, listed, ordered=False)


def _bits(value: Value) -> str:
    """A float as text, which is equal only where the bits are."""
    return fill("{0:TEXT}", value)


def _in_list(call: Call) -> Value:
    subject, *listed = call
    if (
        len(listed) == 1
        and listed[0].kind is Kind.ARRAY
        and listed[0].items is None
        and subject.kind is not Kind.ARRAY
    ):
        raise Refuse("an array that is not written out needs `has`")
    if (
        len(listed) == 1
        and listed[0].items is not None
        and (
            listed[0].kind is not subject.kind
            or any(item.kind is Kind.TUPLE for item in listed[0].items)
        )
    ):
        listed = list(listed[0].items)
    if not all(value.fixed for value in listed):
        raise Refuse("its list must be constant")
    listed = [value for value in listed if value.kind is not Kind.NULL]
    type_ = TEST.or_null(subject.type.nullable)
    if subject.kind is Kind.TUPLE:
        tests = [operand(compared("=", subject, value)) for value in listed]
        return Value(f"coalesce({' OR '.join(tests) or 'FALSE'}, FALSE)", TEST)
    if subject.type.parts or any(value.type.nullable or may_be_nan(value) for value in listed):
        raise wrong_type(subject, *listed[:1])
    groups: dict[str, list[Value]] = {}
    for left, right in (_member(subject, value) for value in listed):
        if left.kind is Kind.FLOAT and not right.constant:  # A set tells -0 from 0.
            left, right = (Value(_bits(widened(v, DOUBLE)), TEXT) for v in (left, right))
        groups.setdefault(left.sql, []).append(right)
    tests = [fill("{0} IN ({1*})", sql, *values) for sql, values in groups.items()]
    return Value(" OR ".join(tests) or fill("{0} <> {0}", subject), type_)


def _in_rows(call: Call) -> Value:
    subject, rows = call
    subjects = subject.items if subject.kind is Kind.TUPLE and subject.items else (subject,)
    if len(subjects) != len(columns := rows.items or ()):
        raise Refuse("its two sides differ in their number of columns")
    for left, right in zip(subjects, columns, strict=True):
        same = left.type.or_null() == right.type.or_null() or left.kind is right.kind is Kind.INT
        times_alike = (
            left.kind is right.kind is Kind.TIMESTAMP and left.type.scale == right.type.scale
        )
        if not (same or times_alike or Kind.UNKNOWN in (left.kind, right.kind)) or left.type.parts:
            raise wrong_type(left, right)
    if any(value.kind is Kind.FLOAT for value in subjects):
        subjects, columns = (
            tuple(replace(v, sql=_bits(v)) if v.kind is Kind.FLOAT else v for v in side)
            for side in (subjects, columns)
        )
    elif len(subjects) == 1 and not columns[0].type.nullable and not subject.type.nullable:
        return Value(fill("{0} IN {1}", subject, str(rows.constant)), TEST)
    whole_row = len(subjects) > 1
    given = " AND ".join(f"{column.sql} IS NOT NULL" for column in columns)
    left_sql, right_sql = (
        fill("row({*})" if whole_row else "{0}", *side) for side in (subjects, columns)
    )
    sql = f"{operand(left_sql)} IN (SELECT {right_sql} FROM {rows.sql} WHERE {given})"
    if whole_row:
        return Value(f"coalesce({sql}, FALSE)", TEST)
    return Value(
        fill("CASE WHEN {0} IS NOT NULL THEN {1} END", subject, sql),
        TEST.or_null(subject.type.nullable),
    )


_IN = {"any, subquery": _in_rows, "any, any...": _in_list}
operator(
    "IN",
    _IN,
    "status IN (200, 404), user_id NOT IN (1, NULL), city IN ['Oslo'], severity IN ('warn', 'x')",
    "(city, status) IN (('Oslo', 200), ('Lima', 404)), d IN ('2024-03-10'), ratio IN (0.1, 0.25)",
    "id NOT IN (SELECT user_id FROM events), user_id IN (SELECT id FROM users WHERE id > 99)",
    "(user_id, level) IN (SELECT id, 1 FROM users)",
    "-latency IN (0, 0.5), latency IN (0), latency IN (SELECT -latency FROM events)",
    strict=False,
)


@operator_rule(
    "SUBQUERY", "subquery", "(SELECT max(id) FROM users), (SELECT id FROM users WHERE id > 99)"
)
def _scalar(call: Call) -> Value:
    if len(columns := call[0].items or ()) != 1:
        raise Refuse("it must have one column")
    type_ = columns[0].type
    if type_.kind is Kind.TUPLE:
        raise wrong_type(columns[0])
    return Value(str(call[0].constant), type_.or_null(not type_.parts))


operator(
    "EXISTS",
    {"subquery": lambda call: Value(f"EXISTS {call[0].constant}", TEST)},
    "EXISTS (SELECT 1 FROM users)",
)


def _logical(word: str, call: Call) -> Value:
    type_ = BOOL if any(v.kind is Kind.BOOL and not v.type.name for v in call) else TEST
    sqls = [operand(value.sql) for value in call]
    sql = (
        reduce(lambda a, b: f"{operand(a)} <> {b}", sqls)
        if word == "XOR"
        else f" {word} ".join(sqls)
    )
    return Value(
        f"NOT {sql}" if word == "NOT" else sql, type_.or_null(any(v.type.nullable for v in call))
    )


for _word in ("AND", "OR"):
    _rules = {"bool, bool...": partial(_logical, _word)}
    operator(_word, _rules, f"ok {_word} level, user_id > 2 {_word} delta > 0", strict=False)
    function(_word.lower(), _rules, "$(level, delta, user_id)", strict=False)
function("xor", {"bool, bool...": partial(_logical, "XOR")}, "$(level, delta > 0, user_id)")
operator("NOT", {"bool": partial(_logical, "NOT")}, "NOT ok, NOT level, NOT user_id")
operator("IS NULL", {"any -> test": "{0} IS NULL"}, "note IS NULL, note IS NOT NULL", strict=False)
function("isNull", {"any -> test": "{0} IS NULL"}, "$(note)", strict=False)
function("isNotNull", {"any -> test": "{0} IS NOT NULL"}, "$(note)", strict=False)
function("isZeroOrNull", {"native -> test": "coalesce({0} = 0, TRUE)"}, "$(user_id)", strict=False)


operator(
    "IS TRUE",
    {"int -> test": "({0} = 1) IS TRUE"},
    "(user_id > 1) IS TRUE, ok IS NOT TRUE",
    strict=False,
)
operator("IS FALSE", {"int -> test": "({0} = 0) IS TRUE"}, "(user_id > 1) IS FALSE", strict=False)

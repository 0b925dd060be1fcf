"""Comparisons, and the tests of lists and subqueries."""

from collections.abc import Callable, Sequence
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import BOOL, UNKNOWN, Kind, Type
from planner.frontend.sql.binding.values import (
    LIMIT,
    Refuse,
    Value,
    bound,
    failing,
    fill,
    once,
    operand,
)
from planner.frontend.sql.postgres.arithmetic import shifted
from planner.frontend.sql.postgres.coercion import (
    UNTYPED,
    common,
    exactly,
    operands,
    ranked,
    typed,
    unified,
)
from planner.frontend.sql.postgres.documents import equal_to
from planner.frontend.sql.postgres.numerics import as_double
from planner.frontend.sql.postgres.table import operator, operator_rule
from planner.frontend.sql.postgres.types import (
    NUMBERS,
    PADDED,
    REAL,
    RECOMBINED,
    TIMES,
    array,
    plain,
    type_name,
    wrong_type,
)

_EQUALITIES = ("=", "<>", "IS DISTINCT FROM", "IS NOT DISTINCT FROM")


def _beside(value: Value, other: Value) -> Value:
    if value.kind is Kind.DATE and other.kind in TIMES[1:] and value.constant:
        return exactly(value, plain(other.type))
    if value.kind is Kind.DECIMAL and other.kind is Kind.FLOAT:
        return Value(as_double(value), other.type)
    return value


def comparable(sign: str, left: Value, right: Value) -> tuple[str, str]:
    """Each side, as DuckDB must compare it."""
    if Kind.UNKNOWN in (left.kind, right.kind):
        return left.sql, right.sql
    given = left, right
    left, right = operands(left, right)
    left, right = _beside(left, right), _beside(right, left)
    is_unsure = RECOMBINED in (plain(left.type), plain(right.type)) and left.kind is right.kind
    if is_unsure and "0.0e0" not in (left.sql, right.sql):
        cause = f"{LIMIT}two numerics that differ at most in a quotient's last digit are compared"
        return once(failing("{0} = {1} AND {0} <> 0", cause, "{0}"), left, right), right.sql
    kinds, same = {left.kind, right.kind}, plain(left.type) == plain(right.type)
    if (
        kinds == {Kind.TEXT}
        and not same
        and any(v.type.precision for v in given if not v.type.name)
    ):
        raise Refuse("a char(n) is not listed beside a varchar; cast it to text")
    if kinds == {Kind.ARRAY} and type_name(left.type) == type_name(right.type):
        left, right = unified([left, right])
    elif not (same or kinds <= set(NUMBERS) or kinds <= set(TIMES) or kinds == {Kind.TEXT}):
        raise wrong_type(left, right)
    if sign in _EQUALITIES and left.kind not in (Kind.JSON, Kind.TUPLE, Kind.INTERVAL):
        if left.kind is Kind.OTHER and left.type.name != "inet":
            raise wrong_type(left, right)
        return left.sql, right.sql
    return ranked(left), ranked(right)


def compared(sign: str, left: Value, right: Value) -> str:
    if left.kind is right.kind is Kind.TUPLE and left.items and right.items:
        return _of_rows(sign, left.items, right.items)
    if left.kind is Kind.JSON and sign in ("=", "<>"):
        return "NOT " * (sign == "<>") + operand(equal_to(left, typed(right, left.type)))
    return fill(f"{{0}} {sign} {{1}}", *comparable(sign, left, right))


def joined(word: str, tests: Sequence[str]) -> str:
    return tests[0] if len(tests) == 1 else f" {word} ".join(map(operand, tests))


def _of_rows(sign: str, left: Sequence[Value], right: Sequence[Value]) -> str:
    if len(left) != len(right):
        raise Refuse("its rows differ in length")
    if sign in _EQUALITIES or len(left) == 1:
        tests = [compared(sign, a, b) for a, b in zip(left, right, strict=True)]
        return joined("OR" if sign in ("<>", "IS DISTINCT FROM") else "AND", tests)
    tests = [compared(first, left[0], right[0]) for first in ("=", sign[0])]
    return fill("CASE WHEN {0} THEN {2} ELSE {1} END", *tests, _of_rows(sign, left[1:], right[1:]))


def _test(sign: str, call: Call) -> Value:
    return Value(compared(sign, *call), BOOL)


_PAIRS = (
    "delta @ 0, price @ 12.5, ratio @ 0.1, ratio @ '0.1', latency @ price, price / 5 @ 2.5",
    "city @ 'Malmö', severity @ 'warn', ts @ d, tz @ '2024-03-10 09:30+02', d @ '2024-03-10 07:00'",
    "ok @ 't', nums @ '{7}', now() - ts @ '1 day', (status, user_id) @ (200, 2)",
)
_DRAWN = ("{number} @ {number}", "{text} @ {text}", "{moment} @ {moment}", "severity @ 'warn'")
for _sign in (*_EQUALITIES, "<", "<=", ">", ">="):
    operator(
        _sign,
        {"row, row": partial(_test, _sign)},
        *(case.replace("@", _sign) for case in _PAIRS),
        *[
            f"props {_sign} '{{}}', props {_sign} '[4, 5.0]', "
            f"props -> 'n' {_sign} '1.0', props -> 'os' {_sign} '\"ios\"'"
        ]
        * (_sign in ("=", "<>")),
        drawn=tuple(shape.replace("@", _sign) for shape in _DRAWN),
        strict=False,
    )


def _between(subject: Value, low: Value, high: Value) -> str:
    (first, start), (second, end) = comparable(">=", subject, low), comparable("<=", subject, high)
    if first == second:
        return fill("{0} BETWEEN {1} AND {2}", first, start, end)
    return fill("{0} >= {1} AND {2} <= {3}", first, start, second, end)


operator(
    "BETWEEN",
    {"any, any, any": lambda call: Value(_between(*call), BOOL)},
    "delta BETWEEN -1 AND 3.5, severity NOT BETWEEN 'info' AND 'warn', d BETWEEN ts AND now()",
    drawn=("{number} BETWEEN {number} AND {number}", "{moment} BETWEEN {moment} AND {moment}"),
    strict=False,
)


@operator_rule(
    "BETWEEN SYMMETRIC", "any, any, any", "delta BETWEEN SYMMETRIC 5 AND 0", strict=False
)
def _symmetric(call: Call) -> Value:
    subject, low, high = call
    return Value(joined("OR", [_between(subject, low, high), _between(subject, high, low)]), BOOL)


def _among(subject: Value, items: Sequence[Value]) -> str:
    """As one IN where it can be, so that the planner sees a list."""
    if subject.kind not in (Kind.TUPLE, Kind.JSON):
        pairs = [comparable("=", subject, item) for item in items]
        if len({left for left, _ in pairs}) == 1:
            return fill("{0} IN ({1*})", pairs[0][0], *(right for _, right in pairs))
    return joined("OR", [compared("=", subject, item) for item in items])


def _in_list(call: Call) -> Value:
    """Several constants are first given one type with the subject, as an array."""
    subject, *items = call
    constants = [item for item in items if item.fixed]
    if len(constants) > 1 and Kind.TUPLE not in (value.kind for value in call):
        type_ = common([subject, *constants]) if subject.type.name != PADDED else subject.type
        convert = exactly if type_ == REAL else typed
        items = [convert(item, type_) if item.fixed else item for item in items]
    return Value(_among(subject, items), BOOL)


def _columns(rows: Value, count: int) -> Sequence[Value]:
    if len(rows.items or ()) != count:
        raise Refuse(f"its subquery must have {count} column{'s' * (count > 1)}")
    return rows.items or ()


def _select(rows: Value, sql: str) -> str:
    is_whole = rows.items and len(rows.items) == 1 and rows.items[0].sql == sql
    return str(rows.constant) if is_whole else f"(SELECT {sql} FROM {rows.sql})"


def _over_rows(sign: str, word: str, call: Call) -> Value:
    subject, rows = call
    if subject.kind is Kind.TUPLE and subject.items:
        # DuckDB takes the NULLs in two rows for equal.
        columns = _columns(rows, len(subject.items))
        test = _of_rows(sign, subject.items, columns)
        found, otherwise = ("TRUE", "FALSE") if word == "ANY" else ("FALSE", "TRUE")
        some = f"EXISTS (SELECT 1 FROM {rows.sql} WHERE ({test}) IS "
        whens = f"WHEN {some}{found}) THEN {found} WHEN NOT {some}NULL) THEN {otherwise}"
        return Value(f"CASE {whens} END", BOOL)
    left, right = comparable(sign, subject, *_columns(rows, 1))
    form = "IN" if (sign, word) == ("=", "ANY") else f"{sign} {word}"
    return Value(f"{operand(left)} {form} {_select(rows, right)}", BOOL)


operator(
    "IN",
    {"row, subquery": partial(_over_rows, "=", "ANY"), "row, row...": _in_list},
    "status IN (200, '404'), user_id NOT IN (1, NULL), ratio IN (0.1, 0.25), ratio IN (0.1)",
    "severity IN ('warn', 'info'), (city, status) IN (('Oslo', 200), ('Lima', 404))",
    "user_id IN (SELECT id FROM users), id NOT IN (SELECT user_id FROM events)",
    "(user_id, note) NOT IN (SELECT id, tier FROM users)",
    strict=False,
)


def over_array(test: Callable[[Value, Value], str], word: str, call: Call) -> Value:
    """`test` takes the subject and an element."""
    subject, listed = call
    listed = typed(listed, array(common([subject])))
    if listed.kind not in (Kind.ARRAY, Kind.UNKNOWN):
        raise wrong_type(*call)
    if listed.items:
        tests = [test(subject, item) for item in listed.items]
        return Value(joined("OR" if word == "ANY" else "AND", tests), BOOL)
    found, otherwise = ("TRUE", "FALSE") if word == "ANY" else ("FALSE", "TRUE")
    over = (
        f"CASE WHEN list_contains({{0}}, {found}) THEN {found} "
        f"WHEN list_count({{0}}) = len({{0}}) THEN {otherwise} END"
    )
    element = Value("element_", listed.type.parts[0] if listed.type.parts else UNKNOWN)
    if subject.kind in UNTYPED or subject.constant is not None:
        results = f"list_transform({listed.sql}, lambda element_: {test(subject, element)})"
    else:
        body = test(Value("{1}", subject.type), element)
        results = bound(f"list_transform({{0}}, lambda element_: {body})", listed, subject)
    return Value(once(over, results), BOOL)


def _quantified(sign: str, word: str, call: Call) -> Value:
    listed = typed(call[1], array(common([call[0]])))
    if listed.items and (sign, word) in (("=", "ANY"), ("<>", "ALL")):
        return Value(
            fill("NOT {0}" if word == "ALL" else "{0}", _among(call[0], listed.items)), BOOL
        )
    return over_array(partial(compared, sign), word, call)


for _sign in ("=", "<>", "<", "<=", ">", ">="):
    for _word in ("ANY", "ALL"):
        _form = f"{_sign} {_word}"
        operator(
            _form,
            {
                "any, array; any, string": partial(_quantified, _sign, _word),
                "row, subquery": partial(_over_rows, _sign, _word),
                "any, typed": partial(_quantified, _sign, _word),
            },
            f"user_id {_form} (nums), user_id {_form} (ARRAY[1, NULL]), city {_form} ('{{Oslo}}')",
            f"user_id {_form} (SELECT id FROM users)",
            strict=False,
        )


@operator_rule(
    "SUBQUERY",
    "subquery",
    "(SELECT max(id) FROM users), (SELECT name FROM users u WHERE u.id = user_id)",
    drawn=("(SELECT avg(price) FROM events)", "(SELECT tier FROM users WHERE users.id = user_id)"),
    repeatable=False,
)
def _scalar(call: Call) -> Value:
    (column,) = _columns(call[0], 1)
    return Value(str(call[0].constant), column.type)


operator(
    "EXISTS",
    {"subquery": lambda call: Value(f"EXISTS {call[0].constant}", BOOL)},
    "EXISTS (SELECT 1 FROM users u WHERE u.id = user_id), NOT EXISTS (SELECT * FROM users)",
)
operator(
    "(…)",
    {"any, any...": lambda call: _row(call.arguments)},
    "(id, city) = (1, 'Oslo')",
    repeatable=False,
    remark="a row, to compare or to count",
)


def _row(items: tuple[Value, ...]) -> Value:
    type_ = Type(Kind.TUPLE, parts=tuple(item.type for item in items))
    return Value(fill("row({*})", *items), type_, items=items)


@operator_rule(
    "OVERLAPS",
    "row, row",
    "(ts, ts3) OVERLAPS (timestamp '2024-03-10 07:30', interval '20 hours'), (d, "
    "ts) OVERLAPS (tz, d)",
    "(CASE WHEN ok THEN d END, ts) OVERLAPS (date '2023-11-05', CASE WHEN id > 5 THEN now() END)",
    repeatable=False,
)
def _overlaps(call: Call) -> Value:
    """A period holds its start and not its end. An end that is NULL may be any time."""
    ends = []
    for period in call:
        if len(period.items or ()) != 2 or not period.items or period.items[0].kind not in TIMES:
            raise wrong_type(*call)
        start, end = period.items
        start, end = unified(
            [start, shifted(start, "+", end) if end.kind is Kind.INTERVAL else end]
        )
        ends += [fill("least({0}, {1})", start, end)]
        ends += [fill("CASE WHEN {0} > {1} THEN {0} WHEN {0} <= {1} THEN {1} END", start, end)]
    later = (
        "WHEN {{{0}}} > {{{1}}} THEN CASE WHEN {{{0}}} < {{{2}}} THEN TRUE "
        "WHEN {{{2}}} IS NOT NULL AND {{{3}}} IS NOT NULL THEN FALSE END"
    )
    same = "WHEN {0} = {2} AND {1} IS NOT NULL AND {3} IS NOT NULL THEN TRUE"
    template = f"CASE {later.format(0, 2, 3, 1)} {later.format(2, 0, 1, 3)} {same} END"
    return Value(once(template, *ends), BOOL)

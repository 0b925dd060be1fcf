"""Logic, and the expressions that choose among values."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import BOOL, Kind
from planner.frontend.sql.binding.values import (
    Value,
    fill,
    literal,
)
from planner.frontend.sql.postgres.coercion import (
    common,
    operands,
    ranked,
    typed,
    unified,
)
from planner.frontend.sql.postgres.comparisons import comparable, compared, joined
from planner.frontend.sql.postgres.table import function, operator, operator_rule, rule
from planner.frontend.sql.postgres.types import (
    INTEGER,
    PADDED,
    REAL,
    plain,
    wrong_type,
)

_COLUMN = re.compile(r'\bt\d+\.(?:\w+|"[^"]*")')
_MAY_FAIL = re.compile(r"(//|%) (?!\d)|'true' END AS BOOLEAN")


def _in_turn(word: str, tests: Sequence[str]) -> str:
    """PostgreSQL stops at the first test that decides, so `x <> 0 AND 1 / x > 2` never fails."""
    guarded = list(tests)
    for place, test in enumerate(tests):
        read = set(_COLUMN.findall(test)) if _MAY_FAIL.search(test) else set()
        before = [t for t in tests[:place] if read & set(_COLUMN.findall(t)) and "now()" not in t]
        if before:
            undecided = "IS NOT FALSE" if word == "AND" else "IS NOT TRUE"
            guarded[place] = fill(
                f"CASE WHEN {{0}} {undecided} THEN {{1}} END", joined(word, before), test
            )
    return joined(word, guarded)


for _word, _guard in {"AND": "<>", "OR": "="}.items():
    operator(
        _word,
        {"bool, bool...": lambda call: Value(_in_turn(call.name, [v.sql for v in call]), BOOL)},
        f"ok {_word} user_id > 1 {_word} id > 2, delta {_guard} 0 {_word} 10 / delta > 1",
        strict=False,
    )
operator("NOT", {"bool -> boolean": "NOT {0}"}, "NOT user_id > 1")
operator("IS NULL", {"any -> boolean": "{0} IS NULL"}, "note IS NULL, note NOTNULL", strict=False)
for _word in ("IS TRUE", "IS FALSE"):
    _case = f"(user_id > 1) {_word}, (user_id > 1) {_word.replace(' ', ' NOT ')}"
    operator(_word, {"bool -> boolean": f"{{0}} {_word}"}, _case, strict=False)


def _chosen(tests: Sequence[str], results: Sequence[Value]) -> Value:
    *given, default = unified(results)
    whens = (fill("WHEN {0} THEN {1}", *pair) for pair in zip(tests, given, strict=True))
    otherwise = f" ELSE {default.sql}" * (results[-1].kind is not Kind.NULL)
    return Value(f"CASE {' '.join(whens)}{otherwise} END", default.type)


@operator_rule(
    "CASE",
    "(bool, any)..., any",
    "CASE WHEN ok THEN delta WHEN user_id > 1 THEN 0.5 END / 2, CASE WHEN ok THEN ratio "
    "ELSE 0.1 END",
    "CASE WHEN ok THEN severity ELSE 'info' END > 'info', CASE WHEN ok THEN d ELSE ts END",
    "CASE WHEN delta = 0 THEN 0 ELSE 100 / delta END",
    strict=False,
)
def _searched_case(call: Call) -> Value:
    values = call.arguments
    return _chosen([test.sql for test in values[:-1:2]], [*values[1::2], values[-1]])


@operator_rule(
    "CASE x",
    "any, (any, any)..., any",
    "CASE severity WHEN 'warn' THEN 1 WHEN 'info' THEN 2 END, CASE user_id WHEN NULL THEN 'a' END",
    drawn=("CASE {int} WHEN {number} THEN {text} ELSE {text} END",),
    strict=False,
)
def _case_of(call: Call) -> Value:
    subject, *values = call
    subject = typed(subject, common([subject]))
    tests = [compared("=", subject, value) for value in values[:-1:2]]
    return _chosen(tests, [*values[1::2], values[-1]])


@rule("coalesce", "any...", "$(user_id, 0.5) / 2, $(note, city), $(NULL, d, ts)", strict=False)
def _coalesce(call: Call) -> Value:
    values = unified(call.arguments)
    return Value(fill("coalesce({*})", *values), values[0].type)


@rule("nullif", "any, any", "$(delta, 0), $(note, ''), $(delta, 3.0) / 2", strict=False)
def _nullif(call: Call) -> Value:
    """It gives its first argument as `=` takes it."""
    first = call[0] if plain(call[0].type) == REAL else operands(*call)[0]
    if first.type.name == PADDED and call[1].kind is Kind.TEXT:
        raise wrong_type(*call)
    left, right = comparable("=", *call)
    if left == first.sql and first.kind in (Kind.INT, Kind.TEXT, Kind.UNKNOWN):
        return Value(fill("nullif({0}, {1})", left, right), first.type)
    return Value(fill("CASE WHEN {0} = {1} THEN NULL ELSE {2} END", left, right, first), first.type)


def by_rank(choose: Callable[..., str], *values: Value) -> Value:
    """The least or the greatest, which `choose` takes of values that DuckDB orders rightly."""
    ranks, type_ = [Value(ranked(value), INTEGER) for value in values], plain(values[0].type)
    if type_.kind is not Kind.ENUM:
        return Value(choose(*values), type_)
    labels = literal([label for label, _ in type_.labels])
    return Value(f"list_extract({labels}, {choose(*ranks)})", type_)


def _extreme(call: Call) -> Value:
    return by_rank(partial(fill, f"{call.name}({{*}})"), *unified(call.arguments))


function(
    "greatest, least",
    {"any...": _extreme},
    "$(user_id, 2), $(delta, price), $(severity, 'info'), $(d, ts), $(note, city)",
    strict=False,
)
for _name, _test_of in {"num_nulls": "IS NULL", "num_nonnulls": "IS NOT NULL"}.items():
    function(
        _name,
        {"any...": lambda call, test=_test_of: _counted(call, test)},
        "$(user_id, note)",
        strict=False,
    )


def _counted(call: Call, test: str) -> Value:
    return Value(" + ".join(fill(f"CAST({{0}} {test} AS INTEGER)", v) for v in call), INTEGER)

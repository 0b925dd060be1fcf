"""Functions that return a set of rows, in FROM or among a SELECT's columns."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from sqlglot import exp

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Role, Rule
from planner.frontend.sql.binding.types import TEXT, Kind, Type
from planner.frontend.sql.binding.values import LIMIT, Refuse, Value, failing, fill, once
from planner.frontend.sql.parsing import parse_translated
from planner.frontend.sql.postgres import arrays, json, numerics, patterns
from planner.frontend.sql.postgres.coercion import common, exactly, unified
from planner.frontend.sql.postgres.literals import Interval, whole
from planner.frontend.sql.postgres.table import TABLE, function
from planner.frontend.sql.postgres.types import INSTANT, SMALLINT, array, plain, wrong_type
from planner.frontend.sql.syntax import Node, has_aggregate, in_scope

_MOST_ROWS = 10_000_000
"""DuckDB makes a series as one value, and cannot be stopped while it does."""


_ONLY_ONE: dict[str, Any] = {"repeatable": False, "remark": "one such function in a SELECT"}


def _rows(columns: Sequence[tuple[str, Value]]) -> Value:
    names, lists = zip(*columns, strict=True)
    sql = f"SELECT {', '.join(f'unnest({listed.sql})' for listed in lists)}"
    parts = tuple(listed.type.parts[0] for listed in lists)
    return Value(sql, Type(Kind.TUPLE, parts=parts, names=names))


def _in_select(rule: Rule, call: Call) -> Value:
    listed = rule(call)
    is_of_groups = has_aggregate(*parse_translated(f"SELECT {listed.sql}").expressions)
    sql = f"unnest({listed.sql})" if is_of_groups else call.expand(listed.sql)
    return Value(sql, listed.type.parts[0])


def _set(name: str, rules: Mapping[str, Rule], arguments: str, column: str = "") -> None:
    """Each rule gives a list of the values. Without `column`, they take the function's alias."""

    def in_from(rule: Rule, call: Call) -> Value:
        return _rows([(column, rule(call))])

    calls = [f"{name}({given})" for given in arguments.split("; ")]
    TABLE.add(
        Role.TABLE,
        name,
        {signature: partial(in_from, rule) for signature, rule in rules.items()},
        *(f"SELECT id, s.* FROM events, {call} AS s" for call in calls),
    )
    function(
        name,
        {signature: partial(_in_select, rule) for signature, rule in rules.items()},
        calls[0],
        **_ONLY_ONE,
    )


def _series(start: Value, end: Value, step: Value, count: str) -> str:
    """`count` is a template for about how many values there are."""
    cause = f"{LIMIT}a series of over {_MOST_ROWS:,} values"
    last = failing(f"{count} > {_MOST_ROWS}", cause, "{1}")
    return once(f"generate_series({{0}}, {last}, {{2}})", start, end, step)


def _of_numbers(call: Call) -> Value:
    values = unified([*call, whole(1)][:3])
    type_ = values[0].type
    if type_.kind is Kind.FLOAT or all(plain(value.type) == SMALLINT for value in call):
        raise wrong_type(*call)
    start, end, step = (
        Value(f"CAST({numerics.widened(v)} * {10**type_.scale} AS BIGINT)", type_)
        if type_.scale
        else Value(fill("{0:BIGINT}", v), type_)
        for v in values
    )
    sql = _series(start, end, step, "({1} - {0}) // {2}")
    if type_.scale:
        sql = f"list_transform({sql}, lambda unit: {numerics.unscaled('unit', type_.scale).sql})"
    return Value(sql, array(type_))


def _of_times(call: Call) -> Value:
    type_ = common(call.arguments[:2])
    type_ = INSTANT if type_.kind in (Kind.DATE, Kind.TEXT) else type_
    if isinstance(step := call[2].constant, Interval) and min(step) < 0 < max(step):
        raise Refuse("a step whose parts differ in sign is not listed")
    count = "(epoch_us({1}) - epoch_us({0})) // epoch_us({2})"
    return Value(
        _series(exactly(call[0], type_), exactly(call[1], type_), call[2], count), array(type_)
    )


_set(
    "generate_series",
    {
        "number, number, number?": _of_numbers,
        "moment, moment, stride; moment, string, stride; string, moment, stride; string, "
        "string, interval": _of_times,
    },
    "1, delta; 5, delta, -3; 0.5, 2, 0.25; d, d + 70, '1 month'; now(), ts, interval '-400 days'",
)
TABLE.add(
    Role.TABLE,
    "unnest",
    {"array...": lambda call: _rows([("unnest" * (len(call) > 1), listed) for listed in call])},
    "SELECT id, s, s.* FROM events, unnest(tags) AS s",
    "SELECT id, a, b FROM events, unnest(tags, nums) AS s(a, b)",
)
function(
    "unnest",
    {"array": partial(_in_select, lambda call: call[0])},
    "$(tags)",
    "SELECT city, unnest(ARRAY[min(id), max(delta)]) FROM events GROUP BY 1 ORDER BY 2, 1",
    **_ONLY_ONE,
)
_set("string_to_table", {"text, word": arrays.split}, "path, '/'")
_set("regexp_split_to_table", {"text, regex, flags?": patterns.split}, "path, '/+'")
_set(
    "regexp_matches",
    {"text, regex, flags?": lambda call: _nested(patterns.every_match(call))},
    r"path, '/(\w)(\d)?', 'g'; path, 'API', 'i'",
)


def _nested(listed: Value) -> Value:
    return Value(listed.sql, Type(Kind.ARRAY, parts=(array(TEXT),)))


def _elements(call: Call, *, as_text: bool) -> Value:
    return json.members(call[0], "ARRAY", as_text=as_text)


def _pairs(call: Call, *, as_text: bool) -> Value:
    values = json.members(call[0], "OBJECT", as_text=as_text)
    return _rows([("key", json.keys_of(call[0])), ("value", values)])


_set("jsonb_object_keys", {"jsonb": lambda call: json.keys_of(call[0])}, "props -> 'b'")
_set("jsonb_array_elements", {"jsonb": partial(_elements, as_text=False)}, "props -> 'a'", "value")
for _type in ("json", "jsonb"):
    _rules = {_type: partial(_elements, as_text=True)}
    _set(f"{_type}_array_elements_text", _rules, f"props::{_type} -> 'a'", "value")
for _name in ("jsonb_each", "jsonb_each_text"):
    TABLE.add(
        Role.TABLE,
        _name,
        {"jsonb": partial(_pairs, as_text=_name.endswith("text"))},
        f"SELECT id, key, value FROM events, {_name}(props) WHERE id < 5",
    )


def check_sets(select: Node) -> None:
    """PostgreSQL makes the rows of such a function last, and pairs those of several."""
    found = set()
    for part in select.iter_expressions():
        for node in () if part.arg_key in ("from_", "with_") else in_scope(part):
            if not isinstance(node, exp.Anonymous) or not TABLE.find(node.name, Role.TABLE):
                continue
            if isinstance(node.parent, exp.Table | exp.Lateral):
                continue
            found.add(node.sql())
            above, barred = node.parent, part.arg_key not in ("expressions", "group", "order")
            while above is not None and above is not select:
                name = above.name if isinstance(above, exp.Anonymous) else ""
                is_barring = name.lower() == "coalesce" or TABLE.find(name, Role.AGGREGATE)
                barred |= bool(is_barring) or isinstance(above, exp.Case)
                above = above.parent
            if barred or len(found) > 1 or select.find(exp.Window):
                raise Refuse(f"{node.name} returns rows, and is not listed there; put it in FROM")

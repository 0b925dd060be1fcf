"""The aggregates that gather their values into text, an array or a document."""

from dataclasses import replace
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import TEXT, Kind, Type
from planner.frontend.sql.binding.values import Refuse, Value, bound, failing, once
from planner.frontend.sql.postgres.aggregates import aggregate
from planner.frontend.sql.postgres.coercion import ranked
from planner.frontend.sql.postgres.json import as_json
from planner.frontend.sql.postgres.types import (
    JSON,
    JSONB,
    array,
    wrong_type,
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

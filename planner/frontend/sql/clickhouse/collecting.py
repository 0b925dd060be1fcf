"""Aggregates that collect values, or that take arrays."""

from dataclasses import replace
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import DOUBLE, TEXT, Kind, Type, held
from planner.frontend.sql.binding.values import Value, failing, fill, once
from planner.frontend.sql.clickhouse.aggregates import aggregate, by_bits, finished, given
from planner.frontend.sql.clickhouse.arrays import hashed
from planner.frontend.sql.clickhouse.coercion import wrong_type
from planner.frontend.sql.clickhouse.formats import as_text
from planner.frontend.sql.clickhouse.types import (
    COUNT,
    array,
    integer,
    packed,
)


def _listed(call: Call) -> Value:
    if call[0].kind is Kind.NULL:
        raise wrong_type(call[0])
    sql, element = given(call).fill("@list({0})"), call[0].type.or_null(False)
    if call.distinct and element.kind is Kind.FLOAT:
        sql = f"CAST({by_bits(given(call)).fill('@list({0})')} AS {held(array(element))})"
    if call.name.startswith(("groupUniq", "topK")) and element.zone and not element.name:
        element = replace(element, zone="")
    if call.levels:
        sql = f"array_slice({sql}, 1, {call.levels[0].sql})"
    return Value(fill("coalesce({0}, [])", sql), array(element))


aggregate(
    "groupArray, array_agg",
    {"k? | any": _listed},
    "arraySort($(note)), length($(2)(id))",
    "SELECT $(id) FROM (SELECT id FROM events ORDER BY ts DESC, id)",
    distinct=True,
    drawn=("arraySort(groupArray({scalar}))",),
    repeatable=False,
)
aggregate(
    "groupUniqArray",
    {"any": lambda call: _listed(replace(call, distinct=True))},
    "arraySort($(note))",
    "length($((id - 5) * 0.0))",
    drawn=("arraySort(groupUniqArray({scalar}))",),
    repeatable=False,
    remark="in any order",
)


def _concatenated(call: Call) -> Value:
    separator = (call.levels or call.arguments[1:] or ("''",))[0]
    sql = call.on(as_text(call[0])).fill("@string_agg({0}, {separator})", separator=separator)
    return finished(call, sql, TEXT)


aggregate(
    "groupConcat",
    {"word? | scalar; scalar, word": _concatenated},
    "SELECT $(',')(id), $(name, '-') FROM (SELECT * FROM users ORDER BY id)",
    repeatable=False,
)


def _most_frequent(call: Call) -> Value:
    count = call.levels[0].sql if call.levels else "10"
    values = _listed(replace(call, levels=()))
    counts = "list_aggregate({0}, 'histogram')"
    order = f"list_grade_up(map_values({counts}), 'DESC')"
    sql = once(
        f"coalesce(array_slice(list_select(map_keys({counts}), {order}), 1, {count}), [])", values
    )
    return Value(sql, values.type)


aggregate(
    "topK",
    {"k? | scalar": _most_frequent},
    "SELECT $(1)(status), $(2)(if(id < 4, 'few', 'many')) FROM events",
    repeatable=False,
    remark="the most frequent values, counted exactly",
)


def _of_arrays(name: str, call: Call) -> Value:
    """The aggregate of every element of every row's array."""
    element = call[0].type.parts[0]
    if element.nullable or element.parts:
        raise wrong_type(call[0])
    elements = call.fill("coalesce(flatten(@list({0})), [])")
    if name == "groupArray":
        return Value(elements, call[0].type)
    if name == "groupUniqArray":
        distinct = f"list_distinct({hashed(Value(elements, call[0].type)).sql})"
        return Value(f"CAST({distinct} AS {held(call[0].type)})", call[0].type)
    if name == "uniq" and element.kind is not Kind.FLOAT:
        return Value(f"list_unique({elements})", COUNT)
    if name == "sum" and element.kind is Kind.INT and element.bits < 64:
        return Value(f"coalesce(list_sum({elements}), 0)", integer(64, signed=element.signed))
    if name == "sum" and element.kind is Kind.FLOAT:
        return Value(
            f"coalesce(list_sum({elements}), 0)", replace(DOUBLE, finite=call[0].type.finite)
        )
    raise wrong_type(call[0])


aggregate("sumArray", {"numbers": partial(_of_arrays, "sum")}, "$(nums)")
aggregate("uniqArray, uniqExactArray", {"array": partial(_of_arrays, "uniq")}, "$(tags)")
for _name in ("groupArray", "groupUniqArray"):
    aggregate(
        f"{_name}Array",
        {"array": partial(_of_arrays, _name)},
        "arraySort($(tags))",
        repeatable=False,
    )


def _sum_by_key(call: Call) -> Value:
    """The keys in order and each one's sum, without those whose sum is zero."""
    key, value = (argument.type.parts[0] for argument in call)
    if (
        key.kind not in (Kind.INT, Kind.TEXT)
        or value.kind is not Kind.INT
        or value.bits == 64
        or key.nullable
        or value.nullable
    ):
        raise wrong_type(*call)
    pairs = failing(
        call.fill("len({0}) <> len({1})"),
        "arrays differ in size",
        call.fill(
            "list_transform({0}, lambda one, place: struct_pack(k := one, "
            "v := list_extract({1}, place)))"
        ),
    )
    every = call.fill("coalesce(flatten(@list({pairs})), [])", pairs=pairs)
    total = (
        "list_sum(list_transform({0}, lambda pair: CASE WHEN struct_extract(pair, 'k') = one "
        "THEN struct_extract(pair, 'v') END))"
    )
    keys = "list_sort(list_distinct(list_transform({0}, lambda pair: struct_extract(pair, 'k'))))"
    keys = f"list_filter({keys}, lambda one: {total} <> 0)"
    sql = once(packed([keys, f"list_transform({keys}, lambda one: {total})"]), every)
    return Value(sql, Type(Kind.TUPLE, parts=(array(key), array(integer(64, signed=value.signed)))))


aggregate(
    "sumMap",
    {"array, numbers": _sum_by_key},
    "$([status], [delta]), $(tags, arrayEnumerate(tags))",
    drawn=("sumMap([{key}], [delta])",),
    repeatable=False,
)

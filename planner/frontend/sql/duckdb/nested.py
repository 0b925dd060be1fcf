"""Lists, maps, structs and JSON."""

from dataclasses import replace
from functools import partial

from sqlglot import exp

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Role
from planner.frontend.sql.binding.types import UNKNOWN, Kind, Type, stored_type
from planner.frontend.sql.binding.values import Refuse, Value
from planner.frontend.sql.duckdb.comparisons import agreed
from planner.frontend.sql.duckdb.identity import identity
from planner.frontend.sql.duckdb.table import TABLE, function, operator, rule, same, spelled
from planner.frontend.sql.duckdb.types import OPEN, wrong_type
from planner.frontend.sql.syntax import Node, clauses, in_scope
from planner.ir.tables import column_label

_ELSEWHERE = ("from_", "joins", "with_")


def _listed(call: Call) -> Value:
    return replace(identity(call.on(*agreed(call, call.arguments)), "[{*}]"), items=call.arguments)


def _element(listed: Value, name: str = "element") -> Value:
    return Value(name, listed.type.parts[0] if listed.type.parts else UNKNOWN)


def _with_element(place: int, call: Call) -> Value:
    """The other argument is to be compared with the list's elements, or to join them."""
    agreed(call, [_element(call[place]), call[1 - place]])
    return identity(call)


def _of_two_lists(template: str, call: Call) -> Value:
    return identity(call.on(*agreed(call, call.arguments)), template)


operator("[…]", {"; any...": _listed}, "[level, delta], [tz, now()], [severity], []")
operator("ARRAY", {"; any...": _listed}, "ARRAY[city, note]")
function("list_value, list_pack", {"; any...": _listed}, "$(price, 1)")
operator(
    "x[i]",
    {
        "list, index; text, index": spelled("array_extract({*})"),
        "map, text": spelled("map_extract_value({*})"),
        "struct, word": spelled("struct_extract({*})"),
    },
    "nums[1], tags[-1], city[2], attrs['os'], struct_pack(a := id)['a']",
    "SELECT list(id ORDER BY id)[2] FROM users",
)


def _sliced(call: Call) -> Value:
    """An end that is left out comes as NULL, and so would one that is written so."""
    ends = (
        Value(default, stored_type("INTEGER"), fixed=True) if end.sql == "NULL" else end
        for end, default in zip(call.arguments[1:], ("1", "-1"), strict=True)
    )
    return identity(call.on(call[0], *ends), "array_slice({*})")


operator("x[i:j]", {"list, index, index; text, index, index": _sliced}, "nums[2:], city[:-2]")
same("list_extract, list_element, array_extract", "list, index", "$(nums, 2)")
same("list_slice, array_slice", "list, index, index", "$(nums, 2, -1)")
same("array_length", "list", "$(tags)")
same("list_reverse, list_unique, list_reverse_sort, flatten", "list", "$([nums, [1]])")
same("list_sort, array_sort", "list, order?", "$(nums), $(tags, 'DESC')")
same("list_distinct, array_distinct", "list", "list_sort($(tags))")
same("list_min, list_max, list_count, list_first, list_last", "list", "$(nums), $(tags)")
same("list_sum, list_avg, list_median", "numbers", "$(nums)")
same("array_to_string", "list, word", "$(tags, '+')")
same("range, generate_series", "n, n?, k?", "$(3), $(1, 9, 4)")
function(
    "list_contains, array_contains, list_has, array_has, list_position, list_indexof, "
    "array_position, list_append, array_append",
    {"list, scalar": partial(_with_element, 0)},
    "$(nums, 2), $(tags, 'b')",
)
function("list_prepend, array_prepend", {"scalar, list": partial(_with_element, 1)}, "$(0, nums)")
function(
    "list_concat, list_cat, array_concat, list_has_any, list_has_all, array_has_any, array_has_all",
    {"list, list": partial(_of_two_lists, "")},
    "$(nums, [2, 7])",
)
function("list_intersect", {"list, list": partial(_of_two_lists, "")}, "list_sort($(nums, [2, 7]))")
for _sign, _template in {
    "&&": "list_has_any({0}, {1})",
    "@>": "list_has_all({0}, {1})",
    "<@": "list_has_all({1}, {0})",
}.items():
    operator(_sign, {"list, list": partial(_of_two_lists, _template)}, f"tags {_sign} ['a', 'b']")


def _applied(call: Call) -> tuple[str, Value]:
    """The lambda as SQL, and its body."""
    assert call[1].apply
    element = _element(call[0], f"{call[1].sql}0")
    body = call[1].apply(element)
    return f"lambda {element.sql}: {body.sql}", body


@rule("list_transform, list_apply, array_transform", "list, lambda", "$(nums, lambda x: x * delta)")
def _transformed(call: Call) -> Value:
    how, body = _applied(call)
    type_ = UNKNOWN if body.kind is Kind.UNKNOWN else Type(Kind.ARRAY, parts=(body.type,))
    return Value(f"list_transform({call[0].sql}, {how})", replace(type_, finite=body.type.finite))


@rule("list_filter, array_filter", "list, lambda", "$(tags, lambda x: x <> 'a')")
def _filtered(call: Call) -> Value:
    how, body = _applied(call)
    if body.kind not in (Kind.BOOL, *OPEN):
        raise wrong_type(body)
    return Value(f"list_filter({call[0].sql}, {how})", call[0].type)


same("map_keys, map_values, map_entries, cardinality", "map", "$(attrs)")
same("map_contains, map_extract, element_at, map_extract_value", "map, text", "$(attrs, 'os')")
same("map", "list, list", "$(['a', 'b'], [id, delta])", repeatable=False)


@rule("struct_pack", "any...", "$(a := id, b := tz), {'A': id, b: tz}", repeatable=False)
def _packed(call: Call) -> Value:
    if not all(value.keyword for value in call):
        raise Refuse("each field needs a name, as in `a := 1`")
    fields = (f"{column_label(value.keyword)} := ({{{n}}})" for n, value in enumerate(call))
    return identity(call, f"struct_pack({', '.join(fields)})")


operator("(…)", {"scalar, scalar...": spelled("row({*})")}, "(status, city) > (200, 'M')")
same("row", "scalar...", "$(id, city)")
operator(
    "x.f",
    {"struct, word": spelled("struct_extract({*})")},
    "struct_pack(a := tz).a",
    repeatable=False,
)
same("struct_extract", "struct, word", "$(struct_pack(a := id), 'a')")

operator("->", {"json, path": spelled("json_extract({*})")}, "props -> 'b', props -> '$.a[1]'")
operator("->>", {"json, path": spelled("json_extract_string({*})")}, "props ->> 'os', props ->> 1")
same(
    "json_extract, json_extract_path, json_extract_string, json_extract_path_text, json_value, "
    "json_exists",
    "json, path",
    "$(props, '$.b.x'), $(props, 'n')",
)
same("json_type, json_keys, json_array_length", "json, path?", "$(props), $(props, '$.a')")
same("json_valid", "text; json", "$(note)")
same("json", "json", "$(props)")
same("to_json, json_quote", "any", "$(tags), $(tz), $(severity), $(attrs)")
same("json_array", "; any...", "$(id, note)")
same("json_object", "; (word, any)...", "$('a', id, 'b', tags)")


@rule("unnest", "list", "$(tags)", repeatable=False, remark="once in a SELECT that has no groups")
def _unnested(call: Call) -> Value:
    return Value(call.expand(call[0].sql), _element(call[0]).type)


def check_unnest(select: Node) -> None:
    """DuckDB makes these rows after grouping and windows, and pairs those of several lists."""
    own = (part for part in select.iter_expressions() if part.arg_key not in _ELSEWHERE)
    calls = [
        (part, node) for part in own for node in in_scope(part) if isinstance(node, exp.Anonymous)
    ]
    found = [(part.arg_key, node.sql()) for part, node in calls if node.name.lower() == "unnest"]
    folds = any(TABLE.find(node.name, Role.AGGREGATE, Role.WINDOW) for _, node in calls)
    is_plain = not (folds or clauses(select) & {"group", "having", "qualify"})
    if found and not (is_plain and {*found} == {("expressions", found[0][1])}):
        raise Refuse("unnest is not listed there, or more than once; put it in FROM")

"""Arrays. A place that is not there gives the type's default."""

from dataclasses import replace
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Role
from planner.frontend.sql.binding.types import NULL, TEXT, Kind, Type
from planner.frontend.sql.binding.values import Refuse, Value, failing, fill, once
from planner.frontend.sql.clickhouse.arithmetic import combined
from planner.frontend.sql.clickhouse.coercion import (
    or_default,
    unified,
    widened,
    wrong_type,
)
from planner.frontend.sql.clickhouse.formats import as_text
from planner.frontend.sql.clickhouse.strings import concatenated, sliced
from planner.frontend.sql.clickhouse.table import TABLE, function, operator, rule
from planner.frontend.sql.clickhouse.types import (
    COUNT,
    TEST,
    UINT32,
    UINT64,
    array,
    common,
    packed,
)


def element_of(values: Value) -> Type:
    type_ = values.type.parts[-1]
    return replace(type_, finite=max(type_.finite, values.type.finite))


def array_of(call: Call) -> Value:
    items, type_ = unified(call.arguments) if len(call) else ([], NULL.or_null(False))
    return Value(fill("[{*}]", *items), array(type_), items=call.arguments)


operator("[…]", {"; any...": array_of}, "[level, delta], [1, 2.5], [note], []", strict=False)
function("array", {"any...": array_of}, "$(city, 'x')", strict=False)


def _at(call: Call) -> Value:
    whole, index = call
    type_ = replace(element_of(whole), bounds=None)
    if whole.kind is Kind.MAP:
        kinds = {whole.type.parts[0].kind, index.kind} - {Kind.UNKNOWN}
        if len(kinds) > 1:
            raise wrong_type(*call)
    if index.type.nullable or (index.fixed and not index.constant and whole.kind is Kind.ARRAY):
        raise Refuse("its index must not be Nullable, and an array's starts at 1")
    sql = call.fill(
        "map_extract_value({0}, {1})" if whole.kind is Kind.MAP else "list_extract({0}, {1:BIGINT})"
    )
    return Value(or_default(sql, type_), type_)


_INDEXED = {"array, index; array, int; map, word; map, scalar": _at}
operator("x[i]", _INDEXED, "tags[1], nums[-1], nums[level + 1], attrs['os'], array(5, 6)[2]")
function("arrayElement", _INDEXED, "$(tags, 2)")


def place_of(call: Call) -> str:
    """Of the first element that equals a value, or NULL. Here NULL equals NULL."""
    values, wanted = call
    element = values.type.parts[0]
    if values.kind is Kind.MAP:
        values = Value(fill("map_keys({0})", values), array(element))
    if (
        wanted.kind is not element.kind
        and not {wanted.kind, element.kind} & {Kind.UNKNOWN, Kind.NULL}
        and {wanted.kind, element.kind} != {Kind.TEXT, Kind.ENUM}
    ):
        raise wrong_type(*call)
    if element.kind not in (Kind.INT, Kind.TEXT, Kind.ENUM):
        type_ = common([element, wanted.type])
        values, wanted = widened(values, array(type_)), widened(wanted, type_)
    return fill("list_position({0}, {1})", values, wanted)


function(
    "has",
    {"array, scalar; map, scalar": lambda call: Value(f"{place_of(call)} IS NOT NULL", TEST)},
    "$(tags, 'a'), $([200, 404], status), $(nums, user_id), $(attrs, 'os')",
    strict=False,
)
function(
    "indexOf",
    {"array, scalar": lambda call: Value(f"coalesce({place_of(call)}, 0)", COUNT)},
    "$(tags, 'b')",
    strict=False,
)


def _sets(own: str, call: Call) -> Value:
    values, type_ = unified(call.arguments)
    if type_.parts[0].nullable:
        raise wrong_type(*call)
    return Value(fill(f"{own}({{0}}, {{1}})", *values), TEST)


function("hasAny", {"array, array": partial(_sets, "list_has_any")}, "$(tags, ['a', 'z'])")
function("hasAll", {"array, array": partial(_sets, "list_has_all")}, "$(tags, ['a', 'b'])")


function("arrayConcat", {"array, array...": concatenated}, "$(nums, [0.5])")
function(
    "arrayPushBack",
    {"array, scalar": lambda call: concatenated(call.on(call[0], array_of(call.on(call[1]))))},
    "$(tags, city)",
    strict=False,
)
function("arrayReverse", {"array -> $0": "list_reverse({0})"}, "$(tags)")
function(
    "arraySlice",
    {"array, index, index?": lambda call: Value(sliced(call, "{0}", "len({0})"), call[0].type)},
    "$(nums, 2), $(nums, -2, 1), $(tags, 1, -1)",
)
function("arrayEnumerate", {"array -> Array(UInt32)": "range(1, len({0}) + 1)"}, "$(tags)")
function(
    "range",
    {"n; n, n, k?": lambda call: call.gives(array(common([v.type for v in call])), "range({*})")},
    "$(3), $(2, 300, 100)",
)


def hashed(values: Value) -> Value:
    """The array as a hash table sees it. There -0 is not 0."""
    is_float = element_of(values).kind is Kind.FLOAT
    return replace(values, sql=fill("{0:TEXT[]}", values)) if is_float else values


_ZEROS = "$([latency, -latency])"


@rule("arrayDistinct", "array", "$(tags), $([note, note])", _ZEROS)
def _distinct(call: Call) -> Value:
    first = "list_position({1}, list_extract({1}, place)) = place"
    template = f"list_filter({{0}}, lambda one, place: one IS NOT NULL AND {first})"
    return Value(
        once(template, call[0], hashed(call[0])), array(element_of(call[0]).or_null(False))
    )


@rule("arrayUniq", "array", "$(tags), $([note, city])", _ZEROS)
def _uniq(call: Call) -> Value:
    template = "list_unique({0}) + CAST(list_count({0}) < len({0}) AS INTEGER)"
    return Value(fill(template, hashed(call[0])), UINT32)


@rule("arrayFlatten, flatten", "array", "$([nums, [1]])")
def _flatten(call: Call) -> Value:
    value = call[0]
    while value.type.parts[0].kind is Kind.ARRAY:
        value = Value(f"flatten({value.sql})", element_of(value))
    return value


@rule("arrayStringConcat", "array, word?", "$(tags, ', '), $(nums), $([note, city], '-')")
def _string_concat(call: Call) -> Value:
    if element_of(call[0]).parts:
        raise wrong_type(call[0])
    text = as_text(Value("one", element_of(call[0]))).sql
    texts = call[0].sql if text == "one" else f"list_transform({call[0].sql}, lambda one: {text})"
    return Value(
        fill("coalesce(array_to_string({0}, {1}), '')", texts, call[1] if len(call) > 1 else "''"),
        TEXT,
    )


@rule(
    "arrayJoin",
    "array",
    "SELECT id, arrayJoin(tags) AS tag FROM events WHERE tag != 'a'",
    "SELECT arrayJoin(nums) AS n, count() FROM events GROUP BY n",
    drawn=(),
    repeatable=False,
)
def _array_join(call: Call) -> Value:
    return Value(call.expand(call[0].sql), element_of(call[0]))


@TABLE.rule(
    Role.TABLE,
    "numbers",
    "n; n, n",
    "SELECT number FROM numbers(3)",
    "SELECT number * 2 FROM numbers(5, 2)",
)
def _numbers(call: Call) -> Value:
    first = call.constant(0) if len(call) > 1 else 0
    end = first + call.constant(len(call) - 1)
    type_ = Type(
        Kind.TUPLE, parts=(replace(UINT64, bounds=(first, max(first, end))),), names=("number",)
    )
    return Value(f"SELECT * FROM range({first}, {end})", type_)


def _differences(call: Call) -> Value:
    element, name = element_of(call[0]), "{0}"
    if element.nullable:
        raise wrong_type(call[0])
    before = Value(f"list_extract({name}, greatest(place - 1, 1))", element)
    step = combined("-", call.on(Value("one", element), before))
    sql = (
        f"list_transform({name}, lambda one, place: CASE WHEN place = 1 THEN 0 ELSE {step.sql} END)"
    )
    return Value(once(sql, call[0]), array(step.type))


function("arrayDifference", {"numbers": _differences}, "$(nums)")


@rule("arrayCompact", "array", "$(nums)", _ZEROS)
def _compact(call: Call) -> Value:
    differs = "list_extract({1}, place) IS DISTINCT FROM list_extract({1}, place - 1)"
    template = f"list_filter({{0}}, lambda one, place: place = 1 OR {differs})"
    return Value(once(template, call[0], hashed(call[0])), call[0].type)


function("arrayPopBack", {"array -> $0": "array_slice({0}, 1, len({0}) - 1)"}, "$(nums)")
function("arrayPopFront", {"array -> $0": "array_slice({0}, 2, len({0}))"}, "$(nums)")
function(
    "countEqual",
    {
        "array, scalar": lambda call: Value(
            fill(
                "len(list_filter({0}, lambda one: one IS NOT DISTINCT FROM {1}))", *_checked(call)
            ),
            COUNT,
        )
    },
    "$(tags, 'a')",
    strict=False,
)


def _checked(call: Call) -> Call:
    if element_of(call[0]).kind is not call[1].kind or call[1].kind not in (Kind.INT, Kind.TEXT):
        raise wrong_type(*call)
    return call


@rule("arrayZip", "array, array...", "$(mapKeys(attrs), mapValues(attrs))", repeatable=False)
def _zip(call: Call) -> Value:
    cells = packed([f"list_extract({{{n}}}, place)" for n in range(len(call))])
    differ = " OR ".join(f"len({{0}}) <> len({{{n}}})" for n in range(1, len(call)))
    sql = failing(
        differ, "arrays differ in size", f"list_transform({{0}}, lambda one, place: {cells})"
    )
    return Value(once(sql, *call), array(Type(Kind.TUPLE, parts=tuple(map(element_of, call)))))

"""Arrays, tuples and maps. A place that is not there gives the type's default."""

from dataclasses import replace
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Role
from planner.frontend.sql.binding.types import DOUBLE, NULL, TEXT, Finite, Kind, Type
from planner.frontend.sql.binding.values import Refuse, Value, failing, fill, once
from planner.frontend.sql.clickhouse.arithmetic import combined
from planner.frontend.sql.clickhouse.coercion import (
    as_test,
    or_default,
    unified,
    widened,
    wrapped,
    wrong_type,
)
from planner.frontend.sql.clickhouse.comparisons import sorted_by
from planner.frontend.sql.clickhouse.formats import as_text
from planner.frontend.sql.clickhouse.strings import concatenated, sliced
from planner.frontend.sql.clickhouse.table import TABLE, function, operator, rule
from planner.frontend.sql.clickhouse.types import (
    COUNT,
    TEST,
    UINT32,
    UINT64,
    array,
    bounds_of,
    common,
    integer,
    packed,
)


def element_of(values: Value) -> Type:
    type_ = values.type.parts[-1]
    return replace(type_, finite=max(type_.finite, values.type.finite))


def _array(call: Call) -> Value:
    items, type_ = unified(call.arguments) if len(call) else ([], NULL.or_null(False))
    return Value(fill("[{*}]", *items), array(type_), items=call.arguments)


def _tuple(call: Call) -> Value:
    type_ = Type(Kind.TUPLE, parts=tuple(value.type for value in call))
    return Value(packed([value.sql for value in call]), type_, items=call.arguments)


operator("[…]", {"; any...": _array}, "[level, delta], [1, 2.5], [note], []", strict=False)
function("array", {"any...": _array}, "$(city, 'x')", strict=False)
operator("(…)", {"any, any...": _tuple}, "(id, city, ok = 1)", strict=False)
function("tuple", {"any...": _tuple}, "$(id, note)", strict=False)


def part(whole: Value, place: int) -> Value:
    if not 0 <= place < len(whole.type.parts):
        raise Refuse("the tuple has no such part")
    return Value(fill(f"struct_extract({{0}}, 'f{place + 1}')", whole), whole.type.parts[place])


function(
    "tupleElement",
    {"tuple, k": lambda call: part(call[0], call.constant(1) - 1)},
    "$((id, city), 2)",
)


def _numbered_part(call: Call) -> Value:
    if not call.constant(1).isdecimal():
        raise Refuse("a tuple's part is listed only by its number")
    return part(call[0], int(call.constant(1)) - 1)


operator(
    "x.f",
    {"tuple, word": _numbered_part},
    "tuple(id, city).2, arrayMap(x -> x.1, [(id, city)])",
    drawn=("tuple({any}, {any}).2",),
    repeatable=False,
)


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
function(
    "mapKeys",
    {"map": lambda call: call.gives(array(call[0].type.parts[0]), "map_keys({0})")},
    "$(attrs)",
)
function(
    "mapValues",
    {"map": lambda call: call.gives(array(element_of(call[0])), "map_values({0})")},
    "$(attrs)",
)


def _place(call: Call) -> str:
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
    {"array, scalar; map, scalar": lambda call: Value(f"{_place(call)} IS NOT NULL", TEST)},
    "$(tags, 'a'), $([200, 404], status), $(nums, user_id), $(attrs, 'os')",
    strict=False,
)
function(
    "mapContains, mapContainsKey",
    {"map, text": lambda call: Value(f"{_place(call)} IS NOT NULL", TEST)},
    "$(attrs, 'os')",
    strict=False,
)
function(
    "indexOf",
    {"array, scalar": lambda call: Value(f"coalesce({_place(call)}, 0)", COUNT)},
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
    {"array, scalar": lambda call: concatenated(call.on(call[0], _array(call.on(call[1]))))},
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


@rule("arrayDistinct", "array", "$(tags), $([note, note])")
def _distinct(call: Call) -> Value:
    sql = once(
        "list_filter({0}, lambda one, place: one IS NOT NULL AND list_position({0}, one) = place)",
        call[0],
    )
    return Value(sql, array(element_of(call[0]).or_null(False)))


function(
    "arrayUniq",
    {"array -> UInt32": "list_unique({0}) + CAST(list_count({0}) < len({0}) AS INTEGER)"},
    "$(tags), $([note, city])",
)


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


def _mapped(call: Call) -> tuple[str, Value]:
    """The lambda as SQL up to its body, and its body. Without one, each element is its own."""
    if call[0].kind is not Kind.LAMBDA:
        return "lambda one: ", Value("one", element_of(call[0]))
    assert call[0].apply
    name = call[0].sql
    if len(call) == 2:
        return f"lambda {name}: ", call[0].apply(Value(name, element_of(call[1])))
    # With several arrays it is given each one's element at the last one's place.
    others = (
        Value(f"list_extract({v.sql}, {name}place)", element_of(v)) for v in call.arguments[1:-1]
    )
    body = call[0].apply(*others, Value(name, element_of(call[-1])))
    return f"lambda {name}, {name}place: ", body


@rule(
    "arrayMap",
    "lambda, array...",
    "$(x -> x * delta, nums), $(x -> $(y -> x + y, nums), nums)",
    "$((x, n) -> x * n, nums, arrayEnumerate(nums))",
)
def _map(call: Call) -> Value:
    head, body = _mapped(call)
    sql = f"list_transform({call[-1].sql}, {head}{body.sql})"
    for other in call.arguments[1:-1]:
        sql = failing(fill("len({0}) <> len({1})", other, call[-1]), "arrays differ in size", sql)
    return Value(sql, array(body.type))


@rule("arrayFilter", "lambda, array", "$(x -> x != 'a', tags)")
def _filter(call: Call) -> Value:
    head, body = _mapped(call)
    is_small = body.kind in (Kind.BOOL, Kind.UNKNOWN) or body.type.or_null(False) == integer(
        8, signed=False
    )
    if not is_small:
        raise Refuse("its lambda must give a test")
    return Value(f"list_filter({call[-1].sql}, {head}{(as_test(body) or body).sql})", call[-1].type)


def _of_passing(template: str, type_: Type, call: Call) -> Value:
    return Value(fill(template, _filter(call), call[-1]), type_)


function(
    "arrayExists",
    {"lambda, array": partial(_of_passing, "len({0}) > 0", TEST)},
    "$(x -> x > 1, nums)",
)
function(
    "arrayAll",
    {"lambda, array": partial(_of_passing, "len({0}) = len({1})", TEST)},
    "$(x -> x > 1, nums)",
)
function(
    "arrayCount", {"lambda, array": partial(_of_passing, "len({0})", COUNT)}, "$(x -> x > 1, nums)"
)
for _name, _index in (("arrayFirst", 1), ("arrayLast", -1)):
    function(
        _name,
        {
            "lambda, array": partial(
                lambda index, call: Value(
                    or_default(f"list_extract({_filter(call).sql}, {index})", element_of(call[1])),
                    element_of(call[1]),
                ),
                _index,
            )
        },
        "$(x -> x > 1, nums)",
    )


def _sorted(descending: bool, call: Call) -> Value:
    head, key = _mapped(call)
    sql, descends = sorted_by(key, descending=descending)
    if sql == "one":
        direction = "DESC" if descending else "ASC"
        return call.gives(call[0].type, f"list_sort({{0}}, '{direction}', 'NULLS LAST')")
    keys = f"list_transform({call[-1].sql}, {head}{sql})"
    order = f"list_grade_up({keys}, '{'DESC' if descends else 'ASC'}', 'NULLS LAST')"
    return Value(f"list_select({call[-1].sql}, {order})", call[-1].type)


function(
    "arraySort",
    {"array; lambda, array": partial(_sorted, False)},
    "$(tags), $(x -> -x, nums), $([severity, severity])",
)
function(
    "arrayReverseSort",
    {"array; lambda, array": partial(_sorted, True)},
    "$(nums), $([delta / level, 1])",
)


def _folded(name: str, call: Call) -> Value:
    values = _map(call) if len(call) > 1 else call[0]
    element = element_of(values)
    if element.kind is Kind.BOOL and not element.nullable:
        values, element = (
            Value(f"CAST({values.sql} AS INTEGER[])", array(UINT32)),
            integer(8, signed=False),
        )
    if (
        element.nullable
        or element.kind not in (Kind.INT, Kind.FLOAT)
        or element.finite is Finite.NOT_ALWAYS
    ):
        raise wrong_type(values)
    sql = fill(f"coalesce(list_{name}({{0}}), 0)", values)
    if name in ("min", "max"):
        return Value(sql, replace(element, bounds=None))
    if name == "avg" or element.kind is Kind.FLOAT:
        return Value(sql, DOUBLE)
    low, high = bounds_of(element)
    return wrapped(sql, integer(64, signed=element.signed), (low << 24, high << 24))


for _name in ("sum", "min", "max", "avg"):
    function(
        f"array{_name.title()}",
        {"numbers; lambda, array": partial(_folded, _name)},
        "$(nums), $(x -> x / 2, nums)",
    )
function("arrayCumSum", {"numbers": lambda call: _running(call)}, "$(nums)")


def _running(call: Call) -> Value:
    total = _folded("sum", call.on(Value("array_slice({0}, 1, place)", call[0].type)))
    return Value(
        once(f"list_transform({{0}}, lambda one, place: {total.sql})", call[0]), array(total.type)
    )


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
function(
    "arrayCompact",
    {
        "array": lambda call: Value(
            once(
                "list_filter({0}, lambda one, place: place = 1 OR one IS DISTINCT "
                "FROM list_extract({0}, place - 1))",
                call[0],
            ),
            call[0].type,
        )
    },
    "$(nums)",
)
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


@rule("map", "(word, scalar)...", "$('a', level, 'b', delta), $('Oslo', 1)[city]", strict=False)
def _map_of(call: Call) -> Value:
    keys, values = (_array(call.on(*call.arguments[n::2])) for n in (0, 1))
    if (
        len({key.constant for key in call.arguments[::2]}) * 2 < len(call)
        or element_of(values).kind is Kind.NULL
    ):
        raise Refuse("its keys must differ, and its values have a type")
    return Value(
        fill("map({0}, {1})", keys, values), Type(Kind.MAP, parts=(TEXT, element_of(values)))
    )


@rule(
    "arrayReduce",
    "word, numbers",
    "$('max', nums), $('sum', nums)",
    drawn=("arrayReduce('min', {numbers})",),
    repeatable=False,
)
def _reduce(call: Call) -> Value:
    if call.constant(0) not in ("min", "max", "sum"):
        raise Refuse("it is listed for 'min', 'max' and 'sum'")
    return _folded(call.constant(0), call.on(call[1]))


@rule("arrayZip", "array, array...", "$(mapKeys(attrs), mapValues(attrs))", repeatable=False)
def _zip(call: Call) -> Value:
    cells = packed([f"list_extract({{{n}}}, place)" for n in range(len(call))])
    differ = " OR ".join(f"len({{0}}) <> len({{{n}}})" for n in range(1, len(call)))
    sql = failing(
        differ, "arrays differ in size", f"list_transform({{0}}, lambda one, place: {cells})"
    )
    return Value(once(sql, *call), array(Type(Kind.TUPLE, parts=tuple(map(element_of, call)))))

"""What maps, filters, sorts or folds an array, perhaps through a lambda."""

from dataclasses import replace
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Role
from planner.frontend.sql.binding.types import DOUBLE, Finite, Kind, Type
from planner.frontend.sql.binding.values import Refuse, Value, failing, fill, once
from planner.frontend.sql.clickhouse.arrays import element_of
from planner.frontend.sql.clickhouse.coercion import (
    as_test,
    or_default,
    wrapped,
    wrong_type,
)
from planner.frontend.sql.clickhouse.comparisons import sorted_by
from planner.frontend.sql.clickhouse.table import TABLE
from planner.frontend.sql.clickhouse.types import (
    COUNT,
    TEST,
    UINT32,
    array,
    bounds_of,
    integer,
)

# NULL is no array to these, and fails.
function = partial(TABLE.add, Role.FUNCTION, strict=False)
rule = partial(TABLE.rule, Role.FUNCTION, strict=False)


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

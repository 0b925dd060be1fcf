"""Tuples, whose parts go by their numbers."""

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import Kind, Type
from planner.frontend.sql.binding.values import Refuse, Value, fill
from planner.frontend.sql.clickhouse.table import function, operator
from planner.frontend.sql.clickhouse.types import (
    packed,
)


def _tuple(call: Call) -> Value:
    type_ = Type(Kind.TUPLE, parts=tuple(value.type for value in call))
    return Value(packed([value.sql for value in call]), type_, items=call.arguments)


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

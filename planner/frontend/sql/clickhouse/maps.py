"""Maps. `x[i]` and `has` take arrays too, and are listed with those."""

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import TEXT, Kind, Type
from planner.frontend.sql.binding.values import Refuse, Value, fill
from planner.frontend.sql.clickhouse.arrays import array_of, element_of, place_of
from planner.frontend.sql.clickhouse.table import function, rule
from planner.frontend.sql.clickhouse.types import (
    TEST,
    array,
)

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


function(
    "mapContains, mapContainsKey",
    {"map, text": lambda call: Value(f"{place_of(call)} IS NOT NULL", TEST)},
    "$(attrs, 'os')",
    strict=False,
)


@rule("map", "(word, scalar)...", "$('a', level, 'b', delta), $('Oslo', 1)[city]", strict=False)
def _map_of(call: Call) -> Value:
    keys, values = (array_of(call.on(*call.arguments[n::2])) for n in (0, 1))
    if (
        len({key.constant for key in call.arguments[::2]}) * 2 < len(call)
        or element_of(values).kind is Kind.NULL
    ):
        raise Refuse("its keys must differ, and its values have a type")
    return Value(
        fill("map({0}, {1})", keys, values), Type(Kind.MAP, parts=(TEXT, element_of(values)))
    )

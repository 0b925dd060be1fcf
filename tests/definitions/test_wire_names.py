"""Nothing that is stored or hashed depends on what a class is called."""

from dataclasses import fields, is_dataclass
from enum import Enum
from typing import get_args, get_type_hints

from planner import operators as op
from planner.frontend.promql import lower
from planner.ir.operator import OPERATORS
from planner.ir.time import PanelWindow
from planner.ir.wire import wire_name


def kinds_in(hint, found):
    if isinstance(hint, type) and hint not in found and hint is not op.Accumulator:
        if issubclass(hint, Enum) or is_dataclass(hint):
            found.add(hint)
        if is_dataclass(hint):
            hints = get_type_hints(hint)
            for field in fields(hint):
                kinds_in(hints[field.name], found)
    for inner in get_args(hint):
        kinds_in(inner, found)
    return found


def test_whatever_an_operator_holds_has_a_wire_name_of_its_own():
    kinds = kinds_in(tuple[*OPERATORS.values(), PanelWindow], set())
    assert len({wire_name(kind) for kind in kinds}) == len(kinds) > len(OPERATORS) + 10


def test_a_key_is_what_the_first_release_made():
    text = 'sum by (a) (rate(x{b=~"c"}[5m] @ end())) / on (a) group_left y'
    assert lower(text).key.hex() == "7ed66345b8a8c03d8bd69e1c05266869"

"""What a query, as it is written, reads of each of its subexpressions."""

from typing import NamedTuple

from planner.ir.expr import Expr
from planner.ir.time import Demand


class Read(NamedTuple):
    result: Expr
    demand: Demand


def below(read: Read) -> list[Read]:
    needed = read.result.operator.input_demand(read.demand)
    return [Read(operand, needed) for operand in read.result.inputs]

"""The part of a SQL query that is left to DuckDB."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import log2

from planner.ir.contract import ANY_ERROR, NO_ERROR, Contract
from planner.ir.expr import Expr, ValueType
from planner.ir.operator import (
    Costs,
    QueryOperator,
    Shapes,
    Stepwise,
    not_in_runtime,
    operator,
)
from planner.ir.plan import Computation, Placement
from planner.ir.selection import (
    Parameter,
)
from planner.ir.shape import Shape
from planner.ir.wire import stored_as


@stored_as("Relation")
@dataclass(frozen=True, slots=True)
class Relation:
    """What a residual query reads as one table.

    With `values`, it takes one vector for each. It has a row for each group that any of them has,
    or exactly one row if there are no `keys`. Its columns are k0, k1, … and v0, v1, …, with NULL
    for an absent label or value. Without, it takes one range, and is those rows of the table.
    """

    table: str
    keys: tuple[str, ...] = ()
    """The labels that tell groups apart."""
    values: tuple[str, ...] = ()
    """For each vector, an aggregate over the table that has its type. It is never evaluated."""

    @property
    def width(self) -> int:
        """How many inputs it takes."""
        return len(self.values) or 1


@operator("Remainder")
class ResidualQuery(Stepwise, QueryOperator):
    """What is left of a SQL query above its aggregates, as a query in DuckDB's SQL.

    It reads `relations` as the tables input_0, input_1, …, and the evaluation's time as `$now`.
    """

    sql: str
    relations: tuple[Relation, ...] = ()
    verbatim: tuple[bool, ...] = ()
    """For each input, whether its values are only shown, and decide nothing else."""
    parameters: tuple[Parameter, ...] = ()
    """The dashboard variables that `sql` still has as `${name}`."""

    kernel = not_in_runtime  # It needs the executor's database.

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return len(types) == len(self.verbatim) == sum(table.width for table in self.relations)

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return ValueType.TABLE

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        return Shape(max((shape.series for shape in inputs), default=1.0))

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        """Joins, window functions and orderings each cost about a sort."""
        values = sum(costs.estimator.shape(operand).series for operand in node.operands)
        return values * (costs.units.process_value + log2(values) * costs.units.sort_comparison)

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        carries = tuple(ANY_ERROR if shown else NO_ERROR for shown in self.verbatim)
        return Contract(carries, exclusive=True)

    def detail(self) -> str:
        return self.sql

    def text(self, inputs: Sequence[Expr]) -> str:
        tables = ", ".join(operand.text for operand in inputs)
        return f"{self.sql} over ({tables})" if inputs else self.sql

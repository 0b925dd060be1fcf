"""What a residual query reads: groups that are aggregated beneath it, and plain rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from planner import operators as op
from planner.frontend.sql.filters import Filter, filter_of
from planner.frontend.sql.rows import TableRows
from planner.ir.expr import Expr
from planner.ir.facts import Table
from planner.ir.selection import Matcher, Parameter, Reading, Rows, Selection

GROUPS = "g"
"""The alias of an input of groups, so that no name of the user's hides one of its columns."""


def own_column(name: str) -> exp.Column:
    return exp.column(name, GROUPS)


@dataclass(frozen=True, slots=True)
class Input:
    relation: op.Relation
    exprs: tuple[Expr, ...]
    is_top: bool = False
    """Whether its one aggregate already holds just the rows that ORDER BY and LIMIT would keep."""


@dataclass(frozen=True, slots=True)
class Setting:
    """What a query is lowered in, and the inputs that have been made for it."""

    tables: Mapping[str, Table]
    offset: int
    datasource: str
    parameters: Mapping[str, Parameter]
    inputs: list[Input] = field(default_factory=list)

    def filter(self, rows: TableRows) -> Filter:
        return filter_of(rows, self.parameters, self.offset)

    def range(
        self, table: str, kept: Filter, reading: Reading, value: str = "1", *more: Matcher
    ) -> Expr:
        rows = Rows(kept.time, reading, value)
        selection = Selection(table, kept.matchers + more, (), self.datasource, rows)
        return Expr(op.Range(kept.window), (Expr(op.Scan(selection)),))

    def stand_in(self, made: Input) -> exp.Table:
        """A table that stands for the input. It gets its name once all of them are known."""
        table = exp.Table(this=exp.to_identifier("input"))
        table.meta["input"] = len(self.inputs)
        self.inputs.append(made)
        return table

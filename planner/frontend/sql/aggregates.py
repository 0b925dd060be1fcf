"""One aggregate call over a table's rows, as an expression."""

from dataclasses import dataclass, replace

from sqlglot import exp

from planner import operators as op
from planner.analysis.statistics import QUANTILES
from planner.frontend.sql.filters import Filter, matchers_of, not_null
from planner.frontend.sql.inputs import Setting
from planner.frontend.sql.rows import OtherShape, TableRows
from planner.frontend.sql.statistics import FINITE, STATISTICS
from planner.frontend.sql.syntax import Node, called, numeric, operands, sql, varies
from planner.functions.frequency import Frequency
from planner.ir.expr import Expr
from planner.ir.selection import Grouping, Matcher, Reading

OVER_COUNTS = "over counts: "
"""Starts the name of a call that stands for an idiom. There NULL is a value like any other."""

_TIMESTAMPS = (exp.DType.TIMESTAMP, exp.DType.TIMESTAMPNTZ, exp.DType.TIMESTAMPTZ)
_NUMBERS = exp.DataType.NUMERIC_TYPES


@dataclass(frozen=True, slots=True)
class Cell:
    """An aggregate's value for each group."""

    expr: Expr
    typed_as: str
    misses: tuple[Matcher, ...] | None
    """What picks out the rows of the groups that it lacks. None is for any row."""
    empty: int | None = None
    """Its value for a group that it lacks."""
    is_time: bool = False
    """Whether it is a time, in microseconds since the epoch."""


@dataclass(frozen=True, slots=True)
class Groups:
    """The groups of one SELECT."""

    setting: Setting
    rows: TableRows
    kept: Filter
    grouping: Grouping

    def count(self, *more: Matcher) -> Cell:
        return Cell(self._fold("count", Reading.NUMBER, "1", more), "count(*)", (), empty=0)

    def cell(self, node: Node) -> Cell:
        if not isinstance(node, exp.Filter):
            return self._unfiltered(node)
        test = self.rows.resolve(node.expression.this, timed=True)
        if any(map(varies, test.walk())):
            return replace(self._within(node.expression).cell(node.this), misses=None)
        tests = operands(test)
        more = tuple(matchers_of(tests, self.rows, self.setting.parameters))
        narrower = replace(self, kept=replace(self.kept, matchers=self.kept.matchers + more))
        return replace(narrower.cell(node.this), misses=None)

    def _within(self, where: Node) -> "Groups":
        """The same groups over a part of the window."""
        rows = self.rows.filtered(where)
        kept, whole = self.setting.filter(rows), self.kept.window
        if kept.time != self.kept.time or whole.at is not None or kept.window.offset < whole.offset:
            raise OtherShape
        return replace(self, rows=rows, kept=kept)

    def _unfiltered(self, node: Node) -> Cell:
        name = called(node).removeprefix(OVER_COUNTS)
        over_counts = name != called(node)
        if (name not in STATISTICS and not over_counts) or not node.expressions:
            raise OtherShape
        name = STATISTICS[name] if name.endswith("int64") else name
        argument, *levels = node.expressions
        argument = argument.expressions[0] if called(argument) == FINITE else argument
        if isinstance(argument, exp.Star) and name == "count":
            return replace(self.count(), empty=None) if over_counts else self.count()
        if isinstance(argument, exp.Distinct):
            if name != "count" or len(argument.expressions) > 1:
                raise OtherShape
            name, argument = Frequency.DISTINCT.value, argument.expressions[0]
        value = self.rows.resolve(argument)
        nullable = self.rows.nullable(value) and not_null(value) not in self.kept.matchers
        nullable &= sql(value) != self.kept.time or not self.kept.window.has_old_end
        misses = (not_null(value, wanted=False),) if nullable and not over_counts else ()
        present = (not_null(value),) if misses else ()
        if name in tuple(Frequency):
            expr = self._fold(name, Reading.IDENTITY, sql(value), present)
            if name == Frequency.DISTINCT:
                return Cell(expr, "count(*)", misses, empty=0)
            return Cell(expr, "avg(1)", misses, empty=None if over_counts else 0)

        kind, text = self.rows.type_of(value), sql(value)
        if name == "count" and kind not in _NUMBERS:
            return replace(self.count(*present), misses=misses)
        is_time = name in ("min", "max") and (kind in _TIMESTAMPS or text == self.kept.time)
        if is_time and kind is not exp.DType.DATE:
            text = f"epoch_us({text})"
        elif not _is_number(name, value, kind):
            raise OtherShape
        statistic = STATISTICS[name]
        phis = [numeric(each) for each in levels]
        if len(phis) != (statistic in QUANTILES) or not all(
            p is not None and 0 <= p <= 1 for p in phis
        ):
            raise OtherShape
        # A NULL gives no sample, so a test for it would only hide sharing.
        given = tuple(each for each in self.kept.matchers if each != not_null(value))
        plain = replace(self, kept=replace(self.kept, matchers=given))
        return Cell(
            plain._fold(statistic, Reading.NUMBER, text, (), *phis),
            f"min({text})" if name == "quantile_exact" else f"{name}({text}{', 0.5' * len(phis)})",
            None if statistic.endswith("_samp") else misses,
            0 if name == "count" else None,
            is_time,
        )

    def _fold(
        self, name: str, reading: Reading, value: str, more: tuple[Matcher, ...], *phi: float | None
    ) -> Expr:
        values = self.setting.range(self.rows.name, self.kept, reading, value, *more)
        return Expr(op.Aggregate(name, self.grouping, (*phi, None)), (values,))


def _is_number(name: str, value: Node, kind: exp.DType) -> bool:
    """What has no known type is taken to be a number, if it is added up or is a plain column."""
    if kind is exp.DType.UNKNOWN:
        return name not in ("min", "max") or isinstance(value, exp.Column)
    if name == "quantile_cont" and kind is exp.DType.DECIMAL:
        return False  # DuckDB interpolates in the decimal, and truncates.
    return kind in _NUMBERS or (kind is exp.DType.BOOLEAN and name == "sum")

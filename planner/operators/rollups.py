"""What only a plan for ClickHouse has: its own queries, and materialized views."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from planner.ir.contract import Carries, Contract
from planner.ir.deployment import UnitCosts
from planner.ir.expr import Expr, ValueType
from planner.ir.operator import (
    Costs,
    Physical,
    QueryOperator,
    Shapes,
    Stepwise,
    Store,
    StoreReader,
    not_in_runtime,
    operator,
)
from planner.ir.plan import Computation, Placement
from planner.ir.rollups import Reading, Rollup, State
from planner.ir.shape import Shape
from planner.ir.time import SECOND, Grid, format_duration

_BATCH_ROWS, _BATCH_SECONDS = 10_000, (1, 30)
"""An insert is taken to wait for this many rows, for a time between these."""


class _OnClickHouse(Stepwise):
    __slots__ = ()
    kernel = not_in_runtime

    def contract(self, node: Computation, shapes: Shapes) -> Contract:
        return Carries.NOTHING.contract(node, shapes)


@operator("ClickHouseQuery")
class ClickHouseQuery(_OnClickHouse, QueryOperator):
    """A query, over those of its SELECTs that a rollup could answer. The rest of its work is the
    same in every plan, and is not priced."""

    sql: str

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return all(kind is ValueType.TABLE for kind in types)

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return ValueType.TABLE

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        return Shape()

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        return 0.0

    def detail(self) -> str:
        return " ".join(self.sql.split())

    def text(self, inputs: Sequence[Expr]) -> str:
        return self.detail()


@operator("AggregateTable")
class AggregateTable(_OnClickHouse, QueryOperator):
    """A SELECT's aggregates, from the table's own rows."""

    reading: Reading

    reads_data = True

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return not types

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return ValueType.TABLE

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        return Shape()

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        return scan_work(self.reading, self.reading.span, costs.units)

    def detail(self) -> str:
        reading = self.reading
        window = format_duration(round(reading.span) * SECOND)
        keys = (dimension.whole.sql for dimension in reading.dimensions)
        return _described(reading.states, keys, f"{'.'.join(reading.table.name)}[{window}]")

    def text(self, inputs: Sequence[Expr]) -> str:
        return self.detail()


@operator("MaterializedView")
class MaterializedView(_OnClickHouse, Store):
    """A rollup, which each insert adds to. It is on disk, which is not priced."""

    rollup: Rollup

    reads_data = True

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return not types

    def result_type(self, inputs: Sequence[Expr]) -> ValueType:
        return ValueType.STORE

    def shape(self, expr: Expr, inputs: Sequence[Shape], shapes: Shapes) -> Shape:
        return Shape(self.rollup.rows_per_second * self.rollup.period)

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        return self.rollup.width * insert_work(self.rollup, costs.units)

    def kept_bytes(
        self, node: Computation, placement: Placement, retention: int, costs: Costs
    ) -> float:
        return 0.0

    def detail(self) -> str:
        rollup = self.rollup
        panes = f" in panes of {format_duration(rollup.width * SECOND)}" * bool(rollup.time)
        keys = (key.sql for key in rollup.keys)
        return _described(rollup.states, keys, ".".join(rollup.table.name) + panes)

    def text(self, inputs: Sequence[Expr]) -> str:
        return f"view of {self.detail()}"


@operator("ReadView")
class ReadView(_OnClickHouse, Physical, StoreReader):
    """A SELECT's aggregates, from a rollup's whole panes and the table's ragged ends."""

    has_layout = True

    def accepts(self, types: tuple[ValueType, ...]) -> bool:
        return types == (ValueType.STORE,)

    def store_times(self, steps: Grid) -> Grid | None:
        return None  # Whatever the time, the table gives the ends.

    def work(self, node: Computation, placement: Placement, costs: Costs) -> float:
        select, view = node.result.operator, node.operands[0].operator
        assert isinstance(select, AggregateTable)
        assert isinstance(view, MaterializedView)
        return read_work(select.reading, view.rollup, costs.units)


def scan_work(reading: Reading, span: float, units: UnitCosts) -> float:
    """To aggregate one stretch of the table. Beside it, only the time column is read."""
    wanted = min(reading.table.rows, reading.table.rows_per_second * span) * reading.share
    beside = min(reading.slack, reading.table.rows * reading.share - wanted)
    folded = _folded(reading.states) + len(reading.dimensions)
    per_row = reading.columns * units.clickhouse_scan_value + folded * units.clickhouse_fold_value
    return wanted * per_row * (not reading.counts_by_index) + beside * units.clickhouse_scan_value


def read_work(reading: Reading, rollup: Rollup, units: UnitCosts) -> float:
    rows = rollup.rows_per_second * max(reading.span, rollup.period)
    per_row = (len(reading.states) + len(reading.dimensions) + 1) * units.clickhouse_merge_state
    per_row += _items(reading.states, rollup.reduction) * units.clickhouse_merge_item
    ends = scan_work(reading, min(reading.span, rollup.width / 2), units)
    return units.clickhouse_read_view + rows * per_row + reading.ragged_edges(rollup.width) * ends


def insert_work(rollup: Rollup, units: UnitCosts) -> float:
    """For a second's inserts: each is grouped, written as a part, and merged later."""
    rate = rollup.table.rows_per_second
    batch = max(1.0, rate * min(max(_BATCH_ROWS / rate, _BATCH_SECONDS[0]), _BATCH_SECONDS[1]))
    panes = max(1.0, batch / rate / rollup.period)
    written = panes * rollup.groups(batch / panes)
    grouping = batch * (_folded(rollup.states) + len(rollup.keys) + 1) * units.clickhouse_fold_value
    writing = written * (len(rollup.states) + len(rollup.keys) + 1) * units.clickhouse_write_value
    writing += written * _items(rollup.states, batch / written) * units.clickhouse_merge_item
    return rate / batch * (units.clickhouse_write_part + grouping + writing)


def _folded(states: Sequence[State]) -> float:
    """In additions. The ratios are those of `uniq` and `quantileTiming` to `sum`."""
    return sum(18 if state.is_set else 1 if state.most_items == 1 else 7 for state in states)


def _items(states: Sequence[State], rows: float) -> float:
    """In items of a set, each of which takes as long to merge as 12 bins do."""
    return sum((min(state.most_items, rows) - 1) / (1 if state.is_set else 12) for state in states)


def _described(states: Iterable[State], keys: Iterable[str], source: str) -> str:
    return (
        f"{', '.join(state.sql for state in states) or 'groups'} by ({', '.join(keys)}) of {source}"
    )

"""The terms of a plan's cost: the prices from which each operator works out its own."""

from math import log2

from planner import operators as op
from planner.cardinality import Estimator
from planner.ir.deployment import Engine
from planner.ir.expr import Expr
from planner.ir.plan import Computation, Placement, Size, Timing
from planner.ir.schedule import Maintenance
from planner.ir.time import Grid
from planner.ir.workload import Workload
from planner.operators.kept_steps import FIELD_BYTES
from planner.optimizer.cost.sketches import listed_groups, sketch_items
from planner.optimizer.serving import Serving
from planner.sketches import FAMILIES
from planner.sketches.top_k import HEAP_ENTRY_BYTES

SKETCH_BYTES = 32
"""A sketch's header: its count, its extremes, and the counts of NaN and infinities."""
RECORDED_SERIES_BYTES = 4096
"""What Prometheus holds in memory for a live series: its labels, postings and open chunk."""


class CostModel:
    def __init__(self, workload: Workload) -> None:
        self.units = workload.deployment.unit_costs
        self.lookback = workload.deployment.lookback
        self.estimator = Estimator.of(workload.facts)
        self._serving = Serving(workload) if workload.deployment.engine is Engine.SERVE else None
        self._known_items: dict[tuple[Expr, Size, int | None], float] = {}

    def cpu(self, computation: Computation, placement: Placement) -> float:
        """A node's work per run, times its runs per second.

        What reads no data is free, so that a `vector(0)` never ties two queries together.
        """
        if not computation.result.reads_data:
            return 0.0
        runs = placement.context.runs_per_second
        if isinstance(placement.context, Maintenance):
            # Maintenance cannot know which values of a dashboard's variables will be asked for.
            runs *= self.estimator.shape(computation.result).bindings
        if placement.timing is Timing.INGESTION:
            runs *= self.units.ingestion_weight
        if self._serving:
            return runs * self._serving.work(computation, placement, self)
        return runs * computation.operator.work(computation, placement, self)

    def memory(self, store: Computation, placement: Placement, retention: int) -> float:
        return self.units.keep_byte_second * self.kept_bytes(store, placement, retention)

    def samples_written(self, result: Expr, steps: float) -> float:
        """The CPU for a recording rule, old or new, to store its result that many times."""
        return steps * self.estimator.shape(result).series * self.units.read_sample

    def series_written(self, result: Expr) -> float:
        """The bytes that hold the series of a recording rule, old or new, read or not."""
        return self.estimator.shape(result).series * RECORDED_SERIES_BYTES

    def kept_bytes(self, store: Computation, placement: Placement, retention: int) -> float:
        assert isinstance(store.operator, op.Store)
        return store.operator.kept_bytes(store, placement, retention, self)

    def outputs(self, node: Computation, placement: Placement) -> float:
        """How many values or states one run gives."""
        if isinstance(node.result.operator, op.Panes):
            assert node.layout is not None
            return placement.demand.steps * self.states_in_pane(node.result, node.layout)
        return placement.demand.steps * self.estimator.shape(node.result).series

    def scan(self, series: float, samples: float) -> float:
        """The work to read that many stored samples of each series."""
        return series * (self.units.open_series + samples * self.units.read_sample)

    def states_in_pane(self, panes: Expr, layout: Grid) -> float:
        return self.estimator.states(panes, _width(panes, layout)).series

    def keys_known(self, panes: Expr, length: int) -> float:
        """How many series and groups a stretch of a chain of panes names."""
        states = self.estimator.states(panes, length).series
        return states + listed_groups(self.estimator, panes, length)

    def build(self, state: Expr, size: Size | None, layout: Grid | None = None) -> float:
        """The work to build one state or, with a layout, that of one pane."""
        update = FAMILIES[size.family].update_cost(self.units) if size else self.units.process_value
        return self._values(state, layout) * update

    def merge(self, state: Expr, size: Size | None, layout: Grid | None = None) -> float:
        """The work to merge one such state into another."""
        return self.units.process_value + self._items(state, size, layout) * self.units.merge_item

    def state_bytes(self, panes: Computation) -> float:
        """The size of one state of one pane."""
        items = self._items(panes.result, panes.size, panes.layout)
        if (size := panes.size) is None:
            return items * FIELD_BYTES
        held = SKETCH_BYTES + items * FAMILIES[size.family].item_bytes
        return held + min(size.heap, items) * HEAP_ENTRY_BYTES

    def _values(self, state: Expr, layout: Grid | None = None) -> float:
        """How many values one state has seen or, with a layout, one pane."""
        if layout is None:
            return self.estimator.values_folded(state)
        width = _width(state, layout)
        pane = self.estimator.window(state.inputs[0], width)
        return pane.series / self.states_in_pane(state, layout) * pane.samples(width)

    def _items(self, state: Expr, size: Size | None, layout: Grid | None = None) -> float:
        if size is not None:
            width = _width(state, layout) if layout else None
            if (key := (state, size, width)) not in self._known_items:
                values = self._values(state, layout)
                self._known_items[key] = sketch_items(self.estimator, state, size, values, width)
            return self._known_items[key]
        assert isinstance(state.operator, op.SummaryAgg | op.Panes)
        assert isinstance(state.operator.summary, op.Accumulator)
        return state.operator.summary.fields

    def prepare(self, state: Computation) -> float:
        """Putting a sketch in order. It is done once, however many estimates are read."""
        if (size := state.size) is None:
            return 0.0
        items = self._items(state.result, size)
        comparisons = log2(items) if FAMILIES[size.family].sorts_to_read else 0.0
        return items * (self.units.merge_item + comparisons * self.units.sort_comparison)


def _width(panes: Expr, layout: Grid) -> int:
    assert isinstance(panes.operator, op.Panes)
    return 1 if panes.operator.instants else layout.step

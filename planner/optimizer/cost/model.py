"""The terms of a plan's cost: each node's work, and what each store keeps."""

from math import log2

from planner import operators as op
from planner.analysis.panel_windows import panel_windows
from planner.analysis.statistics import QUANTILES
from planner.cardinality import Estimator
from planner.functions.frequency import Frequency
from planner.ir.expr import Expr, ValueType
from planner.ir.plan import Computation, Placement, Size, Timing
from planner.ir.schedule import Maintenance
from planner.ir.time import Demand, Grid, Window
from planner.ir.workload import Workload
from planner.optimizer.cost.sketches import listed_groups, sketch_items
from planner.sketches import FAMILIES
from planner.sketches.accumulators import FIELD_BYTES, FIELDS
from planner.sketches.top_k import HEAP_ENTRY_BYTES

SERIES_BYTES = 64
"""What a store spends to know one series: a reference to its labels, and a place in an index."""
SKETCH_BYTES = 32
"""A sketch's header: its count, its extremes, and the counts of NaN and infinities."""
RECORDED_SERIES_BYTES = 4096
"""What Prometheus holds in memory for a live series: its labels, postings and open chunk."""
RECORDED_SAMPLE_BYTES = 2

_SORTS = {
    **dict.fromkeys([*QUANTILES, *Frequency, "quantile_over_time", "distinct_over_time"], 1),
    "mad_over_time": 2,
}


class CostModel:
    def __init__(self, workload: Workload) -> None:
        self.units = workload.deployment.unit_costs
        self.lookback = workload.deployment.lookback
        self.estimator = Estimator.of(workload.facts)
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
        return runs * self._work(computation, placement)

    def memory(self, store: Computation, placement: Placement, retention: int) -> float:
        return self.units.keep_byte_second * self.kept_bytes(store, placement, retention)

    def samples_written(self, result: Expr, steps: float) -> float:
        """The CPU for a recording rule, old or new, to store its result that many times."""
        return steps * self.estimator.shape(result).series * self.units.read_sample

    def series_written(self, result: Expr) -> float:
        """The bytes that hold the series of a recording rule, old or new, read or not."""
        return self.estimator.shape(result).series * RECORDED_SERIES_BYTES

    def kept_bytes(self, store: Computation, placement: Placement, retention: int) -> float:
        assert store.layout is not None
        shape = self.estimator.shape(store.result)
        entries = retention // store.layout.step
        if isinstance(store.operator, op.Recorded):
            samples = shape.series * entries * RECORDED_SAMPLE_BYTES
            return 0.0 if store.operator.series else self.series_written(store.result) + samples
        if not isinstance(store.result.operator, op.Panes):
            return shape.series * shape.bindings * (SERIES_BYTES + entries * FIELD_BYTES)
        folding = isinstance(store.operator, op.Panes) and placement.timing is Timing.INGESTION
        entries += folding  # the pane that is still open
        items = self._items(store.result, store.size, store.layout)
        entry = items * FIELD_BYTES
        if size := store.size:
            entry = SKETCH_BYTES + items * FAMILIES[size.family].item_bytes
            entry += min(size.heap, items) * HEAP_ENTRY_BYTES
        known = self.estimator.states(store.result, retention).series
        known += listed_groups(self.estimator, store.result, retention)
        states = self._in_pane(store.result, store.layout)
        return shape.bindings * (known * SERIES_BYTES + states * entries * entry)

    def _work(self, computation: Computation, placement: Placement) -> float:
        units, demand, size = self.units, placement.demand, computation.size
        shape = self.estimator.shape(computation.result)
        outputs = demand.steps * shape.series
        if computation.result.type is ValueType.STREAM:
            shape = self.estimator.window(computation.result, demand.span)
        elif isinstance(computation.result.operator, op.Panes):
            assert computation.layout is not None
            outputs = demand.steps * self._in_pane(computation.result, computation.layout)
        match computation.operator:
            case op.Scan(selection):
                samples = shape.samples(demand.span)
                if placement.timing is Timing.INGESTION:
                    return shape.series * samples * units.process_value
                if selection.rows:
                    return shape.series * samples * units.read_row
                return self._scan(shape.series, samples)
            case op.Recorded(series):
                # A rule that exists is a query of the workload, and is paid for there.
                return 0.0 if series else self.samples_written(computation.result, demand.steps)
            case op.ReadRecorded():
                return self._read_recorded(computation, demand)
            case op.Range() | op.Steps() | op.Constant():
                return 0.0  # These only name a stretch of what their input made.
            case op.Function() | op.Aggregate() | op.Binary():
                return self._query_work(computation, demand.steps)
            case op.ResidualQuery():
                # Joins, window functions and orderings each cost about a sort.
                values = sum(self.estimator.shape(each).series for each in computation.operands)
                return values * (units.process_value + log2(values) * units.sort_comparison)
            case op.KeyFilter():
                source = self.estimator.shape(computation.operands[0])
                if computation.result.type is ValueType.STREAM:
                    return source.over(demand.span).series * units.process_value
                return (source.series + outputs) * units.process_value
            case op.Panes():
                values = self._values(computation.result, computation.layout)
                return outputs * (values * self._update(size) + units.process_value)
            case op.Union() if computation.result.type is ValueType.VECTOR:
                values = sum(self.estimator.shape(each).series for each in computation.operands)
                return demand.steps * values * units.process_value
            case op.InnerMerge(window):
                return outputs * self._merge_panes(computation, window)
            case op.SummaryAgg() | op.SummaryMerge() | op.RaggedMerge() | op.Regroup() | op.Union():
                return outputs * (self._build_state(computation) + self._to_read(computation))
            case op.FinalizeExactAccumulator():
                # `absent_over_time` looks at every state, and gives one value.
                states = self.estimator.shape(computation.operands[0]).series
                return demand.steps * max(shape.series, states) * units.process_value
            case (
                op.Latest()
                | op.SummaryEstimate()
                | op.KeptSteps()
                | op.PanesFromStates()
                | op.ReadKept()
            ):
                return outputs * units.process_value

    def _scan(self, series: float, samples: float) -> float:
        return series * (self.units.open_series + samples * self.units.read_sample)

    def _read_recorded(self, read: Computation, demand: Demand) -> float:
        """An instant selector, and an aggregation that regroups its series or drops their name."""
        assert isinstance(read.operator, op.ReadRecorded)
        assert read.layout is not None
        selected = read.result
        if read.operator.regroup:
            selected = Expr(read.operands[0].inputs[0].operator, read.result.inputs)
        series = self.estimator.shape(selected).series
        samples = demand.through(Window(self.lookback)).span / read.layout.step
        newest = self._scan(series, samples) + 2 * demand.steps * series * self.units.process_value
        # The mean over a panel's step selects the series once more.
        return newest * (2 if panel_windows(read.result) else 1)

    def _query_work(self, computation: Computation, steps: int) -> float:
        """Every input value passes through once, at each step, and some are sorted."""
        result, operator, operands = computation.result, computation.operator, computation.operands
        estimator = self.estimator
        assert isinstance(operator, op.Function | op.Aggregate | op.Binary)
        values = 0.0
        for operand in operands:
            shape = estimator.shape(operand)
            series = shape.series
            if isinstance(operand.operator, op.Range):
                series *= max(1.0, shape.samples(operand.operator.window.length))
                if operand.operator.window.at is not None and len(operands) == 1:
                    steps = 1  # Prometheus evaluates a pinned window once.
            values += series
        comparisons = 0.0
        if operator.name in _SORTS:
            comparisons = _SORTS[operator.name] * log2(estimator.values_folded(result))
        elif operator.name in op.ORDERINGS:
            comparisons = log2(values)
        elif isinstance(operator, op.Aggregate) and operator.name in ("topk", "bottomk"):
            groups = estimator.shape(operands[-1]).grouped(operator.grouping).series
            comparisons = log2(1 + estimator.shape(result).series / groups)
        per_value = self.units.process_value + comparisons * self.units.sort_comparison
        return steps * values * per_value

    def _build_state(self, computation: Computation) -> float:
        """The work for one state of the result."""
        result, size = computation.result, computation.size
        match computation.operator:
            case op.SummaryMerge(window):
                return self._merge_panes(computation, window)
            case op.RaggedMerge(_, layout):
                # The two ends together are one pane long, on average.
                (panes,) = computation.operands[0].inputs
                ends = self._values(panes, layout) * self._update(size)
                ends *= self._in_pane(panes, layout) / self.estimator.shape(result).series
                return ends + self._merge(self._items(result, size))
            case op.Regroup() | op.Union():
                shape = self.estimator.shape
                return sum(
                    shape(each).series / shape(result).series * self._merge(self._items(each, size))
                    for each in computation.operands
                )
            case _:
                return self._values(result) * self._update(size)

    def _merge_panes(self, computation: Computation, window: Window) -> float:
        assert computation.layout is not None
        (panes,), layout = computation.operands, computation.layout
        count = 1 if window.is_instant else window.length / layout.step
        # A table's group need not have a row in every pane.
        filled = self._in_pane(panes, layout) / self.estimator.shape(computation.result).series
        return count * filled * self._merge(self._items(panes, computation.size, layout))

    def _in_pane(self, panes: Expr, layout: Grid) -> float:
        """How many states one pane has."""
        return self.estimator.states(panes, _width(panes, layout)).series

    def _merge(self, items: float) -> float:
        return self.units.process_value + items * self.units.merge_item

    def _update(self, size: Size | None) -> float:
        return FAMILIES[size.family].update_cost(self.units) if size else self.units.process_value

    def _values(self, state: Expr, layout: Grid | None = None) -> float:
        """How many values one state has seen or, with a layout, one pane."""
        if layout is None:
            return self.estimator.values_folded(state)
        width = _width(state, layout)
        pane = self.estimator.window(state.inputs[0], width)
        return pane.series / self._in_pane(state, layout) * pane.samples(width)

    def _items(self, state: Expr, size: Size | None, layout: Grid | None = None) -> float:
        if size is not None:
            width = _width(state, layout) if layout else None
            if (key := (state, size, width)) not in self._known_items:
                values = self._values(state, layout)
                self._known_items[key] = sketch_items(self.estimator, state, size, values, width)
            return self._known_items[key]
        assert isinstance(state.operator, op.SummaryAgg | op.Panes)
        assert isinstance(state.operator.summary, op.Accumulator)
        return FIELDS[state.operator.summary]

    def _to_read(self, computation: Computation) -> float:
        """Putting a sketch in order. It is done once, however many estimates are read."""
        if (size := computation.size) is None:
            return 0.0
        items = self._items(computation.result, size)
        comparisons = log2(items) if FAMILIES[size.family].sorts_to_read else 0.0
        return items * (self.units.merge_item + comparisons * self.units.sort_comparison)


def _width(panes: Expr, layout: Grid) -> int:
    assert isinstance(panes.operator, op.Panes)
    return 1 if panes.operator.instants else layout.step

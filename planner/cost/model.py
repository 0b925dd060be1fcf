"""The terms of a plan's cost: each node's work, and what each store keeps."""

from math import log2

from planner.cardinality import Estimator
from planner.ir import operators as op
from planner.ir.expr import Expr, ValueType
from planner.ir.plan import Computation, Placement, Size, Timing
from planner.ir.schedule import Upkeep
from planner.ir.time import SECOND
from planner.ir.workload import Workload
from planner.summaries import FAMILIES
from planner.summaries.accumulators import FIELD_BYTES, FIELDS

SERIES_BYTES = 64
"""What a store spends to know one series: a reference to its labels, and a place in an index."""
SKETCH_BYTES = 32
"""A sketch's header: its count, its extremes, and the counts of NaN and infinities."""

_SORTS = {"quantile": 1, "quantile_over_time": 1, "mad_over_time": 2}
_ORDERS = frozenset({"sort", "sort_desc", "sort_by_label", "sort_by_label_desc"})


class CostModel:
    def __init__(self, workload: Workload) -> None:
        self.units = workload.deployment.unit_costs
        self.estimator = Estimator(workload.facts)

    def cpu(self, computation: Computation, placement: Placement) -> float:
        """A node's work per run, times its runs per second.

        What reads no data is free, so that a `vector(0)` never ties two queries together.
        """
        if not computation.result.reads_data:
            return 0.0
        runs = placement.context.runs_per_second
        if isinstance(placement.context, Upkeep):
            # Upkeep cannot know which values of a dashboard's variables will be asked for.
            runs *= self.estimator.shape(computation.result).bindings
        if placement.timing is Timing.INGESTION:
            runs *= self.units.ingestion_weight
        return runs * self._work(computation, placement)

    def memory(self, store: Computation, placement: Placement, retention: int) -> float:
        return self.units.keep_byte_second * self.kept_bytes(store, placement, retention)

    def kept_bytes(self, store: Computation, placement: Placement, retention: int) -> float:
        assert store.layout is not None
        shape = self.estimator.shape(store.result)
        entries = retention // store.layout.step
        entry: float = FIELD_BYTES
        if isinstance(store.operator, op.Panes):
            entries += placement.timing is Timing.INGESTION  # the pane that is still open
            items = self._items(store.operator.summary, store.size, self._per_pane(store))
            entry = items * FIELD_BYTES
            if store.size:
                entry = SKETCH_BYTES + items * FAMILIES[store.size.family].item_bytes
        return shape.series * shape.bindings * (SERIES_BYTES + entries * entry)

    def _work(self, computation: Computation, placement: Placement) -> float:
        units, demand, size = self.units, placement.demand, computation.size
        shape = self.estimator.shape(computation.result)
        outputs = demand.steps * shape.series
        match computation.operator:
            case op.Scan():
                samples = shape.samples_per_second * demand.span / SECOND
                if placement.timing is Timing.INGESTION:
                    return shape.series * samples * units.process_value
                return shape.series * (units.open_series + samples * units.read_sample)
            case op.Range() | op.Steps() | op.Constant():
                return 0.0  # These only name a stretch of what their input made.
            case op.Function() | op.Aggregate() | op.Binary():
                return self._query_work(computation.result, computation.operands, demand.steps)
            case op.SummaryAgg(summary):
                values = self.estimator.values_folded(computation.result)
                return outputs * (values * self._update(size) + self._to_read(size, values))
            case op.Panes():
                values = self._per_pane(computation)
                return outputs * (values * self._update(size) + units.process_value)
            case op.SummaryMerge(window):
                assert computation.layout is not None
                assert isinstance(computation.result.operator, op.SummaryAgg)
                summary = computation.result.operator.summary
                items = self._items(summary, size, self._per_pane(computation))
                merges = window.length / computation.layout.step
                values = self.estimator.values_folded(computation.result)
                per_pane = units.process_value + items * units.merge_item
                return outputs * (merges * per_pane + self._to_read(size, values))
            case (
                op.Latest()
                | op.FinalizeExactAccumulator()
                | op.SummaryEstimate()
                | op.KeptSteps()
                | op.ReadKept()
            ):
                return outputs * units.process_value

    def _query_work(self, result: Expr, operands: tuple[Expr, ...], steps: int) -> float:
        """Every input value passes through once, at each step, and some are sorted."""
        operator, estimator = result.operator, self.estimator
        assert isinstance(operator, op.Function | op.Aggregate | op.Binary)
        values = 0.0
        for operand in operands:
            series = estimator.shape(operand).series
            if operand.type is ValueType.MATRIX:
                assert isinstance(operand.operator, op.Range)
                series *= estimator.values_folded(result)
                if operand.operator.window.at is not None and len(operands) == 1:
                    steps = 1  # Prometheus evaluates a pinned window once.
            values += series
        comparisons = 0.0
        if operator.name in _SORTS:
            comparisons = _SORTS[operator.name] * log2(estimator.values_folded(result))
        elif operator.name in _ORDERS:
            comparisons = log2(values)
        elif isinstance(operator, op.Aggregate) and operator.name in ("topk", "bottomk"):
            groups = estimator.shape(operands[-1]).grouped(operator.grouping).series
            comparisons = log2(1 + estimator.shape(result).series / groups)
        per_value = self.units.process_value + comparisons * self.units.sort_comparison
        return steps * values * per_value

    def _per_pane(self, computation: Computation) -> float:
        assert computation.layout is not None
        rate = self.estimator.shape(computation.result).samples_per_second
        return rate * computation.layout.step / SECOND

    def _update(self, size: Size | None) -> float:
        return FAMILIES[size.family].update_cost(self.units) if size else self.units.process_value

    def _items(self, summary: op.Summary, size: Size | None, values: float) -> float:
        if isinstance(summary, op.Accumulator):
            return FIELDS[summary]
        assert size is not None
        return FAMILIES[size.family].items(size.parameter, values)

    def _to_read(self, size: Size | None, values: float) -> float:
        """Putting a sketch in rank order. It is done once, however many quantiles are read."""
        if size is None:
            return 0.0
        family = FAMILIES[size.family]
        items = family.items(size.parameter, values)
        comparisons = log2(items) if family.sorts_to_read else 0.0
        return items * (self.units.merge_item + comparisons * self.units.sort_comparison)

"""Whether one node may read another."""

from enum import StrEnum

from planner import operators as op
from planner.ir.plan import Computation, Placement, Timing
from planner.optimizer.prometheus.clocks import input_clocks
from planner.sketches import FAMILIES


class Rejection(StrEnum):
    """Why an edge is not admissible. The first four are logical (α^log), the rest physical."""

    BELOW_FLOOR = "below_floor"
    METRIC_NOT_CARRIED = "metric_not_carried"
    SIZE_MISMATCH = "size_mismatch"
    LAYOUT_MISMATCH = "layout_mismatch"

    NOT_KEPT = "not_kept"
    NOT_YET_COMPUTED = "not_yet_computed"
    OTHER_CONTEXT = "other_context"
    OTHER_CLOCK = "other_clock"
    DEMAND_NOT_COVERED = "demand_not_covered"
    OFF_GRID = "off_grid"
    UNSETTLED_TIME = "unsettled_time"
    CYCLE = "cycle"


def state_rejection(consumer: Computation, producer: Computation) -> Rejection | None:
    """A state names its size and a merge its layout, and each must get exactly that."""
    if consumer.size and producer.size and consumer.size != producer.size:
        return Rejection.SIZE_MISMATCH
    if producer.is_store and consumer.layout not in (None, producer.layout):
        return Rejection.LAYOUT_MISMATCH
    if isinstance(consumer.operator, op.SummaryEstimate) and producer.size:
        least = FAMILIES[producer.size.family].least_heap(consumer.operator.statistic)
        return Rejection.BELOW_FLOOR if producer.size.heap < least else None
    return None


def physical_rejection(
    consumer: Computation, reads: Placement, producer: Computation, writes: Placement
) -> Rejection | None:
    if reads.timing is Timing.INGESTION and writes.timing is Timing.QUERY:
        return Rejection.NOT_YET_COMPUTED
    if producer.is_store:
        return store_rejection(consumer, reads, producer)
    if reads.timing is not writes.timing:
        return Rejection.NOT_KEPT
    if reads.context != writes.context:
        return Rejection.OTHER_CONTEXT
    if writes.clock not in input_clocks(consumer, producer.result, reads.clock):
        return Rejection.OTHER_CLOCK
    if not writes.demand.covers(consumer.operator.input_demand(reads.demand)):
        return Rejection.DEMAND_NOT_COVERED
    return None


def store_rejection(reader: Computation, reads: Placement, store: Computation) -> Rejection | None:
    """A store has only the recent past, and only on its own grid."""
    assert store.layout is not None
    needed = reader.operator.input_demand(reads.demand)
    if needed.at is not None or needed.near < 0:
        return Rejection.UNSETTLED_TIME
    assert isinstance(reader.operator, op.StoreReader)
    times = reader.operator.store_times(reads.demand.grid)
    return None if times is None or store.layout.contains(times) else Rejection.OFF_GRID

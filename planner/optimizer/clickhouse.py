"""What ClickHouse can run: queries, each by itself, and materialized views that inserts fill."""

from planner import operators as op
from planner.ir.deployment import Deployment
from planner.ir.plan import Computation, Placement, Timing
from planner.ir.reasons import PruneReason

CLICKHOUSE_OPERATORS = (op.ClickHouseQuery, op.AggregateTable, op.MaterializedView, op.ReadView)


def clickhouse_problem(
    computation: Computation, placement: Placement, deployment: Deployment
) -> PruneReason | None:
    timing = Timing.INGESTION if computation.is_store else Timing.QUERY
    if not isinstance(computation.operator, CLICKHOUSE_OPERATORS) or placement.timing is not timing:
        return PruneReason.NOT_ON_ENGINE
    return PruneReason.NO_INGESTION if computation.is_store and not deployment.ingestion else None

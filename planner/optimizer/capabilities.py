"""Whether a deployment can run a computation where it is placed."""

from collections.abc import Iterable

from planner import operators as op
from planner.ir.deployment import Deployment, Engine
from planner.ir.plan import Computation, Placement, Timing
from planner.ir.reasons import PruneReason
from planner.ir.workload import Query, Workload
from planner.optimizer.clickhouse import CLICKHOUSE_OPERATORS, clickhouse_problem
from planner.optimizer.prometheus.capabilities import Prometheus
from planner.optimizer.serving import Serving


class Capabilities:
    """What a workload's deployment can do."""

    def __init__(self, workload: Workload) -> None:
        self._deployment = deployment = workload.deployment
        self._prometheus = (
            Prometheus.of(workload) if deployment.engine is Engine.PROMETHEUS else None
        )
        self._serving = Serving(workload) if deployment.engine is Engine.SERVE else None

    def problem(self, computation: Computation, placement: Placement) -> PruneReason | None:
        if self._deployment.engine is Engine.CLICKHOUSE:
            return clickhouse_problem(computation, placement, self._deployment)
        if isinstance(computation.operator, CLICKHOUSE_OPERATORS):
            return PruneReason.NOT_ON_ENGINE
        if self._serving and (reason := self._serving.problem(computation, placement)):
            return reason
        if self._prometheus:
            if reason := self._prometheus.problem(computation, placement):
                return reason
        elif placement.clock or isinstance(computation.operator, op.Recorded | op.ReadRecorded):
            return PruneReason.NOT_ON_ENGINE
        return _deployment_problem(computation, placement, self._deployment)

    def clocks(self, query: Query, ways: Iterable[Computation]) -> list[str]:
        """The clocks that a query's answer could be on, given the ways to compute its parts."""
        if not (engine := self._prometheus) or query.id in engine.holds:
            return [""]
        reads = (way for way in ways if isinstance(way.operator, op.ReadRecorded))
        return sorted({"", *(engine.clock(read) for read in reads)})


def _deployment_problem(
    computation: Computation, placement: Placement, deployment: Deployment
) -> PruneReason | None:
    families = deployment.families
    if computation.size and families is not None and computation.size.family not in families:
        return PruneReason.FAMILY_UNAVAILABLE
    if placement.timing is Timing.INGESTION:
        if not deployment.ingestion:
            return PruneReason.NO_INGESTION
        scans = any(isinstance(each.operator, op.Scan) for each in computation.operands)
        if scans and not isinstance(computation.operator, op.Panes | op.KeyFilter):
            return PruneReason.UNBOUNDED_STATE
    elif isinstance(computation.operator, op.Scan) and not deployment.raw_retained:
        return None if placement.demand.is_of_later_rows else PruneReason.RAW_NOT_RETAINED
    elif computation.is_store and computation.operands and not deployment.keep_results:
        return PruneReason.RESULTS_NOT_KEPT
    return None

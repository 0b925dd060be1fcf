"""Whether a deployment can run a computation where it is placed."""

from planner.ir import operators as op
from planner.ir.deployment import Deployment
from planner.ir.plan import Computation, Placement, Timing
from planner.ir.reasons import PruneReason


def placement_problem(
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
        return PruneReason.RAW_NOT_RETAINED
    elif computation.is_store and not deployment.keep_results:
        return PruneReason.RESULTS_NOT_KEPT
    return None

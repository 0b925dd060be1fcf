"""Which work is worth placing at ingestion time."""

from planner import operators as op
from planner.ir.deployment import Deployment
from planner.ir.plan import Computation


def only_folding_gains_from_ingestion(deployment: Deployment) -> bool:
    """Everything above the panes can move to query-time maintenance together, at the same work,
    provided that results may be kept there and that ingestion-time CPU is no cheaper."""
    return deployment.keep_results and deployment.unit_costs.ingestion_weight >= 1


def touches_samples(computation: Computation) -> bool:
    """Whether it gives a stream of raw samples, or reads one."""
    exprs = (computation.result, *computation.operands)
    return any(isinstance(expr.operator, op.Scan) for expr in exprs)

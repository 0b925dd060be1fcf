"""Why a query has no plan, and what would give it one.

With raw data every query has its baseline, so the cause is always something that raw data hid.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from planner import operators as op
from planner.analysis.chains import rows_of
from planner.analysis.statistics import accumulator_for, window_of
from planner.cardinality import Estimator
from planner.ir.expr import Expr, postorder
from planner.ir.reads import Read, below
from planner.ir.time import ANY_TIME, Window
from planner.ir.workload import Query, Workload
from planner.optimizer.accuracy.tolerance import uses
from planner.optimizer.memo.floors import Refusal, floor_for
from planner.optimizer.rules.identities import without_old_end
from planner.sketches import FAMILIES

_OR_RAW = "or set deployment.raw_retained to true"


class Obstacle(StrEnum):
    NO_DATA_SOURCE = "no_data_source"
    UNSETTLED_TIME = "unsettled_time"
    UNKNOWN_TIMES = "unknown_times"
    NO_PANE_WIDTH = "no_pane_width"
    NO_MERGEABLE_STATE = "no_mergeable_state"
    EXACT_QUANTILE = "exact_quantile"
    NO_SKETCH_FITS = "no_sketch_fits"
    ERROR_BUDGET = "error_budget"
    NOT_OFFERED = "not_offered"
    UNCOSTABLE = "uncostable"


@dataclass(frozen=True, slots=True)
class Infeasibility:
    obstacle: Obstacle
    reason: str


def over_budget(problem: str) -> Infeasibility:
    return Infeasibility(
        Obstacle.ERROR_BUDGET,
        f"even with the largest sketches {problem}. Loosen the target, {_OR_RAW}.",
    )


def explain(query: Query, workload: Workload) -> Infeasibility:
    """For a query that has no root candidate left."""
    deployment = workload.deployment
    if deployment.raw_retained:
        return Infeasibility(Obstacle.UNCOSTABLE, "its cost overflows. Check the source facts.")
    if not deployment.ingestion:
        return Infeasibility(
            Obstacle.NO_DATA_SOURCE,
            f"no sample is ever seen. Set deployment.ingestion to true, {_OR_RAW}.",
        )
    found = next(_obstacles(query, workload), None)
    return found or Infeasibility(
        Obstacle.NOT_OFFERED,
        f"the rules that are switched on offer no panes for it. Switch all rules on, {_OR_RAW}.",
    )


def _obstacles(query: Query, workload: Workload) -> Iterator[Infeasibility]:
    if _is_raw_range(query.expr):
        yield _no_state(query.expr)
    for expr, demand in postorder([Read(query.expr, query.schedule.demand)], below):
        if not (isinstance(expr.operator, op.Latest) or any(map(_is_raw_range, expr.inputs))):
            continue
        window = window_of(expr)
        window = window and window.up_to_now()
        if isinstance(expr.operator, op.ResidualQuery):
            yield _no_state(next(filter(_is_raw_range, expr.inputs)))
        elif window and rows_of(expr.inputs[-1]) and not window.trails:
            yield Infeasibility(
                Obstacle.UNSETTLED_TIME,
                f"the window of {expr.text} does not follow now(), so panes cannot cover it. "
                f"Give it two ends that are relative to now(), and not after it, {_OR_RAW}.",
            )
        elif (
            not (expr.settled or rows_of(expr.inputs[-1]))
            or demand.at is not None
            or demand.near < 0
        ):
            yield Infeasibility(
                Obstacle.UNSETTLED_TIME,
                f"{expr.text} is read under @ or a negative offset, which panes cannot follow. "
                f"Remove that modifier, {_OR_RAW}.",
            )
        elif demand.grid == ANY_TIME:
            yield Infeasibility(
                Obstacle.UNKNOWN_TIMES,
                f"it runs at unknown times, so no pane edge can be put under {expr.text}. "
                f"Give it an interval with `every`, {_OR_RAW}.",
            )
        elif window and _for_panes(window, expr).edges(demand.grid) == ANY_TIME:
            yield Infeasibility(
                Obstacle.NO_PANE_WIDTH,
                f"no pane wider than 1ms divides both its interval and the window of {expr.text}. "
                f"Round one of them, {_OR_RAW}.",
            )
        elif accumulator_for(expr.operator) is None:
            yield from _sketch_obstacles(expr, query, workload)


def _for_panes(window: Window, statistic: Expr) -> Window:
    return (rows_of(statistic.inputs[-1]) and without_old_end(window)) or window


def _is_raw_range(expr: Expr) -> bool:
    return isinstance(expr.operator, op.Range) and isinstance(expr.inputs[0].operator, op.Scan)


def _no_state(expr: Expr) -> Infeasibility:
    return Infeasibility(
        Obstacle.NO_MERGEABLE_STATE,
        f"{expr.text} needs every sample of its window. Rewrite it, {_OR_RAW}.",
    )


def _sketch_obstacles(expr: Expr, query: Query, workload: Workload) -> Iterator[Infeasibility]:
    families = [family for family in FAMILIES.values() if family.answers(expr.operator)]
    if not families:
        yield _no_state(expr)
        return
    if query.target is None:
        yield Infeasibility(
            Obstacle.EXACT_QUANTILE,
            f"an exact {expr.text} needs every sample of its window, and raw data is not retained. "
            f"Give it an accuracy target such as {{max_error: 0.01}}, {_OR_RAW}.",
        )
        return
    estimator, available = Estimator.of(workload.facts), workload.deployment.families
    refusals = []
    for family in families:
        verdicts = [
            floor_for(query, use, family, estimator)
            for use in uses(query, family.metric, estimator)
            if use.result == expr
        ]
        details = [verdict.detail for verdict in verdicts if isinstance(verdict, Refusal)]
        if available is not None and family.name not in available:
            details = [f"deployment.families lacks {family.name}"]
        if not details:
            return
        refusals.append(details[0])
    yield Infeasibility(
        Obstacle.NO_SKETCH_FITS,
        f"no sketch can stand in for {expr.text}: {'; '.join(dict.fromkeys(refusals))}. "
        f"Mend one of those, {_OR_RAW}.",
    )

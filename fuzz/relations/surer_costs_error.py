"""No experiment could see a failure of one in a million, so guarantees are held to two laws.

A random sketch that must fail less often states a larger error. And to be sure of N values at
once, in a whole result or under an aggregation, it must be N times surer of each, since nothing
says that they fail together.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from math import inf

from fuzz.relations.comparison import refuted
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.trial import Trial
from planner import operators as op
from planner.cardinality import Estimator
from planner.checking.offered import offered_plans
from planner.ir.plan import Plan
from planner.ir.target import Scope, Target
from planner.optimizer.accuracy.check import check_accuracy
from planner.sketches import FAMILIES

_MOST_PLANS = 12
_USUAL, _TINY = 0.01, 1e-8


def _check(trial: Trial) -> Outcome | None:
    outcome, estimator = None, Estimator.of(trial.workload.facts)
    plans = offered_plans(
        trial.space, trial.case.choices, lambda candidate: candidate.metric is not None
    )
    for plan in islice(filter(_is_random, plans), _MOST_PLANS):
        (query,) = plan.workload.queries
        if (usual := _stated(plan, _USUAL)) == inf:
            continue
        if (surer := _stated(plan, _TINY)) <= usual:
            detail = f"The error is {usual:.4g} at δ = {_USUAL}, and {surer:.4g} at δ = {_TINY}."
            return refuted(trial, "a smaller δ costs no error", detail, plan)
        values = estimator.shape(query.expr).series * query.schedule.demand.steps
        each, whole = _stated(plan, _USUAL / values), _stated(plan, _USUAL, Scope.WHOLE_RESULT)
        if whole < each * (1 - 1e-9):
            detail = (
                f"To be sure of {values:g} values takes an error of {each:.4g}, not {whole:.4g}."
            )
            return refuted(trial, "a whole result is promised too much", detail, plan)
        for folded, count in _folded(plan, estimator):
            if usual < (each := _stated(folded, _USUAL / count)) * (1 - 1e-9):
                detail = f"Sure of {count:g} estimates, the error is {each:.4g}, not {usual:.4g}."
                return refuted(
                    trial, "an aggregate of estimates is promised too much", detail, plan
                )
        outcome = HOLDS
    return outcome


def _is_random(plan: Plan) -> bool:
    sizes = filter(None, (node.computation.size for node in plan.nodes))
    return {FAMILIES[size.family].random for size in sizes} == {True}


def _folded(plan: Plan, estimator: Estimator) -> Iterator[tuple[Plan, float]]:
    """Where a query aggregates estimates: a plan for those alone, and how many make one value."""
    (query,) = plan.workload.queries
    for index, node in enumerate(plan.nodes):
        result = node.computation.result
        estimated = isinstance(node.computation.operator, op.SummaryEstimate)
        if (
            estimated
            and isinstance(query.expr.operator, op.Aggregate)
            and result in query.expr.inputs
        ):
            alone = replace(plan.workload, queries=(replace(query, expr=result),))
            count = estimator.shape(result).series / estimator.shape(query.expr).series
            yield Plan(alone, plan.nodes, {query.id: index}), count


def _stated(plan: Plan, failure_probability: float, scope: Scope = Scope.PER_VALUE) -> float:
    (query,) = plan.workload.queries
    asking = replace(query, target=Target(1.0, failure_probability, scope=scope))
    asked = replace(plan, workload=replace(plan.workload, queries=(asking,)))
    guarantee = check_accuracy(asked)[query.id].guarantee
    return guarantee.error.bound if guarantee and guarantee.error else inf


SURER_COSTS_ERROR = Relation(
    "surer-costs-error",
    "A random sketch states a larger error for a smaller δ, or for a whole result.",
    _check,
    searches=False,
)

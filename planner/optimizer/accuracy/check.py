"""`check_accuracy`: composes each root's error by walking the plan, whoever built it."""

from dataclasses import dataclass
from math import isinf

from planner import operators as op
from planner.analysis.statistics import frequency_of
from planner.cardinality import Estimator
from planner.ir.expr import postorder
from planner.ir.plan import Node, Plan
from planner.ir.workload import Query
from planner.optimizer.accuracy.error import SLACK, Error
from planner.optimizer.accuracy.tolerance import (
    estimate_error,
    estimates_per_value,
    failure_allowance,
    result_values,
)
from planner.sketches import FAMILIES, format_size


@dataclass(frozen=True, slots=True)
class Guarantee:
    """A result is within `error` except with `failure_probability`. No error means exact."""

    error: Error | None = None
    failure_probability: float = 0.0


@dataclass(frozen=True, slots=True)
class Verdict:
    """`guarantee` is None where none can be stated. `problem` is None where the target is met."""

    guarantee: Guarantee | None
    problem: str | None


class _UnboundedError(Exception):
    """No contract covers a node's error."""


def check_accuracy(plan: Plan) -> dict[str, Verdict]:
    """For each query's id, what a valid plan guarantees and whether that meets its target."""
    estimator, queries = Estimator.of(plan.workload.facts), plan.workload.queries
    if not any(isinstance(node.computation.operator, op.SummaryEstimate) for node in plan.nodes):
        return dict.fromkeys((query.id for query in queries), Verdict(Guarantee(), None))
    return {query.id: _judge(plan, query, estimator) for query in queries}


def _judge(plan: Plan, query: Query, estimator: Estimator) -> Verdict:
    root = plan.roots[query.id]
    reached = list(postorder([root], lambda index: plan.nodes[index].inputs))
    if not any(isinstance(plan.nodes[i].computation.operator, op.SummaryEstimate) for i in reached):
        return Verdict(Guarantee(), None)

    allowance = failure_allowance(query, estimator)
    known: dict[int, Guarantee] = {}
    try:
        for index in reached:
            node = plan.nodes[index]
            known[index] = _compose(node, [known[source] for source in node.inputs], estimator)
            if isinstance(node.computation.operator, op.SummaryEstimate):
                known[index] = _estimate(node, plan.nodes[node.inputs[0]], allowance, estimator)
    except _UnboundedError as problem:
        return Verdict(None, str(problem))

    error, target = known[root].error, query.target
    assert error is not None
    # A rollup or a union folds the same estimates in two steps, and each step has counted them all.
    most = allowance * estimates_per_value(query, estimator)
    failure = min(1.0, min(known[root].failure_probability, most) * result_values(query, estimator))
    guarantee = Guarantee(error, failure)
    stated = f"{error.metric} error {error.bound:.4g} with δ = {failure:.4g}"
    if target is None:
        return Verdict(guarantee, f"the target is exact, and the plan has {stated}")
    if not (
        target.accepts(error.metric)
        and error.within(target.max_error)
        and failure <= target.failure_probability * (1 + SLACK)
    ):
        return Verdict(guarantee, f"the target is {target}, and the plan has {stated}")
    return Verdict(guarantee, None)


def _estimate(node: Node, state: Node, allowance: float, estimator: Estimator) -> Guarantee:
    size = state.computation.size
    assert size is not None
    family = FAMILIES[size.family]
    statistic = node.computation.result.operator
    if family.bound(statistic) is None:
        raise _UnboundedError(f"{format_size(size)} has no guarantee on {frequency_of(statistic)}")
    if family.needs_non_negative and not estimator.shape(state.computation.result).non_negative:
        raise _UnboundedError(f"{format_size(size)} has no bound on values that may be negative")
    error = estimate_error(size, node.computation.result, allowance, estimator)
    if isinf(error.down):
        raise _UnboundedError(f"{format_size(size)} has no bound at δ = {allowance:.4g}")
    return Guarantee(error, allowance if family.random else 0.0)


def _compose(node: Node, inputs: list[Guarantee], estimator: Estimator) -> Guarantee:
    terms = node.computation.contract(estimator)
    errors = []
    for position, given in enumerate(inputs):
        if given.error is None:
            continue
        if given.error.metric not in terms.carries[position]:
            where = node.computation.operator.describe()
            raise _UnboundedError(f"{given.error.metric} error does not survive {where}")
        errors.append(given.error.inverted() if position == terms.divisor else given.error)
    if not errors:
        return Guarantee()
    if len({error.metric for error in errors}) > 1:
        raise _UnboundedError(f"{node.computation.operator.describe()} mixes error metrics")
    ups, downs = [error.up for error in errors], [error.down for error in errors]
    up, down = (sum(ups), sum(downs)) if terms.adds else (max(ups), max(downs))
    failures = [given.failure_probability for given in inputs]
    failure = terms.fan_in * (max(failures) if terms.exclusive else sum(failures))
    return Guarantee(Error(errors[0].metric, up, down), failure)

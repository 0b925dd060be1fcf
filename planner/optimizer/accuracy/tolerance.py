"""What a query's target allows of each estimate in it."""

from collections.abc import Iterator
from dataclasses import dataclass

from planner import operators as op
from planner.cardinality import Estimator
from planner.ir.expr import Expr, postorder, walk
from planner.ir.plan import Computation, Size
from planner.ir.target import ErrorKind, Scope
from planner.ir.workload import Query
from planner.optimizer.accuracy.error import Error, sketch_error
from planner.sketches import FAMILIES


def result_values(query: Query, estimator: Estimator) -> float:
    """How many values the target's failure probability must cover at once."""
    if query.target and query.target.scope is Scope.WHOLE_RESULT:
        return estimator.shape(query.expr).series * query.schedule.demand.steps
    return 1.0


def estimate_error(size: Size, statistic: Expr, allowance: float, estimator: Estimator) -> Error:
    """The error of one value of an estimate, which fails with probability `allowance` at most.

    A top-k reports the keys that look largest, which favours the overestimated. Its values are
    safe only if every key of the group is, so the keys share the allowance.
    """
    if FAMILIES[size.family].has_heap:
        assert isinstance(statistic.operator, op.Aggregate)
        keys = estimator.shape(statistic.inputs[-1])
        allowance /= keys.series / keys.grouped(statistic.operator.grouping).series
    return sketch_error(size, allowance, statistic.operator)


def failure_allowance(query: Query, estimator: Estimator) -> float:
    """The δ at which each random estimate's guarantee is stated.

    The query's δ is split evenly over every estimate that could reach one of its values. The
    split depends on the query alone, so the search and the checker state the same errors.
    """
    whole = query.target.failure_probability if query.target else 0.01
    return whole / (estimates_per_value(query, estimator) * result_values(query, estimator))


def estimates_per_value(query: Query, estimator: Estimator) -> float:
    """How many random estimates could reach one value of the query, in any plan."""
    estimates: dict[Expr, float] = {}
    for expr in walk(query.expr):
        terms = Computation.direct(expr).contract(estimator)
        carried = (
            estimates[e] for e, metrics in zip(expr.inputs, terms.carries, strict=True) if metrics
        )
        random = any(
            family.random and family.answers(expr.operator) and family.bound(expr.operator)
            for family in FAMILIES.values()
        )
        estimates[expr] = 1.0 if random else terms.fan_in * sum(carried)
    return max(1.0, estimates[query.expr])


@dataclass(frozen=True, slots=True)
class Use:
    """A place where a query uses a result. `blocker` is the operator that stops the error."""

    result: Expr
    blocker: Expr | None


def uses(query: Query, metric: ErrorKind, estimator: Estimator) -> Iterator[Use]:
    """Every subexpression, and whether an error of `metric` in it can reach the root."""

    def below(use: Use) -> Iterator[Use]:
        terms = Computation.direct(use.result).contract(estimator)
        for operand, metrics in zip(use.result.inputs, terms.carries, strict=True):
            yield Use(operand, use.blocker if metric in metrics else use.result)

    return postorder([Use(query.expr, None)], below)

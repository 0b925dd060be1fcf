"""What a plan promises of one query, and the facts about the data that this rests on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from planner import operators as op
from planner.cardinality import Estimator
from planner.errors import InvariantError
from planner.ir.expr import Expr, postorder, walk
from planner.ir.plan import Plan, Size
from planner.ir.target import ErrorKind
from planner.ir.workload import Query
from planner.optimizer.accuracy.check import Verdict
from planner.optimizer.accuracy.error import Error, sketch_error
from planner.optimizer.accuracy.tolerance import failure_allowance, result_values
from planner.runtime.labels import format_labels, format_time
from planner.runtime.samples import Samples


@dataclass(frozen=True, slots=True)
class Tolerance:
    """With no `error`, answers must be exact."""

    error: Error | None
    failure_probability: float
    """Of one value."""
    estimated: Mapping[Expr, frozenset[Expr]]
    """The results that are read from sketches, and what those are sketches of."""
    approximate: frozenset[Expr]
    """The estimated results, and all that are computed from them."""
    sketches: frozenset[tuple[Size, op.Statistic]]
    """Each size, with a statistic that is read from it."""
    allowance: float
    """The failure probability of one estimate."""
    recomputed: frozenset[Expr] = frozenset()
    """Where the answers are another program's, the results that it may round otherwise."""

    @property
    def metric(self) -> ErrorKind | None:
        return self.error.metric if self.error else None

    def bound_at(self, failure_probability: float) -> float:
        """The error of one estimate that holds except with this probability."""
        errors = (sketch_error(size, failure_probability, read) for size, read in self.sketches)
        return max(error.bound for error in errors if error.metric is self.metric)

    def widening(self, failure_probability: float) -> float:
        """How many times a relative error's logarithms must grow, for one value to be within them
        except with this probability. They compose by sums and maxima, so they grow together."""
        allowance = self.allowance * failure_probability / self.failure_probability
        return max(
            max(wide.up / stated.up, wide.down / stated.down)
            for size, read in self.sketches
            for stated in [sketch_error(size, self.allowance, read)]
            for wide in [sketch_error(size, allowance, read)]
        )


EXACT = Tolerance(None, 0.0, {}, frozenset(), frozenset(), 0.0)


def tolerance_of(
    plan: Plan, node: int, query: Query, verdict: Verdict, estimator: Estimator
) -> Tolerance:
    """What is promised of a query's root, or of one input of its residual query."""
    reached = (plan.nodes[i] for i in postorder([node], lambda index: plan.nodes[index].inputs))
    estimates = [e for e in reached if isinstance(e.computation.operator, op.SummaryEstimate)]
    if not estimates or not verdict.guarantee or not (error := verdict.guarantee.error):
        return EXACT
    failure = verdict.guarantee.failure_probability / result_values(query, estimator)
    if error.metric is ErrorKind.ABSOLUTE:
        raise InvariantError("check", f"nothing judges {error.metric} error")
    estimated: dict[Expr, frozenset[Expr]] = {}
    sketches = set()
    for estimate in estimates:
        each, state = estimate.computation, plan.nodes[estimate.inputs[0]].computation
        assert isinstance(each.operator, op.SummaryEstimate)
        assert state.size
        estimated[each.result] = frozenset(state.result.inputs).union(
            estimated.get(each.result, ())
        )
        sketches.add((state.size, each.operator.statistic))
    approximate = set(estimated)
    for expr in walk(query.expr):
        if approximate.intersection(expr.inputs):
            approximate.add(expr)
    allowance = failure_allowance(query, estimator)
    return Tolerance(
        error, failure, estimated, frozenset(approximate), frozenset(sketches), allowance
    )


def contradictions(selected: Mapping[Expr, Samples], estimator: Estimator) -> Iterator[str]:
    for scan, samples in selected.items():
        negative = np.flatnonzero((samples.values < 0) & ~samples.stale)
        if len(negative) and estimator.shape(scan).non_negative:
            first = negative[0]
            series = samples.labels[np.searchsorted(samples.offsets, first, "right") - 1]
            yield (
                f"the data contradicts `non_negative`: {format_labels(series)} is "
                f"{samples.values[first]:g} at {format_time(samples.times[first])}; "
                "declare `non_negative: false`, since error bounds rest on it"
            )

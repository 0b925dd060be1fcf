"""What a plan promises of one query, and the facts about the data that this rests on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from planner.accuracy.check import Verdict
from planner.accuracy.error import Error, sketch_error
from planner.accuracy.tolerance import result_values
from planner.cardinality import Estimator
from planner.errors import InvariantError
from planner.ir import operators as op
from planner.ir.expr import Expr, postorder, walk
from planner.ir.plan import Plan, Size
from planner.ir.target import Metric
from planner.ir.workload import Query
from planner.runtime.labels import format_labels, format_time
from planner.runtime.samples import Samples


@dataclass(frozen=True, slots=True)
class Standard:
    """With no `error`, answers must be exact."""

    error: Error | None
    failure_probability: float
    """Of one value."""
    estimated: Mapping[Expr, frozenset[Expr]]
    """The results that are read from sketches, and what those are sketches of."""
    approximate: frozenset[Expr]
    """The estimated results, and all that are computed from them."""
    sizes: frozenset[Size]

    @property
    def metric(self) -> Metric | None:
        return self.error.metric if self.error else None

    def bound_at(self, failure_probability: float) -> float:
        """The error of one estimate that holds except with this probability."""
        errors = (sketch_error(size, failure_probability) for size in self.sizes)
        return max(each.bound for each in errors if each.metric is self.metric)


def standard_of(plan: Plan, query: Query, verdict: Verdict, estimator: Estimator) -> Standard:
    if not verdict.guarantee or not (error := verdict.guarantee.error):
        return Standard(None, 0.0, {}, frozenset(), frozenset())
    failure = verdict.guarantee.failure_probability / result_values(query, estimator)
    if error.metric is Metric.ABSOLUTE or (error.metric is Metric.RELATIVE and failure):
        raise InvariantError("check", f"nothing judges {error.metric} error with δ = {failure:g}")
    reached = postorder([plan.roots[query.id]], lambda index: plan.nodes[index].inputs)
    computations = [plan.nodes[index].computation for index in reached]
    estimated: dict[Expr, frozenset[Expr]] = {}
    for each in computations:
        if isinstance(each.operator, op.SummaryEstimate):
            sketched = frozenset(each.operands[0].inputs)
            estimated[each.result] = sketched.union(estimated.get(each.result, ()))
    approximate = set(estimated)
    for expr in walk(query.expr):
        if approximate.intersection(expr.inputs):
            approximate.add(expr)
    sizes = frozenset(each.size for each in computations if each.size)
    return Standard(error, failure, estimated, frozenset(approximate), sizes)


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

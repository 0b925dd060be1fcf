"""Estimate a statistic from a sketch. There is one such rule for each family, of the same name.

    quantile_over_time(0.9, x[5m])  =>  SummaryEstimate(0.9)(SummaryAgg(kll, θ)(x[5m]))

The statistics of one input share the state: all its quantiles, or its distinct count, L2 norm and
entropy. Every listed size is offered; floors and the error budget decide which may be used.

Precondition: the family answers the statistic. A quantile's φ must be a literal in [0, 1]:
`quantile_over_time(2, x[5m])` is +Inf, which is no rank of the values.
"""

from collections.abc import Iterator

from planner import operators as op
from planner.ir.plan import Computation
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.rule import Rule
from planner.sketches.family import Family


def sketch_rule(family: Family) -> Rule:
    def offers(memo: Memo) -> Iterator[Computation]:
        for expr in memo.groups:
            if expr.reads_data and family.answers(expr.operator):
                assert isinstance(expr.operator, op.Statistic)
                state = family.state(expr)
                for size in family.sizes(expr.operator):
                    yield Computation.direct(state, size)
                yield Computation(expr, op.SummaryEstimate(expr.operator), (state,))

    return Rule(family.name, "pass1", family.summary, offers)

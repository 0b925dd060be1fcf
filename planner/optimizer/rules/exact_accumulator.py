"""Read a statistic from an exact mergeable state.

    rate(x[5m])  =>  FinalizeExactAccumulator(rate)(SummaryAgg(counter)(x[5m]))

By itself this saves nothing. It lets statistics share a state, and lets panes build it.

Precondition: the statistic is a function of a state of constant size, and its parameters are
literals. `quantile_over_time` and `mad_over_time` have no such state, since any one of the values
may turn out to be the answer.
"""

from collections.abc import Iterator

from planner import operators as op
from planner.analysis.statistics import accumulator_for, state_of, window_of
from planner.ir.plan import Computation
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.rule import Rule


def _offers(memo: Memo) -> Iterator[Computation]:
    for expr in memo.groups:
        if expr.reads_data and (accumulator := accumulator_for(expr.operator)):
            assert isinstance(expr.operator, op.Statistic)
            state = state_of(expr, accumulator)
            yield Computation.direct(state)
            finalize = op.FinalizeExactAccumulator(expr.operator, window_of(expr))
            yield Computation(expr, finalize, (state,))


EXACT_ACCUMULATOR = Rule(
    "exact_accumulator",
    "pass1",
    "Reads sums, counts, extremes, averages, variances, last values and rates from exact states.",
    _offers,
    follows_up=True,
)

"""Take an average from a sum and a count, where some query already wants one of those.

    avg by (job) (x)  =>  sum by (job) (x) / count by (job) (x)

Precondition: no metadata label (`__name__`, `__type__`, `__unit__`) is a group key, since division
drops those, and sums are within the range of a float.
The average of 1e308 and 1e308 is finite, and their sum is not.
"""

from collections.abc import Hashable, Iterator

from planner import operators as op
from planner.analysis.chains import chain_of
from planner.ir.expr import Expr
from planner.ir.plan import Computation
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.identities import quotient
from planner.optimizer.rules.rule import Rule


def _work(expr: Expr) -> Hashable | None:
    """A sum at any grouping and of any selection counts, since `rollup` may serve ours from it."""
    if not isinstance(expr.operator, op.Aggregate | op.Function) or not expr.inputs:
        return None
    chain = chain_of(expr.inputs[-1])
    return expr.operator.name, chain.skeleton if chain else expr.inputs


def _offers(memo: Memo) -> Iterator[Computation]:
    wanted = set(map(_work, memo.groups))
    for step in filter(None, map(quotient, memo.groups)):
        if step.result.reads_data and any(_work(operand) in wanted for operand in step.operands):
            yield step


AVG_FROM_SUM_COUNT = Rule(
    "avg_from_sum_count", "pass2", "Divides a sum by a count to get an average.", _offers
)

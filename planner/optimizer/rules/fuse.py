"""Do two aggregations as one, so that the inner result is never made or kept.

    sum by (job) (sum by (job, pod) (x))  =>  sum by (job) (x)
    max by (job) (max_over_time(x[1h]))   =>  one state for each job, over all of its samples
    topk(10, sum_over_time(x[1h]))        =>  one heap sketch, fed with the samples

Panes of the last two hold a state for each group in place of one for each series.

Precondition: the outer aggregation is the one that combines the inner's results. `max(sum by
(pod) (x))` needs each pod's sum to be finished first, and so does `avg(avg by (pod) (x))`.
"""

from collections.abc import Iterator

from planner.ir.expr import ValueType
from planner.ir.plan import Computation
from planner.optimizer.memo.floors import estimate_family
from planner.optimizer.memo.memo import Memo, Offer
from planner.optimizer.rules.identities import fused, fused_heaps
from planner.optimizer.rules.rule import Rule
from planner.optimizer.rules.survey import sizes


def _offers(memo: Memo) -> Iterator[Computation | Offer]:
    for step in filter(None, map(fused, memo.groups)):
        if step.result.reads_data:
            if step.operands[0].type is ValueType.STATE:
                yield Computation.direct(step.operands[0])
            yield Offer(step, fused=step.result.inputs)

    # A heap that no query's target allows has been pruned by now, and so is not fused.
    for candidate in memo.candidates():
        estimate = candidate.computation
        if (family := estimate_family(estimate)) and family.has_heap:
            for step, sums in fused_heaps(estimate.result, family.name):
                for size in sizes(memo, estimate.operands[0]):
                    yield Computation.direct(step.operands[0], size)
                yield Offer(step, candidate.floor, sums)


FUSE = Rule(
    "fuse",
    "pass2",
    "Does a sum of sums, an extreme of extremes, or a top-k over a sum in one step.",
    _offers,
)

"""Take `rate` from `increase`, or the other way round.

    sum(increase(x[5m]))  =>  sum(rate(x[5m])) * 300

Precondition: the windows are the same, and only sums, averages and extremes stand above.
`count(increase(x[5m]))` is not 300 times `count(rate(x[5m]))`, and `increase(x[10m])` is no
multiple of `rate(x[5m])`.
"""

from collections.abc import Iterator

from planner.ir.plan import Computation
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.identities import scaled
from planner.optimizer.rules.rule import Rule


def _offers(memo: Memo) -> Iterator[Computation]:
    for step in filter(None, map(scaled, memo.groups)):
        if step.result.reads_data and step.operands[0] in memo.groups:
            yield step


RATE_INCREASE = Rule(
    "rate_increase", "pass2", "Scales a rate into an increase, or an increase into a rate.", _offers
)

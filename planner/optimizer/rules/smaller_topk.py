"""Take a top-k from a larger one, or from one over finer groups.

    topk(3, x)  =>  topk(3, topk by (job) (10, x))

Precondition: the source keeps at least k series of each part of a group. `topk by (job) (3, x)`
cannot come from `topk(10, x)`, whose ten series may all be of one job.
"""

from collections.abc import Hashable, Iterator
from itertools import permutations

from planner import operators as op
from planner.functions.definition import Sorts
from planner.ir.expr import Expr
from planner.ir.plan import Computation
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.identities import smaller_top
from planner.optimizer.rules.rule import Rule
from planner.optimizer.rules.survey import clusters


def _kind(expr: Expr) -> Hashable | None:
    match expr.operator:
        case op.Aggregate(name) as top if top.definition.sorts is Sorts.HEAP and expr.reads_data:
            return name, expr.inputs
        case _:
            return None


def _offers(memo: Memo) -> Iterator[Computation]:
    for members in clusters(memo, _kind):
        yield from filter(None, (smaller_top(*pair) for pair in permutations(members, 2)))


SMALLER_TOPK = Rule("smaller_topk", "pass2", "Takes a top-k from a larger or finer one.", _offers)

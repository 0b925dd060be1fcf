"""Compute a result once for each step of a grid, and keep it, as a recording rule does.

    e, at 61 steps of 1m  =>  ReadKept(KeptSteps(ω=1m)(e, at 1 step))

A range query or a subquery then pays only for its new steps, and any context whose times lie on
the grid can read the same store.

Precondition: a step's value is final when it is computed, and is the same in every evaluation.
`x / x @ end()` changes at every old step whenever the range moves on, and `x offset -5m` reads
samples that have not yet arrived.
"""

from collections import Counter
from collections.abc import Iterator

from planner.ir import operators as op
from planner.ir.expr import Expr, ValueType, walk
from planner.ir.plan import Computation
from planner.memo.memo import Memo
from planner.rules.rule import Rule, evaluation_grids


def _offers(memo: Memo) -> Iterator[Computation]:
    places = _where_it_can_pay([query.expr for query in memo.workload.queries])
    for expr, grids in evaluation_grids(memo).items():
        keepable = expr.type in (ValueType.VECTOR, ValueType.SCALAR) and expr.settled
        if keepable and expr.reads_data and expr in places:
            store = Expr(op.KeptSteps(), (expr,))
            for grid in grids:
                yield Computation.direct(store, layout=grid)
            yield Computation(expr, op.ReadKept(), (store,))


def _where_it_can_pay(roots: list[Expr]) -> set[Expr]:
    """Where a result is asked for, is shared, changes size, or is the last that can be kept."""
    places = set(roots)
    parents: Counter[Expr] = Counter()
    for expr in walk(*roots):
        parents.update(expr.inputs)
        if isinstance(expr.operator, op.Aggregate):
            places.add(expr)
        if isinstance(expr.operator, op.Aggregate | op.Steps) or not expr.settled:
            places.update(expr.inputs)
    return places | {expr for expr, count in parents.items() if count > 1}


KEPT_STEPS = Rule(
    "kept_steps",
    "pass2",
    "Computes a result once for each step of a grid and keeps it, as a recording rule does.",
    _offers,
)

"""Compute a result once for each step of a grid, and keep it, as a recording rule does.

    e, at 61 steps of 1m  =>  ReadKept(KeptSteps(ω=1m)(e, at 1 step))

A range query or a subquery then pays only for its new steps, and any context whose times lie on
the grid can read the same store.

Precondition: a step's value is final when it is computed, and is the same in every evaluation.
`x / x @ end()` changes at every old step whenever the range moves on, and `x offset -5m` reads
samples that have not yet arrived.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from planner import operators as op
from planner.ir.expr import Expr, ValueType, walk
from planner.ir.plan import Computation
from planner.ir.time import ANY_TIME, Grid
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.rule import BoundHit, Rule
from planner.optimizer.rules.survey import busy_sources, evaluation_grids
from planner.optimizer.rules.widths import MAX_WINDOWS, stream_source


def _offers(memo: Memo) -> Iterator[Computation | BoundHit]:
    places, idle, asked = _where_it_can_pay(memo), _idle_grids(memo), evaluation_grids(memo)
    useless = set() if memo.listed else idle - {c.computation.layout for c in memo.candidates()}
    # A scan that many contexts read has many grids, and only a finer one can serve another.
    on_anchor: dict[str, dict[Grid, set[Expr]]] = defaultdict(lambda: defaultdict(set))
    for expr, grids in asked.items():
        for grid in grids:
            if grid != ANY_TIME:
                on_anchor[grid.anchor][grid].add(expr)
    for expr, grids in asked.items():
        keepable = expr.type in (ValueType.VECTOR, ValueType.SCALAR) and expr.settled
        known = [grid for grid in grids if grid != ANY_TIME]
        if keepable and not useless.issuperset(known) and expr.reads_data and expr in places:
            if idle.issuperset(known) and (busy := _busy_source(expr, memo)):
                bound = f"steps that are read once, for a metric with at most {MAX_WINDOWS} windows"
                yield BoundHit(bound, busy.text)
                continue
            store = Expr(op.KeptSteps(), (expr,))
            # On a faster query's grid it does more steps, but may share what runs there anyway.
            layouts = {
                finer
                for grid in known
                for finer, there in on_anchor[grid.anchor].items()
                if finer.contains(grid)
                and (expr in there or not there.isdisjoint(memo.reachable(expr)))
            }
            for grid in known if memo.drafting else sorted(layouts):
                yield Computation.direct(store, layout=grid)
            yield Computation(expr, op.ReadKept(), (store,))


def _idle_grids(memo: Memo) -> set[Grid]:
    """Those whose one context reads each step at most once, as a rule group does.

    All that keeping such a step can save is a scan that it shares with the filling of panes, yet
    it doubles the search. Without raw data it may be the only way, and cheap ingestion helps it.
    """
    deployment = memo.workload.deployment
    if not (deployment.raw_retained and deployment.unit_costs.ingestion_weight >= 1):
        return set()
    schedules = {query.schedule for query in memo.workload.queries}
    return {s.demand.grid for s in schedules if s.demand.grid.anchor and s.activity <= 1}


def _busy_source(root: Expr, memo: Memo) -> Expr | None:
    exprs = walk(root) if busy_sources(memo) else ()
    scans = (expr for expr in exprs if isinstance(expr.operator, op.Scan))
    return next(filter(busy_sources(memo).__contains__, map(stream_source, scans)), None)


def _where_it_can_pay(memo: Memo) -> set[Expr]:
    """Where a result is asked for, is shared, changes size, or is the last that can be kept."""
    places = {query.expr for query in memo.workload.queries}
    parents: Counter[Expr] = Counter()
    for expr in memo.groups:
        parents.update([*expr.inputs, *(e for e in memo.operands(expr) if e not in expr.inputs)])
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

"""Build a window's state by merging kept panes.

    SummaryAgg(sum)(x[1h]), every 1m  =>  SummaryMerge[1h](Panes(sum, ω=1m)(x))

Each sample is then folded once, and windows of any length and offset read one chain of panes.

Precondition: both ends of every window lie on the panes' grid, and the window is in the past. A
[90s] window every 1m cannot use 1m panes, since it would take all of a pane that it half covers;
it is offered 30s panes. Unknown evaluation times, `@` and negative offsets get none.

A slower query reads a faster one's panes, since each is offered every layout that has its edges.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce

from planner import operators as op
from planner.ir.expr import Expr
from planner.ir.plan import Computation
from planner.ir.time import ANY_TIME, Grid, Window
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.identities import panes_of
from planner.optimizer.rules.rule import BoundHit, Rule
from planner.optimizer.rules.survey import evaluation_grids, sizes
from planner.optimizer.rules.widths import source_of

MAX_SHARED_LAYOUTS = 16
"""For one metric and one phase, beyond the layouts that its windows would have alone."""


def _offers(memo: Memo) -> Iterator[Computation | BoundHit]:
    readers: dict[tuple[Expr, str], list[tuple[Expr, Expr, Window, Grid]]] = defaultdict(list)
    for state, grids in evaluation_grids(memo).items():
        if state.settled and (found := panes_of(state)):
            panes, window = found
            for edges in map(window.edges, grids):
                if _worthwhile(edges, panes.inputs[0]):
                    readers[source_of(panes), edges.anchor].append((state, panes, window, edges))
    existing: dict[Expr, dict[Grid, None]] = defaultdict(dict)
    for candidate in memo.candidates():
        if isinstance(candidate.computation.operator, op.Panes) and candidate.computation.layout:
            existing[source_of(candidate.computation.result)][candidate.computation.layout] = None

    for (source, _), windows in readers.items():
        layouts, complete = _layouts({edges for *_, edges in windows}, source)
        if not complete:
            yield BoundHit(f"{MAX_SHARED_LAYOUTS} shared widths for a metric", source.text)
        layouts += existing[source]
        # A reader may use a larger sketch than it needs, so each takes every size from its floor.
        for state, panes, window, edges in windows:
            for size in sizes(memo, state):
                for layout in [edges] if memo.drafting else layouts:
                    if layout.contains(edges):
                        yield Computation.direct(panes, size, layout)
                        yield Computation(state, op.SummaryMerge(window), (panes,), size, layout)


def _worthwhile(layout: Grid, stream: Expr) -> bool:
    """A pane of a subquery with one step in it, or none, only restates that step."""
    step = stream.operator.step if isinstance(stream.operator, op.Steps) else ANY_TIME.step
    return layout.step > step


def _layouts(own: set[Grid], stream: Expr) -> tuple[list[Grid], bool]:
    """Each window's own layout, and the coarsest one that serves each set of windows.

    >>> layouts, _ = _layouts({Grid(60), Grid(90)}, Expr(op.Constant(0.0)))
    >>> [layout.step for layout in layouts]
    [90, 60, 30]
    """
    shared: set[Grid] = set()
    complete = True
    for grid in sorted(own):
        joins = {grid.join(other) for other in own | shared} - own
        shared |= {join for join in joins if _worthwhile(join, stream)}
        if len(shared) > MAX_SHARED_LAYOUTS:
            # Keep the widest, which are the cheapest, and the one that serves every window.
            finest = reduce(Grid.join, own)
            shared = set(sorted(shared)[1 - MAX_SHARED_LAYOUTS :])
            shared |= {finest} if _worthwhile(finest, stream) else set()
            complete = False
    return sorted(own | shared, reverse=True), complete


TUMBLING_PANES = Rule(
    "tumbling_panes",
    "pass2",
    "Keeps a state for each pane of time, and merges panes into windows.",
    _offers,
)

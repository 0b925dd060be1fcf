"""Cover the inside of a window with wide panes, and read its two ends from raw data.

    SummaryAgg(counter)(c[30d]), every 30s  =>  720 panes of 1h, and up to 1h of samples at each end

The panes lie on the epoch's grid, so any context can read them, at any time. That serves long
windows on short intervals, queries at unknown times, and rule groups whose phases are unknown.
A context with an undeclared phase is also offered them at that phase, where they line up with its
other panes, so that it can do all that it could at phase 0.

Precondition: the ends can still be read. Without raw data, the samples between a pane's edge and
the window's are gone, and only panes on the window's own edges will do.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from planner.ir.expr import Expr
from planner.ir.plan import Computation
from planner.ir.time import Grid
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.identities import panes_of, ragged
from planner.optimizer.rules.rule import BoundHit, Rule
from planner.optimizer.rules.survey import busy_sources, evaluation_grids, sizes
from planner.optimizer.rules.widths import MAX_SELECTIONS, MAX_WINDOWS, ragged_widths, source_of


def _offers(memo: Memo) -> Iterator[Computation | BoundHit]:
    readers: dict[Expr, dict[Expr, set[str]]] = defaultdict(dict)
    widths: dict[Expr, set[int]] = defaultdict(set)
    for state, grids in evaluation_grids(memo).items():
        if (own := ragged_widths(state, memo.workload)) is not None and (found := panes_of(state)):
            readers[source_of(found[0])][state] = {grid.anchor for grid in grids}
            widths[source_of(found[0])].update(own)

    for source, states in readers.items():
        # A context that has the metric to itself gains nothing from the epoch's grid.
        shared = {""} if len(set().union(*states.values())) > 1 else set()
        if source in memo.crowded and widths[source]:
            bound = f"rollups across contexts for a metric with at most {MAX_SELECTIONS} selections"
            yield BoundHit(bound, source.text)
        for state, anchors in states.items():
            offered = sorted(widths[source])
            if source in busy_sources(memo):
                offered = ragged_widths(state, memo.workload) or []
                if len(offered) < len(widths[source]):
                    bound = f"all widths for a metric with at most {MAX_WINDOWS} windows"
                    yield BoundHit(bound, source.text)
            layouts = product(sorted(anchors | shared), offered)
            if memo.drafting:
                widest = (ragged_widths(state, memo.workload) or [])[-1:]
                layouts = product(sorted(shared or anchors), widest)
            for anchor, width in layouts:
                if step := ragged(state, layout := Grid(width, anchor=anchor)):
                    inside = step.operands[0]
                    for size in sizes(memo, state):
                        yield Computation.direct(inside.inputs[0], size, layout)
                        yield Computation.direct(inside, size, layout)
                        yield replace(step, size=size)


RAGGED_EDGES = Rule(
    "ragged_edges",
    "pass2",
    "Covers the inside of a window with wide panes, and reads its two ends from raw data.",
    _offers,
)

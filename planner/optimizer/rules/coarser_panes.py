"""Build wide panes from narrow ones, so that each sample is folded only once.

    Panes(sum, ω=1h)(x)  =>  PanesFromStates(ω=1h)(SummaryMerge[1h](Panes(sum, ω=1m)(x)))

The narrow chain is then kept only as long as its own readers, and one wide pane, need it.

Precondition: every edge of the wide panes is an edge of the narrow ones. 1m panes cannot make
90s panes, nor 5m panes whose phase is unknown to them.
"""

from collections.abc import Iterator
from itertools import permutations

from planner import operators as op
from planner.ir.plan import Computation
from planner.ir.time import Window
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.identities import one_pane
from planner.optimizer.rules.rule import Rule


def _offers(memo: Memo) -> Iterator[Computation]:
    for panes, group in memo.groups.items():
        if isinstance(panes.operator, op.Panes) and not panes.operator.instants:
            chains = [(c.computation.size, c.computation.layout) for c in group.candidates]
            for (size, wide), (held, narrow) in permutations(chains, 2):
                if wide and narrow and size == held and narrow.contains(wide):
                    state, merge = one_pane(panes, wide.step), op.SummaryMerge(Window(wide.step))
                    yield Computation(state, merge, (panes,), size, narrow)
                    yield Computation(panes, op.PanesFromStates(), (state,), size, wide)


COARSER_PANES = Rule("coarser_panes", "pass2", "Builds wide panes by merging narrow ones.", _offers)

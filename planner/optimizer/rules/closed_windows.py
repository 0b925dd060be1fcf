"""Split a SQL window that has both of its ends, so that panes can cover it.

    ts BETWEEN now() - 5m AND now()  =>  Union(the instant now() - 5m, (now() - 5m, now()])

Such a window is a millisecond longer than any whole number of panes. The instant comes from raw
rows, or from a chain that keeps only the rows at the very end of each pane.

A window with no new end, on a time column that no file declares, also holds any row that is dated
later than now. Those are split off in the same way, and read as they are:

    ts > now() - 5m  =>  Union((now() - 5m, now()], later than now())

Precondition: the window is a whole number of seconds, and one end. `ts > now() - 5m` has panes as
it is, and splitting it would only take that away.
"""

from collections.abc import Iterator

from planner.ir.plan import Computation
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.identities import closed, endless
from planner.optimizer.rules.rule import Rule
from planner.optimizer.rules.survey import at_each_size, evaluation_grids


def _offers(memo: Memo) -> Iterator[Computation]:
    for state in evaluation_grids(memo):
        past = state
        if (split := endless(state)) and split.operands[0].settled:
            past = split.operands[0]
            yield from at_each_size(memo, state, split)
        if past.settled and (step := closed(past)):
            yield from at_each_size(memo, state, step)


CLOSED_WINDOWS = Rule(
    "closed_windows",
    "pass2",
    "Splits a closed old end, or later rows, off a SQL window, so that panes can cover the rest.",
    _offers,
)

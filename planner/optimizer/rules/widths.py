"""The widths of ragged panes, and which chains of panes are offered each other's layouts."""

from dataclasses import replace
from functools import lru_cache
from math import log, sqrt

from planner import operators as op
from planner.cardinality import Estimator
from planner.ir.expr import Expr, ValueType
from planner.ir.time import HOUR, MINUTE, SECOND
from planner.ir.workload import Workload
from planner.optimizer.rules.identities import endless, panes_of

WIDTHS = (10 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 12 * HOUR)
"""Each divides the next, and all windows draw on the one list, so that they meet."""
FEWEST_SAMPLES = 64
"""With fewer in a window, reading it whole costs less than opening each series for both ends."""
MAX_SELECTIONS = 6
"""Of one metric. With more, what unrelated contexts could have in common is a scan of nearly all of
it, which seldom pays and triples the search."""
MAX_WINDOWS = 12
"""On one metric, each with its matchers. With more, offers that seldom pay are left out."""


def ragged_widths(state: Expr, workload: Workload) -> list[int] | None:
    """What a state is offered by itself. It is None where no ragged panes could serve it."""
    if split := endless(state):
        state = split.operands[0]
    if not (state.type is ValueType.STATE and state.settled and (found := panes_of(state))):
        return None
    return widths_on(found[0].inputs[0], found[1].length, workload)


def widths_on(stream: Expr, length: int, workload: Workload) -> list[int] | None:
    """The same for a window of that length on a stream."""
    if isinstance(scan := stream.operator, op.Scan):
        if not workload.deployment.raw_retained:
            return None
        if scan.selection.rows:
            # A table has no series to open, and its panes have fewer groups the narrower they
            # are, so no one balance picks a width.
            return [width for width in WIDTHS if width <= length / 3]
    return balanced(length, SECOND / Estimator.of(workload.facts).shape(stream).samples_per_second)


def balanced(length: int, sample_interval: float) -> list[int]:
    """The two widths nearest to where a window has as many panes as a pane has samples.

    >>> [width // HOUR for width in balanced(30 * 24 * HOUR, 15 * SECOND)]
    [1, 3]
    """
    if length < FEWEST_SAMPLES * sample_interval:
        return []
    balance = sqrt(length * sample_interval)
    fitting = (width for width in WIDTHS if sample_interval < width <= length / 3)
    return sorted(sorted(fitting, key=lambda width: abs(log(width / balance)))[:2])


def source_of(panes: Expr) -> Expr:
    """Chains on one metric are offered each other's layouts, since at one layout they can be
    filled from one scan, whatever their states and matchers."""
    return stream_source(*panes.inputs)


@lru_cache(maxsize=4096)
def stream_source(stream: Expr) -> Expr:
    if isinstance(scan := stream.operator, op.Scan) and scan.selection.metric is not None:
        return Expr(op.Scan(replace(scan.selection, matchers=(), any_of=())))
    return stream

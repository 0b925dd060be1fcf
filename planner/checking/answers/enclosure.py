"""Every answer that a right plan may give at one evaluation. It owes nothing to any plan."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace

import numpy as np

from planner import operators as op
from planner.checking.answers.bounded import TINY, Bounded, finite_size, rounding
from planner.checking.answers.operators import bound
from planner.ir.expr import Expr, ValueType, postorder
from planner.ir.reads import Read, below
from planner.ir.selection import Selection
from planner.ir.time import Demand
from planner.runtime.executor import Runs
from planner.runtime.frame import Frame
from planner.runtime.samples import Samples
from planner.runtime.timeline import anchored, times_in
from planner.runtime.values import Scalar, Vector

_HUGE = 1e306


@dataclass(slots=True)
class Enclosure:
    evaluation: Frame
    start: int
    """Of the whole run."""
    selected: Callable[[Selection, int, int], Samples]
    """A selection's samples in (after, until]."""
    approximate: Container[Expr] = ()
    """The results with a relative error, which holds only away from overflow and underflow."""
    sampled: Container[Expr] = ()
    """The top-k results from sketches, which may report any of their input's series."""
    recomputed: Container[Expr] = ()
    """The results that another program's mathematics may round otherwise, even of equal inputs."""
    _known: dict[Read, Bounded] = field(default_factory=dict)

    def of(self, root: Read) -> Bounded:
        for read in postorder([root], below, self._known):
            self._known[read] = self._compute(read)
        return self._known[root]

    def frame(self, read: Read) -> Frame:
        if read.result.type is ValueType.STREAM:
            return self.evaluation
        times = times_in(anchored(read.demand.grid, self.start), *self._stretch(read.demand))
        return replace(self.evaluation, times=times)

    def _stretch(self, demand: Demand) -> tuple[int, int]:
        return Runs.of(self.evaluation).stretch(demand)

    def _compute(self, read: Read) -> Bounded:
        expr = read.result
        if isinstance(expr.operator, op.Scan):
            return Bounded.exact(
                self.selected(expr.operator.selection, *self._stretch(read.demand))
            )
        if expr in self.sampled:
            keys = self._known[below(read)[-1]]
            return Bounded.of(keys.vector, replace(keys.cells, doubt=keys.vector.present))
        found = bound(expr.operator, [self._known[each] for each in below(read)], self.frame(read))
        if expr in self.recomputed and isinstance(found.places, Scalar | Vector):
            radius = found.cells.radius + rounding(finite_size(found.cells.center))
            found = Bounded.of(found.places, replace(found.cells, radius=radius))
        if expr not in self.approximate or not isinstance(found.places, Scalar | Vector):
            return found
        cells = found.cells
        size = np.abs(cells.center)
        # A sketch counts the infinities apart, but what is computed from it may overflow.
        computed = any(operand in self.approximate for operand in expr.inputs)
        overflows = (size > _HUGE) & (computed | np.isfinite(size))
        radius = np.where(overflows, np.inf, cells.radius + TINY)
        return Bounded.of(found.places, replace(cells, radius=radius))

"""What an operator is asked to produce."""

from dataclasses import dataclass

import numpy as np

from planner.arrays import Ints
from planner.ir.plan import Size
from planner.ir.time import EvaluationEdge, Grid, Window


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """The step `times` to produce, in rising order, within one evaluation.

    `start`, `end` and `step` are the whole evaluation's, also beneath a subquery. An instant
    evaluation has a step of 0. `size` is for building sketches, and `layout` for panes.
    """

    times: Ints
    start: int
    end: int
    step: int = 0
    size: Size | None = None
    layout: Grid | None = None

    def resolve(self, at: int | EvaluationEdge) -> int:
        """The time that an `@` names."""
        if isinstance(at, EvaluationEdge):
            return self.start if at is EvaluationEdge.START else self.end
        return at

    def ends(self, window: Window) -> Ints:
        """Where the window ends at each step."""
        if window.at is None:
            return self.times - window.offset
        return np.full_like(self.times, self.resolve(window.at) - window.offset)

    def inner_edges(self, window: Window, layout: Grid) -> tuple[Ints, Ints]:
        """The first and the last pane edge in the window at each step, counting its own two."""
        ends = self.ends(window)
        starts = ends - window.length
        first = starts + (layout.offset - starts) % layout.step
        return first, ends - (ends - layout.offset) % layout.step

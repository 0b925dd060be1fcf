"""Flow paths: the chains along which a query's flow runs in the MILP."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from planner import operators as op
from planner.ir.plan import Computation
from planner.optimizer.accuracy.error import Error
from planner.optimizer.selection.slots import Slot

Flow = list[int]
"""The sum of these variables."""


@dataclass(eq=False)
class FlowPath:
    """It ends in a scan, or in one fork: an operator whose inputs each have a path of their own.

    The more flows that one row can add up, the tighter the relaxation. Flows may be added wherever
    no plan sends two of them through one candidate: along one path, or down forks that exclude
    each other.
    """

    within: frozenset[Computation] = frozenset()
    """The forks above it. To meet one again would be to go round in a circle."""
    entering: dict[Slot, Flow] = field(default_factory=lambda: defaultdict(list))
    arriving: dict[int, Flow] = field(default_factory=lambda: defaultdict(list))
    """What goes through each candidate."""
    keeping: dict[int, list[tuple[float, Flow]]] = field(default_factory=lambda: defaultdict(list))
    """For each store, the same by the retention that it asks for."""
    estimates: list[tuple[int, Error]] = field(default_factory=list)
    """The variables that end in a sketch, and the error that each brings."""
    forks: dict[Computation, list[FlowPath]] = field(default_factory=dict)

    above: tuple[FlowPath, ...] = ()
    """The flow paths above it that could have reached its candidates by another way."""
    bypassed: tuple[list[FlowPath], ...] = ()
    """The ragged forks that those did not take."""
    siblings: tuple[FlowPath, ...] = ()
    """Beneath a ragged fork: the flow paths in its place beneath each bypassed one."""

    def fork(self, computation: Computation) -> list[FlowPath]:
        """Only one fork is taken, so all ragged merges can go on along the same three paths."""
        if _is_ragged(computation):
            computation = next(filter(_is_ragged, self.forks), computation)
        if computation not in self.forks:
            # A ragged merge reads only panes and samples, so it is part of no circle.
            within = self.within if _is_ragged(computation) else self.within | {computation}
            self.forks[computation] = [FlowPath(within) for _ in computation.operands]
        return self.forks[computation]

    def hand_down(self) -> None:
        """Once every fork is known, tell their flow paths whose flows they may be added to."""
        ragged = tuple(fork for each, fork in self.forks.items() if _is_ragged(each))
        for computation, fork in self.forks.items():
            if computation.operands == computation.result.inputs:
                continue  # As written, its inputs are other results than any above.
            for position, flow_path in enumerate(fork):
                flow_path.above = (*self.above, self)
                if _is_ragged(computation):
                    flow_path.siblings = tuple(other[position] for other in self.bypassed)
                else:
                    flow_path.bypassed = self.bypassed + ragged

    @property
    def alternatives(self) -> tuple[FlowPath, ...]:
        """The flow paths, ours among them, of which at most one goes through any candidate."""
        return self, *self.above, *self.siblings


def _is_ragged(computation: Computation) -> bool:
    return isinstance(computation.operator, op.RaggedMerge)

"""What a rule is, and what rules may ask of the memo."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from planner.ir import operators as op
from planner.ir.expr import Expr, postorder
from planner.ir.plan import Computation
from planner.ir.time import ANY_TIME, Grid
from planner.memo.memo import Memo


@dataclass(frozen=True, slots=True)
class BoundHit:
    """A rule left shared candidates out, so a cheaper plan than the optimum found may exist."""

    message: str


@dataclass(frozen=True, slots=True)
class Rule:
    """Pass 1 computes each group by itself. Pass 2 reuses work across queries and across time."""

    name: str
    stage: Literal["pass1", "pass2"]
    summary: str
    offers: Callable[[Memo], Iterable[Computation | BoundHit]]


_Visit = tuple[Expr, Grid | None, int]
"""A group, the grid that it is asked on (None if pinned), and the offsets above it."""


def evaluation_grids(memo: Memo) -> dict[Expr, list[Grid]]:
    """For each group, the grids on which it is asked for results that could have been kept.

    That leaves out unknown times, times pinned by `@`, and times that have not yet come.
    """

    def below(visit: _Visit) -> Iterator[_Visit]:
        expr, grid, delay = visit
        match expr.operator:
            case op.Range(window) if grid is not None:
                grid, delay = (grid if window.at is None else None), delay + window.offset
            case op.Steps(step) if grid is not None:
                grid = Grid(step)
        for operand in memo.operands(expr):
            yield operand, grid, delay

    roots: list[_Visit] = [(q.expr, q.schedule.demand.grid, 0) for q in memo.workload.queries]
    grids: dict[Expr, set[Grid]] = defaultdict(set)
    for expr, grid, delay in postorder(roots, below):
        if grid is not None and grid != ANY_TIME and delay >= 0:
            grids[expr].add(grid)
    return {expr: sorted(grids[expr]) for expr in memo.groups if expr in grids}

"""What rules may ask of the memo: when each group is wanted, and who could share it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace

from planner import operators as op
from planner.functions.accumulators import COUNT, MAX, MIN, SUM
from planner.ir.expr import Expr, ValueType, postorder
from planner.ir.plan import Computation, Size
from planner.ir.schedule import Schedule
from planner.ir.time import ANY_TIME, Grid
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.widths import ragged_widths, source_of, widely_selected

_Visit = tuple[Expr, Grid | None, int]
"""A group, the grid that it is asked on (None if pinned), and the offsets above it."""


def evaluation_grids(memo: Memo) -> dict[Expr, list[Grid]]:
    """For each group, the grids on which it is asked for times that have settled.

    That leaves out times pinned by `@`, and times that have not yet come.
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
        if grid is not None and delay >= 0:
            grids[expr].add(grid)
    return {expr: sorted(grids[expr]) for expr in memo.groups if expr in grids}


def clusters(memo: Memo, kind: Callable[[Expr], Hashable | None]) -> list[list[Expr]]:
    """Sets of two or more groups of one `kind` that could share work.

    Groups can if one context wants them all, or if all are wanted on grids tied to the epoch. A
    state with ragged panes always is, since any context can read those, unless its source has
    many selections.
    """
    kinds = {expr: found for expr in memo.groups if (found := kind(expr)) is not None}
    counts = Counter(kinds.values())
    if not (kinds := {expr: found for expr, found in kinds.items() if counts[found] > 1}):
        return []
    roots: dict[Schedule, list[Expr]] = defaultdict(list)
    for query in memo.workload.queries:
        roots[query.schedule].append(query.expr)
    circles = [list(memo.reachable(*each)) for each in roots.values()]
    on_the_epoch, many_selections = [], widely_selected(memo.workload)
    for expr, grids in evaluation_grids(memo).items():
        if ragged_widths(expr, memo.workload) and source_of(expr.inputs[0]) not in many_selections:
            on_the_epoch += [expr, *expr.inputs[0].inputs]  # and the stream that fills its panes
        elif any(grid != ANY_TIME and not grid.anchor for grid in grids):
            on_the_epoch.append(expr)
    circles.append(on_the_epoch)
    found_clusters: dict[tuple[int, ...], list[Expr]] = {}
    for circle in circles:
        members: dict[Hashable, list[Expr]] = defaultdict(list)
        for expr in sorted(kinds.keys() & circle, key=lambda each: memo.groups[each].number):
            members[kinds[expr]].append(expr)
        for each in members.values():
            if len(each) > 1:
                found_clusters[tuple(memo.groups[expr].number for expr in each)] = each
    return [cluster for _, cluster in sorted(found_clusters.items())]


def sizes(memo: Memo, state: Expr) -> list[Size | None]:
    """The sizes at which a group is on offer. Anything but a sketch has the one size None."""
    return list(
        dict.fromkeys(candidate.computation.size for candidate in memo.groups[state].candidates)
    )


def at_each_size(memo: Memo, wanted: Expr, *steps: Computation) -> Iterator[Computation]:
    """The steps at each size of `wanted`, and the states that they start from, built directly."""
    made = {step.result for step in steps}
    sources = [operand for step in steps for operand in step.operands if operand not in made]
    for size in sizes(memo, wanted):
        for source in sources:
            if source.type is ValueType.STATE:
                yield Computation.direct(source, size)
        for step in steps:
            yield replace(step, size=size)


def restates_values(expr: Expr) -> bool:
    """Whether a group is a state across series that is no more use than the finished values."""
    match expr:
        case Expr(op.SummaryAgg(summary), (values,)) if values.type is ValueType.VECTOR:
            return summary in (SUM, COUNT, MIN, MAX)
        case _:
            return False

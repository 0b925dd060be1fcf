"""What rules may ask of the memo: when each group is wanted, and who could share it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import wraps
from typing import TypeVar

from planner import operators as op
from planner.functions.accumulators import COUNT, MAX, MIN, SUM
from planner.ir.expr import Expr, ValueType, walk
from planner.ir.plan import Computation, Size
from planner.ir.schedule import Schedule
from planner.ir.time import Grid
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.widths import MAX_WINDOWS, ragged_widths, source_of

_Visit = tuple[Expr, int, int]
"""A group, the number of the grid that it is asked on (0 if pinned), and the offsets above it."""


T = TypeVar("T")


def _once(survey: Callable[[Memo], T]) -> Callable[[Memo], T]:
    @wraps(survey)
    def remembered(memo: Memo) -> T:
        if survey not in memo.surveys:
            memo.surveys[survey] = survey(memo)
        found: T = memo.surveys[survey]
        return found

    return remembered


@_once
def evaluation_grids(memo: Memo) -> dict[Expr, list[Grid]]:
    """For each group, the grids on which it is asked for times that have settled.

    That leaves out times pinned by `@`, and times that have not yet come.
    """
    numbers: dict[Grid | None, int] = {None: 0}  # A number is quicker to hash than its grid.
    listed: list[Grid | None] = [None]

    def numbered(grid: Grid) -> int:
        if (number := numbers.setdefault(grid, len(listed))) == len(listed):
            listed.append(grid)
        return number

    seen: set[_Visit] = {
        (query.expr, numbered(query.schedule.demand.grid), 0) for query in memo.workload.queries
    }
    asked: dict[Expr, set[int]] = defaultdict(set)
    waiting = list(seen)
    for expr, grid, delay in waiting:  # The list grows as we go.
        operator = expr.operator
        if grid and delay >= 0:
            asked[expr].add(grid)
        if grid and isinstance(operator, op.Range):
            grid, delay = (
                (grid if operator.window.at is None else 0),
                delay + operator.window.offset,
            )
        elif grid and isinstance(operator, op.Steps):
            grid = numbered(Grid(operator.step))
        for operand in memo.groups[expr].operands:
            if (visit := (operand, grid, delay)) not in seen:
                seen.add(visit)
                waiting.append(visit)
    return {
        expr: sorted(filter(None, map(listed.__getitem__, asked[expr])))
        for expr in memo.groups
        if expr in asked
    }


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
    found_clusters: dict[tuple[int, ...], list[Expr]] = {}
    for circle in _circles(memo):
        members: dict[Hashable, list[Expr]] = defaultdict(list)
        for expr in sorted(kinds.keys() & circle, key=lambda expr: memo.groups[expr].number):
            members[kinds[expr]].append(expr)
        for alike in members.values():
            if len(alike) > 1:
                found_clusters[tuple(memo.groups[expr].number for expr in alike)] = alike
    return [cluster for _, cluster in sorted(found_clusters.items())]


@_once
def _circles(memo: Memo) -> list[list[Expr]]:
    roots: dict[Schedule, list[Expr]] = defaultdict(list)
    for query in memo.workload.queries:
        roots[query.schedule].append(query.expr)
    on_the_epoch = []
    for expr, grids in evaluation_grids(memo).items():
        if ragged_widths(expr, memo.workload) and source_of(expr.inputs[0]) not in memo.crowded:
            on_the_epoch += [expr, *expr.inputs[0].inputs]  # and the stream that fills its panes
        elif any(grid.is_on_epoch for grid in grids):
            on_the_epoch.append(expr)
    return [*(list(memo.reachable(*exprs)) for exprs in roots.values()), on_the_epoch]


@_once
def busy_sources(memo: Memo) -> set[Expr]:
    """Those that queries read through so many windows that some offers are left out."""
    exprs = walk(*(query.expr for query in memo.workload.queries))
    windows = Counter(source_of(e) for e in exprs if isinstance(e.operator, op.Range))
    return {source for source, count in windows.items() if count > MAX_WINDOWS}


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

"""Splits a workload, before it has a memo, into parts whose plans cannot share anything.

Work is shared only over one source: a metric or a table, in one datasource. A recorded metric is a
source like any other, since all that its readers take from its rule is facts. Two queries on a
source are in one part if

- they are in one context, or both read it on grids tied to the epoch;
- it can have ragged panes, which any context may read, and it has few selections; or
- one's selection is the other's, or one that a rule could make up for the other's part.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from planner import operators as op
from planner.analysis.sets import Sets
from planner.ir.expr import Expr, postorder
from planner.ir.implication import narrowing
from planner.ir.selection import Matcher, Selection
from planner.ir.time import ANY_TIME, Grid
from planner.ir.workload import Query, Workload
from planner.optimizer.rules.widening import Wider
from planner.optimizer.rules.widths import MAX_SELECTIONS, stream_source, widths_on


@dataclass(frozen=True, slots=True)
class Part:
    workload: Workload
    crowded: frozenset[Expr]
    """Its sources that the whole workload reads with many selections, in unrelated contexts."""

    def of(self, queries: Iterable[Query]) -> "Part":
        return Part(replace(self.workload, queries=tuple(queries)), self.crowded)


@dataclass(frozen=True, slots=True)
class _Read:
    query: int
    scan: Expr
    window: op.Range | op.Latest | None
    grid: Grid


def whole(workload: Workload) -> Part:
    by_source = _reads(workload.queries)
    return Part(workload, frozenset(s for s, reads in by_source.items() if _is_crowded(reads)))


def split(workload: Workload) -> list[Part]:
    """Each part has its queries in the workload's order, and comes in the order of its first."""
    queries = workload.queries
    sets, crowded = Sets(len(queries)), defaultdict(set)
    for source, reads in _reads(queries).items():
        if is_crowded := _is_crowded(reads):
            for read in reads:
                crowded[read.query].add(source)
        if len(reads) == 1:
            continue
        if not is_crowded and _has_ragged_panes(reads, workload):
            sets.join(read.query for read in reads)
        else:
            for members in _meeting(reads, queries):
                sets.join(members)
    parts: dict[int, list[int]] = defaultdict(list)
    for number in range(len(queries)):
        parts[sets.find(number)].append(number)
    return [
        Part(
            Workload(tuple(queries[n] for n in numbers), workload.facts, workload.deployment),
            frozenset(source for n in numbers for source in crowded.get(n, ())),
        )
        for numbers in parts.values()
    ]


def _reads(queries: Sequence[Query]) -> dict[Expr, list[_Read]]:
    def below(visit: tuple[Expr, int]) -> list[tuple[Expr, int]]:
        expr, step = visit
        step = expr.operator.step if isinstance(expr.operator, op.Steps) else step
        return [(operand, step) for operand in expr.inputs if operand.inputs]

    by_source = defaultdict(list)
    for number, query in enumerate(queries):
        own = query.schedule.demand.grid
        for expr, step in postorder([(query.expr, 0)], below):
            window = expr.operator if isinstance(expr.operator, op.Range | op.Latest) else None
            for scan in expr.inputs or (expr,):
                if isinstance(scan.operator, op.Scan):
                    read = _Read(number, scan, window, Grid(step) if step else own)
                    by_source[stream_source(scan)].append(read)
    return by_source


def _is_crowded(reads: Sequence[_Read]) -> bool:
    ranges = {read.scan for read in reads if isinstance(read.window, op.Range)}
    return len(ranges) > MAX_SELECTIONS and (
        len({read.grid.anchor for read in reads}) > 1 or any(r.grid == ANY_TIME for r in reads)
    )


def _has_ragged_panes(reads: Sequence[_Read], workload: Workload) -> bool:
    windows = {(read.scan, read.window.window.length) for read in reads if read.window}
    return any(widths_on(scan, length, workload) for scan, length in windows)


def _meeting(reads: Sequence[_Read], queries: Sequence[Query]) -> Iterable[list[int]]:
    """The queries on one source, in the sets that could meet there."""
    sets, together = Sets(len(reads)), defaultdict[Hashable, list[int]](list)
    for number, read in enumerate(reads):
        together[queries[read.query].schedule].append(number)
        together[read.scan].append(number)
        if read.grid.is_on_epoch:
            together[None].append(number)
    for members in together.values():
        sets.join(members)

    joined = True
    while joined:
        selections: dict[int, dict[Selection, None]] = defaultdict(dict)
        for number, read in enumerate(reads):
            assert isinstance(read.scan.operator, op.Scan)
            selections[sets.find(number)][read.scan.operator.selection] = None
        pairs = list(_coinciding({n: list(own) for n, own in selections.items()}))
        joined = sum(map(sets.join, pairs)) > 0

    meeting = defaultdict(list)
    for number, read in enumerate(reads):
        meeting[sets.find(number)].append(read.query)
    return meeting.values()


def _coinciding(selections: dict[int, list[Selection]]) -> Iterator[tuple[int, int]]:
    """The pairs of sets where what a rule makes up for one could be the other's too.

    It would be wider than two of the set's selections, and would have the matchers that they all
    have, and none that they all lack.
    """
    several = {number: own for number, own in selections.items() if len(own) > 1}
    if not several or len(selections) == 1:
        return
    written = [(number, selection) for number, own in selections.items() for selection in own]
    wider = Wider([selection for _, selection in written])
    always: dict[int, set[Matcher]] = {}
    ever: dict[int, set[Matcher]] = {}
    holders: dict[Matcher, list[int]] = defaultdict(list)
    for number, own in several.items():
        matchers = [set(selection.matchers) for selection in own]
        always[number], ever[number] = set.intersection(*matchers), set.union(*matchers)
        for matcher in ever[number]:
            holders[matcher].append(number)
        covering = Counter(
            position
            for selection in own
            for position in wider.than(selection)
            for other, wide in [written[position]]
            if other != number
            and always[number] <= set(wide.matchers) <= ever[number]
            and narrowing(selection, wide) is not None
        )
        yield from ((number, written[at][0]) for at, count in covering.items() if count > 1)

    unbounded = [number for number in several if not always[number]]
    yield from ((unbounded[0], number) for number in unbounded)
    for number in several.keys() - unbounded:
        for other in min((holders[matcher] for matcher in always[number]), key=len):
            if always[number] <= ever[other] and always[other] <= ever[number]:
                yield number, other

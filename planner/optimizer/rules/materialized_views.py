"""Keep a rollup of a ClickHouse table, and read a SELECT's whole panes from it.

    SELECT city, sum(bytes) FROM t WHERE ts > now() - INTERVAL 1 DAY AND status = 200 GROUP BY city
    =>  sumMerge over a view of sumState(bytes) by minute, city and status

Each SELECT is offered its own rollup, and those that it could share. Every view is paid for on
every insert, so the search settles on few.

Precondition: the rollup has each state, and each key or all that the key is made of, and no pane
crosses a bucket's edge. Hourly panes cannot give `toStartOfHour` in Kolkata, half an hour off UTC.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from math import prod

from planner import operators as op
from planner.ir.deployment import Engine, UnitCosts
from planner.ir.expr import Expr
from planner.ir.plan import Computation
from planner.ir.rollups import DAY_SECONDS, WIDTHS, Key, Reading, Rollup, TableSize, TimeColumn
from planner.ir.time import SECOND, Grid
from planner.operators.rollups import read_work, scan_work
from planner.optimizer.memo.memo import Memo
from planner.optimizer.rules.rule import BoundHit, Rule

LEAST_REDUCTION = 3
"""A rollup with over a third of the table's rows is a second copy of it, on a disk that has no
price."""
_MAX_MERGED = 40
"""Of one table's sets of keys, how many are merged into wider ones."""
_Keys = tuple[Key, ...]


def _offers(memo: Memo) -> Iterator[Computation | BoundHit]:
    units = memo.workload.deployment.unit_costs
    tables: dict[TableSize, dict[Reading, Expr]] = defaultdict(dict)
    for expr in memo.groups:
        if isinstance(expr.operator, op.AggregateTable):
            tables[expr.operator.reading.table][expr.operator.reading] = expr
    for table, selects in tables.items():
        own = {keys for reading in selects for keys in own_keys(reading)}
        if len(own) > _MAX_MERGED:
            yield BoundHit(f"{_MAX_MERGED} sets of keys to merge", ".".join(table.name))
        candidates = (
            rollup
            for keys in sorted(own | _merged(sorted(own, key=_size)[:_MAX_MERGED]))
            for time in dict.fromkeys(reading.time for reading in selects)
            for rollup in _shared(keys, time, list(selects), units)
        )
        alone = (_best(reading, keys, units) for reading in selects for keys in own_keys(reading))
        for rollup in dict.fromkeys(filter(None, (*alone, *candidates))):
            view, layout = Expr(op.MaterializedView(rollup)), Grid(rollup.width * SECOND)
            yield Computation.direct(view, layout=layout)
            for reading, select in selects.items():
                if rollup.answers(reading) and _saves(reading, rollup, units):
                    yield Computation(select, op.ReadView(), (view,), layout=layout)


def own_keys(reading: Reading) -> list[_Keys]:
    """The fewest groups that answer it, and the columns that others are likelier to want too."""
    parts = {part for dimension in reading.dimensions for part in dimension.parts}
    wholes = {dimension.whole for dimension in reading.dimensions}
    return list(dict.fromkeys((_without_derived(wholes, [reading]), tuple(sorted(parts)))))


def widest_rollup(reading: Reading) -> Rollup:
    """The one with the fewest rows that could answer it."""
    width = max(width for width in WIDTHS if reading.grain % width == 0)
    return Rollup(reading.table, own_keys(reading)[0], reading.states, reading.time, width)


def _without_derived(keys: set[Key], readings: Sequence[Reading]) -> _Keys:
    """`status >= 500` adds nothing to `status`."""
    derived = {
        dimension.whole
        for reading in readings
        for dimension in reading.dimensions
        if dimension.parts != (dimension.whole,) and keys.issuperset(dimension.parts)
    }
    return tuple(sorted(keys - derived))


def _size(keys: _Keys) -> tuple[float, _Keys]:
    return prod(key.distinct for key in keys), keys


def _merged(sets: Sequence[_Keys]) -> set[_Keys]:
    """Again and again, the two sets whose union has the fewest groups become one."""
    left, found = set(sets), set[_Keys]()
    while len(left) > 1:
        unions = (tuple(sorted({*a, *b})) for a, b in combinations(left, 2))
        union = min(unions, key=_size)
        left = {keys for keys in left if not set(keys) <= set(union)} | {union}
        found.add(union)
    return found


def _shared(
    keys: _Keys, time: TimeColumn | None, readings: Sequence[Reading], units: UnitCosts
) -> Iterator[Rollup]:
    """At each width that is some reader's best: one for all, and one without the large states."""
    keys = _without_derived(set(keys), readings)
    fitting = [
        reading
        for reading in readings
        if reading.time in (None, time) and all(d.within(keys) for d in reading.dimensions)
    ]
    best = (_best(reading, keys, units) for reading in fitting if reading.time == time)
    for width in sorted({rollup.width for rollup in best if rollup}):
        empty = Rollup(fitting[0].table, keys, (), time, width)
        served = [r for r in fitting if r.grain % width == 0 and _saves(r, empty, units)]
        small = [r for r in served if all(state.most_items == 1 for state in r.states)]
        for readers in filter(None, (served, small)):
            yield replace(empty, states=tuple(sorted({s for r in readers for s in r.states})))


def _best(reading: Reading, keys: _Keys, units: UnitCosts) -> Rollup | None:
    """By these keys, the rollup that is quickest for it to read."""
    widths = [w for w in WIDTHS if reading.grain % w == 0] if reading.time else [DAY_SECONDS]
    rollups = (Rollup(reading.table, keys, reading.states, reading.time, w) for w in widths)
    useful = (rollup for rollup in rollups if _saves(reading, rollup, units))
    return min(useful, key=lambda rollup: read_work(reading, rollup, units), default=None)


def _saves(reading: Reading, rollup: Rollup, units: UnitCosts) -> bool:
    as_written = scan_work(reading, reading.span, units)
    return rollup.reduction >= LEAST_REDUCTION and read_work(reading, rollup, units) < as_written


MATERIALIZED_VIEWS = Rule(
    "materialized_views",
    "pass2",
    "With engine clickhouse, keeps a rollup of a table and reads whole panes from it.",
    _offers,
    engine=Engine.CLICKHOUSE,
)

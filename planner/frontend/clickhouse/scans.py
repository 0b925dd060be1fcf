"""How much of a table a SELECT reads, given its window, the sort key and the partitions."""

import re
from collections.abc import Collection, Mapping, Sequence
from math import inf, prod

from planner.frontend.clickhouse.functions import is_predicate
from planner.frontend.clickhouse.moments import FLOORS, NOW, Moment, moment
from planner.frontend.clickhouse.printing import sql
from planner.frontend.clickhouse.storage import StoredTable
from planner.frontend.clickhouse.syntax import Kind, Node, conjuncts
from planner.frontend.clickhouse.times import comparison
from planner.ir.facts import Source
from planner.ir.rollups import DAY_SECONDS

MANY = 1e9
"""The distinct values of what is taken to be different in every row."""
_GRANULE = 8192
_PARTS = 4
"""How many parts a stretch of time is taken to be spread over."""
_BINS = 100.0
"""Of a histogram over a measurement."""
_MEASUREMENT = re.compile(r"(?i)float|double|real|decimal|time|uuid|ipv|map|array|json|tuple|\]")
_IDENTIFIER = re.compile(
    r"(?:^|_|(?=[A-Z]))(?i:id|uuid|url|uri|ip|hash|email|message|body|query|duration|latency|bytes)$"
)


def is_date(type_name: str) -> bool:
    return bool(re.search(r"(?i)\bdate(32)?\b", type_name))


def distinct_values(node: Node, table: StoredTable) -> float:
    """As measured, or else as its type and its name suggest."""
    if node.kind is Kind.COLUMN:
        return table.facts.columns[node.name.lower()].distinct or _assumed(node.name, table)
    if measured := table.facts.expressions.get(sql(node)):
        return measured
    if is_predicate(node):
        return 2.0
    if node.calls("arrayElement") or re.search("Extract", node.name):
        return Source().other_labels
    counts = [distinct_values(argument, table) for argument in node.args]
    if node.calls("if", "multiIf", "caseWithExpression"):
        results = counts[2::2] if node.calls("caseWithExpression") else counts[1::2]
        return min(MANY, sum(results) + counts[-1])
    is_binned = re.fullmatch(r"(?i)intDiv\w*|round\w*|floor|ceil|modulo", node.name)
    return min(_BINS if is_binned else MANY, prod(counts))


def _assumed(name: str, table: StoredTable) -> float:
    type_name = table.type_of(name)
    if "Enum" in type_name:
        return max(1, len(re.findall(r"'(?:[^'\\]|\\.)*'", type_name)))
    if re.search("(?i)bool", type_name):
        return 2.0
    is_few = re.match(r"LowCardinality|U?Int8", type_name)
    is_many = _MEASUREMENT.search(type_name) or _IDENTIFIER.search(name)
    return MANY if is_many and not is_few else Source().other_labels


def window(
    test: Node, times: Collection[str], values: Mapping[str, str]
) -> tuple[Moment | None, Moment | None]:
    """The ends of the stretch in which the test can hold, by these columns."""
    if test.calls("and", "or"):
        windows = [window(argument, times, values) for argument in test.args]
        starts, ends = ([end for end in side if end] for side in zip(*windows, strict=True))
        if test.calls("and"):
            return max(starts, key=_at, default=None), min(ends, key=_at, default=None)
        start = min(starts, key=_at) if len(starts) == len(windows) else None
        return start, max(ends, key=_at) if len(ends) == len(windows) else None
    if not (sides := comparison(test)) or not sides[0].columns <= set(times):
        return None, None
    side, name, bound = sides
    if not (found := moment(bound, values)):
        # Such as a parameter of the query. It is taken to ask for the last day.
        is_open = any(part.kind in (Kind.VARIABLE, Kind.SUBQUERY) for part in bound.walk())
        is_start = is_open and name.startswith("greater")
        return Moment(NOW - DAY_SECONDS, False) if is_start else None, None
    width = FLOORS.get(side.name, DAY_SECONDS if found.is_date else 0)
    end = Moment(found.at + width * (name != "less"), found.fixed)
    return (
        found if name in ("greater", "greaterOrEquals", "equals") else None,
        end if name in ("less", "lessOrEquals", "equals") else None,
    )


def _at(time: Moment) -> float:
    return time.at


def length(start: Moment | None, end: Moment | None) -> float:
    """It is infinite where the window grows with the table."""
    if start is None or (start.fixed and not (end and end.fixed)):
        return inf
    return max(1.0, min(end.at if end else NOW, NOW) - start.at)


def is_range_of_sort_key(filters: Sequence[Node], table: StoredTable) -> bool:
    keys = [Node(Kind.COLUMN, key.name) for key in table.definition.sort_key]
    tests = (comparison(test) for node in filters for test in conjuncts(node))
    return all(sides and sides[0] in keys for sides in tests)


def index_use(
    table: StoredTable, filters: Sequence[Node], times: Collection[str]
) -> tuple[float, float]:
    """`Reading.share` and `Reading.slack`. Each value of the keys before the time is a run of its
    own, in which a range of time ends within some granule."""
    pinned = {
        sides[0].name
        for test in filters
        for part in conjuncts(test)
        if (sides := comparison(part)) and sides[1] == "equals"
    }
    share, runs, definition = 1.0, 1.0, table.definition
    for key in definition.sort_key:
        names = {part.name for part in key.walk() if part.kind is Kind.NAME}
        if any(name in times and not is_date(table.type_of(name)) for name in names):
            break
        if table.column(key.name) and key.name not in times:
            count = distinct_values(Node(Kind.COLUMN, key.name), table)
            share, runs = (share / count, runs) if key.name in pinned else (share, runs * count)
    else:
        runs = inf if definition.engine else runs  # With no DDL, the time is taken to come first.
    partition = table.facts.rows
    for key in definition.partition_key:
        if any(part.name in times or "date" in part.name.lower() for part in key.walk()):
            is_monthly = re.search("MM$|Month", key.name)
            days = 30 if is_monthly else FLOORS.get(key.name, DAY_SECONDS) / DAY_SECONDS
            partition = min(partition, days * DAY_SECONDS * table.facts.rows_per_second / 2)
    return share, min(partition * share, runs * _PARTS * _GRANULE)

"""A windowed aggregate as its parts, and near copies of one. Here panes, rollups and sketches fire.

Its aggregates, keys and conditions come from the dialect's table. Plain ones have most weight,
since only what is planned can be shared.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from fuzz.queries.changing import changed
from fuzz.queries.choices import Choices
from fuzz.queries.drawing import Drawer, Drawn, NoFit, drawable
from fuzz.queries.schemas import tour_tables
from fuzz.queries.tables import EVENTS, literals
from planner.frontend.sql.binding.constructs import Construct, Role
from planner.frontend.sql.binding.types import Kind
from planner.frontend.sql.binding.values import operand
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.statistics import STATISTICS

_SECONDS = (*(300, 60, 90, 120) * 3, 600, 900, 3600, 21_600, 86_400)
"""A long window is offered many widths, and is planned ten times as slowly."""
_WINDOWS = (
    *["{t} > now() - {length}"] * 8,
    *["{t} >= now() - {length} AND {t} < now()"] * 3,
    *["{t} BETWEEN now() - {length} AND now()"] * 2,
    "{t} >= now() - {length}",
    "{t} > now() - {length} AND {t} < now()",
    "{t} > now() - {length} AND {t} <= now()",
    "{t} > now() - {length} - INTERVAL '60 seconds' AND {t} <= now() - INTERVAL '60 seconds'",
)
_RARER_WINDOWS = (
    "now() - {length} < {t}",
    "now() - {t} <= {length}",
    "{t} + {length} > now()",
    "{t} - {length} >= now() - {length} - {length}",
    "{t} > now() - 2 * {length}",
    "{t} > now() + -{length}",
    "{t} >= '2024-03-11 11:00:00' AND {t} < '2024-03-11 11:30:00'",
    "{t} BETWEEN '2024-03-11 11:15:00' AND '2024-03-11 12:00:00'",
    "{t} >= DATE '2024-03-11'",
    "{t} > TIMESTAMPTZ '2024-03-11 17:28:00+05:30'",
    "{t} > now() - {length} AND {t} < '2024-03-11 12:01:00'",
    "{t} > now() - {length} AND {t} < now() - {length}",
    "{t} = now()",
    "{t} < now() - {length}",
    "{t} >= date_trunc('hour', now())",
    "{t} >= date_trunc('month', now()) - INTERVAL '1 month'",
    "CAST({t} AS DATE) >= CAST(now() AS DATE) - 1",
    "",
)
"""A fixed end is never later than the first evaluation, unless a moving one stands beside it."""
_MEASURES = ("latency", "bytes", "latency", "delta")
_KEYS = ("city", "status", "path", "city", "user_id", "ip", "level")
_USUAL = ("sum({})", "count(*)", "max({})", "avg({})", "count(DISTINCT ip)", "min({})", "count({})")
_OF_COUNTS = (
    "sqrt(sum(c * c))",
    "count(*)",
    "ln(sum(c)) - sum(c * ln(c)) / sum(c)",
    "-sum(p * ln(p)) / ln(2)",
    "power(sum(power(c, 2)), 0.5)",
    "sqrt(sum(CAST(c AS BIGINT) * CAST(c AS DECIMAL(18, 0))))",
    "log10(sum(c)) - sum(c * log10(c)) / sum(c)",
    "sum(c)",
    "sqrt(sum(c * c * c))",
    "sum(c * c) / count(*)",
)
"""Over each address's count `c`, or its share `p`. The last two are no known statistic."""
_TOPS = ("ORDER BY a DESC LIMIT 5", "ORDER BY a DESC LIMIT 2", "ORDER BY a DESC LIMIT 3")
_ENDINGS = (
    *[""] * 14,
    *_TOPS,
    *["HAVING {a} > {limit}"] * 2,
    "ORDER BY a LIMIT 3",
    "ORDER BY a DESC, 1 LIMIT 2",
    "ORDER BY a DESC LIMIT 2 OFFSET 1",
    "ORDER BY a NULLS FIRST LIMIT 2",
    "ORDER BY a DESC NULLS LAST LIMIT 2",
    "ORDER BY 1",
    "HAVING {a} <= {limit} ORDER BY a DESC LIMIT 2",
    "HAVING {a} <> {limit}",
    "HAVING {a} IS NULL",
)
_AROUND = (
    "SELECT max(a) AS most, count(*) AS found FROM ({x}) AS x",
    "SELECT *, a / 8 AS scaled FROM ({x}) AS x",
    "SELECT *, count(a) OVER (PARTITION BY a IS NULL) AS peers FROM ({x}) AS x",
    "SELECT x.a, y.a AS other FROM ({x}) AS x CROSS JOIN ({y}) AS y",
    "SELECT a FROM ({x}) AS x UNION ALL SELECT a FROM ({y}) AS y",
    "SELECT x.k0, x.a, y.a AS other FROM ({x}) AS x JOIN ({y}) AS y ON x.k0 = y.k0",
    "WITH x AS ({x}), y AS ({y}) SELECT x.a, y.a AS other FROM x FULL JOIN y ON x.k0 = y.k0",
    "SELECT k0 FROM ({x}) AS x EXCEPT DISTINCT SELECT k0 FROM ({y}) AS y",
)
"""Around a query and a near copy, neither with a LIMIT: a tie would decide all above it."""
_PLANNED = re.compile(rf"\b({'|'.join(STATISTICS)})\(")


@dataclass(frozen=True, slots=True)
class Select:
    time: str
    aggregates: tuple[Drawn, ...]
    keys: tuple[str, ...] = ()
    seconds: int = _SECONDS[0]
    window: str = _WINDOWS[0]
    conditions: tuple[str, ...] = ()
    ending: str = ""
    of_counts: str = ""
    """If it has one, it stands in place of the aggregates."""

    @property
    def text(self) -> str:
        window = self.window.format(t=self.time, length=f"INTERVAL '{self.seconds} seconds'")
        tests = " AND ".join(filter(None, (window, *map(operand, self.conditions))))
        rows, keys = f"{EVENTS} WHERE {tests}" if tests else EVENTS, list(self.keys)
        names = [f"k{n}" for n in range(len(keys))]
        shown = [f"{key} AS {name}" for key, name in zip(keys, names, strict=True)]
        values = [drawn.text for drawn in self.aggregates]
        if self.of_counts:
            group = f"PARTITION BY {', '.join(keys)}" if keys else ""
            share = f"CAST(count(*) AS DOUBLE PRECISION) / sum(count(*)) OVER ({group}) AS p"
            each = share if "(p" in self.of_counts else "count(*) AS c"
            counts = _select([*shown, each], rows, list(dict.fromkeys([*keys, "ip"])))
            shown, rows, keys, values = names, f"({counts}) AS counts", names, [self.of_counts]
        shown = shown + [f"{value} AS {name}" for value, name in zip(values, "abc", strict=False)]
        # Rounding must not put a group on either side of a HAVING.
        limit = 2 if self.aggregates[0].is_steady and not self.of_counts else 2.1337
        return (
            f"{_select(shown, rows, keys)} {self.ending.format(a=values[0], limit=limit)}".strip()
        )


def _select(shown: list[str], rows: str, keys: list[str]) -> str:
    return f"SELECT {', '.join(shown)} FROM {rows}" + f" GROUP BY {', '.join(keys)}" * bool(keys)


@cache
def planned_aggregates(dialect: Dialect) -> dict[str, list[Construct]]:
    """By the statistic that each is translated to."""
    drawer, found = Drawer(dialect, tour_tables(dialect)), dict[str, list[Construct]]()
    drawer.favoured = _MEASURES
    for construct in drawable(dialect, Role.AGGREGATE):
        with suppress(NoFit):
            sql = drawer.applied(construct).value.sql
            if (name := _PLANNED.search(sql)) and not re.search(r"list|unplanned", sql):
                found.setdefault(name[1], []).append(construct)
    return found


def select(drawer: Drawer, time: str) -> Select:
    choose = drawer.choose
    drawn = Select(time, (_aggregate(drawer),), seconds=choose(_SECONDS), window=_window(choose))
    for _ in range(choose((1, 2, 0, 1, 2))):
        drawn = _with_key(drawn, drawer)
    for _ in range(choose((0, 0, 1, 1, 2))):
        drawn = _with_condition(drawn, drawer)
    if choose.one_in(4):
        drawn = _with_aggregate(drawn, drawer)
    of_counts = choose(_OF_COUNTS) if choose.one_in(12) else ""
    return replace(drawn, ending=choose(_ENDINGS), of_counts=of_counts)


def sketchable(drawer: Drawer, time: str) -> Select:
    """Where a sketch can pay. Parts that are drawn one by one seldom come to that."""
    choose, plain = drawer.choose, select(drawer, time)
    plain = replace(plain, window=choose(_WINDOWS), ending="", of_counts="")
    few = replace(plain, keys=choose((("city",), (), ("city", "status"))))
    match choose.below(6):
        case 0:
            return replace(few, aggregates=(drawer.typed("count(DISTINCT ip)"),))
        case 1:
            return replace(few, of_counts=choose(_OF_COUNTS))
        case 2 | 3:
            planned = planned_aggregates(drawer.dialect)
            kinds = [name for name in planned if name.startswith("quantile")]
            return replace(few, aggregates=(_planned(drawer, choose(kinds)),))
        case _:
            weight = drawer.typed(choose(("count(*)", "sum(bytes)")))
            ending = choose(_TOPS).replace("DESC", "DESC NULLS LAST")
            return replace(plain, aggregates=(weight,), keys=("ip",), ending=ending)


def unusual(drawer: Drawer, time: str) -> str:
    """A rare window, an idiom or something on top, for where only the answer is checked."""
    choose, drawn = drawer.choose, select(drawer, time)
    drawn = replace(drawn, window=choose(_RARER_WINDOWS)) if choose.one_in(2) else drawn
    drawn = replace(drawn, of_counts=choose(_OF_COUNTS)) if choose.one_in(2) else drawn
    return around(drawn, drawer) if choose.one_in(6) else near_copy(drawn, drawer).text


def near_copy(original: Select, drawer: Drawer) -> Select:
    """With one thing changed, or none."""
    try:
        return drawer.choose(_CHANGES)(original, drawer)
    except NoFit:
        return original


def halves(whole: Select, choose: Choices) -> list[Select]:
    """The query over two halves of some rows, and over all of those."""
    column = choose(("city", "status"))
    one, other, *_ = literals(column)
    tests = (f"{column} = {one}", f"{column} = {other}", f"{column} IN ({one}, {other})")
    return [replace(whole, conditions=(test,)) for test in tests]


def around(inner: Select, drawer: Drawer) -> str:
    x, y = (
        replace(part, ending="" if "ORDER" in part.ending else part.ending).text
        for part in (inner, near_copy(inner, drawer))
    )
    return drawer.choose(_AROUND).format(x=x, y=y)


def _window(choose: Choices) -> str:
    return choose(_RARER_WINDOWS if choose.one_in(5) else _WINDOWS)


def _aggregate(drawer: Drawer) -> Drawn:
    choose, drawer.favoured = drawer.choose, _MEASURES
    with suppress(NoFit):
        if choose.one_in(10):
            return drawer.aggregate()
        if choose.one_in(3):
            return _planned(drawer, choose(list(planned_aggregates(drawer.dialect))))
    return drawer.typed(choose(_USUAL).format(choose(_MEASURES)))


def _planned(drawer: Drawer, statistic: str) -> Drawn:
    drawer.favoured = _MEASURES
    return drawer.applied(drawer.choose(planned_aggregates(drawer.dialect)[statistic]))


def _bucket(drawer: Drawer, time: str) -> str:
    """The time, or what some function of times makes of it."""
    choose, parameters = drawer.choose, drawer.constructs.parameters
    drawer.favoured, column = (time,), drawer.columns[time].value
    text = drawer.columns["city"].value
    of_times = {n for n, p in parameters.items() if p.take(column) and not p.take(text)}
    fitting = [
        construct
        for construct in drawable(drawer.dialect, Role.FUNCTION)
        if construct.exact
        if any(of_times & set(re.findall(r"\w+", s.text)) for s, _ in construct.overloads)
    ]
    buckets = [c for c in fitting if re.search("trunc|bucket|_bin|StartOf", " ".join(c.names))]
    for _ in range(choose.below(3)):
        with suppress(NoFit):
            drawn = drawer.applied(choose(fitting if choose.one_in(3) else buckets))
            if not drawn.value.fixed and drawn.value.kind not in (Kind.FLOAT, Kind.INTERVAL):
                return drawn.text
    return f"date_trunc('{choose(('minute', 'hour'))}', {time})"


def _with_key(drawn: Select, drawer: Drawer) -> Select:
    choose, drawer.favoured = drawer.choose, _KEYS
    kind = choose.below(8)
    key = (
        choose(_KEYS)
        if kind < 5
        else drawer.key().text
        if kind < 6
        else _bucket(drawer, drawn.time)
    )
    return replace(drawn, keys=tuple(dict.fromkeys((*drawn.keys, key))))


def _with_condition(drawn: Select, drawer: Drawer) -> Select:
    choose, drawer.favoured = drawer.choose, ()
    keys = [key for key in drawn.keys if literals(key) and choose.one_in(2)]
    with suppress(NoFit):
        test = drawer.condition() if choose.one_in(2) else drawer.test(choose(keys or [""]))
        return replace(drawn, conditions=(*drawn.conditions, test.text))
    return drawn


def _with_aggregate(drawn: Select, drawer: Drawer) -> Select:
    other = drawer.typed(f"max({drawn.time})") if drawer.choose.one_in(6) else _aggregate(drawer)
    return replace(drawn, aggregates=(*drawn.aggregates[:2], other))


def _filtered(drawn: Select, drawer: Drawer) -> Select:
    first, *rest = drawn.aggregates
    shorter = f"{drawn.time} > now() - INTERVAL '{drawn.seconds // 2} seconds'"
    test = shorter if drawer.choose.one_in(3) else drawer.test().text
    filtered = drawer.typed(f"{first.text} FILTER (WHERE {test})", exact=first.exact)
    return replace(drawn, aggregates=(filtered, *rest))


def _changed_aggregate(drawn: Select, drawer: Drawer) -> Select:
    first, *rest = drawn.aggregates
    if first.as_listed:
        raise NoFit
    other = drawer.typed(changed(first.text, drawer), exact=first.exact)
    return replace(drawn, aggregates=(other, *rest))


def _one_changed(texts: tuple[str, ...], drawer: Drawer) -> tuple[str, ...]:
    if not texts:
        raise NoFit
    place = drawer.choose.below(len(texts))
    return (*texts[:place], changed(texts[place], drawer), *texts[place + 1 :])


_CHANGES: tuple[Callable[[Select, Drawer], Select], ...] = (
    lambda drawn, _: drawn,
    *[lambda drawn, drawer: replace(drawn, seconds=drawer.choose(_SECONDS))] * 2,
    *[lambda drawn, drawer: replace(drawn, window=_window(drawer.choose))] * 2,
    lambda drawn, drawer: replace(drawn, ending=drawer.choose(_ENDINGS)),
    *[_with_condition] * 3,
    lambda drawn, _: replace(drawn, conditions=drawn.conditions[1:]),
    *[lambda s, drawer: replace(s, conditions=_one_changed(s.conditions, drawer))] * 3,
    _with_key,
    lambda drawn, _: replace(drawn, keys=drawn.keys[1:]),
    lambda drawn, _: replace(drawn, keys=drawn.keys[:-1]),
    lambda drawn, drawer: replace(drawn, keys=_one_changed(drawn.keys, drawer)),
    *[lambda drawn, drawer: replace(drawn, aggregates=(_aggregate(drawer),), of_counts="")] * 2,
    *[_changed_aggregate] * 2,
    _with_aggregate,
    _filtered,
)

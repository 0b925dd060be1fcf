"""Near-miss workloads: each query nearly follows from another.

`sum(increase(x))` follows from `sum(rate(x))`, and `count(increase(x))` does not. A rule that is
too eager shows only beside such a neighbour, which queries that are drawn one by one seldom have.
One is planned once, not once for each relation, so it can have more queries than a case.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, TypeAlias

from hypothesis import strategies as st

from fuzz.case import GAP, RESET, Case, Document, Language, Recipe
from fuzz.strategies import promql, sql
from fuzz.strategies.data import CHOICES, TODAY, recipes
from fuzz.strategies.themes import one_in
from fuzz.strategies.workloads import (
    SCHEDULES,
    TARGETS,
    for_text,
    keyed,
    promql_document,
    sql_document,
)
from planner.ir.time import SECOND

Variants: TypeAlias = Mapping[str, Sequence[Sequence[Any]]]
"""For each part of a query, sets of values that are alike."""

_GROUPINGS = (
    ("by (job, zone)", "by (job)", "by ()"),
    ("without (code)", "by (zone)", "without (code, zone)"),
)
_ALGEBRA: Variants = {
    "series": (
        ("rate(R)", "increase(R)"),
        ("rate(R)", "increase(R)", "delta(R)"),
        ("avg_over_time(R)", "sum_over_time(R)", "count_over_time(R)"),
        ("min_over_time(R)", "max_over_time(R)", "last_over_time(R)"),
        ("S", "stddev_over_time(R)"),
    ),
    "across": (
        ("sum G (V)", "count G (V)", "avg G (V)"),
        ("count G (V)", "avg G (V)", "stddev G (V)"),
        ("min G (V)", "max G (V)", "group G (V)"),
        ("topk G (1, V)", "topk G (2, V)", "bottomk G (2, V)"),
    ),
    "grouping": _GROUPINGS,
    "matchers": (
        ("", 'job="a"', 'job!="a"', 'job!="b"'),
        ('job=~"a|b|c"', 'job=~"a|b"', 'job=~"b|c"', 'job="a"'),
        ("", 'zone=~".+"', 'zone=""', 'zone="a"'),
        ('code=~".*"', 'code!=""', 'code!~".+"', 'code!="a"'),
        ('job="a"', 'zone="a"', 'job="a",zone="a"'),
    ),
}
_TIME: Variants = {
    "series": (
        *_ALGEBRA["series"],
        ("changes(R)", "resets(R)", "irate(R)"),
        ("deriv(R)", "timestamp(S)", "absent_over_time(R)"),
    ),
    "window": (("5m", "10m"), ("90s", "1m"), ("1h", "7m")),
    "modifier": (("", " offset 1m"), (" offset 7s", " offset -1m"), ("", " @ end()")),
    "outer": (
        ("V", "V / W"),
        ("V", "sum(V)"),
        ("max_over_time(V[3m:1m])", "sum_over_time(V[2m:30s] offset 1m)"),
        ("count_over_time(V[90s:1m] @ start())", "avg_over_time(V[3m:1m] offset 90s)"),
    ),
}
_PAIRS: Variants = {part: _ALGEBRA[part] for part in ("series", "across")}
_ESTIMATES: Variants = {
    "series": (
        ("quantile_over_time(0.9, R)",),
        ("quantile_over_time(0.5, R)",),
        ("distinct_over_time(R)",),
    ),
    "outer": (
        ("V / W", "V * W", "V + W", "V - W", "sum(V)", "avg by (job) (V)", "V > 2", "V - 1"),
        ("V / W", "abs(V - W)", "max(V)", "sum(V)", "-V", "1 / V", "V or W", "topk(2, V)"),
        ("V * W", "V - W", "min by (job) (V)", "count(V)", "max_over_time(V[3m:1m])", "V unless W"),
    ),
}
_TARGETED: Variants = {
    "series": (("quantile_over_time(0.9, R)", "distinct_over_time(R)", "sum_over_time(R)"),),
    "across": (("V", "topk G (2, V)", "quantile G (0.5, V)"),),
}
_NESTED: Variants = {
    "outer": (
        ("sum without (job) (V)", "sum by (job, code) (V)", "max without (zone) (V)"),
        ("max by (job) (V)", "count(V)", "avg without (job) (V)"),
        ("V / on (job) group_left () sum by (job) (W)", "sum(W) * on () group_right () V", "V - W"),
        ("ln(V)", "V % 2 - 1", "clamp_max(V, -1)"),
    ),
    "across": (("sum G (V)", "count G (V)", "max G (V)"), ("avg G (V)", "topk G (2, V)", "V")),
    "grouping": (("without (code)", "by (job, zone)"),),
}
_SQL: Variants = {
    "statistic": (
        ("sum({v})", "count({v})", "avg({v})"),
        ("count(*)", "min({v})", "var_samp({v})"),
        ("quantile_cont({v}, 0.9)", "count(DISTINCT client)"),
    ),
    "filter": (
        ("", "job = 'a'", "job <> 'a'"),
        ("job IN ('a', 'b')", "job NOT IN ('a', '')", "job IS NULL"),
        ("latency IS NOT NULL", "latency > 1", "NOT (zone = 'a' OR code > 1)"),
        ("(job = 'a' OR latency IS NULL)", "(latency > 1 OR bytes < 3)", "code BETWEEN 1 AND 2"),
    ),
    "keys": ((("job", "zone"), ("job",), ()),),
    "window": (
        ("ts > {old}", "ts >= {old} AND ts < now()"),
        ("ts BETWEEN {old} AND now()", "ts > {old} AND ts < now()"),
    ),
}
_SQL_ESTIMATES: Variants = {
    "statistic": (("median({v})",), ("quantile_disc({v}, 0.1)",)),
    "clauses": (
        ("HAVING {a} <= 1", "HAVING {a} > 2", "HAVING {a} >= 2"),
        ("HAVING {a} <> 1", "HAVING {a} = 2", "ORDER BY a DESC LIMIT 2"),
    ),
}

_ONCE = st.just({"every": "once"})
_REPEATING = SCHEDULES.filter(lambda schedule: schedule.get("every") != "once")
_LOOSE = st.just({"max_error": 0.5})
_LIVELY = Recipe((("2", "7", "1", "2", GAP, "250", RESET, "-3"),))
_DENSE = Recipe((("2", "7", "1", "250", "3"),), spacing=2 * SECOND)
"""A counter with many different values. A sketch of a few is exact, and would keep any promise."""


@dataclass(frozen=True, slots=True, eq=False)
class _Kind:
    language: Language
    variants: Variants
    most: int
    """How many queries it has."""
    fixed: Mapping[str, object]
    """The parts of the theme that are not drawn."""
    schedules: st.SearchStrategy[Document] = _ONCE
    targets: st.SearchStrategy[Document | None] = field(default_factory=st.none)
    data: Recipe = _LIVELY
    """Most have only its pattern. A drawn one may be all gaps, or hide a sum under a NaN."""


_PLAIN = {"window": "5m", "modifier": ""}
_OF_A_COUNTER = _PLAIN | {"metric": promql.COUNTER, "matchers": "", "across": "V"}
_PLAIN_SQL = {"beside": "", "clauses": "", "seconds": 300, "window": "ts > {old}"}
_KINDS = (
    *[_Kind(Language.PROMQL, _ALGEBRA, 9, _PLAIN)] * 3,
    *[_Kind(Language.PROMQL, _PAIRS, 9, _PLAIN | {"matchers": "", "grouping": "by (job)"})] * 3,
    *[_Kind(Language.PROMQL, _TIME, 3, {"across": "V"}, _REPEATING)] * 3,
    *[_Kind(Language.PROMQL, _NESTED, 9, _PLAIN | {"matchers": ""})] * 2,
    *[_Kind(Language.PROMQL, _ESTIMATES, 8, _OF_A_COUNTER, targets=_LOOSE, data=_DENSE)] * 3,
    _Kind(Language.PROMQL, _TARGETED, 4, _PLAIN, targets=_LOOSE | TARGETS),
    _Kind(Language.SQL, _SQL, 4, _PLAIN_SQL),
    _Kind(Language.SQL, _SQL, 3, _PLAIN_SQL, st.just({"every": "1m", "phase": "0s"})),
    _Kind(Language.SQL, _SQL_ESTIMATES, 3, _PLAIN_SQL | {"value": "bytes"}, targets=_LOOSE),
)


def near_miss_cases(turn: int, language: Language | None = None) -> st.SearchStrategy[Case]:
    """The kinds take turns, and so do the pairs of sets for each kind's first two parts. Chance
    alone would leave some pair out for hundreds of turns."""
    kinds = [kind for kind in _KINDS if language in (None, kind.language)]
    rounds, place = divmod(turn, len(kinds))
    kind = kinds[place]
    return _near_misses(kind, rounds * kinds.count(kind) + kinds[:place].count(kind))


@st.composite
def _near_misses(draw: st.DrawFn, kind: _Kind, turn: int) -> Case:
    in_sql, schedule = kind.language is Language.SQL, draw(kind.schedules)
    theme: Any = draw(sql.themes if in_sql else promql.themes)
    queries = []
    for parts in draw(_varied(kind.variants, turn))[: kind.most]:
        text, target = replace(theme, **{**kind.fixed, **parts}).text, draw(kind.targets)
        target = for_text(target, text)
        written = {"sql": text, "dialect": "duckdb"} if in_sql else keyed(text)
        queries.append({**written, **schedule, **({"accuracy": target} if target else {})})
    # Stores would swamp the few offers that one-off queries are there to try.
    deployment = {"ingestion": False, "keep_results": False} if kind.schedules is _ONCE else {}
    document = draw((sql_document if in_sql else promql_document)(queries, st.just(deployment)))
    data = draw(recipes(earliest=TODAY if in_sql else 0))
    others = data.patterns if draw(one_in(3)) else ()
    data = replace(data, patterns=(*kind.data.patterns, *others), spacing=kind.data.spacing)
    return Case(document, draw(CHOICES), data)


@st.composite
def _varied(draw: st.DrawFn, variants: Variants, turn: int) -> list[dict[str, object]]:
    """Each part takes its values from one of its sets. Two parts vary, and the rest do not."""
    pairs = list(product(*list(variants.values())[:2]))
    sets = dict(zip(variants, pairs[turn % len(pairs)], strict=False))
    sets |= {part: draw(st.sampled_from(variants[part])) for part in variants if part not in sets}
    usual = {part: draw(st.sampled_from(alike)) for part, alike in sets.items()}
    varied = draw(st.permutations(list(variants)))[:2]
    values = draw(st.permutations(list(product(*(sets[part] for part in varied)))))
    return [usual | dict(zip(varied, chosen, strict=True)) for chosen in values]

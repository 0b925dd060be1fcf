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
from fuzz.strategies import sql
from fuzz.strategies.data import CHOICES, TODAY, recipes
from fuzz.strategies.themes import one_in
from fuzz.strategies.workloads import (
    for_text,
    sql_document,
)

Variants: TypeAlias = Mapping[str, Sequence[Sequence[Any]]]
"""For each part of a query, sets of values that are alike."""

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
_LOOSE = st.just({"max_error": 0.5})
_LIVELY = Recipe((("2", "7", "1", "2", GAP, "250", RESET, "-3"),))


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


_PLAIN_SQL = {"beside": "", "clauses": "", "seconds": 300, "window": "ts > {old}"}
_KINDS = (
    _Kind(Language.SQL, _SQL, 4, _PLAIN_SQL),
    _Kind(Language.SQL, _SQL, 3, _PLAIN_SQL, st.just({"every": "1m", "phase": "0s"})),
    _Kind(Language.SQL, _SQL_ESTIMATES, 3, _PLAIN_SQL | {"value": "bytes"}, targets=_LOOSE),
)


def sql_near_misses(turn: int) -> st.SearchStrategy[Case]:
    """The kinds take turns, and so do the pairs of sets for each kind's first two parts. Chance
    alone would leave some pair out for hundreds of turns."""
    kinds = _KINDS
    rounds, place = divmod(turn, len(kinds))
    kind = kinds[place]
    return _near_misses(kind, rounds * kinds.count(kind) + kinds[:place].count(kind))


@st.composite
def _near_misses(draw: st.DrawFn, kind: _Kind, turn: int) -> Case:
    schedule = draw(kind.schedules)
    theme: Any = draw(sql.themes)
    queries = []
    for parts in draw(_varied(kind.variants, turn))[: kind.most]:
        text, target = replace(theme, **{**kind.fixed, **parts}).text, draw(kind.targets)
        target = for_text(target, text)
        written = {"sql": text, "dialect": "duckdb"}
        queries.append({**written, **schedule, **({"accuracy": target} if target else {})})
    # Stores would swamp the few offers that one-off queries are there to try.
    deployment = {"ingestion": False, "keep_results": False} if kind.schedules is _ONCE else {}
    document = draw(sql_document(queries, st.just(deployment)))
    data = draw(recipes(earliest=TODAY))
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

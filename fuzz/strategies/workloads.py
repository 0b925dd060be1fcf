"""Workload documents: a few overlapping queries, with the facts of their sources written out."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, get_args

from hypothesis import strategies as st

from fuzz.case import Document
from fuzz.strategies import sql
from fuzz.strategies.dialects import in_dialect
from fuzz.strategies.themes import one_in
from planner.frontend.sql.dialects import Dialect
from planner.sketches import FAMILIES
from planner.sketches.family import SketchKind

T = TypeVar("T")

_MOST_SQL_QUERIES = st.sampled_from((1, 1, 2, 2, 2, 2, 2, 3, 3, 4))
"""One of these often has two or three aggregates."""

SCHEDULES: st.SearchStrategy[Document] = st.sampled_from(
    (
        {"every": "1m", "phase": "0s"},
        {"every": "1m"},
        {"every": "10s", "phase": "0s"},
        {"every": "30s"},
        {"every": "30s", "phase": "0s"},
        {"every": "5m", "phase": "0s"},
        {"every": "1m", "phase": "15s"},
        {"every": "1m", "group": "other"},
        {"every": "45s", "phase": "0s"},
        {"every": "1m", "range": {"span": "1h", "step": "1m"}},
        {"every": "30s", "phase": "0s", "range": {"span": "10m", "step": "30s"}},
        {"rate": 0.1, "range": {"span": "6h", "step": "5m"}},
        {"rate": 0.2},
        {"every": "once"},
    )
)
_INSTANT_SCHEDULES = SCHEDULES.filter(lambda schedule: "range" not in schedule)
_UNNAMED = 0.1
TARGETS: st.SearchStrategy[Document | None] = st.sampled_from(
    (
        None,
        None,
        {"max_error": 0.01},
        {"max_error": 0.05},
        {"max_error": _UNNAMED},
        {"max_error": 0.02, "metric": "rank"},
        {"max_error": 0.02, "metric": "relative"},
        {"max_error": 0.01, "metric": "frequency", "failure_probability": 0.001},
        {"max_error": 0.05, "scope": "whole_result"},
        {"max_error": 0.05, "failure_probability": 0},
        {"max_error": 0.0001},
    )
)
_LOOSE_TARGETS = st.sampled_from([{"max_error": error} for error in (0.05, 0.1, 0.02)])


def _family_subsets() -> st.SearchStrategy[Document]:
    """Each has one family of each kind, and together they have all. The cheapest family for a
    statistic would otherwise always be the one selected."""
    kinds = [
        [name for name, family in FAMILIES.items() if issubclass(family.sketch, kind)]
        for kind in get_args(SketchKind)
    ]
    turns = range(max(map(len, kinds)))
    return st.sampled_from([{"families": [of[turn % len(of)] for of in kinds]} for turn in turns])


SOME_FAMILIES = st.deferred(_family_subsets)  # Plug-ins must not load on import.
DEPLOYMENTS: st.SearchStrategy[Document] = st.sampled_from(
    (
        *[{}] * 8,
        {"raw_retained": False},
        {"raw_retained": False, "keep_results": False},
        {"ingestion": False},
        {"keep_results": False},
        {"ingestion": False, "keep_results": False},
        *[None] * 2,
        {"unit_costs": {"keep_byte_second": 1e-9}},
        {"unit_costs": {"ingestion_weight": 0.1}},
    )
).flatmap(lambda listed: SOME_FAMILIES if listed is None else st.just(listed))
_ABILITIES = {"raw_retained": True, "ingestion": True, "keep_results": True}


_DIALECTS = st.sampled_from((*[Dialect.DUCKDB] * 8, Dialect.POSTGRES, Dialect.CLICKHOUSE))
_SKETCHABLE = re.compile("quantile|median|topk|distinct|limit|sqrt", re.IGNORECASE)


def for_text(target: Document | None, text: str) -> Document | None:
    """A top-k gets a sketch only where `frequency` is named, so most of its targets name it."""
    if target and target["max_error"] != _UNNAMED and re.search("topk|limit", text, re.IGNORECASE):
        return {"metric": "frequency", **target}
    return target


@st.composite
def sql_workloads(draw: st.DrawFn, seeds: Sequence[Document]) -> tuple[Document, dict[str, str]]:
    """With DuckDB's text for each query that was generated in another dialect."""
    sketched, in_duckdb = draw(one_in(3)), {}
    theme = draw(sql.sketch_themes if sketched else sql.themes)
    target = (
        for_text(draw(_LOOSE_TARGETS if sketched else TARGETS), theme.text)
        if _SKETCHABLE.search(theme.text)
        else None
    )

    def written(text: str, dialect: Dialect = Dialect.DUCKDB) -> Document:
        if dialect is Dialect.DUCKDB or (other := in_dialect(text, dialect)) is None:
            return {"sql": text, "dialect": Dialect.DUCKDB.value}
        in_duckdb[other] = text
        return {"sql": other, "dialect": dialect.value}

    texts = st.builds(written, sql.texts(theme), _DIALECTS)
    queries = draw(_queries(theme, target, texts, seeds, _INSTANT_SCHEDULES, written))
    families = draw(SOME_FAMILIES) if sketched and not draw(one_in(4)) else {}
    deployments = DEPLOYMENTS.map(lambda deployment: {**deployment, **families})
    return draw(sql_document(queries, deployments)), in_duckdb


@st.composite
def sql_document(
    draw: st.DrawFn, queries: list[dict[str, Any]], deployments: st.SearchStrategy[Document]
) -> Document:
    sources = {
        name: table
        for name, table in draw(sql.tables()).items()
        if any(name in query["sql"] for query in queries)
    }
    for query in queries:
        sources |= query.pop("sources", {})
    return document(sources, queries, draw(deployments))


@st.composite
def _queries(
    draw: st.DrawFn,
    theme: sql.Parts,
    target: Document | None,
    texts: st.SearchStrategy[Document],
    seeds: Sequence[Document],
    schedules: st.SearchStrategy[Document],
    keyed: Callable[[str], Document],
) -> list[dict[str, Any]]:
    # Most queries repeat the theme's schedule and target, since that is where work is shared.
    schedule = draw(schedules)
    written = texts | st.sampled_from(seeds) if seeds else texts
    entries = st.tuples(written, mostly(schedule, schedules), mostly(target, TARGETS))
    most = draw(_MOST_SQL_QUERIES)
    drawn = draw(st.lists(entries, min_size=1, max_size=most))
    if draw(one_in(25)):
        drawn = [(keyed(text), *drawn[0][1:]) for text in theme.partition]
    return [
        {**text, **when, **({"accuracy": accuracy} if accuracy else {})}
        for text, when, accuracy in drawn
    ]


@st.composite
def mostly(draw: st.DrawFn, usual: T, others: st.SearchStrategy[T]) -> T:
    return draw(others) if draw(one_in(4)) else usual


def document(sources: Document, queries: Sequence[Document], deployment: Document) -> Document:
    return {
        "sources": sources,
        "deployment": {**_ABILITIES, **deployment},
        "queries": [{"id": f"q{n}", **query} for n, query in enumerate(queries, start=1)],
    }

"""Workload documents: a few overlapping queries, with the facts of their sources written out."""

from collections.abc import Sequence

from hypothesis import strategies as st

from fuzz.case import LABELS, Document
from fuzz.strategies.queries import Parts, texts, themes
from planner.frontend.promql import lower
from planner.ir import operators as op
from planner.ir.expr import ValueType, walk

_MOST_QUERIES = st.sampled_from((1, 2, 2, 2, 2, 3, 3, 3, 4, 6))
"""Most faults need two queries, and a small workload is planned many times faster."""

_SCHEDULES: st.SearchStrategy[Document] = st.sampled_from(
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
_TARGETS: st.SearchStrategy[Document | None] = st.sampled_from(
    (
        None,
        None,
        {"max_error": 0.01},
        {"max_error": 0.05},
        {"max_error": 0.1},
        {"max_error": 0.02, "metric": "rank"},
        {"max_error": 0.02, "metric": "relative"},
        {"max_error": 0.01, "metric": "frequency", "failure_probability": 0.001},
        {"max_error": 0.05, "scope": "whole_result"},
        {"max_error": 0.05, "failure_probability": 0},
        {"max_error": 0.0001},
    )
)
_DEPLOYMENTS: st.SearchStrategy[Document] = st.sampled_from(
    (
        *[{}] * 8,
        {"raw_retained": False},
        {"raw_retained": False, "keep_results": False},
        {"ingestion": False},
        {"keep_results": False},
        {"ingestion": False, "keep_results": False},
        {"families": ["kll"]},
        {"families": ["ddsketch"]},
        {"unit_costs": {"keep_byte_second": 1e-9}},
    )
)
_SERIES = st.sampled_from((1_000, 10, 100, 10_000, 1_000_000, 1))
_INTERVALS = st.sampled_from(("1s", "15s", "100ms", "1m", "10ms"))
_DISTINCT = st.sampled_from((5, 2, 3, 50))
_ABILITIES = {"raw_retained": True, "ingestion": True, "keep_results": True}


@st.composite
def workloads(draw: st.DrawFn, seed_queries: Sequence[str] = ()) -> Document:
    # Most queries repeat the theme's schedule and target, since that is where work is shared.
    parts = draw(themes)
    sketchable = "quantile" in parts.text or "topk" in parts.text
    theme = parts, draw(_SCHEDULES), draw(_TARGETS) if sketchable else None
    queries = draw(
        st.lists(_queries(*theme, seed_queries), min_size=1, max_size=draw(_MOST_QUERIES))
    )
    if draw(_one_in(25)):
        queries = [*queries[:3], *({**queries[0], "promql": text} for text in parts.partition)]
    selections = {
        expr.operator.selection
        for expr in walk(*(lower(query["promql"]) for query in queries))
        if isinstance(expr.operator, op.Scan)
    }
    metrics = sorted({each.metric for each in selections if each.metric})
    return {
        "sources": {metric: draw(_sources(metric)) for metric in metrics},
        "deployment": {**_ABILITIES, **draw(_DEPLOYMENTS)},
        "queries": [{"id": f"q{n}", **query} for n, query in enumerate(queries, start=1)],
    }


@st.composite
def _queries(
    draw: st.DrawFn,
    parts: Parts,
    schedule: Document,
    target: Document | None,
    seed_queries: Sequence[str],
) -> Document:
    seeded = bool(seed_queries) and draw(st.booleans())
    text = draw(st.sampled_from(seed_queries) if seeded else texts(parts))
    query = {"promql": text, **(draw(_SCHEDULES) if draw(_one_in(4)) else schedule)}
    if seeded and lower(text).type not in (ValueType.VECTOR, ValueType.SCALAR):
        query.pop("range", None)
    accuracy = draw(_TARGETS) if draw(_one_in(4)) else target
    return query | ({"accuracy": accuracy} if accuracy else {})


@st.composite
def _sources(draw: st.DrawFn, metric: str) -> Document:
    series, counter = draw(_SERIES), metric.endswith(("_total", "_count", "_sum", "_bucket"))
    return {
        "type": "counter" if counter else "gauge",
        "series": series,
        "sample_interval": draw(_INTERVALS),
        "labels": {label: min(series, draw(_DISTINCT)) for label in LABELS},
        "non_negative": counter or not draw(_one_in(3)),
    }


def _one_in(count: int) -> st.SearchStrategy[bool]:
    return st.sampled_from((*[False] * (count - 1), True))

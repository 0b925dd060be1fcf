"""Workload documents: what generators of every language draw besides their queries."""

import re
from collections.abc import Sequence
from typing import TypeVar, get_args

from hypothesis import strategies as st

from fuzz.case import Document
from planner.sketches import FAMILIES
from planner.sketches.family import SketchKind

T = TypeVar("T")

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


def for_text(target: Document | None, text: str) -> Document | None:
    """A top-k gets a sketch only where `frequency` is named, so most of its targets name it."""
    if target and target["max_error"] != _UNNAMED and re.search("topk|limit", text, re.IGNORECASE):
        return {"metric": "frequency", **target}
    return target


@st.composite
def mostly(draw: st.DrawFn, usual: T, others: st.SearchStrategy[T]) -> T:
    return draw(others) if draw(st.sampled_from((False, False, False, True))) else usual


def document(sources: Document, queries: Sequence[Document], deployment: Document) -> Document:
    return {
        "sources": sources,
        "deployment": {**_ABILITIES, **deployment},
        "queries": [{"id": f"q{n}", **query} for n, query in enumerate(queries, start=1)],
    }

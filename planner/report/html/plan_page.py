"""The page of one stage document."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from math import fsum

from planner.documents import schema
from planner.documents.outline import selected_outline
from planner.report.html import reasons
from planner.report.html.cards import card_height, drawn_plan, split_operator, wrapped
from planner.report.html.costs import by_query
from planner.report.html.graph import READABLE, Graph, below, components, merged, with_queries
from planner.report.html.layout import Drawing, lay_out
from planner.report.html.names import distinct_names, unnamed_names
from planner.report.html.page import render
from planner.report.overview import spell_accepted, spell_bounds, where

_GROUP_WIDTH = 176
"""Narrower than a plan's cards, since a memo is much broader than a plan."""
_LARGEST_DRAWING = 400
"""A component with more nodes is drawn only a query at a time."""


def plan_page(document: schema.StageDocument, title: str) -> str:
    stage0, summary = document["stage0_logical"], document.get("summary")
    results = document["results"]
    stage1 = document.get("stage1_logical_asap_optimization")
    stage3 = document.get("stage3_plan_selection")
    dag, cost = (stage3["selected_dag"], stage3["cost"]) if stage3 else (None, None)
    costs = by_query(summary, dag, cost) if summary and dag and cost else []
    shares = {each.query["id"]: each.total for each in costs}
    steps = document["memo"]["steps"] if "memo" in document else [_as_written(stage0)]

    titles = {query["id"]: query["title"] for query in summary["queries"]} if summary else {}
    names = distinct_names(dict.fromkeys(stage0["roots"]) | titles)
    if summary:
        names |= unnamed_names(summary)

    groups = merged(with_queries(_groups(step), stage0["roots"]) for step in steps)
    plan = drawn_plan(outline) if (outline := selected_outline(document)) else None
    data = {
        "queries": _queries(stage0, summary, names),
        "results": results,
        "hasMemo": "memo" in document,
        "steps": steps,
        "groupCards": {
            group["id"]: (
                split_operator(group["operator"])[0],
                wrapped(results[group["id"]], _GROUP_WIDTH),
            )
            for step in steps
            for group in step["groups"]
        },
        "memoParts": _parts(groups, partial(_draw_memo, groups), shares),
        "cards": plan.cards if plan else {},
        "planParts": _parts(plan.graph, plan.draw, shares) if plan else [],
        "stage1": stage1 and {"pruned_candidates": stage1["pruned_candidates"]},
        "stage2": document.get("stage2_physical_asap_optimization"),
        "stage3": stage3 and {**stage3, "search": {"status": stage3["search"]["status"]}},
        "reasons": {"pruned": reasons.PRUNED, "rejected": reasons.REJECTED},
    }
    return render(
        "plan.html",
        ("candidates", "swap", "why", "panels", "lists", "plan"),
        data,
        title=title,
        document=document,
        summary=summary,
        stage3=stage3,
        costs=costs,
        names=names,
    )


def _as_written(stage0: schema.Stage0) -> schema.MemoStep:
    """Without the memo, its first step's groups are still known."""
    return {
        "name": "stage0",
        "groups": [
            {**node, "parents": [], "queries": [], "roots_of": [], "candidates": []}
            for node in stage0["nodes"]
        ],
    }


def _groups(step: schema.MemoStep) -> Graph:
    return {
        group["id"]: [
            *group["children"],
            *(child for each in group["candidates"] for child in each["children"]),
        ]
        for group in step["groups"]
    }


def _draw_memo(groups: Graph, queries: Iterable[str]) -> Drawing:
    return lay_out(below(groups, queries), _GROUP_WIDTH, lambda _: card_height(2))


def _parts(
    graph: Graph, draw: Callable[[Iterable[str]], Drawing | None], shares: Mapping[str, float]
) -> list[dict[str, object]]:
    """Each component, costliest first. One that outgrows a screen is also drawn for each query."""

    def cost(*queries: str) -> float:
        return fsum(shares.get(query, 0.0) for query in queries)

    parts: list[dict[str, object]] = []
    for queries in sorted(components(graph), key=lambda queries: -cost(*queries)):
        queries.sort(key=lambda query: -cost(query))
        size, several = len(below(graph, queries)), len(queries) > 1
        apart = queries if several and size > READABLE else []
        parts.append(
            {
                "queries": queries,
                "whole": None if apart and size > _LARGEST_DRAWING else draw(queries),
                "alone": [(query, draw([query])) for query in apart],
            }
        )
    return parts


def _queries(
    stage0: schema.Stage0, summary: schema.Summary | None, names: Mapping[str, str]
) -> list[dict[str, object]]:
    queries: dict[str, dict[str, object]] = {
        query["id"]: {**query, "name": names[query["id"]], "root": stage0["roots"][query["id"]]}
        for query in stage0["queries"]
    }
    for query in summary["queries"] if summary else ():
        accepted = query["accepted"]
        queries[query["id"]] = {
            **queries.get(query["id"], {}),
            **query,
            "name": names[query["id"]],
            "origin": where(query),
            "accepted": accepted and [spell_accepted(accepted), *spell_bounds(accepted)],
        }
    return list(queries.values())

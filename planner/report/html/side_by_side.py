"""A table whose rows open two plans side by side, with their differences marked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from math import fsum, isclose

from planner.documents.outline import Outline, OutlineNode
from planner.report.html.cards import DrawnPlan, drawn_plan
from planner.report.html.graph import READABLE, Graph, below, components, is_query, merged
from planner.report.html.names import distinct_names
from planner.report.html.page import render
from planner.report.plain import counted

_HOW = ("operator", "parameters", "window_layout", "timing", "retention_ms", "inputs")


class Mark(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    """The same result in the same place, computed or kept in another way."""
    RECOSTED = "re-costed"


@dataclass(frozen=True, slots=True)
class Side:
    name: str
    plan: Outline | str
    """Or why there is none to draw."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """Of its queries, if the outline does not have them."""


@dataclass(frozen=True, slots=True)
class Row:
    cells: Sequence[str]
    """The first names the row, and no other row has it."""
    sides: tuple[Side, Side]
    failures: Sequence[str] = ()
    notes: Sequence[str] = ()
    details: Sequence[Sequence[str]] = ()
    problems: Sequence[str] = ()
    """A small table beneath the row."""


def side_by_side_page(
    title: str,
    verdict: str,
    head: Sequence[str],
    rows: Sequence[Row],
    legend: str,
    tolerance: float,
    *,
    open_first: bool = False,
    remarks: Sequence[str] = (),
    to_write: tuple[str, Sequence[str]] | None = None,
) -> str:
    """Costs within the relative `tolerance` are equal. `to_write` is a heading and lines."""
    return render(
        "side_by_side.html",
        ("side_by_side",),
        {
            "pairs": [{"name": row.cells[0], **_pair(row.sides, tolerance)} for row in rows],
            "openFirst": open_first,
        },
        title=title,
        verdict=verdict,
        head=head,
        rows=rows,
        legend=legend,
        remarks=remarks,
        to_write=to_write,
    )


def marks(
    before: Mapping[str, OutlineNode], after: Mapping[str, OutlineNode], tolerance: float
) -> dict[str, Mark]:
    found = {key: Mark.REMOVED for key in before if key not in after}
    for key, new in after.items():
        if (old := before.get(key)) is None:
            found[key] = Mark.ADDED
        elif any(old.get(each) != new.get(each) for each in _HOW):
            found[key] = Mark.CHANGED
        elif not isclose(old["cost"], new["cost"], rel_tol=tolerance):
            found[key] = Mark.RECOSTED
    return found


def _pair(sides: tuple[Side, Side], tolerance: float) -> dict[str, object]:
    nothing: Outline = {"nodes": {}, "roots": {}}
    old, new = (nothing if isinstance(side.plan, str) else side.plan for side in sides)
    plans = drawn_plan(old), drawn_plan(new)
    marked = marks(old["nodes"], new["nodes"], tolerance)
    tally = Counter(marked.values())
    moved = {key for key in plans[0].graph.keys() ^ plans[1].graph.keys() if is_query(key)}
    marked |= {key: Mark.ADDED if key in plans[1].graph else Mark.REMOVED for key in sorted(moved)}
    names = distinct_names(
        dict.fromkeys([*old["roots"], *new["roots"], *sides[0].texts, *sides[1].texts])
    )
    return {
        "names": names,
        "tally": ", ".join(f"{tally[mark]:,} {mark}" for mark in Mark if tally[mark]),
        "marks": marked,
        "parts": _parts(plans, marked, names),
        "sides": [
            {
                "name": side.name,
                "absent": side.plan if isinstance(side.plan, str) else None,
                "cost": fsum(node["cost"] for node in outline["nodes"].values()),
                "nodes": outline["nodes"],
                "cards": plan.cards,
                "texts": [*{**outline.get("texts", {}), **side.texts}.items()],
            }
            for side, outline, plan in zip(sides, (old, new), plans, strict=True)
        ],
    }


def _parts(
    plans: tuple[DrawnPlan, DrawnPlan], marked: Mapping[str, Mark], names: Mapping[str, str]
) -> list[object]:
    """The components that differ, by how far their cost moved. A large one goes by query."""

    def graphs(queries: list[str]) -> list[Graph]:
        return [below(plan.graph, queries) for plan in plans]

    def moved(queries: list[str]) -> float:
        before, after = (
            fsum(plan.cards[key]["cost"] for key in graph if key in plan.cards)
            for plan, graph in zip(plans, graphs(queries), strict=True)
        )
        return abs(after - before)

    pieces = []
    for queries in components(merged(plan.graph for plan in plans)):
        large = max(map(len, graphs(queries))) > READABLE
        pieces += [[query] for query in queries] if large else [queries]
    differing = [piece for piece in pieces if any(k in marked for k in merged(graphs(piece)))]
    return [
        {
            "name": names[queries[0]]
            + (f" and {counted(rest, 'other')}" if (rest := len(queries) - 1) else ""),
            "drawings": [plan.draw(queries) for plan in plans],
        }
        for queries in sorted(differing or pieces, key=moved, reverse=True)
    ]

"""A plan as cards: what is written on each node's box."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from textwrap import shorten

from typing_extensions import TypedDict

from planner.documents.outline import Outline, OutlineNode
from planner.ir.expr import postorder
from planner.ir.plan import Lifetime, Timing
from planner.ir.time import format_duration
from planner.report.html.graph import Graph, below, with_queries
from planner.report.html.layout import Drawing, lay_out
from planner.report.plain import figure, one_line

_WIDTH, _MARGINS, _CHARACTER = 236, 17, 6.63
_FRAME, _LINE = 41, 14
"""A card's height with only its title and its foot, and what each line adds."""


class Card(TypedDict):
    title: str
    lines: list[str]
    foot: str
    cost: float
    figure: str
    traits: list[str]
    """Classes of the style sheet. The foot says each in words too."""


@dataclass(frozen=True, slots=True)
class DrawnPlan:
    graph: Graph
    cards: dict[str, Card]
    precomputed: frozenset[str]

    def draw(self, queries: Iterable[str]) -> Drawing | None:
        """None if the plan answers none of them."""
        graph = below(self.graph, queries)
        return lay_out(graph, _WIDTH, self._height, self.precomputed) if graph else None

    def _height(self, key: str) -> int:
        return card_height(len(self.cards[key]["lines"]))


def card_height(lines: int) -> int:
    return _FRAME + _LINE * lines


def drawn_plan(outline: Outline) -> DrawnPlan:
    nodes = outline["nodes"]
    graph = with_queries({key: node["inputs"] for key, node in nodes.items()}, outline["roots"])
    stores = {key for key, node in nodes.items() if node["lifetime"] == Lifetime.ACROSS_EVALUATIONS}
    precomputed = frozenset(postorder(stores, graph.__getitem__))
    read_by_queries = {each for key in graph.keys() - precomputed for each in graph[key]}
    readers = Counter(operand for inputs in graph.values() for operand in inputs)
    cards = {
        key: _card(node, readers[key], key in stores, key in stores and key in read_by_queries)
        for key, node in nodes.items()
    }
    return DrawnPlan(graph, cards, precomputed)


def _card(node: OutlineNode, readers: int, store: bool, frontier: bool) -> Card:
    title, detail = split_operator(node["operator"])
    lines = wrapped(detail, _WIDTH)
    if not node["inputs"]:  # Scans of one selector differ only in how much they read.
        lines.append(one_line(node["demand"], _columns(_WIDTH)))
    if parameters := node.get("parameters"):
        lines += wrapped(f"θ={parameters}", _WIDTH)
    if layout := node.get("window_layout"):
        lines.append(shorten(one_line(f"ω={layout}"), _columns(_WIDTH), placeholder=" …"))
    ingestion, queries = node["timing"] == Timing.INGESTION, len(node["queries"])
    kept = node.get("retention_ms")
    foot = [
        "ingestion" if ingestion else "query time",
        "" if kept is None else f"kept {format_duration(kept)}",
        f"{queries:,} queries" if queries > 1 else f"{readers:,} readers" if readers > 1 else "",
    ]
    traits = {
        "ingestion": ingestion,
        "store": store,
        "frontier": frontier,
        "shared": queries > 1 or readers > 1,
    }
    return {
        "title": title,
        "lines": lines,
        "foot": " · ".join(filter(None, foot)),
        "cost": node["cost"],
        "figure": figure(node["cost"]),
        "traits": [trait for trait, held in traits.items() if held],
    }


def split_operator(operator: str) -> tuple[str, str]:
    """An operator's kind, and the rest of its text.

    >>> split_operator("Binary(_ / _)"), split_operator("ReadKept")
    (('Binary', '_ / _'), ('ReadKept', ''))
    """
    kind, _, detail = operator.partition("(")
    return one_line(kind, 24), detail.removesuffix(")")


def wrapped(text: str, width: int) -> list[str]:
    """In at most two lines of a card that wide. The end is kept, since it tells most apart.

    >>> wrapped("sum by (cluster, le, scope, verb) (_)", 176)
    ['sum by (cluster, le,', 'scope, verb) (_)']
    """
    line, columns = one_line(text), _columns(width)
    end = columns
    if len(line) > columns and (space := line.rfind(" ", columns // 2, columns + 1)) > 0:
        end = space
    return list(filter(None, (line[:end], one_line(line[end:], columns))))


def _columns(width: int) -> int:
    return int((width - _MARGINS) / _CHARACTER)

"""Where each box and edge goes. Graphviz sees only numbers, and never a user's text."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from itertools import accumulate, takewhile

from typing_extensions import TypedDict

from planner.ir.expr import postorder
from planner.report.html.graph import Graph, is_query

_LEAST_GAP, _GAP_PER_NODE, _MOST_GAP = 28, 9, 200
"""Between rows. Edges between broad rows lie flat, and need room to be told apart."""
_QUERY_HEIGHT = 26
_POINTS = 72
"""To the inch, which is Graphviz's unit. A point is drawn as a pixel."""
_MOST_CROSSINGS = 4000
"""Graphviz adds a hidden node wherever an edge passes a row, and slows faster than they grow."""


class Drawing(TypedDict):
    boxes: dict[str, tuple[int, int, int, int]]
    """Left, top, width and height."""
    edges: list[tuple[str, str, list[int]]]
    """A reader, its input, and the x and y of each Bézier point from the one to the other."""
    frontier: int | None
    """The y of a line that has all that is precomputed beneath it, and nothing else."""


def lay_out(
    graph: Graph, width: int, height: Callable[[str], int], precomputed: Collection[str] = ()
) -> Drawing:
    """Queries at the top, and data at the bottom."""
    order = list(postorder(sorted(graph, key=lambda key: not is_query(key)), graph.__getitem__))
    number = {key: index for index, key in enumerate(order)}
    heights = [_QUERY_HEIGHT if is_query(key) else height(key) for key in order]
    edges = [(key, each) for key in order for each in dict.fromkeys(graph[key]) if each != key]
    row = _rows(order, [(a, b) for a, b in edges if number[a] > number[b]], precomputed)

    def span(edge: tuple[str, str]) -> int:
        return abs(row[edge[0]] - row[edge[1]])

    edges.sort(key=span)
    passed = accumulate(span(edge) - 1 for edge in edges)
    routed = sum(1 for _ in takewhile(lambda total: total <= _MOST_CROSSINGS, passed))
    rows = defaultdict(list)
    for key in order:
        rows[row[key]].append(str(number[key]))
    gap = min(_MOST_GAP, max(_LEAST_GAP, _GAP_PER_NODE * (max(map(len, rows.values())) - 2)))
    source = [
        f"digraph {{ nodesep=0.2 ranksep={gap / _POINTS} nslimit=8 mclimit=0.5 edge [dir=none]",
        f'node [shape=box fixedsize=true label="" width={width / _POINTS}]',
        *(f"{index} [height={each / _POINTS}]" for index, each in enumerate(heights)),
        *(
            f"{number[upper]} -> {number[lower]} [minlen={span(edge)}]"
            for edge in edges[:routed]
            for upper, lower in [sorted(edge, key=row.__getitem__)]
        ),
        *(f"{{ rank=same {' '.join(members)} }}" for members in rows.values()),
        "}",
    ]
    plain = _drawn("\n".join(source))

    boxes, curves = {}, defaultdict(list)
    for kind, *fields in map(str.split, plain.decode().replace("\\\n", "").splitlines()):
        if kind == "node":
            ((x, y),), tall = _points(fields[1:3]), heights[int(fields[0])]
            boxes[order[int(fields[0])]] = (x - width // 2, y - tall // 2, width, tall)
        elif kind == "edge":
            curves[order[int(fields[0])], order[int(fields[1])]].append([*_points(fields[3:-2])])

    def curve(reader: str, source: str) -> list[tuple[int, int]]:
        if row[reader] < row[source] and curves[reader, source]:
            return curves[reader, source].pop()
        if curves[source, reader]:
            return curves[source, reader].pop()[::-1]
        (x, y, _, tall), (u, v, _, _) = boxes[reader], boxes[source]
        start, end = (x + width // 2, y + tall), (u + width // 2, v)
        return [start, (start[0], start[1] + 40), (end[0], end[1] - 40), end]

    tops = [box[1] for key, box in boxes.items() if key in precomputed]
    bottom = max((box[1] + box[3] for key, box in boxes.items() if key not in precomputed))
    return {
        "boxes": boxes,
        "edges": [(a, b, [n for point in curve(a, b) for n in point]) for a, b in edges],
        "frontier": (bottom + min(tops)) // 2 if tops and bottom < min(tops) else None,
    }


@lru_cache(maxsize=256)  # Many parts of a large workload have one shape.
def _drawn(source: str) -> bytes:
    import pygraphviz

    plain: bytes = pygraphviz.AGraph(string=source).draw(format="plain", prog="dot")
    return plain


def _points(fields: list[str]) -> Iterator[tuple[int, int]]:
    """Graphviz's y goes up, and a page's goes down."""
    for x, y in zip(fields[::2], fields[1::2], strict=True):
        yield round(float(x) * _POINTS), round(-float(y) * _POINTS)


def _rows(
    order: list[str], edges: list[tuple[str, str]], precomputed: Collection[str]
) -> dict[str, int]:
    """`order` has inputs first. Each node lies below its readers, and the precomputed below all."""
    readers, inputs = defaultdict(list), defaultdict(list)
    for reader, source in edges:
        readers[source].append(reader)
        inputs[reader].append(source)

    def top_down(frontier: int) -> dict[str, int]:
        row: dict[str, int] = {}
        for key in reversed(order):
            highest = frontier if key in precomputed else 0
            row[key] = max([highest, *(row[reader] + 1 for reader in readers[key])])
        return row

    last = max(at for key, at in top_down(0).items() if key not in precomputed)
    row = top_down(last + 1)
    for key in order:  # Sink a node wherever that shortens its edges.
        if inputs[key] and len(inputs[key]) >= len(readers[key]):
            lowest = min(row[each] for each in inputs[key]) - 1
            row[key] = lowest if key in precomputed else min(lowest, last)
    return row

"""The queries of a dashboard's variables and annotations. They are not planned, but they read."""

from planner.importers.node import Node
from planner.ir.expr import postorder

_SECTIONS = ("templating", "variables", "annotations")
_QUERY_KEYS = ("query", "expr", "__legacyStringValue")


def side_queries(dashboard: Node) -> str:
    """Their text. Both schemas are searched alike, since v2 lets any tab declare variables."""
    entries = (
        entry
        for section in postorder([dashboard], _containers)
        if isinstance(section.value, dict)
        for key in _SECTIONS
        if key in section.value
        for entry in section[key].walk()
        if isinstance(entry.value, dict)
    )
    queries = (entry[key].value for entry in entries for key in _QUERY_KEYS)
    return "\n".join(query for query in queries if isinstance(query, str))


def _containers(node: Node) -> list[Node]:
    inner = node.value.values() if isinstance(node.value, dict) else node.value
    return [n for n in inner or () if isinstance(n, Node) and isinstance(n.value, (dict, list))]

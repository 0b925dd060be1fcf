"""What a page calls each query."""

from collections import Counter
from collections.abc import Mapping

from planner.documents.schema import Summary
from planner.ir.workload import is_unnamed
from planner.report.overview import query_name, rule_name, where
from planner.report.plain import one_line


def distinct_names(titles: Mapping[str, str | None]) -> dict[str, str]:
    """By id: its short name, with its labels if another has that name, or else its whole id.

    >>> [*distinct_names({'a.yml#g/Down{s="page"}': None, 'a.yml#g/Down': None}).values()]
    ['Down{s="page"}', 'Down']
    >>> [*distinct_names({"a.yml#g/Up": None, "b.yml#g/Up": None, "d/1/A": "Load"}).values()]
    ['a.yml#g/Up', 'b.yml#g/Up', 'd/1/A "Load"']
    """

    def labelled(query: str) -> str:
        return names[query] + one_line(rule_name(query)[1])

    names = {query: query_name(query, title) for query, title in titles.items()}
    for longer in (labelled, one_line):
        uses = Counter(names.values())
        names = {query: longer(query) if uses[name] > 1 else name for query, name in names.items()}
    return names


def unnamed_names(summary: Summary) -> dict[str, str]:
    """A SQL query with no name goes by its file and line, unless another is on that line."""
    places = {
        query["id"]: where(query) + (f' "{one_line(query["title"], 40)}"' if query["title"] else "")
        for query in summary["queries"]
        if is_unnamed(query["id"]) and query["origin"]
    }
    uses = Counter(places.values())
    return {
        query: place if uses[place] == 1 else f"{place} {one_line(query)}"
        for query, place in places.items()
    }

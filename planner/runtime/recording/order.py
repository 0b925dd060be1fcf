"""Which rules a selection may read, and who goes first among queries that are due together."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise

from planner.analysis.selections import selections_in
from planner.ir.schedule import Schedule
from planner.ir.selection import NAME_LABEL, Selection
from planner.ir.workload import Recording, Workload
from planner.runtime.labels import label_set, passes


class RuleOrder:
    """A group's rules go in the order of its file. Between groups, writers go before readers."""

    def __init__(self, workload: Workload) -> None:
        self.rules: Mapping[str, Recording] = {
            query.id: query.usage.recording for query in workload.queries if query.usage.recording
        }
        self._by_metric: dict[str, list[str]] = defaultdict(list)
        for rule, recording in self.rules.items():
            self._by_metric[recording.metric].append(rule)
        self._writers: dict[Selection, list[str]] = {}
        self.ranks = {query: rank for rank, query in enumerate(self._sorted(workload))}
        """By the id of each query, in rising order."""

    def writers(self, selection: Selection) -> list[str]:
        """The rules whose series it may select, in order."""
        return sorted(self._unordered_writers(selection), key=self.ranks.__getitem__)

    def _unordered_writers(self, selection: Selection) -> list[str]:
        if selection not in self._writers:
            metrics = self._by_metric if selection.metric is None else [selection.metric]
            self._writers[selection] = [
                rule
                for metric in ([] if selection.rows else metrics)
                for rule in self._on(selection.datasource, metric)
                if _may_select(selection, self.rules[rule])
            ]
        return self._writers[selection]

    def _on(self, datasource: str, metric: str) -> list[str]:
        """A rule file names no datasource, so its rules may be those of any that has none."""
        rules = self._by_metric.get(metric, [])
        own = [rule for rule in rules if self.rules[rule].datasource == datasource]
        return own or [rule for rule in rules if not self.rules[rule].datasource]

    def _sorted(self, workload: Workload) -> list[str]:
        queries = workload.queries
        places = {query.id: place for place, query in enumerate(queries)}
        edges = [
            (places[rule], place)
            for place, query in enumerate(queries if self.rules else ())
            for selection in selections_in(query.expr)
            for rule in self._unordered_writers(selection)
            if queries[places[rule]].schedule != query.schedule
        ]
        if all(writer < reader for writer, reader in edges):
            return list(places)
        import networkx as nx

        groups: dict[Schedule, list[int]] = defaultdict(list)
        for place, query in enumerate(queries):
            groups[query.schedule].append(place)
        graph: nx.DiGraph[int] = nx.DiGraph(edges)
        graph.add_nodes_from(range(len(queries)))
        graph.add_edges_from(edge for group in groups.values() for edge in pairwise(group))
        # Rules that wait for each other in a cycle go as they are written.
        cycles = nx.condensation(graph)
        members = {cycle: sorted(cycles.nodes[cycle]["members"]) for cycle in cycles}
        ordered = nx.lexicographical_topological_sort(cycles, key=lambda cycle: members[cycle][0])
        return [queries[place].id for cycle in ordered for place in members[cycle]]


def fixed_labels(recording: Recording) -> dict[str, str]:
    """What a rule sets on each series. An empty value takes the label away."""
    return {**recording.labels, NAME_LABEL: recording.metric}


def _may_select(selection: Selection, recording: Recording) -> bool:
    fixed = fixed_labels(recording)
    labels = label_set(fixed)
    return any(
        passes(labels, (test for test in selection.matchers + branch if test.label in fixed))
        for branch in selection.any_of or [()]
    )

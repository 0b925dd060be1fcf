"""Who reads what recording rules write, and so would notice if it were older.

Text that could not be parsed counts as a reader of each name in it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from planner.analysis.selections import selections_in
from planner.importers.mentions import names_in
from planner.ir.expr import postorder
from planner.ir.selection import NAME_LABEL, Selection
from planner.ir.workload import Query, SkippedQuery, Workload
from planner.optimizer.prometheus.clocks import reads_clock

_NAME_BY_PATTERN = re.compile(r"__name__\\?[\"']?\s*(=~|!~|!=)")
_AFTER_PLACEHOLDER = re.compile(r"\}(\w*+:[\w:]++)")
_BEFORE_PLACEHOLDER = re.compile(r"(?<![\w:])(\w++:[\w:]*+)(?:\{\{|\$)")


def unparsed_texts(workload: Workload) -> list[str]:
    provenance = workload.provenance
    return [query.text for query in provenance.skipped] + [file.text for file in provenance.unread]


def admits_name(selection: Selection, metric: str) -> bool:
    if selection.metric is not None:
        return selection.metric == metric
    tests = (test for test in selection.matchers if test.label == NAME_LABEL)
    return all(test.parameters or test.matches(metric) for test in tests)


class Readers:
    """Each method gives the ids of recording rules."""

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self._writers: dict[str, list[Query | SkippedQuery]] = defaultdict(list)
        for rule in workload.written:
            if rule.usage.recording:
                self._writers[rule.usage.recording.metric].append(rule)

    def feeding_alerts(self) -> set[str]:
        alerts = [query for query in self._workload.written if query.usage.alerts]
        return self._feeding(self._read_by(alerts))

    def feeding_others(self) -> set[str]:
        """Of the queries that an earlier export may have rewritten without being asked to."""
        alerting = self.feeding_alerts()
        others = [q for q in self._workload.queries if not (q.usage.alerts or q.id in alerting)]
        return self._feeding(self._read_by(others))

    def feeding_unread(self) -> set[str]:
        texts = unparsed_texts(self._workload)
        return self._feeding(metric for text in texts for metric in self._named_in(text))

    def compared(self) -> set[str]:
        """Those whose series meet other series, or the time, in some query."""
        mixing = [
            query
            for query in self._workload.queries
            if len(selections_in(query.expr)) > 1
            or reads_clock(query.expr)
            or sum(len(self._writers[metric]) for metric in self._read_by([query])) > 1
        ]
        return self._feeding(self._read_by(mixing))

    def feeding(self, query: Query) -> set[str]:
        return self._feeding(self._read_by([query]))

    def _feeding(self, metrics: Iterable[str]) -> set[str]:
        """The rules that write these, and those that they read at any remove."""
        reached = postorder(metrics, lambda metric: self._read_by(self._writers[metric]))
        return {rule.id for metric in reached for rule in self._writers[metric]}

    def _read_by(self, queries: Sequence[Query | SkippedQuery]) -> Iterator[str]:
        for query in queries:
            if isinstance(query, SkippedQuery):
                yield from self._named_in(query.text)
                continue
            for selection in selections_in(query.expr):
                if selection.metric is None:
                    yield from (name for name in self._writers if admits_name(selection, name))
                elif selection.metric in self._writers:
                    yield selection.metric

    def _named_in(self, text: str) -> list[str]:
        if _NAME_BY_PATTERN.search(text):
            return list(self._writers)
        names = names_in(text)
        starts, ends = (tuple(p.findall(text)) for p in (_BEFORE_PLACEHOLDER, _AFTER_PLACEHOLDER))
        return [
            name
            for name in self._writers
            if name in names
            or name.startswith(starts)
            or name.endswith(ends)
            # A name with a dot or a space, which Prometheus 3 allows, is not one word.
            or (names_in(name) != {name} and name in text)
        ]

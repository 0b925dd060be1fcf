"""Which series a workload's data has: some usual ones, and those that tell its matchers apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fuzz.case import LABELS
from planner.analysis.selections import selections_in
from planner.checking.generated.patterns import examples
from planner.ir.facts import Source
from planner.ir.selection import NAME_LABEL, Matcher, MatchOp, Selection
from planner.ir.workload import Workload
from planner.runtime.labels import Labels, label_set, selects

_USUAL = ("aaa", "aba", "bab", "bb ", "c a", "aab", " bb")
"""Each is a value for each of `LABELS`, or a space where that label is absent. Any two labels
leave some series alike, so they collide once the third is dropped or overwritten."""
_HISTOGRAMS = 5
_TARGETS = ({"job": "a", "version": "1"}, {"job": "b", "version": "2", "zone": "c"}, {"job": "d"})
"""An info metric has one series for each job, and so can be the single side of a match."""
_MOST_TELLING = 6
"""For one metric."""


def series_for(workload: Workload) -> dict[Labels, Source]:
    """A histogram is one series here, with no label for its buckets."""
    roots = (query.expr for query in workload.queries)
    by_metric: dict[str, list[Selection]] = {}
    for selection in selections_in(*roots):
        for name in () if selection.rows else _names(selection):
            by_metric.setdefault(name, []).append(replace(selection, metric=name))
    return {
        label_set({**labels, NAME_LABEL: name}): workload.facts.sources(selections[0])[0]
        for name, selections in sorted(by_metric.items())
        for labels in _of_metric(name, selections)
    }


def _names(selection: Selection) -> list[str]:
    if selection.metric:
        return [selection.metric]
    tests = (test for branch in _branches(selection) for test in branch if test.label == NAME_LABEL)
    return [name for test in tests for name in _values(test)[:2] if name] or ["metric"]


def _of_metric(name: str, selections: Sequence[Selection]) -> Iterator[dict[str, str]]:
    usual = [dict(zip(LABELS, map(str.strip, values), strict=True)) for values in _USUAL]
    if name.endswith("_info"):
        usual = list(_TARGETS)
    elif name.endswith("_bucket"):
        usual = usual[:_HISTOGRAMS]
    yield from usual
    branches = [
        [test for test in branch if test.label not in (NAME_LABEL, "le")]
        for selection in selections
        for branch in _branches(selection)
    ]
    for branch in branches:
        wanted = Selection(None, tuple(branch))
        if not any(selects(wanted, label_set(labels)) for labels in usual):
            passing = {test.label: _passing(test.label, branch) for test in branch}
            yield from ({**labels, **passing} for labels in usual[:3])
    telling = dict.fromkeys(pair for branch in branches for pair in _telling(branch))
    for number, (label, value) in enumerate(list(telling)[:_MOST_TELLING]):
        yield {**usual[number % len(usual)], label: value}


def _branches(selection: Selection) -> list[tuple[Matcher, ...]]:
    return [selection.matchers + branch for branch in selection.any_of or [()]]


def _values(test: Matcher) -> list[str]:
    return examples(test.value) if test.op in (MatchOp.REGEX, MatchOp.NOT_REGEX) else [test.value]


def _passing(label: str, branch: Sequence[Matcher]) -> str:
    own = [test for test in branch if test.label == label]
    tried = [*(value for test in own for value in _values(test)), *"abcd", ""]
    return next((value for value in tried if all(test.matches(value) for test in own)), "")


def _telling(branch: Sequence[Matcher]) -> Iterator[tuple[str, str]]:
    """Values on which a pattern differs from the same text as a literal, or with no anchors."""
    for test in branch:
        if not test.parameters and test.value and not test.value.isalnum():
            first = examples(test.value if "~" in test.op else test.value.replace("(", ""))[0]
            yield from ((test.label, value) for value in (test.value, f"{first}b", f"{first}\n"))
        elif "~" in test.op and test.value:
            yield test.label, f"b{test.value}"

"""Which sources a selection can read, judged by the labels whose values are known."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from planner.ir.selection import Matcher, MatchOp, Selection


def passes(matchers: Iterable[Matcher], static: Mapping[str, str]) -> bool:
    return all(
        m.matches(static[m.label]) for m in matchers if m.label in static and not m.parameters
    )


class StaticLabelIndex:
    """Finds a selection's sources without trying each: thousands of rules may share a name."""

    def __init__(self, sources: Sequence[Mapping[str, str]]) -> None:
        self._sources = sources
        self._holders: dict[str, dict[str | None, list[int]]] = {}
        self.labels: Collection[str] = sorted({label for static in sources for label in static})

    def admitted(self, selection: Selection) -> list[int]:
        """The positions of the sources that pass, in order."""
        candidates: Sequence[int] = range(len(self._sources))
        for matcher in selection.matchers:
            if matcher.op is MatchOp.EQUAL and not matcher.parameters:
                holders = self._by_value(matcher.label)
                equal, unknown = holders.get(matcher.value, []), holders.get(None, [])
                if len(equal) + len(unknown) < len(candidates):
                    candidates = sorted(equal + unknown)
        branches = [selection.matchers + branch for branch in selection.any_of or [()]]
        return [
            position
            for position in candidates
            if any(passes(branch, self._sources[position]) for branch in branches)
        ]

    def _by_value(self, label: str) -> Mapping[str | None, list[int]]:
        if label not in self._holders:
            holders = self._holders[label] = defaultdict(list)
            for position, static in enumerate(self._sources):
                holders[static.get(label)].append(position)
        return self._holders[label]

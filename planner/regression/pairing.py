"""Which query of the base each query of the head is, though it was renamed, moved or edited."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from planner.ir.expr import ValueType
from planner.regression.entries import QUOTED, Entry

ALIKE = 0.8
"""The least score of two queries that are one. The same metrics in the same group score 0.5, and
the same text but for its numbers 1."""
_MOST_CANDIDATES = 100
"""Of the queries that read one metric, those with the nearest names. There may be thousands."""

_GROUP = re.compile(rf", (?:group|only) {QUOTED}")
_TOKEN = re.compile(rf"{QUOTED}|[\w:.]+|[^\s(),\[\]{{}}]")
_TABLE = re.compile(r"(?i)\b(?:from|join)\s+([\w.\"`]+)")


@dataclass(frozen=True, slots=True)
class Pair:
    old: Entry | None
    new: Entry | None

    @property
    def latest(self) -> Entry:
        entry = self.new or self.old
        assert entry is not None
        return entry


def asks(entry: Entry) -> Hashable:
    """A rule's group is part of its id, so it is no part of what the rule asks."""
    query = entry.query
    return entry.text, _GROUP.sub("", query["schedule"] or ""), query["target"], query["settings"]


_KEYS: tuple[Callable[[Entry], Hashable], ...] = (
    lambda entry: (entry.case, entry.id, asks(entry)),
    lambda entry: (entry.case, entry.name, asks(entry)),
    lambda entry: (entry.case, asks(entry)),
    lambda entry: (entry.case, entry.id),
    lambda entry: (entry.case, entry.text),
    lambda entry: (entry.name, asks(entry)),
    asks,
    lambda entry: entry.text,
)
"""From the surest sign that two queries are one to the weakest."""


def pair_up(before: Iterable[Entry], after: Iterable[Entry]) -> list[Pair]:
    """Each entry is in exactly one pair. They may come from several cases."""
    old, new = dict.fromkeys(before), dict.fromkeys(after)
    pairs = []

    def join(was: Entry, now: Entry) -> None:
        del old[was], new[now]
        pairs.append(Pair(was, now))

    for key in _KEYS:
        waiting: dict[Hashable, deque[Entry]] = defaultdict(deque)
        for entry in old:
            waiting[key(entry)].append(entry)
        for entry in list(new):
            if alike := waiting[key(entry)]:
                join(alike.popleft(), entry)
    # A renamed rule's readers may be renamed too, and then share no metric with their old selves.
    tried = None
    while old and new and (renamed := renamed_metrics(pairs)) != tried:
        tried = renamed
        for was, now in _likeliest(list(old), list(new), renamed):
            if was in old and now in new:
                join(was, now)
    return [*pairs, *(Pair(entry, None) for entry in old), *(Pair(None, entry) for entry in new)]


def renamed_cases(pairs: Sequence[Pair], gone: set[str], come: set[str]) -> dict[str, str]:
    """For a new case, the removed one with which it shares half of the smaller's queries."""
    shared = Counter((p.old.case, p.new.case) for p in pairs if p.old and p.new)
    sizes = Counter(entry.case for pair in pairs for entry in (pair.old, pair.new) if entry)
    former: dict[str, str] = {}
    for (was, now), count in shared.most_common():
        free = was in gone and now in come and now not in former and was not in former.values()
        if free and 2 * count >= min(sizes[was], sizes[now]):
            former[now] = was
    return former


def renamed_metrics(pairs: Iterable[Pair]) -> dict[str, str]:
    """For each rule that records under another name than it did, the old name and the new."""
    names = (
        (pair.old.recording.metric, pair.new.recording.metric)
        for pair in pairs
        if pair.old and pair.new and pair.old.recording and pair.new.recording
    )
    return {was: now for was, now in names if was != now}


@dataclass(frozen=True, slots=True)
class _Traits:
    entry: Entry
    subjects: frozenset[str]
    """The metrics or tables that it reads."""
    tokens: frozenset[tuple[str, int]]
    shape: frozenset[tuple[str, int]]
    """The tokens but for numbers and durations, which are what makes a query costlier."""
    name: frozenset[tuple[str, int]]


def _traits(entry: Entry, renamed: Mapping[str, str]) -> _Traits:
    if entry.expr and entry.expr.type is not ValueType.TABLE:
        subjects = {selection.metric or str(selection) for selection in entry.selections}
    else:
        subjects = set(_TABLE.findall(entry.text.lower()))
    tokens = [renamed.get(token, token) for token in _TOKEN.findall(entry.text)]
    return _Traits(
        entry,
        frozenset(renamed.get(subject, subject) for subject in subjects),
        _bag(tokens),
        _bag(token for token in tokens if not token[0].isdigit()),
        _bag(re.findall(r"[A-Z]?[a-z0-9]+|[^\W_]", entry.name)),
    )


def _likeliest(
    before: Sequence[Entry], after: Sequence[Entry], renamed: Mapping[str, str]
) -> list[tuple[Entry, Entry]]:
    """The pairs that are alike, best first."""
    old = [_traits(entry, renamed) for entry in sorted(before, key=lambda entry: entry.name)]
    by_clue: dict[str, list[int]] = defaultdict(list)
    for position, traits in enumerate(old):
        for clue in _clues(traits):
            by_clue[clue].append(position)
    scored = []
    for now in (_traits(entry, {}) for entry in after):
        candidates: set[int] = set()
        for listed in (by_clue[clue] for clue in _clues(now)):
            near = bisect_left(listed, now.entry.name, key=lambda at: old[at].entry.name)
            first = max(0, min(near - _MOST_CANDIDATES // 2, len(listed) - _MOST_CANDIDATES))
            candidates.update(listed[first : first + _MOST_CANDIDATES])
        for was in (old[position] for position in sorted(candidates)):
            if (score := _score(was, now)) >= ALIKE:
                # In a family of rules that differ only in their windows, these tell which is which.
                score += (_overlap(was.tokens, now.tokens) + _overlap(was.name, now.name)) / 4
                scored.append((score, was.entry, now.entry))
    scored.sort(key=lambda candidate: -candidate[0])
    return [(was, now) for _, was, now in scored]


def _clues(traits: _Traits) -> list[str]:
    """Two queries may be one only if they read a metric in common, or bear one name."""
    entry = traits.entry
    named = entry.is_rule or entry.query["title"]
    return [*traits.subjects, *([f"name {entry.name}"] if named else [])]


def _score(was: _Traits, now: _Traits) -> float:
    old, new = was.entry, now.entry
    signs = (
        (0.5, old.name == new.name and (old.is_rule or bool(old.query["title"]))),
        (0.2, was.subjects == now.subjects),
        (0.3, old.place == new.place),
        (0.1, old.place != new.place and old.file is not None and old.file == new.file),
        (-0.3, old.is_rule != new.is_rule),
        (-0.3, old.marked and new.marked and (old.recording is None) != (new.recording is None)),
    )
    return _overlap(was.shape, now.shape) + sum(weight for weight, holds in signs if holds)


def _bag(words: Iterable[str]) -> frozenset[tuple[str, int]]:
    return frozenset((word, n) for word, count in Counter(words).items() for n in range(count))


def _overlap(one: frozenset[tuple[str, int]], other: frozenset[tuple[str, int]]) -> float:
    """Dice's coefficient."""
    return 2 * len(one & other) / (len(one) + len(other) or 1)

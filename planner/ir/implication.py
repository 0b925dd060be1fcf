"""What matchers imply of each other. Every answer is sound: "no" may only mean "cannot tell"."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce

from planner.ir.selection import Matcher, MatchOp, Selection

_LITERALS = re.compile(r"(?:[\w\-:/ |@=,]|\\[^\w\s|])*", re.ASCII)
_OPPOSITE = {
    MatchOp.EQUAL: MatchOp.NOT_EQUAL,
    MatchOp.NOT_EQUAL: MatchOp.EQUAL,
    MatchOp.REGEX: MatchOp.NOT_REGEX,
    MatchOp.NOT_REGEX: MatchOp.REGEX,
}


@dataclass(frozen=True, slots=True)
class Values:
    """The listed values of a label or, if `others`, all but those. An absent label has ""."""

    listed: frozenset[str] = frozenset()
    others: bool = False

    def __invert__(self) -> Values:
        return Values(self.listed, not self.others)

    def __and__(self, other: Values) -> Values:
        if self.others and other.others:
            return Values(self.listed | other.listed, others=True)
        few, rest = (other, self) if self.others else (self, other)
        return Values(few.listed - rest.listed if rest.others else few.listed & rest.listed)

    def __or__(self, other: Values) -> Values:
        return ~(~self & ~other)


NO_VALUE = Values()


@lru_cache(maxsize=4096)
def values_of(matcher: Matcher) -> Values | None:
    """What a matcher accepts, where that can be listed.

    >>> sorted(values_of(Matcher("code", MatchOp.REGEX, "(500|503)")).listed)
    ['500', '503']
    """
    if matcher.parameters:
        return None
    pattern = matcher.value
    if pattern.startswith("(") and pattern.endswith(")"):
        pattern = pattern[1:-1]
    if matcher.op in (MatchOp.EQUAL, MatchOp.NOT_EQUAL):
        named = Values(frozenset({matcher.value}))
    elif pattern in (".*", ".+"):
        named = ~Values(frozenset({""} if pattern == ".+" else ()))
    elif _LITERALS.fullmatch(pattern):
        named = Values(frozenset(re.sub(r"\\(.)", r"\1", value) for value in pattern.split("|")))
    else:
        return None
    return named if matcher.op in (MatchOp.EQUAL, MatchOp.REGEX) else ~named


def implies(matchers: Collection[Matcher], goal: Matcher) -> bool:
    """Whether every series that passes all of `matchers` passes `goal`."""
    if goal in matchers:
        return True
    if goal.parameters:
        return False
    known = [test for test in matchers if test.label == goal.label and not test.parameters]
    # Where either side can be listed, so can every value that would be a counterexample.
    sides = [*map(values_of, known), values_of(opposite(goal))]
    if None not in sides:
        return reduce(Values.__and__, filter(None, sides)) == NO_VALUE
    suspects = next((side.listed for side in sides if side and not side.others), None)
    return suspects is not None and all(
        goal.matches(value) or not all(test.matches(value) for test in known) for value in suspects
    )


def opposite(matcher: Matcher) -> Matcher:
    return Matcher(matcher.label, _OPPOSITE[matcher.op], matcher.value, matcher.parameters)


@lru_cache(maxsize=4096)
def narrowing(narrow: Selection, wide: Selection) -> tuple[Matcher, ...] | None:
    """The matchers that turn `wide` into `narrow`, if `wide` is sure to have all of its series."""
    if not _comparable(narrow, wide) or not all(implies(narrow.matchers, m) for m in wide.matchers):
        return None
    return tuple(test for test in narrow.matchers if not implies(wide.matchers, test))


def common(selections: Sequence[Selection]) -> Selection:
    """The narrowest selection, made of their own matchers, that has all of their series."""
    offered = {matcher for selection in selections for matcher in selection.matchers}
    shared = (m for m in offered if all(implies(selection.matchers, m) for selection in selections))
    return replace(selections[0], matchers=tuple(shared))


def values_on(selection: Selection, label: str) -> Values | None:
    each = [values_of(matcher) for matcher in selection.matchers if matcher.label == label]
    return None if None in each else reduce(Values.__and__, filter(None, each), ~NO_VALUE)


@lru_cache(maxsize=4096)
def apart_from(selection: Selection, label: str) -> Selection:
    return replace(selection, matchers=tuple(m for m in selection.matchers if m.label != label))


def splitting_label(whole: Selection, parts: Sequence[Selection]) -> str | None:
    """The label, if any, by which each series of `whole` falls in exactly one of `parts`."""
    if len(parts) < 2 or not all(_comparable(whole, part) for part in parts):
        return None
    for label in sorted({matcher.label for part in parts for matcher in part.matchers}):
        rest = apart_from(whole, label)
        if all(apart_from(part, label) == rest for part in parts) and (
            _partition(values_on(whole, label), (values_on(part, label) for part in parts))
            or _complementary(whole, parts)
        ):
            return label
    return None


def _comparable(a: Selection, b: Selection) -> bool:
    same = (a.metric, a.datasource, a.scope, a.rows) == (b.metric, b.datasource, b.scope, b.rows)
    return same and a.metric is not None and not a.any_of and not b.any_of


def _partition(whole: Values | None, parts: Iterable[Values | None]) -> bool:
    covered = NO_VALUE
    for part in parts:
        if part is None or part & covered != NO_VALUE:
            return False
        covered |= part
    return covered == whole


def _complementary(whole: Selection, parts: Sequence[Selection]) -> bool:
    """Whether the parts are the whole with some matcher, and the whole with its opposite."""
    return len(parts) == 2 and any(
        [replace(whole, matchers=(*whole.matchers, m)) for m in (split, opposite(split))]
        == list(parts)
        for split in parts[0].matchers
    )

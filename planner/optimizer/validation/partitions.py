"""Whether some selections, or some windows, hold each sample of another exactly once.

The rules reason about what matchers imply. This tries the matchers on values, so the two share no
mistake.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise, product

from planner.ir.selection import Matcher, MatchOp
from planner.ir.time import Window

_PATTERNS = (MatchOp.REGEX, MatchOp.NOT_REGEX)
_POSITIVE = (MatchOp.EQUAL, MatchOp.REGEX)


def tile(whole: Window, parts: Iterable[Window]) -> bool:
    ordered = sorted(parts, key=lambda part: part.offset)
    return (
        all(part.at == whole.at for part in ordered)
        and ordered[0].offset == whole.offset
        and all(newer.offset + newer.length == older.offset for newer, older in pairwise(ordered))
        and sum(part.length for part in ordered) == whole.length
    )


def partition(whole: Collection[Matcher], parts: Sequence[Collection[Matcher]]) -> bool:
    """With one part, whether it selects the same series as the whole."""
    sides = [whole, *parts]
    labels = differing_labels(sides)
    if parts[1:] and labels[1:]:
        return False
    for label in labels:
        tests = [[test for test in side if test.label == label] for side in sides]
        for passes, *in_parts in _outcomes(tests):
            if sum(in_parts) != passes:
                return False
    return bool(labels) or len(parts) == 1


def differing_labels(sides: Sequence[Collection[Matcher]]) -> list[str]:
    shared = set(sides[0]).intersection(*sides[1:])
    return sorted({test.label for side in sides for test in side if test not in shared})


def _outcomes(sides: Sequence[Sequence[Matcher]]) -> Iterable[list[bool]]:
    """Whether each side passes, for each value of their label that is worth a try.

    A test with a variable may go either way, whatever the others do.
    """
    tests = {test for side in sides for test in side}
    variable: dict[object, list[Matcher]] = defaultdict(list)
    for test in tests:
        if test.parameters:
            variable[test.value, test.parameters, test.op in _PATTERNS].append(test)
    fixed = [test for test in tests if not test.parameters]
    for value in _probes(fixed):
        passed = {test: test.matches(value) for test in fixed}
        for found in product((False, True), repeat=len(variable)):
            for alike, matched in zip(variable.values(), found, strict=True):
                passed |= {test: matched == (test.op in _POSITIVE) for test in alike}
            yield [all(passed[test] for test in side) for side in sides]


def _probes(tests: Iterable[Matcher]) -> set[str]:
    """No value, one that nothing names, and something like each that a test does name."""
    probes, open_ended = {"", "\ufff0"}, set[str]()
    for test in tests:
        probes.add(test.value)
        for branch in test.value.split("|") if test.op in _PATTERNS else ():
            text = re.sub(r"\\(.)|[()^$*+?]", lambda mark: mark[1] or "", branch)
            probes |= {text, text.replace(".", "0"), text.replace(".", "")}
            open_ended.update([text] * (".*" in branch or ".+" in branch))
            if re.search(r"\[|\\[dws]|\(\?", branch):  # A class or a flag, which has no such text.
                letters = {*re.findall(r"\w", branch), "0"}
                probes |= {*letters, *map(str.swapcase, letters)}
    # One value can have the start of one pattern and the end of another.
    return probes | {"".join(sorted(open_ended, key=lambda text: (text[:1] == ".", text)))}

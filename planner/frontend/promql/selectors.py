"""From the parser's selectors to selections."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

import promql_parser as ast

from planner.errors import InputError
from planner.frontend.promql.prescan import FILLER, Prescan
from planner.frontend.refusal import QueryError, Refusal
from planner.ir.selection import METADATA_LABELS, NAME_LABEL, Matcher, MatchOp, Parameter, Selection

Branches: TypeAlias = Sequence[Sequence[Matcher]]
"""A selector's matchers as written, with its name among them: one list for each side of `or`."""

_OPS = (
    (ast.MatchOp.Equal, MatchOp.EQUAL),
    (ast.MatchOp.NotEqual, MatchOp.NOT_EQUAL),
    (ast.MatchOp.Re, MatchOp.REGEX),
    (ast.MatchOp.NotRe, MatchOp.NOT_REGEX),
)


def branches_of(
    node: ast.VectorSelector, scan: Prescan, parameters: Mapping[str, Parameter]
) -> Branches:
    name = [] if node.name is None else [Matcher(NAME_LABEL, MatchOp.EQUAL, node.name)]
    matchers = node.matchers  # The parser copies what it is asked for.
    common = matchers.matchers
    return [
        name + [_matcher(test, scan, parameters) for test in common + branch if test.name != FILLER]
        for branch in matchers.or_matchers or [[]]
    ]


def _matcher(node: ast.Matcher, scan: Prescan, parameters: Mapping[str, Parameter]) -> Matcher:
    value = node.value
    names = re.findall(r"\$\{([^${}]+)\}", scan.written(value)) if parameters else ()
    used = tuple(sorted({parameters[name] for name in names if name in parameters}))
    given = node.op
    op = next(ours for theirs, ours in _OPS if theirs == given)
    return _checked(scan.value(node.name), op, scan.value(value), used)


@lru_cache(maxsize=4096)
def _checked(label: str, op: MatchOp, value: str, used: tuple[Parameter, ...]) -> Matcher:
    matcher = Matcher(label, op, value, used)
    try:
        if not used:
            matcher.matches("")
    except InputError as error:
        cause = f"the regular expression for {matcher.label} is invalid ({error.cause})"
        raise QueryError(Refusal.SYNTAX, cause) from None
    return matcher


def selection_of(branches: Branches, datasource: str) -> Selection:
    for branch in branches:
        if all(not test.parameters and test.matches("") for test in branch):
            cause = "a selector needs a metric name, or a matcher that the empty value fails"
            raise QueryError(Refusal.SYNTAX, cause)
    common = set(branches[0]).intersection(*branches[1:])
    rest = [tuple(set(branch) - common) for branch in branches] if branches[1:] else []
    names = [
        test
        for test in common
        if (test.label, test.op) == (NAME_LABEL, MatchOp.EQUAL)
        and test.value
        and not test.parameters
    ]
    name = names[0] if len(names) == 1 else None
    return Selection(
        name.value if name else None,
        tuple(test for test in common if test is not name),
        tuple(rest) if all(rest) else (),
        datasource,
    )


def info_matchers(branches: Branches) -> list[Matcher]:
    """What `info` reads: `target_info`, unless its matchers pick other metrics.

    Matchers that only leave names out pick from the metrics that end in `_info`.
    """
    if len(branches) > 1:
        raise QueryError(Refusal.SYNTAX, "info's label matchers cannot be joined by `or`")
    matchers = set(branches[0])
    tests = {matcher.op for matcher in matchers if matcher.label == NAME_LABEL}
    if not tests:
        matchers.add(Matcher(NAME_LABEL, MatchOp.EQUAL, "target_info"))
    elif tests.isdisjoint((MatchOp.EQUAL, MatchOp.REGEX)):
        matchers.add(Matcher(NAME_LABEL, MatchOp.REGEX, ".+_info"))
    return sorted(matchers)


def absent_labels(branches: Branches) -> list[str]:
    """The names and values of the labels that `absent` gives for a selector.

    A label is kept if its first `=` is also its last matcher, so the written order counts.
    """
    labels: dict[str, str] = {}
    seen = {NAME_LABEL}
    for matcher in branches[0] if len(branches) == 1 else ():
        if matcher.op is MatchOp.EQUAL and matcher.label not in seen:
            labels[matcher.label] = matcher.value
            seen.add(matcher.label)
        else:
            labels.pop(matcher.label, None)
    if metadata := sorted(METADATA_LABELS.intersection(labels)):
        cause = f"absent of a selector with {metadata[0]}= is not supported: use =~ for that label"
        raise QueryError(Refusal.UNSUPPORTED, cause)
    return [text for label in sorted(labels.items()) if label[1] for text in label]

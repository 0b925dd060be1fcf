"""The queries that measure, with every name and value quoted."""

from collections.abc import Iterable

from planner.backends.prometheus.quoting import label_name, matcher_text
from planner.ir.selection import NAME_LABEL, Matcher, MatchOp

_NOT_IN_GROUPINGS = ("inf", "nan", "without")
"""Valid label names that the parser takes for something else after `by`."""


def matchers_text(matchers: Iterable[Matcher]) -> str:
    r"""
    >>> print(matchers_text([Matcher("a:b", MatchOp.REGEX, '\\d"\n')]))
    {"a:b"=~"\\d\"\n"}
    """
    return f"{{{','.join(map(matcher_text, sorted(matchers)))}}}"


def named(metric: str) -> frozenset[Matcher]:
    """The name goes in a matcher, where any version reads any name, even `sum` or `a.b`."""
    return frozenset([Matcher(NAME_LABEL, MatchOp.EQUAL, metric)])


def one_for_each_value(label: str, vector: str) -> str:
    if label.lower() in _NOT_IN_GROUPINGS:
        copied = f'label_replace({vector}, "__value__", "$1", "{label}", "(?s)(.*)")'
        return f"count by (__value__) ({copied})"
    return f"count by ({label_name(label)}) ({vector})"

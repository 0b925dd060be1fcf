"""Values for a dashboard's variables, taken from the server's own data."""

import re
from collections.abc import Mapping
from dataclasses import replace

from planner import operators as op
from planner.analysis.selections import map_selections, selections_in
from planner.backends.prometheus.stats.client import Client
from planner.backends.prometheus.verify.inlining import literal_pattern
from planner.frontend.promql.printing import promql, string
from planner.ir.expr import Expr
from planner.ir.selection import Grouping, Matcher, MatchOp, Selection
from planner.ir.time import Window

Values = Mapping[str, str]
"""By what stands between `${` and `}`."""

_REFERENCE = re.compile(r"\$\{([^{}]+)\}")
_PATTERNS = (MatchOp.REGEX, MatchOp.NOT_REGEX)


async def choices(client: Client, root: Expr, end: int, span: int) -> list[Values]:
    """One value of each variable and then, for those that are patterns, every value."""
    tests = [test for read in selections_in(root) for test in read.matchers if test.parameters]
    exact = {name for test in tests if test.op not in _PATTERNS for name in _names(test)}
    positive = {name for test in tests if test.op is MatchOp.REGEX for name in _names(test)}
    one: dict[str, str] = {}
    for selection in selections_in(root):
        for name, value in (await _commonest(client, selection, one, end, span)).items():
            one[name] = value if name in exact else literal_pattern(value)
    everything = dict.fromkeys(sorted(positive - exact), ".*")
    one = {name: "" for test in tests for name in _names(test)} | everything | one
    return [one] if one | everything == one else [one, one | everything]


def bound(root: Expr, values: Values) -> Expr:
    return map_selections(root, lambda selection: _bound(selection, values))


def filled(text: str, values: Values) -> str:
    """The text of a query, whose variables are all within strings."""

    def escaped(match: re.Match[str]) -> str:
        if match[1] not in values:
            return match[0]
        # These escapes mean the same between either kind of quote.
        inside = string(values[match[1]])[1:-1]
        return re.sub(r"\\.|'", lambda m: {'\\"': r"\x22", "'": r"\x27"}.get(m[0], m[0]), inside)

    return _REFERENCE.sub(escaped, text)


def _names(test: Matcher) -> list[str]:
    return _REFERENCE.findall(test.value) if test.parameters else []


def _bound(selection: Selection, values: Values) -> Selection:
    """Without the matchers that still lack a value."""
    matchers = (
        Matcher(test.label, test.op, _REFERENCE.sub(lambda m: values[m[1]], test.value))
        if test.parameters
        else test
        for test in selection.matchers
        if values.keys() >= set(_names(test))
    )
    return replace(selection, matchers=tuple(matchers))


async def _commonest(
    client: Client, selection: Selection, known: Values, end: int, span: int
) -> dict[str, str]:
    """The values that select the most series, for the variables that have none yet."""
    open_ = [test for test in selection.matchers if not known.keys() >= set(_names(test))]
    if not (open_ and selection.metric):
        return {}
    stream = (Expr(op.Scan(_bound(selection, known))),)
    recently = Expr(op.Function("count_over_time"), (Expr(op.Range(Window(span)), stream),))
    by_labels = op.Aggregate("count", Grouping(tuple(test.label for test in open_)))
    for series in (Expr(op.Latest(Window(span)), stream), recently):
        query = f"topk(1, {promql(Expr(by_labels, (series,)))})"
        for labels, _ in await client.counts(query, end):
            found = (_value_in(labels.get(test.label, ""), test) for test in open_)
            return {name: v for values in found for name, v in values.items() if name not in known}
    return {}


def _value_in(label_value: str, test: Matcher) -> dict[str, str]:
    """What its one variable must be for the matcher to spell this, as in `${host}:9100`."""
    match _REFERENCE.split(test.value):
        case [before, name, after] if label_value.startswith(before) and label_value.endswith(
            after
        ):
            return {name: label_value.removeprefix(before).removesuffix(after)}
        case _:
            return {}

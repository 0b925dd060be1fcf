"""The shape of a selection: how much of each source its matchers let through."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod

from planner.cardinality.shape import Shape, union
from planner.cardinality.static_labels import StaticLabelIndex, passes
from planner.ir.facts import Facts, Source
from planner.ir.selection import NAME_LABEL, Matcher, MatchOp, Selection
from planner.ir.time import SECOND

PATTERN_SHARE = 0.5
"""The share of a label's values that a pattern is taken to match, unless it just lists some."""

_LIST = re.compile(r"(?:[\w\-:/ |@=,]|\\\W)*")


class Selectivity:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._indexes: dict[tuple[str, str | None], StaticLabelIndex] = {}

    def shape(self, selection: Selection) -> Shape:
        sources = self._facts.sources(selection)
        key = (selection.datasource, selection.metric)
        if key not in self._indexes:
            self._indexes[key] = StaticLabelIndex([source.static_labels for source in sources])
        admitted = [sources[position] for position in self._indexes[key].admitted(selection)]
        if not admitted:
            rate = SECOND / sources[0].sample_interval
            signs = [source.non_negative for source in sources]
            return Shape(samples_per_second=rate, non_negative=all(signs))
        return _across_sources(selection, admitted)


def _across_sources(selection: Selection, sources: Sequence[Source]) -> Shape:
    shape = union([_within_source(selection, source) for source in sources])
    static = {
        label: float(len({source.static_labels.get(label) for source in sources}))
        for label in shape.labels
        if any(label in source.static_labels for source in sources)
    }
    labels = {label: max(n, static.get(label, 1.0)) for label, n in shape.labels.items()}
    # A variable on a static label picks among the sources, and not within each.
    picking = [m for m in selection.matchers if m.parameters and m.label in static]
    shares = {matcher: _share(matcher, static[matcher.label]) for matcher in picking}
    narrowed = _narrowed(replace(shape, labels=labels), shares, static)
    choices = min(len(sources), prod(1 / share for share in shares.values()))
    return replace(
        narrowed,
        series=shape.series / choices,
        bindings=min(shape.bindings * len(sources), prod(narrowed.parameters.values(), start=1.0)),
    )


def _within_source(selection: Selection, source: Source) -> Shape:
    labels = {**source.labels, **dict.fromkeys(source.static_labels, 1.0)}
    rate = SECOND / source.sample_interval
    whole = Shape(source.series, labels, source.other_labels, rate, source.non_negative)
    branches = [branch for branch in selection.any_of if passes(branch, source.static_labels)]
    distinct = {
        matcher.label: whole.distinct(matcher.label)
        for matchers in (selection.matchers, *branches)
        for matcher in matchers
    }
    shares = {matcher: _share(matcher, distinct[matcher.label]) for matcher in selection.matchers}

    # Start from the measurement that accounts for the most matchers, and estimate the rest.
    measured = {frozenset[Matcher](): source.series, **source.selectors}
    known = max(
        (matchers for matchers in measured if matchers <= shares.keys()),
        key=lambda matchers: (len(matchers), -measured[matchers]),
    )
    series = measured[known] * prod(share for m, share in shares.items() if m not in known)
    if branches:
        either = sum(prod(_share(m, distinct[m.label]) for m in branch) for branch in branches)
        series *= min(1.0, either)

    # One side of an `or` narrows no label, but its variables are variables all the same.
    optional = {matcher: 1.0 for branch in branches for matcher in branch if matcher.parameters}
    narrowed = _narrowed(whole, optional | shares, distinct)
    bindings = min(prod(narrowed.parameters.values(), start=1.0), whole.series)
    return replace(narrowed, series=series, bindings=bindings)


def _narrowed(
    shape: Shape, shares: Mapping[Matcher, float], distinct: Mapping[str, float]
) -> Shape:
    """The labels' values that are left after some matchers, and the variables in those."""
    labels, parameters = dict(shape.labels), dict(shape.parameters)
    for matcher, share in shares.items():
        values = distinct[matcher.label]
        labels[matcher.label] = max(1.0, min(values, labels.get(matcher.label, values)) * share)
        for parameter in matcher.parameters:
            if not parameter.selects_all:
                parameters[parameter] = max(values, parameters.get(parameter, 1.0))
    return replace(shape, labels=labels, parameters=parameters)


def _share(matcher: Matcher, distinct: float) -> float:
    """The share of a label's `distinct` values that pass."""
    if distinct <= 1 or matcher.label == NAME_LABEL:
        return 1.0
    pattern = matcher.op in (MatchOp.REGEX, MatchOp.NOT_REGEX)
    if matcher.parameters:
        named = distinct if all(each.selects_all for each in matcher.parameters) else 1.0
    elif not pattern:
        named = 1.0 if matcher.value else 0.0
    elif matcher.value in (".*", ".+"):
        named = distinct
    elif _LIST.fullmatch(listed := matcher.value.removeprefix("(").removesuffix(")")):
        named = min(distinct, len(set(listed.split("|")) - {""}))
    else:
        named = distinct * PATTERN_SHARE
    passing = named if matcher.op in (MatchOp.EQUAL, MatchOp.REGEX) else distinct - named
    return max(1.0, passing) / distinct

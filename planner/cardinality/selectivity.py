"""The shape of a selection: how much of each source its matchers let through."""

import re
from collections.abc import Iterable
from dataclasses import replace
from math import prod

from planner.cardinality.shape import Shape
from planner.ir.facts import Facts, Source
from planner.ir.selection import NAME_LABEL, Matcher, MatchOp, Parameter, Selection
from planner.ir.time import SECOND

PATTERN_SHARE = 0.5
"""The share of a label's values that a pattern is taken to match, unless it just lists some."""

_LIST = re.compile(r"[\w\-:/ |]*")


def selection_shape(selection: Selection, facts: Facts) -> Shape:
    sources = facts.sources(selection)
    parts = [part for source in sources if (part := _source_shape(selection, source))]
    non_negative = all(source.non_negative for source in sources)
    if not parts:
        rate = SECOND / sources[0].sample_interval
        return Shape(samples_per_second=rate, non_negative=non_negative)
    series = sum(part.series for part in parts)
    labels = {
        label: max(
            len(
                {
                    source.static_labels.get(label)
                    for source in sources
                    if _admits(selection, source)
                }
            ),
            *(part.distinct(label) for part in parts),
        )
        for label in sorted({label for part in parts for label in part.labels})
    }
    largest = max(parts, key=lambda part: part.series)
    return replace(
        largest,
        series=series,
        labels=labels,
        other_labels=max(part.other_labels for part in parts),
        samples_per_second=sum(part.series * part.samples_per_second for part in parts) / series,
        non_negative=non_negative,
    )


def _admits(selection: Selection, source: Source) -> bool:
    """Whether the source's static labels pass the selection."""
    branches = selection.any_of or ((),)
    return any(_passes(selection.matchers + branch, source) for branch in branches)


def _passes(matchers: Iterable[Matcher], source: Source) -> bool:
    static = source.static_labels
    return all(
        m.matches(static[m.label]) for m in matchers if m.label in static and not m.parameters
    )


def _source_shape(selection: Selection, source: Source) -> Shape | None:
    if not _admits(selection, source):
        return None
    labels = {**source.labels, **dict.fromkeys(source.static_labels, 1.0)}
    whole = Shape(source.series, labels, source.other_labels, SECOND / source.sample_interval)
    shares = {
        matcher: _share(matcher, whole.distinct(matcher.label)) for matcher in selection.matchers
    }

    # Start from the measurement that accounts for the most matchers, and estimate the rest.
    measured = {frozenset[Matcher](): source.series, **source.selectors}
    known = max(
        (matchers for matchers in measured if matchers <= shares.keys()),
        key=lambda matchers: (len(matchers), -measured[matchers]),
    )
    series = measured[known] * prod(share for m, share in shares.items() if m not in known)
    if selection.any_of:
        series *= min(
            1.0,
            sum(
                prod(_share(matcher, whole.distinct(matcher.label)) for matcher in branch)
                for branch in selection.any_of
                if _passes(branch, source)
            ),
        )

    parameters: dict[Parameter, float] = {}
    for matcher, share in shares.items():
        distinct = whole.distinct(matcher.label)
        labels[matcher.label] = max(1.0, labels.get(matcher.label, distinct) * share)
        parameters.update({each: distinct for each in matcher.parameters if not each.selects_all})
    bindings = min(prod(parameters.values()), max(1.0, source.series))
    return replace(whole, series=series, labels=labels, parameters=parameters, bindings=bindings)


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

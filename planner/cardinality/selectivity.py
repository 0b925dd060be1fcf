"""The shape of a selection: how much of each source its matchers let through."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from math import prod

from planner.cardinality.static_labels import StaticLabelIndex, passes
from planner.ir.facts import Facts, Source, Table
from planner.ir.implication import NO_VALUE, Values, values_of
from planner.ir.selection import NAME_LABEL, Matcher, MatchOp, Reading, Selection
from planner.ir.shape import MAX_SERIES, Shape, union
from planner.ir.tables import column_label, is_null_test
from planner.ir.time import SECOND

PATTERN_SHARE = 0.5
"""The share of a label's values that a pattern is taken to match, unless it just lists some."""
NULL_SHARE = 0.001
"""The share of a table's rows in which an expression is taken to be NULL."""


class Selectivity:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._indexes: dict[tuple[str, str | None], StaticLabelIndex] = {}

    def shape(self, selection: Selection) -> Shape:
        if selection.rows:
            return _of_table(selection, self._facts.table(selection))
        sources = self._facts.sources(selection)
        admitted = [sources[position] for position in self._admitted(selection)]
        if not admitted:
            rate = SECOND / sources[0].sample_interval
            signs = [source.non_negative for source in sources]
            return Shape(samples_per_second=rate, non_negative=all(signs))
        return _across_sources(selection, admitted)

    def sources_bearing_on(self, selections: Sequence[Selection]) -> list[int]:
        """The positions of the sources that decide the shapes of these selections of one metric,
        and of any other that has the matchers which they all have."""
        shared = set.intersection(*(set(selection.matchers) for selection in selections))
        cover = replace(selections[0], matchers=tuple(shared), any_of=())
        positions = self._admitted(cover)
        if positions and all(s == cover or self._admitted(s) for s in selections):
            return positions
        sources = self._facts.sources(cover)
        signed = next((n for n, source in enumerate(sources) if not source.non_negative), 0)
        return sorted({0, signed, *positions})

    def _admitted(self, selection: Selection) -> list[int]:
        if (key := (selection.datasource, selection.metric)) not in self._indexes:
            static = [source.static_labels for source in self._facts.sources(selection)]
            self._indexes[key] = StaticLabelIndex(static)
        return self._indexes[key].admitted(selection)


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


def _of_table(selection: Selection, table: Table) -> Shape:
    """Rows are spread thinly over as many series as there can be, so none has two."""
    assert selection.rows
    columns = {column_label(name): column for name, column in table.columns.items()}
    value = selection.rows.value
    whole = Shape(
        MAX_SERIES,
        {label: column.distinct for label, column in columns.items() if column.distinct},
        Source().other_labels,
        table.rows_per_second / MAX_SERIES,
        selection.rows.reading is not Reading.NUMBER
        or value.isdigit()
        or (value in columns and columns[value].non_negative),
        history=SECOND * table.rows / table.rows_per_second,
    )
    return _selected(selection, whole, Source(MAX_SERIES))


def _within_source(selection: Selection, source: Source) -> Shape:
    labels = {**source.labels, **dict.fromkeys(source.static_labels, 1.0)}
    rate = SECOND / source.sample_interval
    whole = Shape(source.series, labels, source.other_labels, rate, source.non_negative)
    return _selected(selection, whole, source)


def _selected(selection: Selection, whole: Shape, source: Source) -> Shape:
    branches = [branch for branch in selection.any_of if passes(branch, source.static_labels)]
    distinct = {
        matcher.label: whole.distinct(matcher.label)
        for matchers in (selection.matchers, *branches)
        for matcher in matchers
    }
    shares = _shares(selection.matchers, distinct)

    # Start from the measurement that accounts for the most matchers, and estimate the rest.
    measured = {frozenset[Matcher](): source.series, **source.selectors}
    known = max(
        (matchers for matchers in measured if matchers <= shares.keys()),
        key=lambda matchers: (len(matchers), -measured[matchers]),
    )
    given = _shares(sorted(known), distinct)
    series = measured[known] * prod(share / given.get(m, 1.0) for m, share in shares.items())
    if branches:
        either = sum(prod(_shares(branch, distinct).values()) for branch in branches)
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


def _shares(matchers: Sequence[Matcher], distinct: Mapping[str, float]) -> dict[Matcher, float]:
    """Matchers on one label are not independent, so the first has the share of them all.

    Otherwise a redundant matcher would make a selection look smaller, and a plan cheaper.
    """
    shares = {matcher: _share(matcher, distinct[matcher.label]) for matcher in matchers}
    for label, count in distinct.items():
        tests = [test for test in matchers if test.label == label and not test.parameters]
        if len(tests) > 1 and count > 1 and label != NAME_LABEL and not is_null_test(label):
            shares |= dict.fromkeys(tests, 1.0) | {tests[0]: _joint_share(tests, count)}
    return shares


def _joint_share(tests: Sequence[Matcher], distinct: float) -> float:
    patterns = [test for test in tests if values_of(test) is None]
    values = reduce(Values.__and__, filter(None, map(values_of, tests)), ~NO_VALUE)
    named = sum(all(test.matches(value) for test in patterns) for value in values.listed - {""})
    if not values.others:
        return max(1.0, min(distinct, named)) / distinct
    guessed = prod(_share(test, distinct) for test in patterns)
    return max(1.0, (distinct - named) * guessed) / distinct


def _share(matcher: Matcher, distinct: float) -> float:
    """The share of a label's `distinct` values that pass."""
    if distinct <= 1 or matcher.label == NAME_LABEL:
        return 1.0
    if is_null_test(matcher.label):
        return NULL_SHARE if matcher.matches("true") else 1 - NULL_SHARE
    positive = matcher.op in (MatchOp.EQUAL, MatchOp.REGEX)
    if matcher.parameters:
        named = distinct if all(variable.selects_all for variable in matcher.parameters) else 1.0
    elif (values := values_of(matcher)) is None:
        named = distinct * PATTERN_SHARE
    elif values.others == positive:
        named = distinct
    else:
        named = min(distinct, len(values.listed - {""}))
    passing = named if positive else distinct - named
    return max(1.0, passing) / distinct

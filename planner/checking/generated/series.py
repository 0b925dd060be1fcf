"""Which series to make: those that pass each selector, those that just fail it, and their like."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

from planner import operators as op
from planner.cardinality.static_labels import passes
from planner.checking.generated.patterns import examples
from planner.functions.histograms import VMRANGE
from planner.functions.parameters import BUCKETS
from planner.ir.expr import Expr, ValueType, walk
from planner.ir.facts import Source
from planner.ir.selection import NAME_LABEL, Many, Matcher, MatchOp, Selection
from planner.ir.workload import Workload
from planner.runtime.labels import NUMBER, Labels, label_set

ROUNDS = 24
"""A round is a series that passes each selector, and one that is left to chance."""
_GROUP_VALUES = 3
_BOUNDS = ("0.1", "0.5", "1", "5", "+Inf")


@dataclass(slots=True)
class SeriesSpec:
    """What a workload wants of one metric."""

    selections: set[Selection] = field(default_factory=set)
    sources: list[Source] = field(default_factory=list)
    rounds: list[list[Labels]] = field(default_factory=lambda: [[] for _ in range(ROUNDS)])
    """Its label sets, the most needed first. A histogram has every bucket of each."""
    bounds: tuple[str, ...] = ()


@dataclass(slots=True)
class _Usage:
    """How the queries over some metrics use labels."""

    metrics: set[str] = field(default_factory=set)
    labels: set[str] = field(default_factory=set)
    keys: set[str] = field(default_factory=set)
    """Labels that a match needs to tell series apart."""
    bounds: set[str] = field(default_factory=set)


def wanted_series(workload: Workload, seed: int) -> dict[str, SeriesSpec]:
    """Metrics that meet in a query get the same label sets, so that their series match."""
    metrics: dict[str, SeriesSpec] = defaultdict(SeriesSpec)
    usages: dict[str, _Usage] = {}
    together: dict[tuple[Selection, ...], None] = {}
    for query in workload.queries:
        if query.expr.type is ValueType.TABLE:
            continue
        exprs = list(walk(query.expr))
        selections = tuple(e.operator.selection for e in exprs if isinstance(e.operator, op.Scan))
        together[selections] = None
        usage = _usage(exprs)
        for selection in selections:
            for name in _names(selection):
                metrics[name].selections.add(selection)
                usage.metrics.add(name)
                if not metrics[name].sources:
                    metrics[name].sources = [*workload.facts.sources(selection)]
        for other in {
            id(usages[name]): usages[name] for name in usage.metrics & {*usages}
        }.values():
            usage.metrics |= other.metrics
            usage.labels |= other.labels
            usage.keys |= other.keys
            usage.bounds |= other.bounds
        usages.update(dict.fromkeys(usage.metrics, usage))

    number = 0
    for selections in together:
        names = sorted({name for selection in selections for name in _names(selection)})
        for turn, fixed in _recipes(selections):
            number += 1
            for name in names:
                labels = _labels(name, metrics[name].sources, usages[name], fixed, number, seed)
                metrics[name].rounds[turn].append(labels)
    for name, metric in metrics.items():
        metric.bounds = _bounds(name, metric, usages[name])
    return dict(sorted(metrics.items()))


def _usage(exprs: Sequence[Expr]) -> _Usage:
    usage, written = _Usage(), set[str]()
    for expr in exprs:
        match expr.operator:
            case op.Scan(selection):
                matchers = [each for branch in _branches(selection) for each in branch]
                usage.labels.update(matcher.label for matcher in matchers)
                usage.bounds.update(v for m in matchers if m.label == "le" for v in _named(m))
            case op.Aggregate(_, grouping):
                usage.labels.update(grouping.labels)
            case op.Binary(_, _, matching) as binary if matching:
                usage.labels.update(matching.key.labels, matching.include)
                ones = {None: expr.inputs, Many.LEFT: expr.inputs[1:], Many.RIGHT: expr.inputs[:1]}
                if not (matching.key.without or binary.definition.on_sets) and not all(
                    any(isinstance(each.operator, op.Aggregate) for each in walk(one))
                    for one in ones[matching.many]
                ):
                    usage.keys.update(matching.key.labels)
            case op.Function("label_replace", (_, str(target), _, str(source), _)):
                usage.labels.add(source)
                written.update({target} - {source})
            case op.Function(_, arguments) as call if BUCKETS not in call.definition.takes:
                usage.labels.update(map(str, call.definition.labels.reads(arguments)))
            case _:
                pass
    usage.labels -= {NAME_LABEL, "", *written}
    return usage


def _branches(selection: Selection) -> list[tuple[Matcher, ...]]:
    return [selection.matchers + branch for branch in selection.any_of or [()]]


def _named(matcher: Matcher) -> list[str]:
    pattern = matcher.op in (MatchOp.REGEX, MatchOp.NOT_REGEX)
    return examples(matcher.value) if pattern else [matcher.value]


def _passing(label: str, matchers: Sequence[Matcher]) -> list[str]:
    own = [matcher for matcher in matchers if matcher.label == label]
    named = [value for each in own for value in _named(each)]
    tried = dict.fromkeys([*named, *(f"{label}-{n}" for n in range(_GROUP_VALUES)), ""])
    return [value for value in tried if all(each.matches(value) for each in own)]


def _names(selection: Selection) -> list[str]:
    if selection.metric is not None:
        return [selection.metric]
    names = [name for branch in _branches(selection) for name in _passing(NAME_LABEL, branch)[:2]]
    return [name.replace(f"{NAME_LABEL}-", "generated_") for name in names if name]


def _recipes(selections: Sequence[Selection]) -> Iterator[tuple[int, dict[str, list[str]]]]:
    """For each series, its round and the values that some of its labels may have."""
    branches = dict.fromkeys(
        tuple(each for each in branch if each.label not in (NAME_LABEL, "le"))
        for selection in selections
        for branch in _branches(selection)
    )
    recipes = []
    for branch in branches:
        # It passes the query's other selectors too, as far as it can.
        kept = list(branch)
        for matcher in dict.fromkeys(each for other in branches for each in other):
            kept += [matcher] if _passing(matcher.label, [*kept, matcher]) else []
        recipe = {label: _passing(label, kept) or [""] for label in {m.label: 0 for m in kept}}
        recipes += [] if recipe in recipes else [recipe]
        for matcher in branch:
            tried = [*_named(matcher), f"{matcher.label}-0", ""]
            if failing := [value for value in tried if not matcher.matches(value)]:
                yield 1, {**recipe, matcher.label: failing}
    for turn in range(ROUNDS):
        for recipe in recipes:
            yield turn, {label: [each[turn % len(each)]] for label, each in recipe.items()}
        yield turn, {}


def _labels(
    name: str,
    sources: Sequence[Source],
    usage: _Usage,
    fixed: Mapping[str, list[str]],
    number: int,
    seed: int,
) -> Labels:
    """The labels of the workload's `number`th series, as one metric has them."""
    values = {label: each[number % len(each)] for label, each in fixed.items()}
    tests = [Matcher(label, MatchOp.EQUAL, value) for label, value in values.items()]
    fitting = [each for each in sources if passes(tests, each.static_labels)] or sources
    source = fitting[number % len(fitting)]
    counts: dict[str, float] = dict(source.labels)
    if source.other_labels > 1:
        room = max(counts.values(), default=0) * len(counts) >= min(source.series, 2 * ROUNDS)
        others = usage.labels if room else usage.labels | {"instance"}
        counts = dict.fromkeys(others, source.series) | counts
    counts.pop("le", None)
    declared = [label for label in source.labels if label in counts]
    keys = {*usage.keys, "instance", max(declared, key=counts.__getitem__, default="")}
    for label, count in counts.items():
        if label not in values:
            # Each draw depends on the label and the number alone, so that metrics agree.
            drawn = Random(f"{seed} {label} {number}").randrange(_GROUP_VALUES)
            n = (number if label in keys else drawn) % max(1, int(count))
            values[label] = f"{n}...{n + 1}" if label == VMRANGE else f"{label}-{n}"
    kept = {label: value for label, value in values.items() if label in counts}
    return label_set({**kept, **source.static_labels, NAME_LABEL: name})


def _bounds(name: str, metric: SeriesSpec, usage: _Usage) -> tuple[str, ...]:
    source = metric.sources[0]
    assumed = "le" in usage.labels and not name.endswith(("_count", "_sum", "_total"))
    if not (name.endswith("_bucket") or "le" in source.labels or (assumed and not source.labels)):
        return ()
    named = sorted(bound for bound in usage.bounds if NUMBER.fullmatch(bound))
    by_value = {float(text): text for text in (*_BOUNDS, *named)}
    return tuple(text for value, text in sorted(by_value.items()) if value == value)

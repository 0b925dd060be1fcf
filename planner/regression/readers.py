"""Queries that read what a recording rule wrote in the base, and no longer writes in the head."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from planner import operators as op
from planner.importers.mentions import is_conventional, labels_in, names_in
from planner.importers.settings import WRITTEN_ELSEWHERE
from planner.ir.expr import postorder, walk
from planner.ir.implication import values_of
from planner.ir.selection import METADATA_LABELS, NAME_LABEL, Matcher, MatchOp, Selection
from planner.regression.entries import Entry
from planner.regression.label_flow import Writers
from planner.regression.pairing import Pair, renamed_metrics
from planner.regression.problems import Problem, ProblemKind
from planner.regression.snapshot import StoredSummary, sources_of

_OTHER_LABELS = "…"
"""Stands for the labels that no rule names, which an aggregation `by` others drops."""
_MOST_VALUES = 100

Blamed = tuple[str, Problem]
"""A problem, after the base's case that held the rule."""


def broken_reads(
    pairs: Sequence[Pair], base: Mapping[str, StoredSummary], head: Mapping[str, StoredSummary]
) -> Iterator[Blamed]:
    """`pairs` has every query of both sides, since a rule's readers may be in another case."""
    check = _Check(pairs, head)
    if not check.affected:
        return
    for reader in (pair.new for pair in pairs if pair.new):
        if NAME_LABEL in reader.names or reader.names & check.words:
            yield from check.query(reader)
    for case, summary in head.items():
        yield from check.unread_files(case, base.get(case), summary)


class _Check:
    def __init__(self, pairs: Sequence[Pair], head: Mapping[str, StoredSummary]) -> None:
        self._pairs = pairs
        self._old = Writers(pair.old for pair in pairs if pair.old)
        self._new = Writers(pair.new for pair in pairs if pair.new)
        self._successor = {pair.old: pair.new for pair in pairs if pair.old}
        self._predecessor = {pair.new: pair.old for pair in pairs if pair.new}
        self._renamed = renamed_metrics(pairs)
        elsewhere = {
            name
            for summary in head.values()
            for name, given in sources_of(summary).items()
            if given.get(WRITTEN_ELSEWHERE)
        }
        self.affected = self._affected() - elsewhere
        # A name that must be quoted, such as `a.b`, is several words of a text.
        self.words = {word for metric in self.affected for word in names_in(metric)}
        self._heirs = cache(self._heirs_of)
        self._named: dict[str, set[str]] = {}

    def _affected(self) -> set[str]:
        """The metrics whose rules changed, and those that are recorded from them."""
        found = {
            pair.old.recording.metric
            for pair in self._pairs
            if pair.old and pair.old.recording and _writing(pair.old) != _writing(pair.new)
        }
        downstream = defaultdict(set)
        for metric, rules in self._old.by_metric.items() if found else ():
            for name in {name for rule in rules for name in rule.names}:
                downstream[name].add(metric)
        return set(postorder(found, lambda metric: downstream[metric]))

    def query(self, reader: Entry) -> Iterator[Blamed]:
        if reader.expr is None:
            for metric in sorted(reader.names & self.affected):
                yield from self._read(reader, Selection(metric), sorted(labels_in(reader.text)))
            return
        for selection in sorted(reader.selections, key=str):
            for metric in self._named_by(selection):
                labels = [
                    label
                    for label in sorted(self._labels_of(metric) | _named_labels(reader))
                    if selection in self._new.users(reader, label)
                ]
                yield from self._read(reader, replace(selection, metric=metric), labels)
            if selection.metric is None and _listed_names(selection) is None:
                yield from self._pattern(reader, selection)

    def unread_files(
        self, case: str, before: StoredSummary | None, after: StoredSummary
    ) -> Iterator[Blamed]:
        earlier = before.get("unread_files", {}) if before else {}
        for file, unread in after.get("unread_files", {}).items():
            # Once no rule writes a name, a file is known to hold it only if it looks recorded.
            held = earlier[file]["names"] if file in earlier else []
            unknown = [name for name in held if not is_conventional(name)]
            for metric in sorted(self.affected.intersection([*unread["names"], *unknown])):
                if metric not in self._new.by_metric:
                    sure = metric in unread["names"]
                    kind = ProblemKind.METRIC_NOT_WRITTEN if sure else ProblemKind.MAY_STILL_BE_READ
                    yield case, Problem(kind, file, self._about(metric))

    def _named_by(self, selection: Selection) -> list[str]:
        names = {selection.metric} if selection.metric else _listed_names(selection)
        return sorted(self.affected.intersection(names or ()))

    def _pattern(self, reader: Entry, selection: Selection) -> Iterator[Blamed]:
        """A pattern for names is broken once it matches nothing that is known to be written."""
        matchers = [m for m in selection.matchers if m.label == NAME_LABEL]
        if not matchers or any(matcher.parameters for matcher in matchers):
            return

        def matches(name: str) -> bool:
            return all(matcher.matches(name) for matcher in matchers)

        scraped = {"up", *sources_of(reader.summary)} - self._old.by_metric.keys()
        if any(map(matches, scraped)):
            return
        left = any(map(matches, self._new.by_metric))
        for metric in filter(matches, sorted(self.affected)):
            labels = [
                label
                for label in sorted(self._labels_of(metric))
                if selection in self._new.users(reader, label)
            ]
            for case, problem in self._read(reader, replace(selection, metric=metric), labels):
                if not left or problem.kind is ProblemKind.LABEL_NOT_WRITTEN:
                    yield case, problem
                elif metric not in self._renamed or not matches(self._renamed[metric]):
                    yield case, replace(problem, kind=ProblemKind.MAY_STILL_BE_READ)

    def _read(self, reader: Entry, whole: Selection, labels: Sequence[str]) -> Iterator[Blamed]:
        """The first way in which what a selector reads is gone, if there is one."""
        metric = whole.metric or ""
        feeding = self._old.feeding(metric, self._predecessor[reader] or reader)
        heirs = self._heirs(metric, feeding)
        for selection in _alternatives(whole):
            if not (old := self._old.selected(metric, selection, feeding)):
                continue
            case, about = old[0].case, self._about(metric)
            if not heirs:
                yield case, Problem(ProblemKind.METRIC_NOT_WRITTEN, reader.shown, about)
                return
            new = self._new.selected(metric, selection, heirs)
            for label in labels:
                if rule := self._loser(label, old, new, heirs):
                    details = {"metric": metric, "rule": rule.shown}
                    details |= {} if label == _OTHER_LABELS else {"label": label}
                    yield case, Problem(ProblemKind.LABEL_NOT_WRITTEN, reader.shown, details)
                    return
            if not new:
                details = {**about, "selector": str(replace(selection, datasource=""))}
                yield case, Problem(ProblemKind.SERIES_NOT_WRITTEN, reader.shown, details)
                return

    def _heirs_of(self, metric: str, feeding: frozenset[Entry]) -> frozenset[Entry]:
        """The head's rules for a metric, less those that wrote it for other readers already."""
        others = set(self._old.by_metric.get(metric, ())) - feeding
        rules = self._new.by_metric.get(metric, ())
        return frozenset(rule for rule in rules if self._predecessor[rule] not in others)

    def _loser(
        self, label: str, old: Sequence[Entry], new: Sequence[Entry], heirs: frozenset[Entry]
    ) -> Entry | None:
        """A rule of the head that lacks the label, in the place of one that had it."""
        had = {rule: values for rule in old if (values := self._old.written(rule, label)).present}
        newcomers = [rule for rule in new if self._predecessor[rule] not in had]
        if any(self._new.written(rule, label).certain for rule in newcomers):
            return None
        for rule, before in had.items():
            successor = self._successor[rule]
            for heir in [successor] if successor and successor in heirs else newcomers:
                after = self._new.written(heir, label)
                # A label that only the rule supplied is not to be expected of the data.
                supplied = rule.recording and label in rule.recording.labels
                if not after.present or (supplied and before.certain and not after.certain):
                    return heir
        return None

    def _labels_of(self, metric: str) -> set[str]:
        """The labels that the base's rules for a metric name, and those of the rules they read."""

        def feeders(name: str) -> set[str]:
            rules = self._old.by_metric.get(name, ())
            return {word for rule in rules for word in rule.names if word in self._old.by_metric}

        if metric not in self._named:
            rules = (
                rule for name in postorder([metric], feeders) for rule in self._old.by_metric[name]
            )
            self._named[metric] = {_OTHER_LABELS}.union(*map(_named_labels, rules))
        return self._named[metric]

    def _about(self, metric: str) -> dict[str, str]:
        renamed = {"renamed": self._renamed[metric]} if metric in self._renamed else {}
        return {"metric": metric, **renamed}


def _writing(rule: Entry | None) -> object:
    if rule is None or rule.recording is None:
        return None
    return rule.case, rule.datasource, rule.recording.metric, rule.recording.labels, rule.text


def _named_labels(entry: Entry) -> set[str]:
    """Those that its expression or its rule names."""
    labels = set(entry.recording.labels if entry.recording else ())
    for expr in walk(entry.expr) if entry.expr else ():
        match expr.operator:
            case op.Scan(selection):
                labels.update(m.label for ms in (selection.matchers, *selection.any_of) for m in ms)
            case op.Aggregate(_, grouping, arguments):
                labels.update(grouping.labels, (a for a in arguments if isinstance(a, str)))
            case op.Binary(_, _, matching) if matching:
                labels.update(matching.key.labels, matching.include)
            case op.Function(_, arguments) as call:
                labels.update(a for a in arguments if isinstance(a, str))
                labels.update(map(str, call.definition.labels.reads(arguments)))
            case _:
                pass
    return labels - METADATA_LABELS


def _listed(matcher: Matcher) -> frozenset[str] | None:
    values = values_of(matcher)
    return values.listed if values and not values.others else None


def _listed_names(selection: Selection) -> set[str] | None:
    """The metrics of a selector such as `{__name__=~"a|b"}`. None if it does not list them."""
    names: set[str] = set()
    for branch in selection.any_of or [()]:
        matchers = [m for m in selection.matchers + branch if m.label == NAME_LABEL]
        if (listed := next(filter(None, map(_listed, matchers)), None)) is None:
            return None
        names.update(n for n in listed if all(m.parameters or m.matches(n) for m in matchers))
    return names


def _alternatives(selection: Selection) -> Iterator[Selection]:
    """The selection, and then a narrower one for each value that it lists by name."""
    matchers = tuple(matcher for matcher in selection.matchers if matcher.label != NAME_LABEL)
    yield replace(selection, matchers=matchers)
    for matcher in matchers:
        if 1 < len(listed := _listed(matcher) or ()) <= _MOST_VALUES:
            rest = tuple(other for other in matchers if other != matcher)
            for value in sorted(listed):
                yield replace(
                    selection, matchers=(*rest, Matcher(matcher.label, MatchOp.EQUAL, value))
                )

"""Where each label of a result comes from, through the recording rules of one side of a diff."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from planner import operators as op
from planner.cardinality.static_labels import StaticLabelIndex
from planner.functions.parameters import BUCKETS
from planner.ir.expr import Expr, ValueType, postorder, walk
from planner.ir.implication import values_of
from planner.ir.selection import METADATA_LABELS, Many, Matcher, Matching, MatchOp, Selection
from planner.regression.entries import Entry

_DEEPEST_CHAIN = 30
"""Of rules that read rules. Past it, and in a cycle, a label is taken to be anything."""


@dataclass(frozen=True, slots=True)
class LabelValues:
    """What a label may hold. An absent label holds the empty value."""

    known: frozenset[str] = frozenset()
    from_data: bool = False
    named: bool = False
    """Whether a query names it, so that the data is known to have it."""

    @property
    def present(self) -> bool:
        return self.from_data or any(self.known)

    @property
    def certain(self) -> bool:
        return any(self.known) or (self.from_data and self.named)

    def may_pass(self, matcher: Matcher) -> bool:
        if matcher.parameters:
            return True
        return self.from_data or any(map(matcher.matches, self.known))


_ABSENT = LabelValues(frozenset({""}))
_ANYTHING = LabelValues(from_data=True, named=True)


class Writers:
    """The recording rules of one side."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.by_metric: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            if entry.recording:
                self.by_metric[entry.recording.metric].append(entry)
        self._indexes: dict[str, StaticLabelIndex] = {}
        self._feeding: dict[tuple[str, str, str], frozenset[Entry]] = {}
        self._written: dict[tuple[Entry, str], LabelValues] = {}
        self._depth = 0

    def feeding(self, metric: str, reader: Entry) -> frozenset[Entry]:
        """The rules nearest to a reader. A rule file seldom says which datasource it is for."""
        if (key := (metric, reader.case, reader.datasource)) not in self._feeding:
            rules = self.by_metric.get(metric, [])
            rules = [rule for rule in rules if rule.case == reader.case] or rules
            for datasource in (reader.datasource, ""):
                if near := [rule for rule in rules if rule.datasource == datasource]:
                    rules = near
                    break
            self._feeding[key] = frozenset(rules)
        return self._feeding[key]

    def selected(self, metric: str, selection: Selection, among: frozenset[Entry]) -> list[Entry]:
        """Those of the metric's rules whose series may pass the selection's matchers."""
        rules = self.by_metric.get(metric, [])
        if metric not in self._indexes:
            labels = [rule.recording.labels for rule in rules if rule.recording]
            self._indexes[metric] = StaticLabelIndex(labels)
        branches = [
            [m for m in selection.matchers + branch if m.label not in METADATA_LABELS]
            for branch in selection.any_of or [()]
        ]
        return [
            rule
            for rule in (rules[at] for at in self._indexes[metric].admitted(selection))
            if rule in among
            and any(all(self.written(rule, m.label).may_pass(m) for m in b) for b in branches)
        ]

    def written(self, rule: Entry, label: str) -> LabelValues:
        assert rule.recording is not None
        if label in rule.recording.labels:
            return LabelValues(frozenset({rule.recording.labels[label]}))
        if (rule, label) not in self._written:
            self._written[rule, label] = _ANYTHING
            if rule.expr and self._depth < _DEEPEST_CHAIN:
                self._depth += 1
                self._written[rule, label] = self.values(rule.expr, label, rule)
                self._depth -= 1
        return self._written[rule, label]

    def values(self, root: Expr, label: str, reader: Entry) -> LabelValues:
        found: dict[Expr, LabelValues] = {}
        for expr in postorder([root], lambda expr: _passed_from(expr, label)):
            inputs = [found[operand] for operand in _passed_from(expr, label)]
            if isinstance(expr.operator, op.Scan):
                found[expr] = self._scanned(expr.operator.selection, label, reader)
            elif own := _set_by(expr, label):
                found[expr] = own
            else:
                values = _union(inputs)
                found[expr] = replace(values, named=True) if _names(expr, label) else values
        return found[root]

    def users(self, reader: Entry, label: str) -> set[Selection]:
        """The selections of a query on whose label it filters, groups or joins."""
        assert reader.expr is not None
        operands = [
            operand for expr in walk(reader.expr) for operand in self._uses(expr, label, reader)
        ]
        reached = postorder(operands, lambda expr: _passed_from(expr, label))
        return {expr.operator.selection for expr in reached if isinstance(expr.operator, op.Scan)}

    def _uses(self, expr: Expr, label: str, reader: Entry) -> Iterator[Expr]:
        """The inputs whose label the operator looks at, or the scan itself."""
        match expr.operator:
            case op.Scan(selection):
                matchers = (m for ms in (selection.matchers, *selection.any_of) for m in ms)
                if any(m.label == label and not _passes_all(m) for m in matchers):
                    yield expr
            case op.Function(_, arguments) as call:
                yield from expr.inputs if label in call.definition.labels.reads(arguments) else ()
            case op.Binary(name, _, Matching(key) as matching):
                left, right = expr.inputs
                if label in matching.include:
                    yield right if matching.many is Many.LEFT else left
                if key.keeps(label) and not key.without:
                    yield from expr.inputs
                elif key.keeps(label) and name != "or":
                    # Both sides may lose a label together, and go on matching.
                    for side, other in ((left, right), (right, left)):
                        if self.values(other, label, reader).present:
                            yield side
            case op.Aggregate() if _names(expr, label):
                yield expr.inputs[-1]
            case _:
                pass

    def _scanned(self, selection: Selection, label: str, reader: Entry) -> LabelValues:
        metric = selection.metric or ""
        if rules := self.selected(metric, selection, self.feeding(metric, reader)):
            return _union([self.written(rule, label) for rule in rules])
        matchers = [matcher for matcher in selection.matchers if matcher.label == label]
        for matcher in matchers:
            if (values := values_of(matcher)) and not values.others:
                return LabelValues(values.listed)
        return LabelValues(from_data=True, named=bool(matchers))


def _union(parts: Sequence[LabelValues]) -> LabelValues:
    if not parts:
        return _ABSENT
    known = frozenset(value for part in parts for value in part.known)
    return LabelValues(known, any(p.from_data for p in parts), any(p.named for p in parts))


def _passes_all(matcher: Matcher) -> bool:
    return (matcher.op, matcher.value) in ((MatchOp.REGEX, ".*"), (MatchOp.REGEX, "(.*)"))


def _names(expr: Expr, label: str) -> bool:
    match expr.operator:
        case op.Aggregate(_, grouping):
            return not grouping.without and label in grouping.labels
        case op.Binary(_, _, Matching(key) as matching):
            return label in matching.include or (not key.without and label in key.labels)
        case _:
            return False


def _set_by(expr: Expr, label: str) -> LabelValues | None:
    match expr.operator:
        case op.Function(_, (_, *pairs)) as call if call.definition.labels.absence:
            given = dict(zip(pairs[::2], pairs[1::2], strict=True))
            return LabelValues(frozenset({str(given.get(label, ""))}))
        case op.Function("label_replace", (_, target, str(value), source, pattern)) if (
            target == label and "$" not in value and (pattern in (".*", "(.*)") or not source)
        ):
            return LabelValues(frozenset({value}))
        case op.Function() as call if call.definition.labels.writes is None:
            return None  # It adds to the labels that it is given.
        case operator:
            return _ANYTHING if operator.may_set(label) else None


def _passed_from(expr: Expr, label: str) -> Sequence[Expr]:
    """The inputs whose label the result has."""
    vectors = [operand for operand in expr.inputs if operand.type is not ValueType.SCALAR]
    if expr.type is ValueType.SCALAR or _set_by(expr, label):
        return ()
    match expr.operator:
        case op.Function() as call if BUCKETS in call.definition.takes and label == "le":
            return ()
        case op.Aggregate(_, grouping) as call if not call.definition.selects:
            return vectors if grouping.keeps(label) else ()
        case op.Binary("or"):
            return vectors
        case op.Binary("and" | "unless"):
            return vectors[:1]
        case op.Binary(_, _, Matching(many=Many() as many) as matching):
            from_left = (many is Many.LEFT) != (label in matching.include)
            return vectors[:1] if from_left else vectors[1:]
        case op.Binary(_, _, Matching(key)):
            return vectors[:1] if key.keeps(label) else ()
        case _:
            return vectors

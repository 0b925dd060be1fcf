"""Draws well-typed queries. The first option of every choice is the plainest."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache
from typing import Protocol, TypeVar

from fuzz.case import LABELS
from fuzz.promql.tree import (
    Call,
    LabelList,
    Literal,
    Node,
    Operation,
    Selector,
    Subquery,
    Test,
    children,
    places,
    with_children,
)
from fuzz.promql.vocabulary import Signature, Vocabulary, vocabulary
from planner.functions import BINARY_OPERATORS
from planner.functions.definition import BinaryKind
from planner.functions.parameters import BUCKETS, COUNTERS, LABEL, MATCHERS, NEW_LABEL, Parameter
from planner.ir.contract import Carries
from planner.ir.expr import ValueType

T = TypeVar("T")

GAUGE, OTHER_GAUGE, COUNTER = "latency", "queue_depth", "requests_total"
CLASSIC_BUCKETS, VMRANGE_BUCKETS, INFO = "duration_bucket", "size_bucket", "target_info"

LENGTHS = ("5m", "1m", "10m", "2m", "90s", "1h", "30m", "7m", "6h", "1d", "61500ms", "20s")
SUBQUERY_LENGTHS = ("3m", "10m", "2m", "90s", "1h", "30m", "45s")
STEPS = ("1m", "30s", "1m", "", "45s", "2m")
OFFSETS = ("1m", "7s", "1h", "90s", "5m", "-1m", "-7s")
NUMBERS = ("2", "1", "0", "7", "0.5", "-3", "100")
_ODD_NUMBERS = ("0", "-1", "1.5", "NaN", "Inf", "-Inf", "1e-3", "3")
_VALUES = ("a", "b", "a", "b", "", "c", "a|b", "a.")
_PATTERNS = (
    *("a|b", "b|c", "a|b|c", "a", ".+", ".*", "a.*", "|a", "", "[ab]", "a.", "(?i)A", "b?"),
    *("(a|b)", r"a\|b", ".*b", "[^a]", "^a$"),
)
_KEYS = (
    *(("job",), ("job", "zone"), (), ("zone",), ("job",), ("code", "job", "zone")),
    *(("code",), ("job", "zone"), ("zone", "code"), ("job", "__name__"), ("job", "new")),
)


class Pick(Protocol):
    """The only source of chance."""

    def __call__(self, options: Sequence[T], /) -> T: ...


class Taste(Enum):
    """Which functions come up most."""

    SHARED = auto()  # those that reuse rules act on
    ESTIMATED = auto()  # those that a sketch stands in for, under those that carry its error
    ANY = auto()


@dataclass(frozen=True, slots=True)
class Grammar:
    pick: Pick
    taste: Taste = Taste.SHARED
    metricsql: bool = False
    now: int = 0
    """In Unix seconds. A time after `@` lies near it."""

    @property
    def vocabulary(self) -> Vocabulary:
        return vocabulary(metricsql=self.metricsql)

    def one_in(self, count: int) -> bool:
        return self.pick(range(count)) == count - 1

    def rarely(self, count: int) -> bool:
        """As `one_in`, and three times as often where anything goes."""
        return self.one_in(max(2, count // 3) if self.taste is Taste.ANY else count)

    def query(self, depth: int) -> Node:
        """An aggregation of a range function, or a part of that, under `depth` more operators.
        A few are no vector."""
        if self.rarely(60):
            return self.pick((self.scalar, self.range, self._string))(depth)
        return self.vector(depth)

    def having(self, name: str, depth: int) -> Node:
        """A vector with that function, aggregation or operator at or near its top."""
        if name in BINARY_OPERATORS and not (name == "-" and self.one_in(3)):
            return self.operation(self.vector(depth), name)
        signature = self.vocabulary.calls[name]
        call = self.call(signature, depth=depth)
        if signature.returns is ValueType.SCALAR:
            return Operation("+", self.vector(0), call)
        return call

    def vector(self, depth: int) -> Node:
        node = self._core()
        for _ in range(depth):
            node = self.above(node)(node)
        return node

    def _core(self) -> Node:
        if self.taste is Taste.ESTIMATED:
            return self._estimate()
        if self.rarely(15):
            return self.call(self.function(_is_source))
        series = self.selector() if self.one_in(4) else self.call(self.function(_is_of_range))
        return series if self.one_in(4) else self.aggregation(series)

    def aggregation(self, vector: Node) -> Call:
        return self.call(self.function(_is_aggregation), vector)

    def _estimate(self) -> Node:
        signature = self.function(_is_estimated)
        if signature.of_range:
            return self.call(signature)
        return self.call(signature, replace(self, taste=Taste.SHARED)._series())

    def _series(self) -> Node:
        return self.selector() if self.one_in(5) else self.call(self.function(_is_of_range))

    def above(self, like: Node) -> Callable[[Node], Node]:
        """One more operator, to put over `like` or over any near copy of it."""
        match self.pick(("aggregation", "operation", "function", "subquery", "operation")):
            case "operation":
                operation = self.operation(like)
                side = 0 if operation.left is like else 1 if operation.right is like else None
                if side is None:
                    return lambda _: operation
                return lambda node: _put(operation, side, node)
            case "subquery":
                signature, window = self.function(_is_of_range), self.subquery(like)
                call = self.call(signature, window)
                return lambda node: _put(call, signature.subject, replace(window, inner=node))
            case kind:
                signature = self.function(_is_aggregation if kind == "aggregation" else _is_mapping)
                call = self.call(signature, like)
                return lambda node: _put(call, signature.subject, node)

    def function(self, wanted: Callable[[Signature], bool]) -> Signature:
        return self.pick(_weighted(self.vocabulary, wanted, self.taste))

    def call(self, signature: Signature, subject: Node | None = None, depth: int = 0) -> Call:
        takes = list(signature.takes)
        if signature.variadic != 0:
            most = 3 if signature.variadic is None else min(3, signature.variadic)
            least = subject is not None and signature.subject == len(takes) - 1
            takes[-1:] *= self.pick([1, *range(least, most + 1)])
        arguments = (
            subject if subject and n == signature.subject else self.argument(parameter, depth)
            for n, parameter in enumerate(takes)
        )
        grouping = self.grouping() if signature.aggregates else LabelList()
        return Call(signature.name, tuple(arguments), grouping)

    def argument(self, parameter: Parameter, depth: int = 0) -> Node:
        if parameter == BUCKETS:
            return self._buckets()
        if parameter == MATCHERS:
            tests = (Test("version", "=~", ".+"), Test("version", "=", "1"), Test("zone", "!=", ""))
            return Selector("", (self.pick(tests),), names=self.pick(("", "", ".+_info")))
        if ValueType.VECTOR in parameter.types:
            return self.vector(depth)
        if ValueType.MATRIX in parameter.types:
            return self.range(depth, COUNTER if parameter == COUNTERS else None)
        if ValueType.STRING in parameter.types:
            labels = (*LABELS, "__name__") if parameter in (LABEL, NEW_LABEL) else ()
            return Literal(json.dumps(self.pick((*parameter.examples, *labels) or ("a",))))
        if self.rarely(24):
            return self.scalar(0)
        if self.rarely(18) or not parameter.examples:
            return Literal(self.pick(_ODD_NUMBERS))
        return Literal(f"{self.pick(parameter.examples):g}")

    def scalar(self, depth: int) -> Node:
        match self.pick(("call", "call", "call", "operation", "negation")):
            case "operation":
                name = self.pick([n for n, sign in BINARY_OPERATORS.items() if not sign.on_sets])
                left = self._number() if self.one_in(2) else self.call(self.function(_is_scalar))
                return Operation(name, left, self._number(), is_comparison(name))
            case "negation":
                return Call("-", (self.call(self.function(_is_scalar)),))
            case _:
                signature = self.function(_is_scalar)
                if signature.subject is None:
                    return self.call(signature)
                # A scalar of several series is NaN.
                total = self.aggregation(self.vector(depth))
                return self.call(signature, replace(total, grouping=LabelList()))

    def _number(self) -> Literal:
        return Literal(self.pick(_ODD_NUMBERS if self.rarely(12) else NUMBERS))

    def _string(self, _: int) -> Node:
        return Literal(json.dumps(self.pick(_VALUES)))

    def range(self, depth: int, metric: str | None = None) -> Node:
        if depth:
            return self.subquery(self.vector(depth - 1))
        return replace(self.selector(metric), length=self.pick(LENGTHS))

    def subquery(self, inner: Node) -> Subquery:
        return Subquery(inner, self.pick(SUBQUERY_LENGTHS), self.pick(STEPS), *self._moved())

    def selector(self, metric: str | None = None) -> Selector:
        if metric is None or (metric == COUNTER and self.rarely(12)):
            metric = self.pick((GAUGE, GAUGE, COUNTER, GAUGE, OTHER_GAUGE))
        tests: tuple[Test, ...] = ()
        for _ in range(self.pick((0, 0, 0, 0, 1, 1, 1, 2))):
            tests = self.narrower(tests)
        alternative = (self.test(),) if self.metricsql and tests and self.one_in(3) else ()
        names = self.pick((f"{metric}|{OTHER_GAUGE}", metric)) if self.rarely(36) else ""
        return Selector(metric, tests, alternative, names, "", *self._moved())

    def narrower(self, tests: tuple[Test, ...]) -> tuple[Test, ...]:
        """One more test. Two on one label often select nothing, so only negations are doubled."""
        taken = {test.label for test in tests if not test.op.startswith("!")}
        return *tests, self.test(self.pick([own for own in LABELS if own not in taken] or LABELS))

    def test(self, label: str | None = None) -> Test:
        op = self.pick(("=", "!=", "=~", "=", "=~", "!~"))
        value = self.pick(_PATTERNS if "~" in op else _VALUES)
        if (op, value) == ("!~", ".*") and not self.one_in(4):  # It selects nothing.
            op = "=~"
        return Test(label or self.pick((*LABELS, LABELS[0])), op, value)

    def _moved(self) -> tuple[str, str]:
        return self.pick(OFFSETS) if self.rarely(9) else "", self.at() if self.rarely(30) else ""

    def at(self) -> str:
        return self.pick(("end()", "start()", str(self.now - 60), f"{self.now + 7.5}"))

    def grouping(self) -> LabelList:
        keyword = self.pick(("by", "by", "", "by", "without", "by", "without"))
        if keyword == "without":
            return LabelList(keyword, self.pick((("code",), ("code", "zone"), ("job",), ())))
        return LabelList(keyword, self.pick(_KEYS) if keyword else ())

    def _buckets(self) -> Node:
        ranges = self.metricsql and self.one_in(2)
        bound = "vmrange" if ranges else "le"
        selector = replace(self.selector(VMRANGE_BUCKETS if ranges else CLASSIC_BUCKETS), names="")
        if self.rarely(18):
            selector = replace(selector, tests=(Test("le", "!=", self.pick(("+Inf", "0.5"))),))
        buckets: Node = selector
        if not self.one_in(4):
            window = replace(selector, length=self.pick(LENGTHS))
            buckets = self.call(
                self.pick(_weighted(self.vocabulary, _counts, Taste.SHARED)), window
            )
        if self.one_in(3):
            return buckets
        total = replace(self, taste=Taste.SHARED).aggregation(buckets)
        keys = LabelList("by", (bound, *self.pick(_KEYS)))
        return replace(total, grouping=self.pick((keys, keys, LabelList("without", ("code",)))))

    def operator(self) -> str:
        carrying = [
            n for n, sign in BINARY_OPERATORS.items() if sign.carries is not Carries.NOTHING
        ]
        return self.pick([*carrying * (1 if self.taste is Taste.ANY else 3), *BINARY_OPERATORS])

    def operation(self, operand: Node, name: str | None = None) -> Operation:
        """Where the other side is a vector, it is made so that most of their series match."""
        name = name or self.operator()
        on_sets = BINARY_OPERATORS[name].on_sets
        returns_bool = is_comparison(name) and self.one_in(3)
        if not on_sets and self.one_in(2):
            number = self.scalar(0) if self.rarely(12) else self._number()
            operation = Operation(name, operand, number, returns_bool)
        else:
            operation = self._matched(Operation(name, operand, self._twin(operand), returns_bool))
            if not on_sets and self.rarely(15):
                fills = ("fill(0)", "fill_left(1)", "fill_right(-2)", "fill_left(0) fill_right(7)")
                operation = replace(operation, fill=self.pick(fills))
        return swapped(operation) if self.one_in(4) else operation

    def _twin(self, node: Node) -> Node:
        """The same over other samples, and so with the same labels."""
        match node:
            case Selector(metric=metric) if metric:
                return self.pick(
                    (
                        replace(node, length="2m") if node.length else replace(node, offset="1m"),
                        replace(node, offset="1m"),
                        replace(node, tests=(), alternative=()),
                        replace(node, tests=self.narrower(node.tests)),
                        node if metric.endswith("_bucket") else replace(node, metric=OTHER_GAUGE),
                    )
                )
            case _:
                return with_children(node, [self._twin(child) for child in children(node)])

    def _matched(self, operation: Operation) -> Operation:
        on_sets = BINARY_OPERATORS[operation.name].on_sets
        form = self.pick(("all", "all", "all", "many", "many", "listed", "info", "any"))
        if form == "all":
            return operation
        keys = self.pick(_KEYS)
        rest = tuple(label for label in LABELS if label not in keys)
        matching = LabelList("ignoring", rest) if self.one_in(3) else LabelList("on", keys)
        if on_sets:
            right = self.vector(0) if form == "any" else operation.right
            return replace(operation, right=right, matching=matching)

        def grouped(side: Node) -> Node:
            plain = self.pick(_weighted(self.vocabulary, _is_fold, Taste.SHARED))
            return replace(self.call(plain, side), grouping=LabelList("by", keys))

        match form:
            case "many":
                many = LabelList("group_left", self.pick(((), (), rest[:1])))
                return replace(
                    operation, right=grouped(operation.right), matching=matching, many=many
                )
            case "listed":
                return replace(operation, matching=LabelList("ignoring", ("new", *rest[2:])))
            case "info":
                many = LabelList("group_left", self.pick((("version",), ("version", "zone"))))
                on_job = LabelList("on", ("job",))
                return replace(operation, right=Selector(INFO), matching=on_job, many=many)
            case _:  # Its matches may be ambiguous, which is an error.
                many = self.pick((LabelList(), LabelList("group_left")))
                return replace(operation, matching=matching, many=many)


def swapped(operation: Operation) -> Operation:
    """Its operands change places, and the side with many series goes along."""
    other = {"group_left": "group_right", "group_right": "group_left", "": ""}
    many = replace(operation.many, keyword=other[operation.many.keyword])
    return replace(operation, left=operation.right, right=operation.left, many=many)


def lowerable(node: Node, *, unmoved: bool = False) -> Node:
    """The planner declines `info` over selectors with different offsets, so those lose theirs."""
    if isinstance(node, Call) and node.name == "info":
        selectors = (own for _, own in places(node.arguments[0]) if isinstance(own, Selector))
        unmoved = unmoved or len(list(selectors)) > 1
    if unmoved and isinstance(node, Selector | Subquery):
        node = replace(node, offset="", at="")
    return with_children(node, [lowerable(child, unmoved=unmoved) for child in children(node)])


def is_comparison(name: str) -> bool:
    return BINARY_OPERATORS[name].kind is BinaryKind.COMPARISON


def _put(node: Node, position: int | None, child: Node) -> Node:
    return with_children(
        node, [child if n == position else c for n, c in enumerate(children(node))]
    )


@cache
def _weighted(
    words: Vocabulary, wanted: Callable[[Signature], bool], taste: Taste
) -> Sequence[Signature]:
    def weight(signature: Signature) -> int:
        match taste:
            case _ if not wanted(signature):
                return 0
            case Taste.SHARED:
                return 1 + 3 * signature.shared + 2 * signature.carries
            case Taste.ESTIMATED:
                return 1 + signature.shared + 8 * signature.carries + 8 * signature.of_range
            case Taste.ANY:
                # A function of each value by itself has less to go wrong.
                return 1 + (len(signature.takes) > 1) * 2 + signature.shared // 5

    return words.weighted(weight)


def _is_of_range(signature: Signature) -> bool:
    return signature.of_range


def _counts(signature: Signature) -> bool:
    return COUNTERS in signature.takes


def _is_aggregation(signature: Signature) -> bool:
    return signature.aggregates


def _is_fold(signature: Signature) -> bool:
    return signature.aggregates and len(signature.takes) == 1


def _is_estimated(signature: Signature) -> bool:
    return signature.estimated


def _is_scalar(signature: Signature) -> bool:
    return signature.returns is ValueType.SCALAR


def _is_source(signature: Signature) -> bool:
    """It gives a vector, and takes none that could be any vector."""
    return signature.returns is ValueType.VECTOR and (
        signature.of_buckets or signature.subject is None
    )


def _is_mapping(signature: Signature) -> bool:
    others = (_is_of_range, _is_aggregation, _is_scalar, _is_source)
    return not any(test(signature) for test in others)

"""Near copies of a query: the same tree with one thing changed.

`sum(increase(x))` follows from `sum(rate(x))`, and `count(increase(x))` does not follow from
`count(rate(x))`. A rule that is too eager shows only beside such a neighbour. So a few changes are
drawn, and the copies have them in every combination.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from itertools import product
from typing import Any, TypeAlias

from fuzz.case import LABELS
from fuzz.promql import drawing
from fuzz.promql.drawing import Grammar, is_comparison, lowerable, swapped
from fuzz.promql.tree import (
    Call,
    LabelList,
    Literal,
    Node,
    Operation,
    Path,
    Selector,
    Subquery,
    Test,
    children,
    places,
    with_children,
)
from fuzz.promql.vocabulary import Signature
from planner.functions import BINARY_OPERATORS
from planner.ir.expr import ValueType

_Edit: TypeAlias = Callable[[Any], Node]


class Change(StrEnum):
    """In the order in which two changes to one node are made."""

    MATCHER = "matcher"
    PARTITION = "partition"
    METRIC = "metric"
    RANGE = "range"
    STEP = "step"
    OFFSET = "offset"
    AT = "at"
    PARAMETER = "parameter"
    GROUPING = "grouping"
    MATCHING = "matching"
    BOOL = "bool"
    OPERATOR = "operator"
    SIDES = "sides"
    FUNCTION = "function"
    AGGREGATION = "aggregation"
    OUTER = "outer"


@dataclass(frozen=True, slots=True)
class _Axis:
    """One thing that varies, and what else it may be."""

    change: Change
    paths: tuple[Path, ...]
    edits: tuple[_Edit, ...]


def near_copies(grammar: Grammar, root: Node, changes: Sequence[Change], most: int) -> list[Node]:
    """The query, and then up to `most` in all. Each differs from an earlier one in one thing."""
    axes: list[_Axis] = []
    copies = _combined(root, axes)
    possible = [change for change in changes if _places(grammar, root, change)]
    while possible and len(copies) < most and len(axes) < most:
        change = grammar.pick(possible)
        # Another of the same kind is less likely, unless there is no other kind.
        possible.remove(change)
        axes.append(_axis(grammar, root, change, wide=most - len(copies) > 1))
        copies = _combined(root, axes)
    return copies[:most]


def grid(grammar: Grammar, root: Node, widths: Sequence[tuple[Change, int]]) -> list[Node]:
    """Every combination of about that many values of each thing. They are values that a rule might
    confuse: functions with one state, matchers on one label, and the like."""
    axes: list[_Axis] = []
    for change, width in widths:
        taken = [axis.paths for axis in axes if axis.change is change]
        if options := [own for own in _places(grammar, root, change) if (own[0],) not in taken]:
            path, node = grammar.pick(options)
            axes.append(_Axis(change, (path,), tuple(_alike(grammar, change, node, width - 1))))
    return _combined(root, axes)


def _alike(grammar: Grammar, change: Change, node: Any, count: int) -> Iterator[_Edit]:
    match change:
        case Change.FUNCTION | Change.AGGREGATION:
            old = grammar.vocabulary.calls[node.name]
            others = grammar.vocabulary.weighted(partial(_kinship, old))
            if not old.aggregates:
                others = [other for other in others if old.is_kin(other)] or others
            for _ in range(min(count, len(set(others)))):
                yield _as_function(grammar, node, new := grammar.pick(others))
                others = [other for other in others if other != new]
        case Change.MATCHER:
            label = grammar.pick(LABELS)
            yield from (partial(_tested, grammar.test(label)) for _ in range(count))
        case Change.PARTITION:
            yield from _parts(grammar)
        case _:
            yield from (_edit(grammar, change, node) for _ in range(count))


def _combined(root: Node, axes: Sequence[_Axis]) -> list[Node]:
    """The first axis varies fastest."""
    rows = product(*([None, *axis.edits] for axis in reversed(axes)))
    return list(dict.fromkeys(lowerable(_edited(root, axes[::-1], edits)) for edits in rows))


def _edited(
    node: Node, axes: Sequence[_Axis], edits: Sequence[_Edit | None], at: Path = ()
) -> Node:
    below = [_edited(child, axes, edits, (*at, n)) for n, child in enumerate(children(node))]
    node = with_children(node, below)
    here = {
        axis.change: edit
        for axis, edit in zip(axes, edits, strict=True)
        if at in axis.paths and edit
    }
    for change in Change:
        node = here[change](node) if change in here else node
    return node


def _places(grammar: Grammar, root: Node, change: Change) -> list[tuple[Path, Node]]:
    return [(path, node) for path, node in places(root) if _applies(grammar, change, node)]


def _applies(grammar: Grammar, change: Change, node: Node) -> bool:
    match node:
        case Literal():
            return False
        case Selector(metric=""):
            return False
        case _ if change is Change.OUTER:
            return _type(grammar, node) is ValueType.VECTOR
        case Selector():
            own = (Change.MATCHER, Change.PARTITION, Change.METRIC, Change.OFFSET, Change.AT)
            return change in own or (change is Change.RANGE and bool(node.length))
        case Subquery():
            return change in (Change.RANGE, Change.STEP, Change.OFFSET, Change.AT)
        case Call():
            signature = grammar.vocabulary.calls[node.name]
            if change is Change.PARAMETER:
                return bool(_literals(node))
            if signature.aggregates:
                return change in (Change.AGGREGATION, Change.GROUPING)
            return change is Change.FUNCTION and bool(_subject(signature, node))
        case Operation():
            if change is Change.BOOL:
                return is_comparison(node.name) and _type(grammar, node) is ValueType.VECTOR
            if change is Change.MATCHING:
                return all(_type(grammar, side) is ValueType.VECTOR for side in children(node))
            if change is Change.PARAMETER:
                return bool(_literals(node))
            return change in (Change.OPERATOR, Change.SIDES)


def _axis(grammar: Grammar, root: Node, change: Change, *, wide: bool) -> _Axis:
    options = _places(grammar, root, change)
    path, node = grammar.pick(options)
    paths: tuple[Path, ...] = (path,)
    # Both sides of a ratio usually change together.
    if isinstance(node, Selector) and change is not Change.OUTER and grammar.one_in(2):
        paths = tuple(own for own, other in options if isinstance(other, Selector))
    if change is Change.PARTITION:
        return _Axis(change, paths, tuple(_parts(grammar)))
    count = 2 if wide and grammar.one_in(2) else 1
    return _Axis(change, paths, tuple(_edit(grammar, change, node) for _ in range(count)))


def _parts(grammar: Grammar) -> Iterator[_Edit]:
    """Selections that partition the whole, or that only seem to."""
    label = grammar.pick(LABELS)
    for op, value in grammar.pick(
        (
            (("=", "a"), ("!=", "a")),
            (("=", "a"), ("=", "b"), ("=~", "a|b")),
            (("=~", "a|b"), ("=~", "b|c"), ("=~", "a|b|c")),
            (("=", ""), ("=~", ".+")),
            (("!=", "a"), ("!=", "b")),
            (("=~", "a.*"), ("!~", "a.*")),
            (("=", "a"), ("=~", "[^a]")),
        )
    ):
        test = Test(label, op, value)
        yield partial(_tested, test)


def _tested(test: Test, node: Selector) -> Node:
    return replace(node, tests=(*(own for own in node.tests if own.label != test.label), test))


def _edit(grammar: Grammar, change: Change, node: Any) -> _Edit:
    """It also fits the node once other changes have been made to it, or beneath it."""

    def setting(field: str, options: Sequence[object]) -> _Edit:
        value = grammar.pick([option for option in options if option != getattr(node, field)])
        return lambda own: replace(own, **{field: value})

    match change:
        case Change.MATCHER | Change.PARTITION:
            return setting("tests", _other_tests(grammar, node.tests))
        case Change.METRIC:
            return setting("metric", (drawing.GAUGE, drawing.OTHER_GAUGE, drawing.COUNTER))
        case Change.RANGE:
            plain = isinstance(node, Selector)
            return setting("length", drawing.LENGTHS if plain else drawing.SUBQUERY_LENGTHS)
        case Change.STEP:
            return setting("step", drawing.STEPS)
        case Change.OFFSET:
            return setting("offset", ("", *drawing.OFFSETS))
        case Change.AT:
            return setting("at", ("", grammar.at(), "end()"))
        case Change.GROUPING:
            return setting("grouping", [*_near(node.grouping, "by", "without"), grammar.grouping()])
        case Change.MATCHING:
            included = {*node.many.labels}
            near = _near(node.matching, "on", "ignoring", bare="ignoring")
            return setting(
                "matching",
                [keys for keys in near if not included & {*keys.labels}] or [LabelList("on")],
            )
        case Change.BOOL:
            return lambda own: replace(own, returns_bool=not own.returns_bool)
        case Change.OPERATOR:
            return _other_operator(grammar, node)
        case Change.SIDES:
            return swapped
        case Change.PARAMETER:
            return _other_parameter(grammar, node)
        case Change.FUNCTION | Change.AGGREGATION:
            old = grammar.vocabulary.calls[node.name]
            others = grammar.vocabulary.weighted(partial(_kinship, old))
            return _as_function(grammar, node, grammar.pick(others or [old]))
        case Change.OUTER:
            return grammar.above(node)


def _other_tests(grammar: Grammar, tests: tuple[Test, ...]) -> list[tuple[Test, ...]]:
    options = [grammar.narrower(tests)]
    if tests:
        first, *rest = tests
        twins = {"=": ("=~", "!="), "=~": ("=", "!~"), "!=": ("!~", "="), "!~": ("!=", "=~")}
        others = [
            *(replace(first, op=op) for op in twins[first.op] if first.value != "+Inf"),
            replace(first, label=grammar.pick(LABELS)),
            grammar.test(first.label),
        ]
        options += [tuple(rest), *((other, *rest) for other in others)]
    return options


def _near(listed: LabelList, keeping: str, dropping: str, bare: str = "") -> list[LabelList]:
    """One label more or fewer, the other keyword, and that with the other labels."""
    keyword, labels = listed.keyword or bare or keeping, listed.labels
    opposite = dropping if keyword == keeping else keeping
    others = tuple(label for label in LABELS if label not in labels)
    return [
        *(LabelList(keyword, (*labels, label)) for label in others),
        *(LabelList(keyword, labels[:n] + labels[n + 1 :]) for n in range(len(labels))),
        LabelList(opposite, labels),
        LabelList(opposite, others),
    ]


def _other_operator(grammar: Grammar, node: Operation) -> _Edit:
    on_sets, name = BINARY_OPERATORS[node.name].on_sets, grammar.operator()
    if BINARY_OPERATORS[name].on_sets != on_sets or name == node.name:
        alike = (n for n, other in BINARY_OPERATORS.items() if other.on_sets == on_sets)
        name = grammar.pick([other for other in alike if other != node.name])
    scalars = _type(grammar, node) is ValueType.SCALAR
    return lambda own: replace(
        own, name=name, returns_bool=is_comparison(name) and (scalars or own.returns_bool)
    )


def _other_parameter(grammar: Grammar, node: Call | Operation) -> _Edit:
    position = grammar.pick(_literals(node))
    if isinstance(node, Call) and node.name != "-":
        takes = grammar.vocabulary.calls[node.name].takes
        value = grammar.argument(takes[min(position, len(takes) - 1)])
    else:
        value = Literal(grammar.pick(drawing.NUMBERS))
    return lambda own: with_children(
        own, [value if n == position else child for n, child in enumerate(children(own))]
    )


def _kinship(old: Signature, other: Signature) -> int:
    """How often the other takes its place."""
    fits = other.kind == old.kind and other != old
    return fits * (1 + other.shared) * (4 if old.is_kin(other) and not old.aggregates else 1)


def _as_function(grammar: Grammar, node: Call, new: Signature) -> _Edit:
    old = grammar.vocabulary.calls[node.name]
    drawn = grammar.call(new, _subject(old, node))

    def edit(own: Call) -> Node:
        if new.takes == old.takes and new.variadic == old.variadic:
            return replace(own, name=new.name)
        subject = _subject(old, own)
        assert subject
        arguments = (subject if n == new.subject else a for n, a in enumerate(drawn.arguments))
        return Call(new.name, tuple(arguments), own.grouping)

    return edit


def _subject(signature: Signature, call: Call) -> Node | None:
    position = signature.subject
    if position is None or position >= len(call.arguments) or call.name == "-":
        return None
    return call.arguments[position]


def _literals(node: Node) -> list[int]:
    return [n for n, child in enumerate(children(node)) if isinstance(child, Literal)]


def _type(grammar: Grammar, node: Node) -> ValueType:
    match node:
        case Literal(text):
            return ValueType.STRING if text.startswith('"') else ValueType.SCALAR
        case Selector() | Subquery():
            return ValueType.MATRIX if node.length else ValueType.VECTOR
        case Call("-") | Operation():
            types = {_type(grammar, child) for child in children(node)}
            return ValueType.VECTOR if ValueType.VECTOR in types else ValueType.SCALAR
        case Call(name):
            return grammar.vocabulary.calls[name].returns

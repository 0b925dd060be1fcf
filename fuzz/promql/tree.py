"""A query as it is written. It is not the planner's IR, so no text comes from the front end."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from planner.functions import BINARY_OPERATORS
from planner.functions.binary import POWER, PRODUCT


@dataclass(frozen=True, slots=True)
class Literal:
    """A number, or a string with its quotes."""

    text: str


@dataclass(frozen=True, slots=True)
class Test:
    label: str
    op: str
    value: str


@dataclass(frozen=True, slots=True)
class Selector:
    """With a `length` it is a range. `names` tests the metric's name, in place of `metric`."""

    metric: str
    tests: tuple[Test, ...] = ()
    alternative: tuple[Test, ...] = ()
    """What follows MetricsQL's `or`."""
    names: str = ""
    length: str = ""
    offset: str = ""
    at: str = ""


@dataclass(frozen=True, slots=True)
class Subquery:
    inner: Node
    length: str
    step: str
    offset: str = ""
    at: str = ""


@dataclass(frozen=True, slots=True)
class LabelList:
    """A keyword such as `by` or `ignoring`, and its labels. With no keyword it is not written."""

    keyword: str = ""
    labels: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f" {self.keyword} ({', '.join(self.labels)})" if self.keyword else ""


@dataclass(frozen=True, slots=True)
class Call:
    """A function, an aggregation, or unary minus, whose name is `-`."""

    name: str
    arguments: tuple[Node, ...]
    grouping: LabelList = LabelList()


@dataclass(frozen=True, slots=True)
class Operation:
    name: str
    left: Node
    right: Node
    returns_bool: bool = False
    matching: LabelList = LabelList()
    many: LabelList = LabelList()
    fill: str = ""


Node: TypeAlias = Literal | Selector | Subquery | Call | Operation
Path: TypeAlias = tuple[int, ...]
"""The way down to a node, as a position among each node's children."""

_MODIFIED, _CLOSED = POWER + 1, POWER + 2


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Literal() | Selector():
            return ()
        case Subquery():
            return (node.inner,)
        case Call():
            return node.arguments
        case Operation():
            return node.left, node.right


def with_children(node: Node, new: Sequence[Node]) -> Node:
    match node:
        case Literal() | Selector():
            return node
        case Subquery():
            return replace(node, inner=new[0])
        case Call():
            return replace(node, arguments=tuple(new))
        case Operation():
            return replace(node, left=new[0], right=new[1])


def places(node: Node, path: Path = ()) -> Iterator[tuple[Path, Node]]:
    yield path, node
    for position, child in enumerate(children(node)):
        yield from places(child, (*path, position))


def text(node: Node) -> str:
    """With as few parentheses as precedence allows, so that an engine's parser has a say.

    >>> x = Selector("x", (Test("job", "=~", "a|b"),), offset="1m")
    >>> text(Operation("*", Operation("+", x, Literal("1")), Call("-", (Selector("y"),))))
    '(x{job=~"a|b"} offset 1m + 1) * (-y)'
    """
    match node:
        case Literal():
            return node.text
        case Selector():
            return _selector(node) + (f"[{node.length}]" if node.length else "") + _moved(node)
        case Subquery():
            return f"{_operand(node.inner, _CLOSED)}[{node.length}:{node.step}]{_moved(node)}"
        case Call("-", (operand,)):
            return f"-{_operand(operand, POWER)}"
        case Call(name, arguments, grouping):
            return (
                f"{name}{grouping}{' ' * bool(grouping.keyword)}({', '.join(map(text, arguments))})"
            )
        case Operation(name, left, right):
            level = _precedence(node)
            first, second = (level + 1, level) if level == POWER else (level, level + 1)
            modifiers = f"{' bool' * node.returns_bool}{node.matching}{node.many}"
            middle = f"{name}{modifiers} {node.fill}".rstrip()
            return f"{_operand(left, first)} {middle} {_operand(right, second)}"


def _selector(node: Selector) -> str:
    named = (Test("__name__", "=~", node.names),) if node.names else ()
    branches = [named + tests for tests in (node.tests, node.alternative) if tests] or [named]
    inside = " or ".join(
        ",".join(test.label + test.op + json.dumps(test.value) for test in branch)
        for branch in branches
    )
    return ("" if node.names else node.metric) + (f"{{{inside}}}" if inside else "")


def _moved(node: Selector | Subquery) -> str:
    return (f" @ {node.at}" if node.at else "") + (f" offset {node.offset}" if node.offset else "")


def _operand(node: Node, least: int) -> str:
    return text(node) if _precedence(node) >= least else f"({text(node)})"


def _precedence(node: Node) -> int:
    match node:
        case Operation(name):
            return BINARY_OPERATORS[name].precedence
        case Call("-"):
            return PRODUCT
        case Literal(written) if written.startswith("-"):
            return PRODUCT
        case Selector() if node.offset or node.at:
            return _MODIFIED
        case _:
            return _CLOSED

"""The tree of a query. An operator is a call of the function that ClickHouse reads it as."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto


class Kind(Enum):
    NAME = auto()
    COLUMN = auto()  # a name that is known to be the table's
    NUMBER = auto()
    STRING = auto()  # its `name` has the quotes
    WORD = auto()  # NULL, true, or the unit in `dateAdd(DAY, …)`
    VARIABLE = auto()  # a dashboard's, a string that holds one, or a query parameter
    MACRO = auto()
    CALL = auto()
    WINDOW = auto()  # a call with OVER. Its arguments include what it partitions and orders by.
    SUBQUERY = auto()
    STAR = auto()


@dataclass(frozen=True, slots=True)
class Node:
    """Two are equal if they compute the same in the same way, wherever they stand."""

    kind: Kind
    name: str
    args: tuple[Node, ...] = ()
    parameters: tuple[Node, ...] = ()
    """Of an aggregate, as in `quantile(0.9)(x)`."""
    qualifier: tuple[str, ...] = ()
    span: tuple[int, int] = field(default=(0, 0), compare=False)
    """Without its alias, and without parentheses around it."""
    alias: str = field(default="", compare=False)
    bracketed: bool = field(default=False, compare=False)
    meaning: Node | None = field(default=None, compare=False)
    """What a macro stands for."""
    bare: bool = field(default=False, compare=False)
    """Of a macro with no arguments. Once it is resolved, `args` are the columns that it names."""
    selects: tuple[Select, ...] = field(default=(), compare=False)
    """Of a subquery: one, or the operands of a UNION."""

    def walk(self) -> Iterator[Node]:
        """It, and then all within it but for the inside of subqueries."""
        yield self
        for child in (*self.parameters, *self.args):
            yield from child.walk()

    def calls(self, *names: str) -> bool:
        return self.kind is Kind.CALL and self.name in names

    @property
    def columns(self) -> set[str]:
        return {node.name for node in self.walk() if node.kind is Kind.COLUMN}

    @property
    def text(self) -> str | None:
        """The value of a string that has no escapes."""
        plain = self.kind is Kind.STRING and re.fullmatch(r"'([^'\\]*)'", self.name)
        return plain[1] if plain else None

    @property
    def whole_number(self) -> int | None:
        if self.calls("multiply", "plus"):
            left, right = (argument.whole_number for argument in self.args)
            if left is not None and right is not None:
                return left * right if self.name == "multiply" else left + right
        is_digits = self.kind is Kind.NUMBER and re.fullmatch(r"-?\d{1,20}", self.name)
        return int(self.name) if is_digits else None

    def replaced(self, by: Callable[[Node], Node | None]) -> Node:
        """From the top down. Nothing is replaced within a replacement."""
        if (new := by(self)) is not None:
            return new
        return replace(self, args=tuple(argument.replaced(by) for argument in self.args))

    def expanded(self) -> Node:
        """With what each macro stands for in its place."""
        return self.replaced(lambda node: node.meaning.expanded() if node.meaning else None)


def call(name: str, *args: Node) -> Node:
    return Node(Kind.CALL, name, args)


def column(name: str) -> Node:
    return Node(Kind.COLUMN, name)


def conjuncts(node: Node) -> list[Node]:
    if not node.calls("and"):
        return [node]
    return [test for argument in node.args for test in conjuncts(argument)]


@dataclass(frozen=True, slots=True)
class Source:
    """What follows FROM: a table's name, a subquery or a table function."""

    node: Node
    alias: str
    span: tuple[int, int]
    """With its alias."""
    modifier: str = ""
    """FINAL or SAMPLE."""


@dataclass(slots=True, eq=False)
class Select:
    tables: dict[str, Node] = field(default_factory=dict)
    """The subqueries that its WITH names."""
    definitions: list[Node] = field(default_factory=list)
    """The expressions that its WITH names."""
    distinct: bool = False
    items: list[Node] = field(default_factory=list)
    item_ends: list[int] = field(default_factory=list)
    """Where each item ends, after any parentheses."""
    source: Source | None = None
    joined: list[Node] = field(default_factory=list)
    """The other tables, their conditions, and the arrays of an ARRAY JOIN."""
    filters: list[Node] = field(default_factory=list)
    """PREWHERE and WHERE."""
    rows_end: int = 0
    """Where the last of FROM and the filters ends."""
    keys: list[Node] = field(default_factory=list)
    grouped: bool = False
    """With no `keys`, this is GROUP BY ALL."""
    rest: list[Node] = field(default_factory=list)
    """The expressions of HAVING, ORDER BY, LIMIT and the other clauses that see groups."""
    fills: bool = False
    """Whether it has WITH FILL."""
    limit: tuple[int, int] | None = None
    """The span of its LIMIT and OFFSET clauses."""
    settings: list[str] = field(default_factory=list)

    @property
    def expressions(self) -> list[Node]:
        return [*self.definitions, *self.items, *self.filters, *self.keys, *self.rest]

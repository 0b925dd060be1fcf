"""The names that an expression can read, and what a bound query gives."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from planner.frontend.sql.binding.values import Value, within_limit
from planner.frontend.sql.syntax import Node
from planner.ir.tables import column_label


@dataclass(frozen=True, slots=True)
class Field:
    """A column of a FROM item, or of a query."""

    name: str
    value: Value
    key: str | None = None
    """Its name as the dialect folds it. With None, case does not count."""
    hidden: bool = False
    """Whether it needs its table's name, as after USING."""
    other_key: str | None = None
    """The alias of the function that gives only this column, which stands for it too."""

    def is_named(self, key: str) -> bool:
        if key == self.other_key:
            return True
        return self.name.lower() == key.lower() if self.key is None else self.key == key


@dataclass(frozen=True, slots=True)
class Source:
    """An item of FROM."""

    names: tuple[str, ...]
    """What may qualify its columns, folded."""
    alias: str
    """Its name in DuckDB's SQL, which nothing else in the query has."""
    fields: tuple[Field, ...]
    is_open: bool = False
    """Whether it may have more columns, since it reads a table that is not declared."""
    table: str = ""
    primary_key: frozenset[str] = frozenset()
    """The SQL of the columns that decide its others."""


@dataclass(frozen=True, slots=True)
class Bound:
    """A query, whose columns can still be converted and named."""

    fields: tuple[Field, ...]
    head: str
    tail: str
    stars: tuple[tuple[int, str], ...] = ()
    """Each `alias.*` of an open source, with how many fields stand before it."""
    direct: Callable[[Sequence[str]], str] | None = None
    """Writes a set operation with the given names, without a SELECT around it."""

    def converted(self, values: Sequence[Value]) -> Bound:
        pairs = list(zip(self.fields, values, strict=True))
        same = all(old.value.sql == value.sql for old, value in pairs)
        fields = tuple(replace(old, value=value) for old, value in pairs)
        return replace(self, fields=fields, direct=self.direct if same else None)

    def sql(self, names: Sequence[str]) -> str:
        if self.direct:
            return self.direct(names)
        shown = [
            f"{column.value.sql} AS {column_label(name)}"
            for column, name in zip(self.fields, names, strict=True)
        ]
        for place, star in reversed(self.stars):
            shown.insert(place, star)
        return within_limit(f"{self.head} {', '.join(shown)} {self.tail}".rstrip())


class Use(Enum):
    AGGREGATE = auto()
    WINDOW = auto()


@dataclass(frozen=True, slots=True)
class Read:
    """A use of a column that no aggregate or key of the group has yet accounted for."""

    node: Node
    sql: str
    source: Source | None


@dataclass(frozen=True, slots=True)
class Context:
    """What a query inherits from those around it."""

    outer: Scope | None = None
    tables: Mapping[str, Callable[[], Bound]] = field(default_factory=dict)
    """Each CTE, by its folded name."""
    constants: Mapping[str, Node] = field(default_factory=dict)
    """Each `WITH expression AS name`."""
    settings: Mapping[str, object] = field(default_factory=dict)
    in_exists: bool = False
    views: tuple[str, ...] = ()
    """Those that are being written out."""


@dataclass(slots=True)
class Scope:
    """One SELECT, while it is bound."""

    context: Context
    sources: list[Source] = field(default_factory=list)
    aliases: dict[str, Node] = field(default_factory=dict)
    windows: dict[str, Node] = field(default_factory=dict)
    keys: dict[str, Value] = field(default_factory=dict)
    """What each key of GROUP BY reads as above the grouping, by its SQL."""
    has_rows: bool = False
    """Whether every group has a row."""
    has_subtotals: bool = False
    uses: list[Use | Read] = field(default_factory=list)
    expanded: dict[str, str] = field(default_factory=dict)
    """The alias of each list whose elements are joined to the rows, by its SQL."""
    subqueries: dict[int, tuple[Node, Value]] = field(default_factory=dict)
    """By the node's identity. Each is bound once, so that one in a key of GROUP BY is the same SQL
    wherever it stands."""
    within: tuple[str, ...] = ()
    """The aliases that are being written out."""
    arguments: dict[str, Value] = field(default_factory=dict)
    """Of the lambdas that are being bound."""

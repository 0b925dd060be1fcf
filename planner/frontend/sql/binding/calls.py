"""One use of a construct, as its rule sees it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from planner.frontend.sql.binding.types import Type
from planner.frontend.sql.binding.values import Value, fill

_MARK = re.compile(r"@\w+\(|'[^']*'|[()]")


class SortKey(NamedTuple):
    value: Value
    descending: bool
    nulls_first: bool
    sql: str
    """The whole term of an ORDER BY, or nothing for a constant."""


@dataclass(frozen=True, slots=True)
class Window:
    partition: str
    order: tuple[SortKey, ...]
    frame: str

    def __str__(self) -> str:
        return " ".join(filter(None, (self.partition, order_by(self.order), self.frame)))


def order_by(keys: tuple[SortKey, ...]) -> str:
    terms = ", ".join(key.sql for key in keys if key.sql)
    return terms and f"ORDER BY {terms}"


@dataclass(frozen=True, slots=True)
class Call:
    """Indexing and iterating give its arguments, as the signature has taken them."""

    name: str
    """The listed name that it was called by."""
    arguments: tuple[Value, ...]
    expand: Callable[[str], str]
    """Joins each row of the SELECT to the elements of a list, and gives the element's SQL."""
    levels: tuple[Value, ...] = ()
    distinct: bool = False
    conditions: tuple[str, ...] = ()
    """What an aggregate's rows must pass."""
    order: tuple[SortKey, ...] = ()
    """Of an aggregate's own ORDER BY, or WITHIN GROUP."""
    window: Window | None = None
    has_rows: bool = False
    """Whether an aggregate is sure to be given a row, before its conditions."""
    ignores_nulls: bool = False

    def __getitem__(self, place: int) -> Value:
        return self.arguments[place]

    def __iter__(self) -> Iterator[Value]:
        return iter(self.arguments)

    def __len__(self) -> int:
        return len(self.arguments)

    def constant(self, place: int, default: Any = None) -> Any:
        """An argument's value, where the signature has made sure that it is known."""
        return self[place].constant if place < len(self) else default

    def on(self, *arguments: Value) -> Call:
        return replace(self, arguments=arguments)

    def only(self, condition: str) -> Call:
        """The aggregate over fewer rows."""
        return replace(self, conditions=(*self.conditions, condition))

    def fill(self, template: str, **named: Value | str) -> str:
        """As `values.fill`. A call marked with `@`, as in `@sum({0})`, gets this call's DISTINCT,
        ORDER BY, FILTER and OVER."""
        if "@" not in template:
            return fill(template, *self, **named)
        tests = " AND ".join(fill("{0} ", test).strip() for test in self.conditions)
        tests = self.conditions[0] if len(self.conditions) == 1 else tests
        over = f" FILTER (WHERE {tests})" * bool(tests)
        over += "" if self.window is None else f" OVER ({self.window})"
        order = "" if self.levels else f" {order_by(self.order)}".rstrip()
        order += " IGNORE NULLS" * self.ignores_nulls
        distinct = "DISTINCT " * self.distinct
        return fill(_marked(template), *self, **named, distinct=distinct, order=order, over=over)

    def gives(self, type_: Type, template: str, **named: Value | str) -> Value:
        return Value(self.fill(template, **named), type_)


@cache
def _marked(template: str) -> str:
    opened: list[bool] = []

    def with_holes(mark: re.Match[str]) -> str:
        if mark[0] == ")":
            return "{order}){over}" if opened.pop() else ")"
        if mark[0].startswith("'"):
            return mark[0]
        opened.append(mark[0] != "(")
        return mark[0][1:] + "{distinct}" if opened[-1] else "("

    return _MARK.sub(with_holes, template)

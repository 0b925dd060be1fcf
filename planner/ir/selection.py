"""Which series a query reads, and how it groups and matches them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any

from planner.errors import InputError
from planner.ir.wire import stored_as

NAME_LABEL = "__name__"
METADATA_LABELS = frozenset({NAME_LABEL, "__type__", "__unit__"})
"""What functions and arithmetic drop, since their result is no longer the metric."""


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def format_name(name: str) -> str:
    return name if re.fullmatch(r"[a-zA-Z_:][a-zA-Z0-9_:]*", name) else quote(name)


def format_names(labels: Iterable[str]) -> str:
    return f"({', '.join(map(format_name, labels))})"


@stored_as("MatchOp")
class MatchOp(StrEnum):
    EQUAL = "="
    NOT_EQUAL = "!="
    REGEX = "=~"
    NOT_REGEX = "!~"


@stored_as("Parameter")
@dataclass(frozen=True, order=True, slots=True)
class Parameter:
    """A dashboard variable that nothing binds. It equals only itself."""

    dashboard: str
    name: str
    selects_all: bool = False


@stored_as("Matcher")
@dataclass(frozen=True, order=True, slots=True)
class Matcher:
    """A test on one label. Where it has `parameters`, `value` has each as `${name}`."""

    label: str
    op: MatchOp
    value: str
    parameters: tuple[Parameter, ...] = ()

    def matches(self, value: str) -> bool:
        """Test a label's value. An absent label has the empty value."""
        if self.op in (MatchOp.EQUAL, MatchOp.NOT_EQUAL):
            return (value == self.value) == (self.op is MatchOp.EQUAL)
        return (anchored_regex(self.value)(value) is not None) == (self.op is MatchOp.REGEX)

    def __str__(self) -> str:
        return f"{format_name(self.label)}{self.op}{quote(self.value)}"


@lru_cache(maxsize=4096)
def anchored_regex(pattern: str) -> Callable[[str], Any]:
    """Matches a whole text as Prometheus does, giving RE2's match or None.

    An invalid pattern is an `InputError`, whose cause is RE2's reason.
    """
    import re2

    options = re2.Options()
    options.dot_nl = True
    options.log_errors = False
    try:
        fullmatch: Callable[[str], Any] = re2.compile(pattern, options).fullmatch
    except re2.error as error:
        raise InputError(error.args[0].decode(errors="replace")[:100]) from None
    return fullmatch


@stored_as("Reading")
class Reading(StrEnum):
    """What each row of a table gives as its sample."""

    NUMBER = "number"  # the value of an expression; a row where that is NULL gives no sample
    IDENTITY = "identity"  # a number that stands for the value, one to one; NULL has one too
    WHOLE = "whole"  # a number that stands for the row


@stored_as("Rows")
@dataclass(frozen=True, slots=True)
class Rows:
    """How a table is read as a stream. `planner.ir.tables` says what its labels are."""

    time: str
    """The column that gives a row's time, as SQL. It is empty where there is none."""
    reading: Reading = Reading.NUMBER
    value: str = "1"
    """An expression over one row, in DuckDB's SQL."""

    def __str__(self) -> str:
        if self.reading is Reading.WHOLE:
            return "*"
        return self.value if self.reading is Reading.NUMBER else f"id of {self.value}"


@stored_as("Selection", added=["scope"])
@dataclass(frozen=True, slots=True)
class Selection:
    """The series of `metric` that pass every matcher, and every matcher of one of `any_of`.

    `metric` is None where the query names no single metric. With `rows`, it names a table. Order
    and repeats do not matter.
    """

    metric: str | None
    matchers: tuple[Matcher, ...] = ()
    any_of: tuple[tuple[Matcher, ...], ...] = ()
    datasource: str = ""
    rows: Rows | None = None
    scope: str = ""
    """The rule group that reads it, if that group may see other data than the rest do."""

    def __post_init__(self) -> None:
        branches = {tuple(sorted(set(branch))) for branch in self.any_of}
        object.__setattr__(self, "matchers", tuple(sorted(set(self.matchers))))
        object.__setattr__(self, "any_of", tuple(sorted(branches)))

    def __str__(self) -> str:
        name = format_name(self.metric) if self.metric is not None else ""
        quoted = [name] if name.startswith('"') else []
        branches = (
            ",".join([*quoted, *map(str, self.matchers + branch)]) for branch in self.any_of or [()]
        )
        inside = " or ".join(branches)
        text = ("" if quoted else name) + (f"{{{inside}}}" if inside else "")
        text += f"<{self.rows}>" if self.rows else ""
        places = (f"{format_name(place)}::" for place in (self.datasource, self.scope) if place)
        return "".join(places) + text


@stored_as("Grouping")
@dataclass(frozen=True, slots=True)
class Grouping:
    """`by (labels)` or `without (labels)`. The default puts everything in one group."""

    labels: tuple[str, ...] = ()
    without: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", tuple(sorted(set(self.labels))))

    def keeps(self, label: str) -> bool:
        if self.without:
            return label != NAME_LABEL and label not in self.labels
        return label in self.labels

    def refines(self, coarse: Grouping) -> bool:
        """Whether we keep every label that `coarse` does."""
        if coarse.without:
            return self.without and not any(map(coarse.keeps, self.labels))
        return all(map(self.keeps, coarse.labels))

    def then(self, outer: Grouping) -> Grouping:
        """The labels left after this grouping and then `outer`."""
        if self.without and outer.without:
            return Grouping(self.labels + outer.labels, without=True)
        named = outer.labels if self.without else self.labels
        return Grouping(tuple(label for label in named if self.keeps(label) and outer.keeps(label)))

    def __str__(self) -> str:
        return f"{'without' if self.without else 'by'} {format_names(self.labels)}"


ONE_GROUP = Grouping()
EVERY_LABEL = Grouping(without=True)
HISTOGRAM_KEY = Grouping(("le",), without=True)
"""What the buckets of one classic histogram have in common."""


@stored_as("Many")
class Many(StrEnum):
    """The side of a vector match that may have several series for one key."""

    LEFT = "group_left"
    RIGHT = "group_right"


@stored_as("Matching")
@dataclass(frozen=True, slots=True)
class Matching:
    """How two vectors pair up. `key` is `on` as a grouping by, and `ignoring` as one without."""

    key: Grouping = EVERY_LABEL
    many: Many | None = None
    include: tuple[str, ...] = ()
    fill_left: float | None = None
    fill_right: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "include", tuple(sorted(set(self.include))))

    def __str__(self) -> str:
        text = ""
        if self.many or self.key != EVERY_LABEL:
            text += f" {'ignoring' if self.key.without else 'on'} {format_names(self.key.labels)}"
        if self.many:
            text += f" {self.many} {format_names(self.include)}"
        for side, fill in (("left", self.fill_left), ("right", self.fill_right)):
            text += "" if fill is None else f" fill_{side}({fill!r})"
        return text

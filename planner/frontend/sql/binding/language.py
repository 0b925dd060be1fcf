"""A dialect, as the binder asks about it: its table, and the rules that belong to no construct."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from sqlglot import exp

from planner.frontend.sql.binding.constructs import Construct, Constructs
from planner.frontend.sql.binding.types import Type, stored_type
from planner.frontend.sql.binding.values import Refuse, Value, operand
from planner.frontend.sql.dialects import Dialect
from planner.ir.facts import Column


class Aliases(Enum):
    """Where a SELECT's own clauses can read its aliases."""

    BEFORE_COLUMNS = auto()  # anywhere, and one hides a column of its name
    AFTER_COLUMNS = auto()  # anywhere, if no column has the name
    AS_WHOLE_KEYS = auto()  # only as a whole key of GROUP BY, ORDER BY or DISTINCT ON


class Language(ABC):
    """A method raises `Refuse` for what the engine rejects, or what cannot be matched."""

    dialect: Dialect
    constructs: Constructs
    aliases: Aliases

    @abstractmethod
    def number(self, written: str) -> Value:
        """A literal, with its minus sign if it has one."""

    @abstractmethod
    def text(self, constant: str) -> Value: ...

    @abstractmethod
    def truth(self, constant: bool) -> Value: ...

    @abstractmethod
    def condition(self, value: Value) -> str:
        """The value as a BOOLEAN, for WHERE, ON, HAVING or FILTER."""

    @abstractmethod
    def unify(self, values: Sequence[Value]) -> list[Value]:
        """The values in their common type, for a set operation, VALUES or USING."""

    @abstractmethod
    def type_name(self, type_: Type) -> str:
        """As the engine's users know it."""

    @abstractmethod
    def column_name(self, node: exp.Expr) -> str:
        """Of a column of the answer that has no alias, and is no plain column."""

    def stored(self, sql: str, column: Column) -> Value:
        """A table's column. It may have been declared in another dialect, or in none."""
        return Value(sql, stored_type(column.type).or_null(column.nullable))

    def values_column(self, place: int) -> str:
        """The name of a column of VALUES, counted from 0."""
        return f"column{place + 1}"

    def folded(self, name: str, *, quoted: bool) -> str:
        """Two names are the same if this is."""
        return name.lower()

    def shown_name(self, name: str, *, quoted: bool) -> str:
        """Of a column of the answer, from the name that the query gives it."""
        return name

    def check(self, select: exp.Expr) -> None:  # noqa: B027
        """Refuse a SELECT whose constructs are listed, but not together."""

    def is_named(self, construct: Construct, written: str) -> bool:
        """Whether a call may spell a listed name in that case."""
        return True

    def key(self, value: Value) -> Value:
        """A key of GROUP BY, DISTINCT or PARTITION BY. Some types cannot be one."""
        return value

    def also_by(self, key: Value) -> list[str]:
        """More SQL to group by, where the engine tells apart values that DuckDB takes for one."""
        return []

    def matched(self, left: Value, right: Value) -> Value | None:
        """The equality of two keys of a join, where it is not that of `=`."""
        return None

    def sorted_by(self, value: Value, *, descending: bool) -> tuple[str, bool]:
        """What DuckDB sorts by to get the engine's order, and whether it descends."""
        return value.sql, descending

    def offset(self, key: Value, offset: Value) -> str:
        """How far a RANGE frame reaches along its key."""
        return operand(offset.sql)

    def shown(self, value: Value) -> Value:
        """A column of the answer."""
        return value

    def absent(self, value: Value, settings: Mapping[str, object], *, in_join: bool) -> Value:
        """A column of the side of a join that may have no match, or else a key of a subtotal."""
        return Value(value.sql, value.type.or_null())

    def series(self, least: Value, greatest: Value, given: Mapping[str, Value]) -> str:
        """A list of the keys that WITH FILL steps through, given any `from_`, `to` and `step`."""
        raise Refuse("it is not listed")

    def setting(self, name: str, constant: object) -> None:
        """Accept one of SETTINGS."""
        raise Refuse("it is not listed")

    def bare_name(self, name: str) -> Value | None:
        """A word that is no column's name, and means something by itself."""
        return None

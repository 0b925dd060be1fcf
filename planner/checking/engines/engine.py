"""What every real engine offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from ipaddress import IPv4Address, IPv6Address
from typing import Any, ClassVar
from uuid import UUID

from planner.checking.engines.clock import at_time
from planner.frontend.sql.dialects import Dialect
from planner.runtime.tables.limits import SqlLimits


class EngineError(Exception):
    """The engine refused a statement or failed in it. The message is the engine's own."""


class EngineUnavailableError(Exception):
    """The engine is not installed, or did not start."""


@dataclass(frozen=True, slots=True)
class Result:
    """A cell is None, a bool, int, float, Decimal, str, date, time, timedelta or datetime, or a
    list, tuple or dict of those. A datetime is in UTC and has no zone. JSON is its text."""

    columns: tuple[str, ...]
    types: tuple[str, ...]
    """As the engine spells them."""
    rows: list[tuple[Any, ...]]


class Engine(ABC):
    """Its methods raise `EngineError`. No statement can reach a file or the network."""

    dialect: ClassVar[Dialect]
    version: str
    """Such as `PostgreSQL 15.18`."""

    @abstractmethod
    def create(self, ddl: str) -> None:
        """Run statements that make or drop tables, types and views."""

    @abstractmethod
    def load(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        """Add rows, with a cell for each column: a value as in a `Result`, or its text."""

    @abstractmethod
    def limit(self, limits: SqlLimits) -> None:
        """A statement that passes these fails."""

    @abstractmethod
    def clear(self) -> None:
        """Drop all that was created."""

    def ask(self, sql: str, now: datetime) -> Result:
        """The answer to one query, evaluated at `now`."""
        result = self._ask(at_time(sql, self.dialect, plain_cell(now)))
        return Result(result.columns, result.types, [plain_cell(row) for row in result.rows])

    @abstractmethod
    def _ask(self, sql: str) -> Result: ...


def plain_cell(cell: Any) -> Any:
    """A value with each of its times in UTC, and without a zone. A UUID or an address is text."""
    match cell:
        case UUID() | IPv4Address() | IPv6Address():
            return str(cell)
        case datetime() if cell.tzinfo:
            return cell.astimezone(UTC).replace(tzinfo=None)
        case list() | tuple():
            return type(cell)(map(plain_cell, cell))
        case dict():
            return {plain_cell(key): plain_cell(value) for key, value in cell.items()}
        case _:
            return cell


def cell_text(cell: object) -> str:
    """Of a value that JSON has no type for."""
    return f"{plain_cell(cell).isoformat()}Z" if isinstance(cell, datetime) else str(cell)

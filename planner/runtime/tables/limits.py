"""What one SQL statement may take when a plan runs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from planner.errors import InputError
from planner.ir.time import SECOND, format_duration

GIGABYTE = 10**9
MAX_CELLS = 5_000_000
"""Of one answer."""


class OverLimitError(InputError):
    """It ends the run, since each later evaluation would take as long to fail."""

    sql = ""
    """The statement."""

    @staticmethod
    def of(sql: str, cause: str) -> OverLimitError:
        error = OverLimitError(cause)
        error.sql = sql
        return error

    @staticmethod
    def of_cells(sql: str) -> OverLimitError:
        cause = f"has an answer of more than {MAX_CELLS:,} cells, which is the limit; add a LIMIT"
        return OverLimitError.of(sql, cause)


@dataclass(frozen=True, slots=True)
class SqlLimits:
    milliseconds: int = 30 * SECOND
    memory: int = 2 * GIGABYTE
    """In bytes, besides the tables."""

    @contextmanager
    def held_to(self, sql: str) -> Iterator[None]:
        """Turns DuckDB's errors at these limits into ours."""
        import duckdb

        try:
            yield
        except (duckdb.OutOfMemoryException, MemoryError):
            cause = f"needs more than the memory limit of {self.memory / GIGABYTE:g} GB"
            raise OverLimitError.of(sql, f"{cause}; simplify it, or raise --sql-memory") from None
        except duckdb.InterruptException:
            cause = f"runs past the time limit of {format_duration(self.milliseconds)}"
            raise OverLimitError.of(sql, f"{cause}; simplify it, or raise --sql-time") from None

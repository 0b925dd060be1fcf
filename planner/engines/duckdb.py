"""DuckDB itself, on a query as it was written."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from planner.engines.engine import Engine, EngineError, Result
from planner.frontend.sql.dialects import Dialect
from planner.runtime.tables.database import account, connect, lock, quoted

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@contextmanager
def open_duckdb() -> Iterator[Engine]:
    engine = _DuckDB()
    try:
        yield engine
    finally:
        engine.connection.close()


class _DuckDB(Engine):
    dialect = Dialect.DUCKDB

    def __init__(self) -> None:
        import duckdb

        self.connection: DuckDBPyConnection = lock(connect())
        self.version = f"DuckDB {duckdb.__version__}"

    def create(self, ddl: str) -> None:
        with _failing():
            self.connection.execute(ddl)

    def load(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        if listed := list(rows):
            marks = ", ".join("?" * len(listed[0]))
            with _failing():
                self.connection.executemany(f"INSERT INTO {quoted(table)} VALUES ({marks})", listed)

    def clear(self) -> None:
        self.connection.close()
        self.connection = lock(connect())

    def _ask(self, sql: str) -> Result:
        self.connection.execute("BEGIN TRANSACTION READ ONLY")
        try:
            with _failing():
                found = self.connection.execute(sql)
                names = tuple(column[0] for column in found.description)
                types = tuple(str(column[1]) for column in found.description)
                return Result(names, types, found.fetchall())
        finally:
            self.connection.execute("ROLLBACK")


@contextmanager
def _failing() -> Iterator[None]:
    import duckdb

    try:
        yield
    except (duckdb.Error, OverflowError, UnicodeError) as error:
        raise EngineError(account(error)) from None

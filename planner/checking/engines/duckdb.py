"""DuckDB itself, on a query as it was written."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from planner.checking.engines.engine import Engine, EngineError, Result, cell_text
from planner.frontend.sql.dialects import Dialect
from planner.runtime.tables.database import account, apply_limits, connect, lock, quoted
from planner.runtime.tables.limits import SqlLimits

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_NESTED = ("list", "array", "map", "struct")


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
        """As one JSON text, since DuckDB takes a millisecond to bind a row of parameters."""
        with _failing():
            types = self.connection.sql(f"FROM {quoted(table)}").types
            cells = ", ".join(
                f"CAST(r[{n}] AS {kind})" if kind.id in _NESTED else f"r[{n}] ->> '$'"
                for n, kind in enumerate(types, 1)
            )
            self.connection.execute(
                f"INSERT INTO {quoted(table)} SELECT {cells} FROM unnest(?::JSON::JSON[][]) u(r)",
                [json.dumps([list(map(_plain, row)) for row in rows], default=cell_text)],
            )

    def limit(self, limits: SqlLimits) -> None:
        self._limits = limits
        apply_limits(self.connection, limits)

    def clear(self) -> None:
        self.connection.close()
        self.connection = lock(connect())
        self.limit(self._limits)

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


def _plain(cell: object) -> object:
    """DuckDB's JSON has no integer of more than 64 bits."""
    return str(cell) if isinstance(cell, int | float) else cell


@contextmanager
def _failing() -> Iterator[None]:
    import duckdb

    try:
        yield
    except (duckdb.Error, OverflowError, UnicodeError) as error:
        raise EngineError(account(error)) from None

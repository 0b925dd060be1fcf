"""PostgreSQL, as a role that may use its own database and nothing else."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from planner.checking.engines.clock import STANDARD_CLOCKS
from planner.checking.engines.engine import Engine, EngineError, EngineUnavailableError, Result
from planner.checking.engines.postgres_server import ADMINISTRATOR, programs, running_server
from planner.frontend.sql.dialects import Dialect
from planner.runtime.tables.database import quoted
from planner.runtime.tables.limits import SqlLimits

if TYPE_CHECKING:
    from psycopg import Connection

_PREPARATION = f"""
    CREATE ROLE asker LOGIN;
    ALTER ROLE asker SET temp_file_limit = {SqlLimits().memory // 1024};
    GRANT CREATE ON DATABASE postgres TO asker;
    DROP SCHEMA public;
    CREATE SCHEMA clock;
    GRANT USAGE ON SCHEMA clock TO asker;
""" + "".join(
    f"CREATE FUNCTION clock.\"{name}\"({kind}) RETURNS {kind} LANGUAGE sql STABLE AS 'SELECT $1';"
    for name, kind in STANDARD_CLOCKS.items()
)
# These also override what the user's PGTZ, PGDATESTYLE and PGOPTIONS would set.
_SESSION = "SET TimeZone = 'UTC'; SET DateStyle = 'ISO, MDY'"


def missing() -> str | None:
    if not find_spec("psycopg"):
        return "psycopg"
    return None if programs() else "PostgreSQL's server"


@contextmanager
def open_postgres() -> Iterator[Engine]:
    binaries = programs()
    assert binaries
    with running_server(binaries) as folder:
        with _connect(folder, ADMINISTRATOR) as connection:
            connection.execute(_PREPARATION)
        with _connect(folder, "asker") as connection:
            yield _Postgres(connection)


def _connect(folder: Path, role: str) -> Connection[Any]:
    import psycopg

    try:
        # What is left unsaid here would come from the user's PG… variables.
        return psycopg.connect(
            host=str(folder),
            hostaddr="",
            port=5432,
            user=role,
            dbname="postgres",
            options="",
            client_encoding="UTF8",
            autocommit=True,
            prepare_threshold=None,
        )
    except psycopg.Error as error:
        raise EngineUnavailableError(f"PostgreSQL cannot be reached: {error}") from None


class _Postgres(Engine):
    dialect = Dialect.POSTGRES

    def __init__(self, connection: Connection[Any]) -> None:
        from psycopg.types.string import TextLoader

        self._connection = connection
        for name in ("json", "jsonb"):
            connection.adapters.register_loader(name, TextLoader)
        connection.execute(_SESSION)
        self.clear()
        self.version = f"PostgreSQL {self._ask('SHOW server_version').rows[0][0].split()[0]}"

    def create(self, ddl: str) -> None:
        with _failing():
            self._connection.execute(ddl)

    def load(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        statement = f"COPY {quoted(table)} FROM STDIN"
        with _failing(), self._connection.cursor() as cursor, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)

    def limit(self, limits: SqlLimits) -> None:
        """It needs little memory, since it spills to files, whose size has a limit of its own."""
        self.create(f"SET statement_timeout = {limits.milliseconds}")

    def clear(self) -> None:
        self.create("DROP SCHEMA IF EXISTS public CASCADE; CREATE SCHEMA public")

    def _ask(self, sql: str) -> Result:
        with _failing(), self._connection.transaction(force_rollback=True):
            found = self._connection.execute(sql)
            columns = found.description or []
            names = tuple(column.name for column in columns)
            return Result(names, tuple(column.type_display for column in columns), found.fetchall())


@contextmanager
def _failing() -> Iterator[None]:
    import psycopg

    try:
        yield
    except psycopg.Error as error:
        raise EngineError(error.diag.message_primary or str(error)) from None

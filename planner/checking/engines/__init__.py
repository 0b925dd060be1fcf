"""The real SQL engines, as oracles. Each runs a query's own text, which no front end has touched.

    with open_engine(Dialect.POSTGRES) as engine:
        engine.create("CREATE TABLE t (ts timestamp, v integer)")
        engine.load("t", [(datetime(2024, 1, 1), 7)])
        engine.ask("SELECT sum(v) FROM t WHERE ts < now()", datetime(2024, 1, 2)).rows

ClickHouse and PostgreSQL are for development. Nothing here imports them until one is opened.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from planner.checking.engines import clickhouse, duckdb, postgres
from planner.checking.engines.engine import Engine, EngineError, EngineUnavailableError, Result
from planner.frontend.sql.dialects import Dialect
from planner.runtime.tables.limits import SqlLimits

__all__ = ["Engine", "EngineError", "EngineUnavailableError", "Result", "missing", "open_engine"]


def missing(dialect: Dialect) -> str | None:
    """What must be installed before the dialect's engine can be opened, if anything."""
    match dialect:
        case Dialect.CLICKHOUSE:
            return clickhouse.missing()
        case Dialect.POSTGRES:
            return postgres.missing()
        case Dialect.DUCKDB:
            return None


@contextmanager
def open_engine(dialect: Dialect) -> Iterator[Engine]:
    """An empty database in UTC, with default settings, of which nothing is left afterwards."""
    if lacking := missing(dialect):
        raise EngineUnavailableError(f"{lacking} is not installed")
    with _opener(dialect) as engine:
        engine.limit(SqlLimits())
        yield engine


def _opener(dialect: Dialect) -> AbstractContextManager[Engine]:
    match dialect:
        case Dialect.CLICKHOUSE:
            return clickhouse.open_clickhouse()
        case Dialect.POSTGRES:
            return postgres.open_postgres()
        case Dialect.DUCKDB:
            return duckdb.open_duckdb()

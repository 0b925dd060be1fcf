"""Each dialect's table of constructs, loaded when it is first needed."""

from functools import cache

from planner.frontend.sql.binding.language import Language
from planner.frontend.sql.dialects import Dialect


@cache
def language_of(dialect: Dialect) -> Language:
    match dialect:
        case Dialect.CLICKHOUSE:
            from planner.frontend.sql.clickhouse.language import ClickHouse

            return ClickHouse()
        case Dialect.POSTGRES:
            from planner.frontend.sql.postgres.language import Postgres

            return Postgres()
        case Dialect.DUCKDB:
            from planner.frontend.sql.duckdb.language import DuckDB

            return DuckDB()

"""Grafana's SQL datasources. Each has its own macros, and its own way to quote a variable."""

from enum import Enum, auto

from planner.frontend.sql.dialects import Dialect


class SqlPlugin(Enum):
    CLICKHOUSE = auto()
    ALTINITY = auto()
    POSTGRES = auto()

    @property
    def query_key(self) -> str:
        """Where a target has its SQL."""
        return "query" if self is SqlPlugin.ALTINITY else "rawSql"


SQL_PLUGINS = {
    "grafana-clickhouse-datasource": (SqlPlugin.CLICKHOUSE, Dialect.CLICKHOUSE),
    "vertamedia-clickhouse-datasource": (SqlPlugin.ALTINITY, Dialect.CLICKHOUSE),
    "grafana-postgresql-datasource": (SqlPlugin.POSTGRES, Dialect.POSTGRES),
    "postgres": (SqlPlugin.POSTGRES, Dialect.POSTGRES),
}
"""By a datasource's type."""

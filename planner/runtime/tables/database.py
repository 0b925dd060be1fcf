"""The tables of one run, in a DuckDB that takes nothing but queries and reaches nothing else."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from planner.errors import InputError
from planner.frontend.sql.table_functions import TABLE_FUNCTIONS
from planner.runtime.errors import EvaluationError
from planner.runtime.tables.limits import MAX_CELLS, OverLimitError, SqlLimits

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from duckdb.sqltypes import DuckDBPyType

_ADVICE = re.compile(r"\n\s*(?:LINE \d|Possible (?:fixes|Solution)|The search space used)")
_NO_DECIMAL = re.compile(r"Conversion Error: Could not cast value (-?nan|-?inf) to DECIMAL.*")
# These read DuckDB's syntax tree as JSON, which may be too deep for Python's parser. A quote inside
# a string is escaped there, so no text of the user's can match.
_NODE = re.compile(r'"type":"(\w+_NODE)"')
_CALLED = re.compile(r'"type":"TABLE_FUNCTION".*?"function_name":"(.*?)",')
_QUERY_NODES = frozenset({"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"})


def connect() -> DuckDBPyConnection:
    """An empty database, to be filled and then handed to `Database`."""
    import duckdb

    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": "",
            # With more, the order of rows and of additions would differ from run to run.
            "threads": 1,
        }
    )
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def lock(connection: DuckDBPyConnection) -> DuckDBPyConnection:
    """Switch off files, the network and the loading of extensions, for good."""
    connection.execute("SET allowed_configs = ['max_execution_time', 'memory_limit']")
    return connection.execute("SET enable_external_access = false; SET lock_configuration = true")


def apply_limits(connection: DuckDBPyConnection, limits: SqlLimits) -> None:
    """What the tables take already does not count."""
    ((held,),) = connection.execute(
        "SELECT sum(memory_usage_bytes) FROM duckdb_memory()"
    ).fetchall()
    connection.execute(f"SET max_execution_time = {limits.milliseconds}")
    connection.execute(f"SET memory_limit = '{held + limits.memory}B'")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def stored(table: str) -> str:
    """A table's name as SQL, which no view can hide."""
    return f"memory.main.{quoted(table)}"


def account(error: Exception) -> str:
    """DuckDB's message, without what it says of SQL and options that the user did not write."""
    message = " ".join(_ADVICE.split(str(error))[0].split())[:400]
    message = _NO_DECIMAL.sub(r"past a limit: \1 as a decimal", message)
    # A translation fails a row on purpose by casting the cause to a boolean.
    return re.sub(
        r"Conversion Error: Could not convert string '(past a limit: .*)' to BOOL", r"\1", message
    )


class Database:
    """Its methods raise `EvaluationError` where DuckDB fails, and `InputError` for SQL that is
    not one query, or that passes a limit."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        self._connection = lock(connection)
        self.limit(SqlLimits())
        self.require_query = lru_cache(maxsize=1024)(self._require_query)
        names = connection.execute("SELECT table_name FROM duckdb_tables()").fetchall()
        self.sizes: Mapping[str, int] = {
            name: self.rows(f"SELECT count(*) FROM {stored(name)}")[1][0][0] for (name,) in names
        }
        """How many rows each table has."""

    def limit(self, limits: SqlLimits) -> None:
        self.limits = limits
        apply_limits(self._connection, limits)

    def rows(self, sql: str, **parameters: object) -> tuple[tuple[str, ...], list[tuple[Any, ...]]]:
        """A query's column names and rows. It need not use every parameter."""
        used = {name: parameters[name] for name in self.require_query(sql) & parameters.keys()}
        with self._reading(sql) as connection:
            found = connection.execute(sql, used)
            names = tuple(column[0] for column in found.description)
            rows = found.fetchmany(MAX_CELLS // len(names) + 1)
        if len(rows) * len(names) > MAX_CELLS:
            raise OverLimitError.of_cells(sql)
        return names, rows

    def arrays(self, sql: str) -> list[Any]:
        """A query's columns. One that has a NULL is a masked array."""
        self.require_query(sql)
        with self._reading(sql) as connection:
            return list(connection.execute(sql).fetchnumpy().values())

    def types(self, sql: str) -> list[DuckDBPyType]:
        """Of a query's columns. The query does not run."""
        self.require_query(sql)
        with self._reading(sql) as connection:
            return list(connection.sql(sql).types)

    @contextmanager
    def views(self, queries: Mapping[str, str], arrays: Mapping[str, Any]) -> Iterator[None]:
        """Names for some queries, which may read `arrays`: tables, each as its columns by name."""
        connection = self._connection
        try:
            for name, columns in arrays.items():
                connection.register(name, columns)
            for name, sql in queries.items():
                self.require_query(sql)
                with _failing():
                    connection.execute(f"CREATE TEMP VIEW {quoted(name)} AS {sql}")
            yield
        finally:
            for name in queries:
                connection.execute(f"DROP VIEW IF EXISTS temp.main.{quoted(name)}")
            for name in arrays:
                connection.unregister(name)

    def _require_query(self, sql: str) -> frozenset[str]:
        """Gives the names of the query's parameters."""
        with _failing():
            statements = self._connection.extract_statements(_text(sql))
            (tree,) = self._connection.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0]
        problems = [f"it has {len(statements)} statements"] * (len(statements) != 1)
        if not tree.startswith('{"error":false') or set(_NODE.findall(tree)) - _QUERY_NODES:
            problems.append("it is not a SELECT")
        called = {name.lower() for name in _CALLED.findall(tree)} - TABLE_FUNCTIONS
        problems += [f"it calls the table function {name}" for name in sorted(called)]
        if problems:
            raise InputError(f"only queries are run, and {problems[0]}: {sql:.200}")
        return frozenset(statements[0].named_parameters)

    @contextmanager
    def _reading(self, sql: str) -> Iterator[DuckDBPyConnection]:
        self._connection.execute("BEGIN TRANSACTION READ ONLY")
        try:
            with _failing(), self.limits.held_to(sql):
                yield self._connection
        finally:
            self._connection.execute("ROLLBACK")


@contextmanager
def _failing() -> Iterator[None]:
    import duckdb

    try:
        yield
    except (duckdb.Error, OverflowError, UnicodeError) as error:
        raise EvaluationError(account(error)) from None


def _text(sql: str) -> str:
    """JSON can spell half a character, which DuckDB would answer with a `TypeError`."""
    return sql.encode().decode()


def enclosed(expression: str) -> str:
    """An expression from a plan, as SQL that cannot reach into the query around it."""
    import duckdb

    with _failing():
        duckdb.SQLExpression(_text(expression))
    return f"({expression}\n)"

"""Fills a database, from CSV and Parquet files or from rows in memory."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from planner.data.tables.conversion import converted
from planner.data.tables.domains import ZONED, domain_of
from planner.data.tables.files import Opened, UntidyError, is_plain_csv, open_file
from planner.data.tables.given import GIVEN, Given
from planner.data.tables.tidying import tidy
from planner.errors import InputError
from planner.ir.facts import Column, Table
from planner.ir.time import EPOCH
from planner.runtime.tables.database import Database, account, connect, quoted, stored

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def read_tables(
    tables: Mapping[str, Table],
    files: Mapping[str, Sequence[Path]],
    times: Mapping[str, Collection[str]] = MappingProxyType({}),
    warn: Callable[[str], None] = lambda _: None,
) -> Database:
    """Each table is the rows of its files, in order. `tables` has what is declared of them, and
    `times` the columns that queries compare with a time."""
    import duckdb

    connection = connect()
    for name, paths in files.items():
        table, parts = tables.get(name, Table()), []
        try:
            for number, path in enumerate(paths):
                declared = {*table.columns, table.time_column.lower()}
                opened, columns = _read(connection, path, declared)
                if opened.is_text and (remark := _empty_lines(connection, columns, table)):
                    warn(f"{path}: {remark}")
                cells = _cells(columns, dict(opened.inferred), name, table, times.get(name, ()))
                parts.append(_stage(connection, cells, number))
            _keep(connection, name, parts)
        except duckdb.Error as error:
            cause = f"cannot be read as CSV or Parquet: {account(error)}"
            raise InputError(cause, str(path)) from None
        except InputError as error:
            raise InputError(error.cause, str(path)) from None
    return Database(connection)


def _read(
    connection: DuckDBPyConnection, path: Path, declared: Container[str]
) -> tuple[Opened, dict[str, Given]]:
    import duckdb

    try:
        opened = open_file(connection, path, declared)
        return opened, _copy(connection, opened)
    except (duckdb.InvalidInputException, UntidyError):
        with TemporaryDirectory() as folder:
            copy = Path(folder, path.name)
            if not is_plain_csv(path) or not tidy(path, copy):
                raise
            opened = open_file(connection, copy, declared)
            return opened, _copy(connection, opened)


def make_tables(
    tables: Mapping[str, Table], rows: Mapping[str, Sequence[Sequence[object]]]
) -> Database:
    """A row has a cell for each declared column, in order. None is NULL, and any other cell is
    read from its text, except that an int in a column of times is milliseconds. A datetime with
    no zone is in UTC."""
    connection = connect()
    for name, own in rows.items():
        texts = {
            column: np.array([_text(row[place], facts.type) for row in own], dtype=object)
            for place, (column, facts) in enumerate(tables[name].columns.items())
        }
        connection.register("cells", texts)
        opened = Opened(connection.sql("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM temp.main.cells"))
        cells = _cells(_copy(connection, opened), {}, name, tables[name], ())
        _keep(connection, name, [_stage(connection, cells, 0)])
        connection.unregister("cells")
    return Database(connection)


def _text(cell: object, declared: str) -> str | None:
    if isinstance(cell, int) and declared.upper().startswith(("TIMESTAMP", "DATE")):
        cell = EPOCH + timedelta(milliseconds=cell)
    if isinstance(cell, datetime) and not cell.tzinfo:
        return f"{cell}Z"
    return None if cell is None else str(cell)


def _copy(connection: DuckDBPyConnection, opened: Opened) -> dict[str, Given]:
    """Read the file once. Gives its columns by their names in lower case."""
    connection.register("opened", opened.rows)
    connection.execute(f"CREATE TEMP TABLE {GIVEN} AS FROM temp.main.opened")
    connection.unregister("opened")
    return {
        name.strip().lower(): Given(connection, name, str(kind))
        for name, kind in zip(opened.rows.columns, opened.rows.types, strict=True)
    }


def _empty_lines(
    connection: DuckDBPyConnection, columns: Mapping[str, Given], table: Table
) -> str | None:
    """A spreadsheet saves an empty row as separators, and so does a database a row of NULLs."""
    empty = " AND ".join(f"{given.sql} IS NULL" for given in columns.values())
    if len(columns) == 1 or not (found := next(iter(columns.values())).first(empty)):
        return None
    if all(column.nullable for column in table.columns.values()):
        return f"row {found[0]:,} is empty, and counts as a row of NULLs, as does any other such"
    connection.execute(f"DELETE FROM {GIVEN} WHERE {empty}")
    return None


def _cells(
    columns: Mapping[str, Given],
    inferred: Mapping[str, str],
    name: str,
    table: Table,
    times: Collection[str],
) -> dict[str, str]:
    """SQL for each column's values, the declared ones first."""
    domains = {column: domain_of(facts) for column, facts in table.columns.items()}
    if time := table.time_column.lower():
        own = columns[time].type if time in columns else ""
        kept = own.startswith(("TIMESTAMP", "DATE"))
        domains.setdefault(time, domain_of(Column(own if kept else "TIMESTAMP")))
    if missing := [column for column in domains if column not in columns]:
        listed = ", ".join(given.name for given in columns.values())
        raise InputError(
            f"the table {name} has the column {missing[0]}, and this file has only "
            f"{listed:.300}. The first line of a CSV file must name the columns"
        )
    cells = {column: converted(columns[column], domain) for column, domain in domains.items()}
    for column, given in columns.items():
        if column in cells:
            continue
        cells[column] = f"CAST({given.sql} AS {given.type.replace(ZONED, 'TIMESTAMP')})"
        domain = domain_of(Column(inferred.get(given.name, "TIMESTAMP")))
        if column in times and given.type == "VARCHAR":
            cells[column] = converted(given, domain)
        elif given.name in inferred:
            with suppress(InputError):
                cells[column] = converted(given, domain)
    return {column: cells[column] for column in {**table.columns, **columns}}


def _stage(connection: DuckDBPyConnection, cells: Mapping[str, str], number: int) -> str:
    """Keep one file's rows, with their columns' proper names and types. Gives the copy's name."""
    part = f"temp.main.part_{number}"
    listed = ", ".join(f"{sql} AS {quoted(column)}" for column, sql in cells.items())
    connection.execute(f"CREATE TEMP TABLE {part} AS SELECT {listed} FROM {GIVEN}")
    connection.execute(f"DROP TABLE {GIVEN}")
    return part


def _keep(connection: DuckDBPyConnection, name: str, parts: Sequence[str]) -> None:
    together = " UNION ALL BY NAME ".join(f"FROM {part}" for part in parts)
    connection.execute(f"CREATE TABLE {stored(name)} AS {together}")
    for part in parts:
        connection.execute(f"DROP TABLE {part}")

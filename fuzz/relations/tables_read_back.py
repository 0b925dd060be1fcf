"""Rows that are written as CSV or Parquet, in the ways that people have them, are read as they
were."""

import gzip
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from itertools import cycle
from operator import add
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fuzz.case import Chooser
from fuzz.queries.rows import generated_rows
from fuzz.queries.tables import EVENTS, as_loaded
from fuzz.relations.comparison import refuted
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.trial import Trial
from planner.checking.engines.comparing import difference
from planner.data.tables.loading import read_tables
from planner.ir.facts import Table
from planner.runtime.tables.database import connect, literal, stored

Rows = Sequence[Mapping[str, Any]]

_INDIA = timezone(timedelta(hours=5, minutes=30))
_TIMES = (
    lambda time: f"{time.isoformat()}Z",
    lambda time: time.replace(tzinfo=UTC).astimezone(_INDIA).isoformat(" "),
    lambda time: f"{time:%Y/%m/%d %H:%M:%S.%f} +00:00",
    lambda time: f"{time:%d.%m.%Y %H:%M:%S.%f} UTC",
    lambda time: str(round(time.replace(tzinfo=UTC).timestamp() * 1000)),
)
_DATES = ("%Y-%m-%d", "%m/%d/%Y", "%Y.%m.%d")
_INFERRED = ("id", "city", "status", "latency", "ok", "d", "ts")
"""The columns that are read when the table is not declared."""


def _write_csv(path: Path, rows: Rows, choose: Chooser, *, plainly: bool) -> None:
    time, day = choose(_TIMES[: 2 if plainly else None]), choose(_DATES[: 1 if plainly else None])
    null, separator = choose(("", "\\N")), choose((",", ";", "\t", ", "))
    braces, always_quoted = choose((False, True)), choose((False, True))

    def cell(value: Any) -> str:
        match value:
            case None:
                return null
            case datetime():
                return str(time(value))
            case date():
                return value.strftime(day)
            case bool():
                return str(value).lower()
            case int() | float() | Decimal():
                return str(value)
            case list() | dict():
                text = json.dumps(value, ensure_ascii=False)
                return cell(f"{{{text[1:-1]}}}" if braces else text)
            case _:
                is_plain = value.isalpha() and not always_quoted
                return str(value if is_plain else '"' + value.replace('"', '""') + '"')

    header = choose((str.lower, str.upper))(separator.join(rows[0]))
    lines = [header, *(separator.join(map(cell, row.values())) for row in rows)]
    lines.insert(5, choose(("", "", "  ")))
    ends = choose((["\n"], ["\r\n"], ["\n"], ["\n", "\r\n"]))
    content = (choose(("", "\ufeff")) + "".join(map(add, lines, cycle(ends)))).encode()
    path.write_bytes(gzip.compress(content) if choose((False, False, True)) else content)


def _write_parquet(path: Path, rows: Rows, table: Table) -> None:
    types = {name: table.columns[name].type for name in rows[0]}
    listed = ", ".join(f"CAST(r ->> '{name}' AS {kind}) AS {name}" for name, kind in types.items())
    plain = [{name: as_loaded(cell) for name, cell in row.items()} for row in rows]
    objects = f"unnest({literal(json.dumps(plain, default=str))}::JSON[]) AS rows(r)"
    with connect() as connection:
        connection.sql(f"SELECT {listed} FROM {objects}").write_parquet(str(path))


def _compared(column: str, cell: Any) -> object:
    """PostgreSQL keeps a document in its own spelling, and `ratio` has 32 bits."""
    if cell is None:
        return None
    return json.loads(cell) if column == "props" else round(cell, 6) if column == "ratio" else cell


def _check(trial: Trial) -> Outcome | None:
    """The rows are split over a CSV file and, in some cases, a Parquet one."""
    choose, recipe = trial.chooser(), trial.case.data
    table, declared = trial.workload.facts.tables[EVENTS], choose((True, True, False))
    names = list(table.columns if declared else _INFERRED)
    records = generated_rows(trial.workload, recipe, recipe.start)[EVENTS]
    rows = [{name: row[name] for name in names} for row in records]
    cut = choose((len(rows), len(rows) - 9))
    with TemporaryDirectory() as folder:
        paths = [Path(folder, "a.csv"), Path(folder, "b.parquet")][: 1 + (cut < len(rows))]
        _write_csv(paths[0], rows[:cut], choose, plainly=not declared)
        if cut < len(rows):
            _write_parquet(paths[1], rows[cut:], table)
        read = read_tables({EVENTS: table} if declared else {}, {EVENTS: paths})
    _, found = read.rows(f"SELECT {', '.join(names)} FROM {stored(EVENTS)}")
    for name, cells in zip(names, zip(*found, strict=True), strict=True):
        sides = [row[name] for row in rows], cells
        expected, got = ([(_compared(name, cell),) for cell in side] for side in sides)
        if problem := difference(expected, got, ordered=True):
            return refuted(trial, "a table is read as other rows", f"In {name}, {problem}.")
    return Outcome(HOLDS.verdict, compared=1, nonempty=1)


TABLES_READ_BACK = Relation(
    "tables-read-back",
    "A table written as CSV or Parquet is read as itself.",
    _check,
    generators=("sql-files",),
)

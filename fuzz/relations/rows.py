"""Tiny tables for a workload, with rows wherever a window begins or ends.

The generated tables have rows of their own. Any other gets a few kinds of row by its types.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import fmod, isfinite

from fuzz.case import GAP, RESET, STALE, Recipe
from fuzz.queries.rows import generated_rows, is_generated
from fuzz.queries.tables import as_loaded
from fuzz.relations.samples import sample_times
from planner.analysis.selections import selections_in
from planner.data.tables.loading import make_tables
from planner.ir.facts import Column, Table
from planner.ir.implication import values_of
from planner.ir.tables import cell_text, column_label
from planner.ir.workload import Workload
from planner.runtime.tables.database import Database

Row = tuple[object, ...]

_KINDS = (("a", "a"), ("a", "b"), ("b", ""), ("b", None), ("c", "a"), (None, "b"), ("", "a"))
"""What the first two text columns hold."""
_NO_NUMBERS = 4
"""The kind of row whose numbers are all NULL, where they may be."""
_OTHER_TEXTS = ("a", "b", "a", None, "c", "a", "", "b", "'", "a", "d")
_INTEGERS, _FRACTIONS = ("INT", "INTEGER"), ("DOUBLE", "FLOAT", "REAL", "DECIMAL")


@dataclass(frozen=True, slots=True)
class _Contents:
    name: str
    rows: tuple[Row, ...]
    columns: tuple[tuple[str, Column], ...]
    table: Table = field(compare=False)


def tables_for(workload: Workload, recipe: Recipe, end: int) -> Database | None:
    if not (tables := workload.facts.tables):
        return None
    return _database(
        tuple(
            _Contents(name, rows, tuple(tables[name].columns.items()), tables[name])
            for name, rows in rows_for(workload, recipe, end).items()
        )
    )


@lru_cache(maxsize=1)
def _database(contents: tuple[_Contents, ...]) -> Database:
    """It is slow to make, and a case's checks follow each other."""
    return make_tables({e.name: e.table for e in contents}, {e.name: e.rows for e in contents})


def rows_for(workload: Workload, recipe: Recipe, end: int) -> dict[str, tuple[Row, ...]]:
    made, tables = {}, workload.facts.tables
    if generated := {name for name, table in tables.items() if is_generated(name, table)}:
        records = generated_rows(workload, recipe, end)
        for name in sorted(generated):
            listed = tables[name].columns
            made[name] = tuple(tuple(as_loaded(row[c]) for c in listed) for row in records[name])
    for name, table in (item for item in tables.items() if item[0] not in generated):
        # Of the rows at each time, one lies 1 ms from it, and one `recipe.shift` away.
        times: list[int | None] = [
            time + shift
            for n, time in enumerate(sample_times(workload, recipe, end))
            for shift in (0, 0, 1 if n % 2 else -1, recipe.shift)
        ]
        timed = table.columns.get(table.time_column)
        own = [*times, *[None] * 2 * timed.nullable] if timed else [recipe.start] * len(_KINDS)
        made[name] = tuple(zip(*_columns(workload, name, recipe, own), strict=True))
    return made


def _columns(
    workload: Workload, name: str, recipe: Recipe, times: Sequence[int | None]
) -> Iterator[list[object]]:
    table, numbers = workload.facts.tables[name], range(len(times))
    texts = [name for name, column in table.columns.items() if column.type == "TEXT"]
    for place, (title, column) in enumerate(table.columns.items()):
        cells: list[object]
        if column.type.startswith(("TIMESTAMP", "DATE")):
            yield [recipe.start if t is None and not column.nullable else t for t in times]
            continue
        if title in texts[:2]:
            cells = [_KINDS[n % len(_KINDS)][texts.index(title)] for n in numbers]
        elif title in texts:
            cells = [_OTHER_TEXTS[(n + place) % len(_OTHER_TEXTS)] for n in numbers]
        elif column.type.endswith(_INTEGERS) or column.type.startswith(_FRACTIONS):
            cells = [_number(recipe, n, place, column) for n in numbers]
        else:
            yield [n % 3 == 0 if column.type == "BOOLEAN" else None for n in numbers]
            continue
        # Some rows pass whatever else the queries test the column for.
        if asked := sorted(_asked(workload, name, title) - {str(cell) for cell in cells}):
            cells[::2] = [asked[n % len(asked)] for n in numbers[::2]]
        filler = "b" if title in texts else 1
        yield [filler if cell is None and not column.nullable else cell for cell in cells]


def _number(recipe: Recipe, row: int, place: int, column: Column) -> float | None:
    """Each kind of row has its own pattern and scale. What a table should not hold is NULL."""
    turn, kind = divmod(row, len(_KINDS))
    pattern = recipe.patterns[kind % len(recipe.patterns)]
    item = pattern[(turn + place) % len(pattern)]
    if item in (GAP, STALE, RESET) or kind == _NO_NUMBERS or not isfinite(float(item)):
        return None
    value = float(item) * (kind % 3 + 1)
    value = -value if value < 0 and column.non_negative else value
    if column.type.endswith(_INTEGERS):
        return int(fmod(value, min(101, column.distinct or 101)))
    return value if column.type == "DOUBLE" else fmod(value, 101)


def _asked(workload: Workload, table: str, column: str) -> set[str]:
    return {
        text
        for query in workload.queries
        for selection in selections_in(query.expr)
        for matcher in selection.matchers
        if (selection.metric, matcher.label) == (table, column_label(column))
        if (values := values_of(matcher)) and not values.others
        for text in map(cell_text, values.listed)
        if text is not None
    }

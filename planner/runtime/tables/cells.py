"""An expression's value at every row of a table.

Rows that a query's own filter leaves out are evaluated too, so a failure is only marked here.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.ir.tables import label_value
from planner.ir.time import ALL_TIME, SECOND
from planner.runtime.errors import EvaluationError
from planner.runtime.tables.database import Database, enclosed, stored

LONG_AGO = -ALL_TIME // 4
"""The time of a row that has none. It is before the year 1."""
NEVER = ALL_TIME * 4
_DECIMAL_DIGITS = 14
"""A sum of so many digits is still right to its last one after a few roundings as a double."""


@dataclass(frozen=True, slots=True, eq=False)
class Classes:
    """Rows whose values are equal have one number, which is the place of their label's value."""

    numbers: Ints
    texts: list[str]
    failed: Bools


@dataclass(frozen=True, slots=True, eq=False)
class Numbers:
    """A value is NaN where it is not a number of any kind."""

    values: Floats
    given: Bools
    """Where it is not NULL."""
    failed: Bools
    type: str
    limit: float
    """The magnitude from which a double no longer holds every value of the type."""


class Cells:
    """Each method raises `EvaluationError` for an expression that has no meaning for the table."""

    def __init__(self, database: Database, table: str) -> None:
        self._database, self._table = database, stored(table)
        self.size = database.sizes[table]
        self.times = cache(self._times)
        self.classes = cache(self._classes)
        self.numbers = cache(self._numbers)
        self._type = cache(self._type_of)

    def failure(self, expression: str, row: int) -> str:
        """What DuckDB says of an expression that fails at a row."""
        one = f"(FROM {self._table} LIMIT 1 OFFSET {row})"
        try:
            self._database.rows(f"SELECT {enclosed(expression)} FROM {one}")
        except EvaluationError as error:
            return str(error)
        return "it fails"

    def _times(self, column: str) -> Ints:
        if not column:
            return np.full(self.size, LONG_AGO)
        time = enclosed(column)
        if not self._type(column).startswith("TIMESTAMP"):
            time = f"CAST({time} AS TIMESTAMP)"
        # To round such a time down would put it on the edge of a window that it lies just past.
        milliseconds, past_second, future = self._database.arrays(
            f"SELECT epoch_ms(date_trunc('millisecond', t)), "
            f"coalesce(t > date_trunc('second', t), false), coalesce(t > '9999-12-31', false) "
            f"FROM (SELECT {time} AS t FROM {self._table})"
        )
        times = np.maximum(np.ma.filled(milliseconds, LONG_AGO), LONG_AGO).astype(np.int64)
        return np.where(future, NEVER, times + (past_second & (times % SECOND == 0)))

    def _classes(self, expression: str) -> Classes:
        value = "v[1]"
        if self._type(expression) in ("FLOAT", "DOUBLE"):
            value = "CASE WHEN isnan(v[1]) THEN abs(v[1]) WHEN v[1] = 0 THEN 0 ELSE v[1] END"
        heads, texts, failed = self._database.arrays(
            f"SELECT min(n) OVER (PARTITION BY {value}) AS head, "
            f"CASE WHEN n = head THEN CAST({value} AS VARCHAR) END, v IS NULL "
            f"FROM (SELECT row_number() OVER () AS n, v FROM {self._tried(expression)}) ORDER BY n"
        )
        firsts, numbers = np.unique(heads - 1, return_inverse=True)
        spelled = ["" if each is None else label_value(each) for each in texts[firsts].tolist()]
        return Classes(numbers, spelled, failed)

    def _numbers(self, expression: str) -> Numbers:
        kind, limit = self._type(expression), np.inf
        if kind.endswith(("INT", "INTEGER")):
            limit = 2.0**53
        elif kind.startswith("DECIMAL"):
            limit = 10.0 ** (_DECIMAL_DIGITS - int(kind.rstrip(")").split(",")[1]))
        numeric = limit < np.inf or kind in ("FLOAT", "DOUBLE", "BOOLEAN")
        values, given, failed = self._database.arrays(
            f"SELECT CAST({'v[1]' if numeric else 'NULL'} AS DOUBLE), v[1] IS NOT NULL, v IS NULL "
            f"FROM {self._tried(expression)}"
        )
        return Numbers(np.ma.filled(values, np.nan), given, failed, kind, limit)

    def _tried(self, expression: str) -> str:
        """The list around each value tells NULL from a failure."""
        return f"(SELECT TRY([{enclosed(expression)}]) AS v FROM {self._table})"

    def _type_of(self, expression: str) -> str:
        return str(self._database.types(f"SELECT {enclosed(expression)} FROM {self._table}")[0])

"""Runs what is left of a SQL query, in DuckDB."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from planner import operators as op
from planner.errors import InvariantError
from planner.ir.tables import cell_text
from planner.ir.time import EPOCH
from planner.runtime.errors import EvaluationError
from planner.runtime.failures import Failures
from planner.runtime.frame import Frame
from planner.runtime.labels import value_of
from planner.runtime.samples import Samples
from planner.runtime.tables.database import Database, enclosed, stored
from planner.runtime.values import Matrix, Table, Tables, Value, Vector


class ResidualQuery:
    def __init__(self, operator: op.ResidualQuery, database: Database) -> None:
        self._operator, self._database = operator, database
        # What is not a query is refused before the first answer. Any other error is an answer.
        with suppress(EvaluationError):
            database.require_query(operator.sql)

    def run(self, inputs: Sequence[Value], frame: Frame) -> tuple[Tables, Failures]:
        tables, failures = [], {}
        for step, time in enumerate(frame.times.tolist()):
            given = tuple(_at(each, frame.times[step : step + 1]) for each in inputs)
            try:
                tables.append(self._table(given, time))
            except EvaluationError as error:
                failures[time] = EvaluationError(*error.args)
                tables.append(Table((), [], given))
        return Tables(frame.times, tuple(tables)), failures

    def _table(self, inputs: tuple[Vector | Samples, ...], time: int) -> Table:
        rest, arrays = iter(inputs), {}
        for number, relation in enumerate(self._operator.relations):
            arrays[f"cells_{number}"] = _cells(relation, list(islice(rest, relation.width)))
        try:
            now = EPOCH + timedelta(milliseconds=time)
        except OverflowError:
            raise EvaluationError("SQL is evaluated only in the years 1 to 9999") from None
        with self._database.views(self._views, arrays):
            return Table(*self._database.rows(self._operator.sql, now=now), inputs)

    @cached_property
    def _views(self) -> dict[str, str]:
        return {
            f"input_{number}": self._view(relation, f"temp.main.cells_{number}")
            for number, relation in enumerate(self._operator.relations)
        }

    def _view(self, relation: op.Relation, cells: str) -> str:
        table = stored(relation.table)
        if not relation.values:
            return f"FROM {table} QUALIFY row_number() OVER () - 1 IN (SELECT n FROM {cells})"
        keys = [enclosed(each) for each in relation.keys]
        shown = ", ".join([*keys, *map(enclosed, relation.values)])
        types = self._database.types(
            f"SELECT {shown} FROM {table} GROUP BY {', '.join(_places(keys)) or '()'}"
        )
        names = [f"k{n}" for n in range(len(keys))] + [f"v{n}" for n in range(relation.width)]
        casts = (
            f"CAST({f'CAST({name} AS VARCHAR)' if name[0] == 'k' else name} AS {kind}) AS {name}"
            for name, kind in zip(names, types, strict=True)
        )
        return f"SELECT {', '.join(casts)} FROM {cells}"


def _places(keys: Sequence[str]) -> list[str]:
    return [str(place + 1) for place in range(len(keys))]


def _at(value: Value, time: Any) -> Vector | Samples:
    match value:
        case Vector():
            vector = value.at(time)
            return vector.where(vector.present)
        case Matrix():
            return value.at(time).window(0)
        case _:
            raise InvariantError(
                "runtime", f"a residual query cannot read a {type(value).__name__}"
            )


def _cells(relation: op.Relation, inputs: Sequence[Vector | Samples]) -> dict[str, Any]:
    """Groups go in order of their labels, so that no tie depends on how a plan orders them."""
    if not relation.values:
        return {"n": inputs[0].values.astype(np.int64)}
    found = [dict(zip(each.labels, each.values[:, 0].tolist(), strict=True)) for each in inputs]
    groups = sorted(set().union(*found)) if relation.keys else [()]
    cells: dict[str, Any] = {
        f"k{number}": np.array([cell_text(value_of(each, key)) for each in groups], dtype=object)
        for number, key in enumerate(relation.keys)
    }
    for number, values in enumerate(found):
        # DuckDB reads NaN here as NULL.
        cells[f"v{number}"] = np.array([values.get(each, np.nan) for each in groups], np.float64)
    return cells

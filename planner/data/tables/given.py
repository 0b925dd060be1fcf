"""One column of a file, as it was given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from planner.errors import InputError
from planner.runtime.tables.database import literal, quoted

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

GIVEN = "temp.main.given"
"""The table that holds a file's rows until they have their types."""


@dataclass(frozen=True, slots=True)
class Given:
    connection: DuckDBPyConnection
    name: str
    type: str

    @property
    def sql(self) -> str:
        return quoted(self.name)

    @property
    def text(self) -> str:
        """Of a value that is no text. Every exporter's word for NULL is then NULL."""
        text = f"trim(CAST({self.sql} AS VARCHAR))"
        return f"CASE WHEN {text} NOT IN ('', 'NULL', 'null') THEN {text} END"

    def first(self, condition: str) -> tuple[int, str | None] | None:
        """The number and the text of the first row where the condition holds."""
        numbered = f"SELECT row_number() OVER (), {self.sql}::VARCHAR, {condition} FROM {GIVEN}"
        found = self.connection.execute(f"FROM ({numbered}) WHERE #3 LIMIT 1").fetchone()
        return (found[0], found[1]) if found else None

    def refuse(self, condition: str, cause: str) -> None:
        """Raise `InputError` if the condition holds at any row."""
        if found := self.first(condition):
            value = "nothing" if found[1] is None else f"{found[1]!r:.60}"
            raise InputError(f"row {found[0]:,} has {value} in the column {self.sql}, {cause}")

    def rewrite(self, cell: str, change: Callable[[str], str | None], cause: str) -> None:
        """Make the column the text of `cell`, changed. Where `change` gives None it is refused."""
        connection, column = self.connection, self.sql
        connection.execute(f"ALTER TABLE {GIVEN} ALTER {column} TYPE VARCHAR USING {cell}")
        found = connection.execute(f"SELECT DISTINCT {column} FROM {GIVEN} WHERE {column} NOTNULL")
        before = [text for (text,) in found.fetchall()]
        after = list(map(change, before))
        if None in after:
            self.refuse(f"{column} = {literal(before[after.index(None)])}", cause)
        texts = {"before": np.array(before, dtype=object), "after": np.array(after, dtype=object)}
        connection.register("changes", texts)
        connection.execute(
            f"UPDATE {GIVEN} AS g SET {column} = c.after FROM temp.main.changes AS c "
            f"WHERE g.{column} = CAST(c.before AS VARCHAR)"
        )
        connection.unregister("changes")

"""DuckDB's own answer to a query's text. It owes nothing to the lowering, or to any plan."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from planner.ir import facts
from planner.ir.time import EPOCH
from planner.runtime.answer import Result
from planner.runtime.errors import EvaluationError
from planner.runtime.tables.database import Database, quoted, stored
from planner.runtime.values import Table

_CLOCK = re.compile(
    r"""'[^']*'|"[^"]*"|--[^\n]*"""
    r"|\b(?P<now>now\s*\(\s*\)|current_timestamp\b(?:\s*\(\s*\))?|localtimestamp\b)"
    r"|\b(?P<today>today\s*\(\s*\)|current_date\b(?:\s*\(\s*\))?)",
    re.IGNORECASE,
)
_RELATIVE, _ABSOLUTE = 1e-9, 1e-9


def duckdb_answer(
    text: str,
    declared: Mapping[str, facts.Table],
    tables: Database,
    time: int,
    *,
    cut_off: bool = True,
) -> Table | EvaluationError:
    """The answer at `time` to a query in DuckDB's dialect. With `cut_off`, later rows are not
    there yet. That is wrong only for a query whose window ends later than now."""
    now = f"TIMESTAMP '{EPOCH + timedelta(milliseconds=time)}'"
    spellings = {"now": f"({now})", "today": f"CAST({now} AS DATE)"}
    sql = _CLOCK.sub(lambda found: spellings.get(found.lastgroup or "", found[0]), text)
    views = {
        name: f"FROM {stored(name)} WHERE ({quoted(table.time_column)} > {now}) IS NOT TRUE"
        for name, table in declared.items()
        if cut_off and table.hides_later_rows and name in tables.sizes
    }
    try:
        with tables.views(views, {}):
            return Table(*tables.rows(sql), ())
    except EvaluationError as error:
        return error


def disagreement(got: Result, oracle: Table | EvaluationError, *, ordered: bool) -> str | None:
    """How an exact answer differs from DuckDB's, in values or in their types, if it does.

    Floats may differ by rounding. Columns go by their places, since dialects name them differently.
    """
    if not (isinstance(got, Table) and isinstance(oracle, Table)):
        if isinstance(got, EvaluationError) and isinstance(oracle, EvaluationError):
            return None
        return f"only DuckDB fails: {oracle}" if isinstance(got, Table) else f"only we fail: {got}"
    if len(got.columns) != len(oracle.columns):
        return f"we have the columns {got.columns}, and DuckDB has {oracle.columns}"
    unmatched = list(oracle.rows)
    for place, row in enumerate(got.rows):
        offered = enumerate(unmatched[:1] if ordered else unmatched)
        found = next((index for index, other in offered if _agree(row, other)), None)
        if found is None:
            return f"our row {place + 1} is {row}, and DuckDB has {_some(unmatched)}"
        del unmatched[found]
    return f"only DuckDB has {_some(unmatched)}" if unmatched else None


def _some(rows: Sequence[tuple[Any, ...]]) -> str:
    return ", ".join([*map(str, rows[:3]), *["…"] * (len(rows) > 3)]) or "no more"


def _agree(ours: Any, theirs: Any) -> bool:
    match ours, theirs:
        case (tuple(), tuple()) | (list(), list()):
            return len(ours) == len(theirs) and all(map(_agree, ours, theirs))
        case float(), float():
            close = math.isclose(ours, theirs, rel_tol=_RELATIVE, abs_tol=_ABSOLUTE)
            return close or (math.isnan(ours) and math.isnan(theirs))
        case datetime(), datetime():
            return bool(ours.replace(tzinfo=UTC) == theirs.replace(tzinfo=UTC))
        case _:
            return type(ours) is type(theirs) and bool(ours == theirs)

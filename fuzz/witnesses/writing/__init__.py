"""From the IR back to a workload file's terms: texts, schedules and targets."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from fuzz.case import Document
from fuzz.witnesses.writing.promql import promql
from fuzz.witnesses.writing.sql import sql
from fuzz.witnesses.writing.style import PLAIN, UNUSUAL, Style, UnwritableError
from planner import operators as op
from planner.analysis.selections import selections_in
from planner.frontend.promql import is_promql
from planner.frontend.sql.dialects import Dialect
from planner.ir.expr import Expr, walk
from planner.ir.schedule import ONCE, Schedule
from planner.ir.selection import Selection
from planner.ir.target import Target

__all__ = [
    "PLAIN",
    "UNUSUAL",
    "UnwritableError",
    "query_keys",
    "rewritten",
    "text_keys",
]

_TEXT_KEYS = ("promql", "metricsql", "sql", "dialect", "datasource")


def text_keys(expr: Expr, style: Style = PLAIN) -> Document:
    """The keys of a query that asks for `expr`, in the language of the data that it reads."""
    first = next(iter(selections_in(expr)), Selection(None))
    place = {"datasource": first.datasource} if first.datasource else {}
    if first.rows:
        return {"sql": sql(expr), "dialect": Dialect.DUCKDB.value, **place}
    return {"promql" if is_promql(expr) else "metricsql": promql(expr, style), **place}


def query_keys(
    name: str, text: Document, schedule: Schedule, target: Target | None, style: Style = PLAIN
) -> dict[str, Any]:
    """An entry of `queries`. `text` is from `text_keys`, or is another entry."""
    if "sql" in text and schedule.range:
        raise UnwritableError("SQL has no range evaluation")
    return {
        "id": name,
        **{key: text[key] for key in _TEXT_KEYS if key in text},
        **_schedule_keys(schedule, style),
        **_target_keys(target),
    }


def _schedule_keys(schedule: Schedule, style: Style) -> dict[str, Any]:
    keys: dict[str, Any] = {"every": "once"} if schedule.rate == ONCE else {"rate": schedule.rate}
    if schedule.every is not None:
        keys = {"every": style.duration(schedule.every)}
        if schedule.phase is not None:
            keys["phase"] = style.duration(schedule.phase + style.unusual * schedule.every)
    if schedule.range:
        keys["range"] = {key: style.duration(ms) for key, ms in asdict(schedule.range).items()}
    return keys | ({"group": schedule.group} if schedule.group else {})


def _target_keys(target: Target | None) -> dict[str, Any]:
    if target is None:
        return {}
    given = {key: value for key, value in asdict(target).items() if value is not None}
    return {"accuracy": {k: str(v) if isinstance(v, str) else v for k, v in given.items()}}


def rewritten(root: Expr, change: Callable[[Expr], op.Operator]) -> Expr:
    """The expression with `change`'s operator at each of its nodes."""
    new: dict[Expr, Expr] = {}
    for expr in walk(root):
        new[expr] = Expr(change(expr), tuple(new[operand] for operand in expr.inputs))
    return new[root]

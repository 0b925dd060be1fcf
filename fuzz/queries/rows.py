"""Rows of the generated tables, drawn from the queries that will read them.

They lie on the edges of windows and of buckets, and hold the queries' literals and their
neighbours. The numbers of one city are NULL wherever they may be.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import timedelta
from decimal import Decimal
from itertools import islice
from random import Random

from fuzz.case import Recipe
from fuzz.queries.changing import WORD
from fuzz.queries.tables import EVENTS, USERS, columns, records
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.tokens import TokenKind, tokens
from planner.ir.facts import Column, Table
from planner.ir.time import ALL_TIME, EPOCH, HOUR, MINUTE, SECOND
from planner.ir.workload import Workload
from planner.runtime.tables.faults import row_reads
from planner.runtime.timeline import evaluation_times

_ODD_FLOATS = ("-0.0", "NaN", "+Inf", "-Inf")
_ROUND = (SECOND, SECOND, 10 * SECOND, MINUTE, 5 * MINUTE, HOUR)
_FREE_TEXTS = ("city", "path", "note")
_NUMBERS = ("status", "level", "bytes", "delta", "latency", "price", "user_id")
_MOST_WINDOWS = 6


def is_generated(name: str, table: Table) -> bool:
    """A user's table may have the same name, but hardly the same columns."""
    if name not in (EVENTS, USERS):
        return False
    return {"id"} <= table.columns.keys() <= columns(name, Dialect.DUCKDB).keys()


def generated_rows(
    workload: Workload, recipe: Recipe, end: int
) -> Mapping[str, list[dict[str, object]]]:
    random, table = Random(repr(recipe)), workload.facts.tables.get(EVENTS, Table())
    times = _times(workload, table, recipe.start, end, random)
    found = records([EPOCH + timedelta(milliseconds=time) for time in times], random)
    asked = _asked(workload, table)
    odd = [float(item) for pattern in recipe.patterns for item in pattern if item in _ODD_FLOATS]
    for event in found[EVENTS]:
        event["ts3"] = event["ts"] if table.time_column == "ts3" else event["ts3"]
        event["ip"] = f"10.0.{random.randrange(3)}.7" if random.random() < 0.3 else event["ip"]
        for name, column in islice(table.columns.items(), 1, None):
            if asked[name] and random.random() < 0.25:
                event[name] = random.choice(asked[name])
            if odd and name == "latency" and random.random() < 0.15:
                event[name] = random.choice(odd)
            is_bare = name in ("latency", "bytes") and event["city"] == "Malmö"
            event[name] = _as_declared(event[name], column, is_bare or random.random() < 0.06)
    return found


def _as_declared(cell: object, column: Column, null: bool) -> object:
    if column.nullable and null:
        return None
    if cell is None and not column.nullable:
        return "b" if column.type == "TEXT" else 1
    if isinstance(cell, int | float | Decimal) and column.non_negative and cell < 0:
        return -cell
    if (
        hasattr(cell, "microsecond")
        and column.declared
        and "DateTime64" not in column.declared.type
    ):
        return cell.replace(microsecond=0) if "DateTime" in column.declared.type else cell  # type: ignore[attr-defined]
    return cell


def _times(workload: Workload, table: Table, start: int, end: int, random: Random) -> list[int]:
    """Two at each edge of the first evaluations' windows, and one on either side. Others are
    inside those windows, and in the rest of the run."""
    column = table.columns.get(table.time_column)
    in_seconds = column and column.declared and re.search(r"DateTime\b", column.declared.type)
    tick = SECOND if in_seconds else 1
    spans = dict[tuple[int, int], None]()
    for turn in range(2):
        for query in workload.queries:
            for time in islice(evaluation_times(query.schedule, start, end), turn, turn + 1):
                for _, window, _ in row_reads(query.expr):
                    past = window.up_to_now()
                    newest = (past.at if isinstance(past.at, int) else time) - past.offset
                    length = past.length if past.length < ALL_TIME / 4 else HOUR
                    spans[newest - length, newest] = None
    times = list[int]()
    # An open end is held as a closed one that is 1 ms away.
    kept = [(_nearest_edge(old), _nearest_edge(new)) for old, new in spans][:_MOST_WINDOWS]
    for edge in dict.fromkeys(edge for span in kept for edge in span):
        times += [edge - tick, edge, edge, edge + tick]
    for old, new in [*kept, (start, max(end, start + MINUTE))]:
        for _ in range(max(4, 32 // (len(kept) + 1))):
            time = random.randint(old, max(old, new))
            times.append(time - time % random.choice([s for s in _ROUND if s <= new - old] or [1]))
    return times


def _nearest_edge(time: int) -> int:
    return time + 1 if time % SECOND == SECOND - 1 else time


def _asked(workload: Workload, table: Table) -> Mapping[str, list[object]]:
    """For each column, values like the literals that follow it in some query."""
    found = defaultdict[str, list[object]](list)
    for query in workload.queries:
        column = ""
        for token in tokens(query.text, Dialect(query.sql.dialect), WORD) if query.sql else ():
            if token.text in table.columns or token.text in ("INTERVAL", "FROM", "LIMIT"):
                column = token.text
            elif column in _FREE_TEXTS and token.kind is TokenKind.STRING:
                found[column] += _texts_like(token.text[1:-1].replace("''", "'")[:30])
            elif column in _NUMBERS and re.fullmatch(r"\d+(\.\d+)?", token.text):
                found[column] += _numbers_like(float(token.text), column)
    return found


def _texts_like(text: str) -> Iterator[str]:
    """Itself, and what LIKE, ILIKE or a regular expression would take and `=` would not."""
    yield from (text, text, text.swapcase(), f"{text} ")
    yield text.replace("%", "xy").replace("_", "z").replace(".", "-")


def _numbers_like(number: float, column: str) -> Iterator[object]:
    """Floats stay multiples of a quarter, and integers fit in every column."""
    for step in (-1, 0, 0, 1):
        if column == "latency":
            yield (round(number * 4) + step) / 4
        elif 0 <= (whole := int(number) + step) <= (255 if column == "level" else 30_000):
            yield whole

"""`expect.answers`: what a query must give at a time."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import isclose, isnan
from typing import Any, TypeAlias

from planner.importers.node import Node
from planner.regression.answers.data import (
    by_series,
    by_time,
    time_in,
    value_in,
    write_samples,
    write_time,
    write_value,
)
from planner.runtime.answer import Answer, Result
from planner.runtime.errors import EvaluationError
from planner.runtime.labels import NUMBER, Labels, format_labels, format_time, format_value
from planner.runtime.samples import Samples
from planner.runtime.tables.formatting import spell_cell
from planner.runtime.values import Scalar, Table, Text, Vector

_KINDS = ("series", "value", "rows", "error")
TOLERANCE = 1e-9
"""How far a value may be from the stated one, as a share of it or as a difference from zero."""

_Points: TypeAlias = Mapping[tuple[Labels, int], float]


@dataclass(frozen=True, slots=True)
class Stated:
    query: str
    time: int
    entry: Node


def read_answer(entry: Node) -> Stated:
    given = entry.fields(("query", "time", "ordered", *_KINDS))
    if len(given.keys() & _KINDS) != 1:
        raise entry.error(f"an answer has one of the keys {', '.join(_KINDS)}")
    return Stated(entry["query"].text(), time_in(entry["time"], entry["time"].text()), entry)


def difference(stated: Stated, result: Result) -> str | None:
    """The first way in which the result is not the stated answer."""
    entry = stated.entry
    if "error" in entry:
        failed = isinstance(result, EvaluationError)
        if failed == entry["error"].boolean():
            return None
        return f"it fails: {result}" if failed else "it gives an answer, and should fail"
    match result:
        case EvaluationError():
            return f"it fails: {result}"
        case Table() if "rows" in entry:
            ordered = bool(entry["ordered"]) and entry["ordered"].boolean()
            return next(_other_rows(result.rows, entry["rows"].sequence(), ordered), None)
        case Text(text) if "value" in entry:
            wanted = entry["value"].text()
            return None if text == wanted else f"it gives {text!r} for {wanted!r}"
        case Scalar(times, values) if "value" in entry:
            steps = zip(times.tolist(), values.tolist(), strict=True)
            got: _Points = {((), time): value for time, value in steps}
            return _other_point(got, _stated_points({(): entry["value"]}, stated.time))
        case Vector() | Samples() if "series" in entry:
            series = by_series(entry["series"])
            samples = result.stream() if isinstance(result, Vector) else result
            return _other_point(_points(samples), _stated_points(series, stated.time))
        case _:
            key = {Table: "rows", Text: "value", Scalar: "value"}.get(type(result), "series")
            raise entry.error(f"state the answer of {stated.query} as `{key}`")


def _stated_points(series: Mapping[Labels, Node], time: int) -> _Points:
    return {
        (labels, step): value_in(value)
        for labels, own in series.items()
        for step, value in (by_time(own) if isinstance(own.value, dict) else {time: own}).items()
    }


def _points(samples: Samples) -> _Points:
    times, values, edges = samples.times.tolist(), samples.values.tolist(), samples.offsets.tolist()
    return {
        (labels, times[index]): values[index]
        for row, labels in enumerate(samples.labels)
        for index in range(edges[row], edges[row + 1])
    }


def _other_point(got: _Points, wanted: _Points) -> str | None:
    for key in sorted(got.keys() | wanted.keys()):
        if key not in got or key not in wanted or not _close(got[key], wanted[key]):
            ours, theirs = (
                format_value(side[key]) if key in side else "absent" for side in (got, wanted)
            )
            series, step = format_labels(key[0]), format_time(key[1])
            return f"{series} at {step} is {ours}, and should be {theirs}"
    return None


def _close(got: float, wanted: float) -> bool:
    near = isclose(got, wanted, rel_tol=TOLERANCE, abs_tol=0 if got and wanted else TOLERANCE)
    return near or (isnan(got) and isnan(wanted))


def _other_rows(
    rows: Sequence[Sequence[object]], wanted: Sequence[Node], ordered: bool
) -> Iterator[str]:
    unmatched = list(wanted)
    for place, row in enumerate(rows, start=1):
        offered = unmatched[:1] if ordered else unmatched
        if (found := next((node for node in offered if _is(row, node)), None)) is None:
            yield f"its row {place}, {spell_cell(row):.300}, is not stated" + " there" * ordered
        else:
            unmatched.remove(found)
    yield from (f"it lacks the row on line {node.line}" for node in unmatched)


def _is(cell: object, node: Node) -> bool:
    """Whether a cell is the stated one. Its own type says how to read the text."""
    match cell, node.value:
        case list() | tuple(), list(items):
            return len(cell) == len(items) and all(map(_is, cell, items))
        case dict(), dict(entries):
            own = dict(zip(json.loads(spell_cell(cell)), cell.values(), strict=True))
            return own.keys() == entries.keys() and all(_is(own[k], entries[k]) for k in own)
        case bool(), str(text):
            return text.lower() == spell_cell(cell)
        case float(), str(text):
            return bool(NUMBER.fullmatch(text)) and _close(cell, float(text))
        case int() | Decimal(), str(text):
            return bool(NUMBER.fullmatch(text)) and cell == Decimal(text)
        case _:
            return bool(json.loads(spell_cell(cell)) == node.value)


def write_answer(answer: Answer) -> dict[str, Any]:
    """What `read_answer` reads, as JSON values."""
    return {"query": answer.query, "time": write_time(answer.time), **_written(answer)}


def _written(answer: Answer) -> dict[str, Any]:
    def brief(points: dict[float, float | str]) -> object:
        return points.get(write_time(answer.time), points) if len(points) == 1 else points

    match answer.result:
        case EvaluationError():
            return {"error": True}
        case Text(text):
            return {"value": text}
        case Scalar(times, values):
            steps = zip(times.tolist(), values.tolist(), strict=True)
            return {"value": brief({write_time(time): write_value(v) for time, v in steps})}
        case Vector() | Samples() as result:
            series = write_samples(result.stream() if isinstance(result, Vector) else result)
            return {"series": {labels: brief(series[labels]) for labels in sorted(series)}}
        case Table(rows=rows):
            return {"rows": json.loads(spell_cell(rows), parse_float=_exact)}


def _exact(text: str) -> float | str:
    """A decimal stays text where a float would lose its digits."""
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else text

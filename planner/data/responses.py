"""An answer as one line of JSON, in the shape of Prometheus's HTTP API."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any

from planner import operators as op
from planner.ir.expr import walk
from planner.ir.time import SECOND
from planner.ir.workload import Query, Workload
from planner.runtime.answer import Answer
from planner.runtime.errors import EvaluationError
from planner.runtime.labels import Labels, format_value
from planner.runtime.samples import Samples
from planner.runtime.tables.formatting import records, spell_cell
from planner.runtime.values import Scalar, Table, Text, Vector


def spell_answers(workload: Workload, answers: Iterable[Answer]) -> Iterator[str]:
    """Series go by their labels unless the query orders them, so that any two plans print alike."""
    ranged = {query.id for query in workload.queries if query.schedule.range}
    ordered = {query.id for query in workload.queries if _orders(query)}
    for answer in answers:
        body = _body(answer, answer.query in ranged, answer.query in ordered)
        line = {"query": answer.query, "time": _seconds(answer.time), **body}
        is_table = isinstance(answer.result, Table)
        yield (spell_cell(line) if is_table else json.dumps(line, ensure_ascii=False)) + "\n"


def _orders(query: Query) -> bool:
    operators = (expr.operator for expr in walk(query.expr))
    return any(isinstance(o, op.Call) and o.definition.orders for o in operators)


def _body(answer: Answer, ranged: bool, ordered: bool) -> dict[str, Any]:
    match answer.result:
        case EvaluationError() as error:
            return {"status": "error", "errorType": "execution", "error": str(error)}
        case Text(value):
            return {"resultType": "string", "result": [_seconds(answer.time), value]}
        case Scalar(times, values):
            points = list(map(format_point, times.tolist(), values.tolist()))
            if ranged:
                return {"resultType": "matrix", "result": [{"metric": {}, "values": points}]}
            return {"resultType": "scalar", "result": points[0]}
        case Vector() as vector if not ranged:
            series = _series(vector.stream())
            result = [
                {"metric": dict(labels), "value": points[0]}
                for labels, points in (series if ordered else sorted(series))
            ]
            return {"resultType": "vector", "result": result}
        case Vector() | Samples() as value:
            series = _series(value.stream() if isinstance(value, Vector) else value)
            rows = [{"metric": dict(own), "values": points} for own, points in sorted(series)]
            return {"resultType": "matrix", "result": rows}
        case Table() as table:
            return {"resultType": "table", "result": records(table)}


def _series(samples: Samples) -> list[tuple[Labels, list[tuple[float, str]]]]:
    points = list(map(format_point, samples.times.tolist(), samples.values.tolist()))
    edges = samples.offsets.tolist()
    return [(own, points[edges[row] : edges[row + 1]]) for row, own in enumerate(samples.labels)]


def format_point(time: int, value: float) -> tuple[float, str]:
    """The API uses an exponent only for the very small and the very large.

    >>> [format_point(*point) for point in [(45_000, 12.0), (1500, 1e-7), (0, 1e21), (0, 1e-6)]]
    [(45, '12'), (1.5, '1e-07'), (0, '1e+21'), (0, '0.000001')]
    """
    extreme = value and math.isfinite(value) and not 1e-6 <= abs(value) < 1e21
    return _seconds(time), repr(value) if extreme else format_value(value)


def _seconds(time: int) -> float:
    return time / SECOND if time % SECOND else time // SECOND

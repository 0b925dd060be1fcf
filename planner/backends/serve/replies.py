"""The bodies of the query API's replies: reading, writing and comparing them."""

import math
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any, TypeAlias

import orjson

from planner.analysis.labels import selects
from planner.backends.serve.errors import DeclinedError, Reason
from planner.backends.serve.upstream import Reply
from planner.ir.expr import Expr, walk
from planner.runtime.labels import Labels, label_set

Rows: TypeAlias = list[dict[str, Any]]
"""The series of a reply, as JSON has them."""

RELATIVE, ABSOLUTE = 1e-9, 1e-12
"""How far two answers may differ: sums that are taken in another order round in another way."""


def data_of(reply: Reply) -> dict[str, Any]:
    """Only of a reply that is whole, and has nothing to say beyond its result."""
    try:
        envelope = orjson.loads(reply.body) if reply.status == HTTPStatus.OK else None
    except orjson.JSONDecodeError:
        envelope = None
    match envelope:
        case {"status": "success", "data": {"resultType": str(), "result": list()} as data, **rest}:
            whole = not any(map(rest.get, ("warnings", "infos", "isPartial")))
        case _:
            whole = False
    if not whole:
        raise DeclinedError(Reason.INCOMPLETE)
    return dict(data)


def rows_of(reply: Reply) -> Rows:
    """A scalar is one series with no labels."""
    data = data_of(reply)
    if data["resultType"] == "scalar":
        return [{"metric": {}, "value": data["result"]}]
    rows: Rows = data["result"]
    if any("histograms" in row or "histogram" in row for row in rows):
        raise DeclinedError(Reason.HISTOGRAMS)
    return rows


def body_of(kind: str, series: Iterable[bytes]) -> bytes:
    head = b'{"status":"success","data":{"resultType":"%s","result":[' % kind.encode()
    return b"".join((head, b",".join(series), b"]}}"))


def difference(ours: Rows, theirs: Rows, expr: Expr) -> str | None:
    """It names no label or value, since it goes in the log.

    Of series that tie in `topk`, a server may choose others each time. So there it is enough that
    each step has the same values.
    """
    mine, other = _by_labels(ours), _by_labels(theirs)
    unlike = sum(not _same(mine.get(own, []), other.get(own, [])) for own in {*mine, *other})
    if not unlike or (
        any(selects(part.operator) for part in walk(expr)) and _same(_ranked(mine), _ranked(other))
    ):
        return None
    return f"{unlike} of {len({*mine, *other})} series differ"


def _same(ours: list[Any], theirs: list[Any]) -> bool:
    """
    >>> _same([[1, "NaN"], [2, "0.3"]], [[1, "NaN"], [2, "0.30000000000000004"]])
    True
    >>> _same([[1, "1"]], [[2, "1"]]), _same([[1, "1"]], [])
    (False, False)
    """
    return ours == theirs or (
        len(ours) == len(theirs)
        and all(
            time == other_time
            and (
                value == other
                or math.isclose(float(value), float(other), rel_tol=RELATIVE, abs_tol=ABSOLUTE)
            )
            for (time, value), (other_time, other) in zip(ours, theirs, strict=True)
        )
    )


def _by_labels(rows: Rows) -> dict[Labels, list[Any]]:
    return {label_set(row["metric"]): row.get("values") or [row["value"]] for row in rows}


def _ranked(series: dict[Labels, list[Any]]) -> list[Any]:
    def rank(point: list[Any]) -> tuple[float, bool, float]:
        time, value = point
        return time, value == "NaN", 0.0 if value == "NaN" else float(value)

    return sorted((point for points in series.values() for point in points), key=rank)

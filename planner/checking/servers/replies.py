"""Queries through the HTTP API, with their replies as the runtime's own results."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from planner.checking.servers.server import Server
from planner.ir.expr import ValueType
from planner.ir.time import SECOND
from planner.runtime.answer import Result
from planner.runtime.errors import EvaluationError
from planner.runtime.frame import Frame
from planner.runtime.labels import format_time, label_set
from planner.runtime.samples import Samples
from planner.runtime.values import Scalar, Text, Vector


def evaluate(server: Server, text: str, frame: Frame) -> Any:
    """The reply to a range query over the frame's steps, or to an instant query."""
    if not frame.step:
        return server("query", query=text, time=format_time(frame.end))
    start, end, step = map(format_time, (frame.start, frame.end, frame.step))
    return server("query_range", query=text, start=start, end=end, step=step)


def result_of(data: Mapping[str, Any], type_: ValueType, frame: Frame) -> Result:
    """From a reply's `data`, or from the whole of a reply that is an error."""
    if "error" in data:
        return EvaluationError(data["error"])
    listed = data["result"]
    if data["resultType"] == "string":
        return Text(listed[1])
    if data["resultType"] == "scalar":
        listed = [{"metric": {}, "value": listed}]
    labels = [label_set(series["metric"]) for series in listed]
    points = [
        (row, round(seconds * SECOND), float(value))
        for row, series in enumerate(listed)
        for seconds, value in series.get("values") or [series["value"]]
    ]
    rows, times = (np.array([point[n] for point in points], dtype=np.int64) for n in (0, 1))
    values = np.array([point[2] for point in points], dtype=np.float64)
    if type_ is ValueType.MATRIX:
        return Samples.gather(labels, rows, times, values)
    if type_ is ValueType.SCALAR:
        return Scalar(times, values)
    table = np.full((len(labels), len(frame.times)), np.nan)
    present = np.zeros(table.shape, dtype=bool)
    # An instant query's time can come back a millisecond off, as it passes through a float.
    steps = np.searchsorted(frame.times, times) if frame.step else np.zeros_like(times)
    table[rows, steps], present[rows, steps] = values, True
    return Vector(frame.times, tuple(labels), table, present)

"""`expect.data`: a few samples and rows, written out in a case."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from planner.data.openmetrics import read_labels, read_time
from planner.data.tables.loading import make_tables
from planner.errors import InputError
from planner.importers.node import Node
from planner.ir.facts import Table
from planner.ir.selection import NAME_LABEL
from planner.ir.time import SECOND
from planner.runtime.labels import NUMBER, Labels, format_labels, format_value, value_of
from planner.runtime.samples import Samples
from planner.runtime.tables.database import Database, quoted, stored

STALE = "stale"
"""In place of a value: a staleness marker."""


@dataclass(frozen=True, slots=True)
class Data:
    samples: Samples
    tables: Database | None
    start: int | None
    """When evaluations begin, which is also every undeclared phase."""


def read_data(node: Node, declared: Mapping[str, Table]) -> Data:
    node.fields(("start", "series", "tables"))
    given = node["tables"].fields(declared)
    for name in (name for name in given if not declared[name].columns):
        raise given[name].error(f"declare the columns of `{name}` under `sources`")
    rows = {
        name: [_row(row, table) for row in node["tables"][name].sequence()]
        for name, table in declared.items()
        if table.columns
    }
    try:
        tables = make_tables(declared, rows) if rows else None
    except InputError as error:
        raise node["tables"].error(error.cause) from None
    start = time_in(node["start"], node["start"].text()) if node["start"] else None
    return Data(_samples(node["series"]), tables, start)


def time_in(node: Node, text: str) -> int:
    try:
        return read_time(text)
    except InputError as error:
        raise node.error(error.cause) from None


def value_in(node: Node) -> float:
    if not isinstance(node.value, str) or not NUMBER.fullmatch(node.value):
        raise node.must_be("a number, NaN, +Inf or -Inf")
    return float(node.value)


def by_series(node: Node) -> dict[Labels, Node]:
    found: dict[Labels, Node] = {}
    for text, points in node.fields().items():
        try:
            labels = read_labels(text)
        except InputError as error:
            raise points.error(error.cause) from None
        if found.setdefault(labels, points) is not points:
            raise points.error(f"the series {format_labels(labels)} is given twice; keep one")
    return found


def by_time(node: Node) -> dict[int, Node]:
    found = {time_in(value, text): value for text, value in node.fields().items()}
    if len(found) < len(node.mapping()):
        raise node.error("a time is given twice; keep one")
    return dict(sorted(found.items()))


def _samples(node: Node) -> Samples:
    series = by_series(node)
    for labels in (labels for labels in series if not value_of(labels, NAME_LABEL)):
        raise series[labels].error("the series has no metric name; put one before its labels")
    points = [
        (row, time, np.nan if value.value == STALE else value_in(value), value.value == STALE)
        for row, own in enumerate(series.values())
        for time, value in by_time(own).items()
    ]
    if not points:
        return Samples.empty()
    return Samples.gather(list(series), *map(np.array, zip(*points, strict=True)))


def _row(node: Node, table: Table) -> list[str | None]:
    """A column that is left out is NULL."""
    node.fields(table.columns)
    return [node[column].text() if node[column] else None for column in table.columns]


def write_data(data: Data, declared: Mapping[str, Table]) -> dict[str, Any]:
    """What `read_data` reads, as JSON values."""
    written: dict[str, Any] = {} if data.start is None else {"start": write_time(data.start)}
    if series := write_samples(data.samples):
        written["series"] = series
    if data.tables and (names := sorted(declared.keys() & data.tables.sizes.keys())):
        written["tables"] = {name: list(_rows(data.tables, name, declared[name])) for name in names}
    return written


def write_samples(samples: Samples) -> dict[str, dict[float, float | str]]:
    times = list(map(write_time, samples.times.tolist()))
    points = zip(samples.values.tolist(), samples.stale.tolist(), strict=True)
    values = [STALE if stale else write_value(value) for value, stale in points]
    edges = samples.offsets.tolist()
    return {
        format_labels(labels): dict(zip(times[first:end], values[first:end], strict=True))
        for labels, first, end in zip(samples.labels, edges, edges[1:], strict=False)
    }


def write_time(time: int) -> float:
    return time / SECOND if time % SECOND else time // SECOND


def write_value(value: float) -> float | str:
    """YAML's own spellings of NaN and infinity are not Prometheus's."""
    return value if np.isfinite(value) else format_value(value)


def _rows(tables: Database, name: str, table: Table) -> Iterator[dict[str, str]]:
    texts = ", ".join(
        # A time with no zone would be read in its column's.
        f"CAST({quoted(column)} AS VARCHAR)" + " || 'Z'" * facts.type.startswith("TIMESTAMP")
        for column, facts in table.columns.items()
    )
    for row in tables.rows(f"SELECT {texts} FROM {stored(name)}")[1]:
        cells = zip(table.columns, row, strict=True)
        yield {column: cell for column, cell in cells if cell is not None}

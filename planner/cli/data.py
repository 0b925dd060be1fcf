"""What `planner run` runs on: the files that `--data` names, a server, or generated data."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from planner.analysis.selections import selections_in
from planner.cli.running import tell
from planner.cli.signals import run_requests
from planner.data.openmetrics import read_files
from planner.data.tables.loading import make_tables, read_tables
from planner.errors import InputError
from planner.frontend.sql.tokens import unquoted
from planner.ir.expr import ValueType
from planner.ir.selection import Selection
from planner.ir.time import SECOND
from planner.ir.workload import Workload
from planner.runtime.labels import Labels, format_labels, selects
from planner.runtime.parameters import require_bound
from planner.runtime.samples import Samples
from planner.runtime.tables.database import Database
from planner.runtime.tables.limits import SqlLimits
from planner.runtime.tables.streams import Streams

if TYPE_CHECKING:
    from planner.backends.prometheus.stats.access import Access

_TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".parquet"})


@dataclass(frozen=True, slots=True)
class Data:
    samples: Samples
    tables: Database | None

    def limited(self, workload: Workload, limits: SqlLimits) -> "Data":
        """SQL that reads no table needs a database too."""
        if not any(query.expr.type is ValueType.TABLE for query in workload.queries):
            return self
        tables = self.tables or make_tables({}, {})
        tables.limit(limits)
        return Data(self.samples, tables)

    def period(self, workload: Workload) -> tuple[int, int] | None:
        """From the oldest sample or row to the newest. Those of tables go up to a whole second."""
        times = self.samples.times
        ends = [int(times.min()), int(times.max())] if len(times) else []
        if self.tables:
            streams = Streams(self.tables)
            rows = (streams.period(each) for each in _selections(workload) if each.rows)
            ends += [time + -time % SECOND for period in rows for time in period]
        return (min(ends), max(ends)) if ends else None


@dataclass(frozen=True, slots=True)
class DataFiles:
    metrics: Sequence[Path]
    tables: dict[str, list[Path]]

    @property
    def paths(self) -> list[Path]:
        return [*self.metrics, *(path for paths in self.tables.values() for path in paths)]

    def read(self, workload: Workload, nan_is_stale: bool | None = None) -> Data:
        """`nan_is_stale` is None where the user has not said."""
        selections = [selection for selection in _selections(workload) if not selection.rows]

        def is_stale(labels: Labels, dumped: bool) -> bool:
            if nan_is_stale is None and dumped and any(selects(s, labels) for s in selections):
                raise InputError(
                    f"{format_labels(labels)} has NaN, which a dump prints both for a staleness "
                    "marker and for a value. Give --nan stale, as suits most scraped series, or "
                    "--nan value"
                )
            return bool(nan_is_stale)

        return Data(
            read_files(self.metrics, is_stale) if self.metrics else Samples.empty(),
            self._read_tables(workload) if self.tables else None,
        )

    def _read_tables(self, workload: Workload) -> Database:
        times = defaultdict[str, set[str]](set)
        for selection in _selections(workload):
            if selection.rows and selection.metric:
                times[selection.metric].add(unquoted(selection.rows.time))
        return read_tables(workload.facts.tables, self.tables, times, _warn)


@dataclass(frozen=True, slots=True)
class ServerData:
    access: "Access"

    def read(self, workload: Workload, start: int, end: int) -> Data:
        from planner.backends.prometheus.reading import read_server

        return Data(run_requests(read_server(workload, self.access, start, end, _warn)), None)


def server_data(address: str, workload: Workload) -> ServerData:
    from planner.backends.prometheus.stats.access import access_to

    access = access_to(address, os.environ)
    if tables := [selection.metric for selection in _selections(workload) if selection.rows]:
        raise InputError(f"--prometheus has no table {tables[0]}. Run the SQL apart, with --data")
    require_bound(workload)
    return ServerData(access)


def _warn(message: str) -> None:
    tell(f"warning: {message}")


def data_files(arguments: Sequence[str], workload: Workload) -> DataFiles:
    """Each argument is TABLE=PATH, or a PATH whose use the workload leaves in no doubt."""
    selections = _selections(workload)
    names = sorted({selection.metric or "" for selection in selections if selection.rows})
    reads_metrics = any(not selection.rows for selection in selections)
    # A table that is declared and not read may be given too, so that one command suits any query.
    known = {*names, *workload.facts.tables}
    metrics, unnamed, tables = [], [], defaultdict[str, list[Path]](list)
    for argument in arguments:
        name, equals, rest = argument.partition("=")
        path = Path(argument)
        if equals and (table := _table_named(name, known)):
            tables[table].append(Path(rest).expanduser())
        elif equals and name.replace(".", "_").isidentifier() and not os.path.lexists(path):
            read = f"it reads {', '.join(names)}" if names else "it has no SQL"
            raise InputError(f"--data {argument}: the workload reads no table {name}; {read}")
        elif not names or (
            reads_metrics and _TABLE_SUFFIXES.isdisjoint(map(str.lower, path.suffixes))
        ):
            metrics.append(path)
        else:
            unnamed.append(path)
    for table, path in _assigned(unnamed, names, known, set(tables)):
        tables[table].append(path)
    if missing := [name for name in names if name not in tables]:
        raise InputError(
            f"there is no data for the table {missing[0]}. Add --data {missing[0]}=PATH"
        )
    if reads_metrics and not metrics:
        raise InputError("there is no data for the metrics. Add --data PATH, of OpenMetrics text")
    return DataFiles(metrics, {name: tables[name] for name in tables if name in names})


def _table_named(name: str, tables: Collection[str]) -> str | None:
    """By its whole name, or else by its name without its schema."""
    name = name.lower()
    fitting = [table for table in tables if table.endswith(f".{name}")]
    return name if name in tables else fitting[0] if len(fitting) == 1 else None


def _assigned(
    paths: Sequence[Path], read: Sequence[str], known: Collection[str], given: Collection[str]
) -> list[tuple[str, Path]]:
    """The tables of the files that are given without one."""
    named = {path: _table_named(path.name.partition(".")[0], known) for path in paths}
    if all(named.values()) and set(read) <= {*given, *named.values()}:
        return [(named[path] or "", path) for path in paths]
    if len(read) == 1:
        return [(read[0], path) for path in paths]
    if len(paths) == 1 and not given and not named[paths[0]]:
        _warn(f"{paths[0]} is read as each of the tables {', '.join(read)}")
        return [(table, paths[0]) for table in read]
    if paths:
        raise InputError(
            f"--data {paths[0]}: the workload reads the tables {', '.join(read)}. Say which this "
            f"is, as in --data {read[0]}={paths[0]}. One file may be given for several"
        )
    return []


def _selections(workload: Workload) -> list[Selection]:
    return selections_in(*(query.expr for query in workload.queries))

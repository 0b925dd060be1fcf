"""`views.sql`, `backfill.sql` and `drop.sql`.

No comment or message holds a semicolon or a quote, since some clients split a script at those.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from planner.backends.clickhouse.options import Backfill, Options
from planner.backends.clickhouse.views import View
from planner.frontend.clickhouse.blocks import Block
from planner.frontend.clickhouse.parsing import string
from planner.frontend.clickhouse.printing import identifier
from planner.frontend.clickhouse.storage import APPEND_ONLY, StoredTable

HEADER = "-- Written by planner export."
MARKER = "_planner_inserted_late"
_WAIT = 3
"""The most seconds that ClickHouse lets `sleep` take."""
_VIEWS = f"""\
{HEADER} Run this first. It is harmless to run it again.
-- Each view counts every later insert, whatever its timestamps. For the rows that are already in
-- the tables, run backfill.sql before any query reads a view.
-- A view does not follow deletes, updates or dropped partitions. After one, backfill again."""
_BACKFILL = f"""\
{HEADER} Run this after views.sql, one copy at a time, and stop at the first error.
-- Each view is built anew beside the one in use, and takes its place when it is whole. Inserts and
-- merges may go on. If this is interrupted, run it again from the top. A repeat is harmless."""
_METHODS = {
    Backfill.SNAPSHOT: """\
-- POPULATE takes a snapshot of the parts and starts the view under one lock, so each row is in the
-- snapshot or is seen by the view, and never both.""",
    Backfill.MARKER: f"""\
-- While this runs, each table has the hidden column {MARKER}, which is 0 for the
-- rows inserted before a certain statement and 1 for those after. The view counts the ones, and an
-- INSERT the zeros.""",
}
_DROP = f"{HEADER} Put the original queries back first. No row of your tables is touched."


@dataclass(frozen=True, slots=True)
class Scripts:
    views: Sequence[View]
    options: Options

    def files(self) -> dict[str, str]:
        method = _METHODS[self.options.method]
        return {
            "views.sql": _script(_VIEWS, self._create()),
            "backfill.sql": _script(f"{_BACKFILL}\n{method}", self._backfill()),
            "drop.sql": _script(_DROP, self._drop()),
        }

    def source(self, view: View, block: Block) -> str:
        """What the block reads the view as. It must see the same shards as the original did."""
        table = block.rows.table
        return identifier(
            *table.written[:-1], view.name if table.cluster else self.local_name(view)
        )

    def local_name(self, view: View) -> str:
        return f"{view.name}_local" if self.options.cluster else view.name

    def _local(self, view: View, suffix: str = "") -> str:
        return identifier(*view.table.name[:-1], self.local_name(view) + suffix)

    @property
    def _on(self) -> str:
        cluster = self.options.cluster
        if not cluster:
            return ""
        return f" ON CLUSTER {cluster if identifier(cluster) == cluster else string(cluster)}"

    @property
    def _tables(self) -> dict[tuple[str, ...], list[View]]:
        names = dict.fromkeys(view.table.name for view in self.views)
        return {name: [view for view in self.views if view.table.name == name] for name in names}

    def _create(self) -> Iterator[str]:
        for views in self._tables.values():
            yield _table_check(views)
            for view in views:
                yield self._view(view, f"IF NOT EXISTS {self._local(view)}")
                for database in view.databases if self.options.cluster else ():
                    name = f"IF NOT EXISTS {identifier(*database, view.name)}"
                    yield self._distributed(name, (*view.table.name[:-1], self.local_name(view)))

    def _view(self, view: View, name: str, populate: str = "", condition: str = "") -> str:
        is_replicated = view.table.definition.engine.startswith("Replicated")
        storage = view.storage("Replicated" * is_replicated + "AggregatingMergeTree")
        select = _select(view, identifier(*view.table.name), condition)
        return f"CREATE MATERIALIZED VIEW {name}{self._on}\n{storage}\n{populate}AS {select}"

    def _distributed(self, name: str, local: tuple[str, ...]) -> str:
        cluster, database = string(self.options.cluster), _database(local)
        engine = f"Distributed({cluster}, {database}, {string(local[-1])}, rand())"
        return f"CREATE TABLE {name}{self._on} AS {identifier(*local)}\nENGINE = {engine}"

    def _backfill(self) -> Iterator[str]:
        for name, views in self._tables.items():
            match self.options.method:
                case Backfill.SNAPSHOT:
                    yield _snapshot_check(views[0].table)
                    for view in views:
                        yield self._drop_view(view, "_next")
                        yield self._view(view, self._local(view, "_next"), populate="POPULATE ")
                        yield from self._swap(view)
                case Backfill.MARKER:
                    yield from self._by_marker(identifier(*name), views)

    def _by_marker(self, table: str, views: Sequence[View]) -> Iterator[str]:
        alter, waits = (
            f"ALTER TABLE {table}{self._on}",
            "SETTINGS alter_sync = 2, mutations_sync = 2",
        )
        yield from self._clean(views)
        yield f"{alter} DROP COLUMN IF EXISTS {MARKER} {waits}"
        yield f"{alter} ADD COLUMN {MARKER} UInt8 MATERIALIZED 0 {waits}"
        yield from self._wait(views[0].table)
        # A part without the column would take on the next default too.
        yield f"{alter} MATERIALIZE COLUMN {MARKER} {waits}"
        for view in views:
            yield self._view(view, self._local(view, "_next"), condition=f"{MARKER} = 1")
        yield f"{alter} MODIFY COLUMN {MARKER} UInt8 MATERIALIZED 1 {waits}"
        yield from self._wait(views[0].table)
        for view in views:
            yield from self._insert_earlier_rows(view)
            unfiltered = f"MODIFY QUERY\n{_select(view, table)}"
            yield f"ALTER TABLE {self._local(view, '_next')}{self._on} {unfiltered}"
            yield from self._swap(view)
        yield from self._wait(views[0].table)
        yield f"{alter} DROP COLUMN {MARKER} {waits}"

    def _insert_earlier_rows(self, view: View) -> Iterator[str]:
        table, target = identifier(*view.table.name), self._local(view, "_next")
        settings = "insert_deduplicate = 0"
        if self.options.cluster:
            database = view.table.name[:-1]
            table, target = self._local(view, "_from"), self._local(view, "_to")
            yield self._distributed(table, view.table.name)
            yield self._distributed(target, (*database, f"{self.local_name(view)}_next"))
            # One replica of each shard then reads and writes its own rows.
            settings += ", parallel_distributed_insert_select = 2"
        yield f"INSERT INTO {target}\n{view.select(table, f'{MARKER} = 0')}\nSETTINGS {settings}"
        yield from self._drop_passages(view)

    def _wait(self, table: StoredTable) -> Iterator[str]:
        """For the inserts that began before the last statement ended."""
        processes = "system.processes"
        if cluster := self.options.cluster:
            processes = f"clusterAllReplicas({string(cluster)}, system.processes)"
        yield f"SELECT sleep({_WAIT})"
        cause = "An insert is still running. When it has ended, go on from this statement"
        yield (
            f"SELECT throwIf(count() > 0, {string(cause)})\nFROM {processes}\n"
            f"WHERE query_kind IN ('Insert', 'AsyncInsertFlush') AND elapsed >= {_WAIT}"
        )
        if table.definition.engine.startswith("Replicated"):
            yield f"SYSTEM SYNC REPLICA{self._on} {identifier(*table.name)} LIGHTWEIGHT"

    def _swap(self, view: View) -> Iterator[str]:
        yield f"EXCHANGE TABLES {self._local(view)} AND {self._local(view, '_next')}{self._on}"
        yield self._drop_view(view, "_next")

    def _drop_view(self, view: View, suffix: str = "") -> str:
        return f"DROP VIEW IF EXISTS {self._local(view, suffix)}{self._on}"

    def _drop_passages(self, view: View) -> Iterator[str]:
        for suffix in ("_from", "_to") if self.options.cluster else ():
            yield f"DROP TABLE IF EXISTS {self._local(view, suffix)}{self._on}"

    def _clean(self, views: Sequence[View]) -> Iterator[str]:
        """What an interrupted backfill may have left."""
        for view in views:
            yield from self._drop_passages(view)
            yield self._drop_view(view, "_next")

    def _drop(self) -> Iterator[str]:
        for name, views in self._tables.items():
            yield from self._clean(views)
            for view in views:
                for database in view.databases if self.options.cluster else ():
                    yield f"DROP TABLE IF EXISTS {identifier(*database, view.name)}{self._on}"
                yield self._drop_view(view)
            if self.options.method is Backfill.MARKER:
                yield f"ALTER TABLE {identifier(*name)}{self._on} DROP COLUMN IF EXISTS {MARKER}"


def _script(comment: str, statements: Iterator[str]) -> str:
    return "\n\n".join([comment, *(f"{statement};" for statement in statements)]) + "\n"


def _select(view: View, table: str, condition: str = "") -> str:
    """A number computed from a LowCardinality column is LowCardinality too."""
    computes = not all(key.is_column for key in view.rollup.keys)
    settings = "\nSETTINGS allow_suspicious_low_cardinality_types = 1" * computes
    return view.select(table, condition) + settings


def _database(name: tuple[str, ...]) -> str:
    return string(name[0]) if name[1:] else "currentDatabase()"


def _table_check(views: Sequence[View]) -> str:
    """The files may be out of date, or may have given no DDL at all."""
    table = views[0].table
    declared = table.definition
    engines = [e for e in APPEND_ONLY if not e.startswith("Replicated") or e == declared.engine]
    database, name = _database(table.name), string(table.name[-1])
    tests = [
        f"database = {database} AND name = {name}",
        f"engine IN ({', '.join(map(string, engines))})",
    ]
    tests += [] if declared.has_ttl else ["engine_full NOT LIKE '% TTL %'"]
    for time in sorted({view.rollup.time for view in views if view.rollup.time}):
        kind = f"= toTypeName(defaultValueOfTypeName({string(time.type)}))"
        tests.append(
            f"(database, name) IN (SELECT database, table FROM system.columns\n"
            f"        WHERE database = {database} AND table = {name} "
            f"AND name = {string(time.name)}\n"
            f"        AND type {kind if time.type else 'LIKE ' + string('%DateTime%')})"
        )
    shown = re.sub(r"[^\w. ]", "_", ".".join(table.name))
    cause = f"{shown} is not here, or its engine, TTL or time column is not as the files say"
    where = "\n    AND ".join(tests)
    return f"SELECT throwIf(count() = 0, {string(cause)})\nFROM system.tables\nWHERE {where}"


def _snapshot_check(table: StoredTable) -> str:
    cause = (
        "This script needs ClickHouse 26.8 or later and an Atomic database, "
        "or POPULATE could miss inserts. Export again with --backfill marker"
    )
    return (
        f"SELECT throwIf(count() = 0, {string(cause)})\n"
        "FROM system.settings\n"
        "WHERE name = 'materialized_views_populate_atomically' AND value = '1'\n"
        f"    AND (SELECT engine FROM system.databases WHERE name = {_database(table.name)})"
        " IN ('Atomic', 'Overlay')"
    )

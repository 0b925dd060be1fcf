"""`planner stats --clickhouse`: each table's rate, and the distinct values of its keys."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from planner.backends.clickhouse.server import RefusedQuery, Server, connect
from planner.backends.facts_file import Fact, Tree, facts_text, measured_fact, period_text
from planner.backends.prometheus.stats.access import Access
from planner.backends.prometheus.stats.replies import ServerError
from planner.errors import InputError
from planner.frontend.clickhouse.blocks import Block
from planner.frontend.clickhouse.declining import Cause
from planner.frontend.clickhouse.lowering import analysis_of
from planner.frontend.clickhouse.parsing import parse_expression, string
from planner.frontend.clickhouse.printing import identifier
from planner.frontend.clickhouse.storage import StoredTable
from planner.importers.loader import load_document
from planner.importers.settings import Declared
from planner.ir.facts import Table
from planner.ir.rollups import DAY_SECONDS, Key, occupied
from planner.ir.time import SECOND
from planner.ir.workload import Workload


@dataclass(slots=True)
class Survey:
    sources: dict[str, Tree] = field(default_factory=dict)
    statements: list[str] = field(default_factory=list)
    """Those that create the tables that no file declares."""
    warnings: list[str] = field(default_factory=list)

    def file(self, end: int, window: int, *, as_json: bool) -> tuple[str, list[str]]:
        """Its text, and warnings."""
        schema = {"dialect": Fact("clickhouse"), "sql": Fact(";\n".join(self.statements))}
        other = {"schema": schema} if self.statements else None
        period = period_text(end, window)
        text, overridden = facts_text(self.sources, period, as_json=as_json, other=other)
        return text, [*self.warnings, *overridden]


async def survey(
    workload: Workload,
    access: Access,
    *,
    end: int,
    window: int,
    timeout: int,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Survey:
    found, declared = Survey(), workload.provenance.declared.get("sources", {})
    assert isinstance(declared, Mapping)
    try:
        async with connect(access, timeout) as server:
            tables = await _with_undeclared(server, workload, found)
            readers: dict[str, list[Block]] = defaultdict(list)
            for query in workload.queries:
                for block in analysis_of(query, tables).blocks:
                    readers[block.rows.table.key].append(block)
            for done, (name, blocks) in enumerate(sorted(readers.items())):
                progress(done, len(readers))
                measuring = _Measuring(server, blocks, found.warnings)
                try:
                    facts = await measuring.facts(end // SECOND, window, declared.get(name, {}))
                except RefusedQuery as error:
                    found.warnings.append(f"cannot measure `{name}`: {error}")
                else:
                    found.sources[name] = facts
    except ServerError as error:
        raise InputError(f"cannot measure: {error}") from None
    if not found.sources and not found.statements:
        cause = "no query aggregates a table in a way that a view could; `planner export` says why"
        raise InputError("\n  ".join(["nothing was measured:", *(found.warnings or [cause])]))
    return found


async def _with_undeclared(server: Server, workload: Workload, found: Survey) -> dict[str, Table]:
    """The tables, with those that only the server knows. Other engines' DDL may hold a password."""
    tables, asked = dict(workload.facts.tables), set[str]()
    while names := _undeclared(workload, tables) - asked:
        asked |= names
        for name in sorted(names):
            node = parse_expression(name)
            database = string(node.qualifier[0]) if node.qualifier else "currentDatabase()"
            answer = await server.ask(
                f"SELECT create_table_query FROM system.tables WHERE database = {database} "
                f"AND name = {string(node.name)} AND match(engine, 'MergeTree$|^Distributed$')"
            )
            statements = [str(row[0]) for row in answer.rows]
            if not statements:
                found.warnings.append(f"the server has no MergeTree or Distributed table {name}")
            found.statements += [text for text in statements if text not in found.statements]
        if found.statements:
            schema = {"dialect": "clickhouse", "sql": ";\n".join(found.statements)}
            document = {"schema": schema, "deployment": {"engine": "clickhouse"}}
            queries = [{"sql": "SELECT 1", "dialect": "clickhouse"}]
            tables |= load_document({**document, "queries": queries}).facts.tables
    return tables


def _undeclared(workload: Workload, tables: Mapping[str, Table]) -> set[str]:
    declined = (
        error for query in workload.queries for error in analysis_of(query, tables).declined
    )
    return {error.detail for error in declined if error.cause is Cause.UNDECLARED}


def population(seen: int, sample: int, rows: int) -> int:
    """How many values a key has in all, if a sample of the rows showed that many. A window sees
    every city, but few of the users.

    >>> population(20, 5000, 10**6), population(5000, 5000, 10**6)
    (20, 1000000)
    >>> round(population(3161, 5000, 10**6), -2)  # 5,000 draws of 5,000 miss 1/e of them.
    5000
    """
    counts = range(max(1, seen), max(rows, seen, 1))
    return counts.start + bisect_left(
        counts, seen - 0.5 * (seen < sample), key=lambda n: occupied(n, sample)
    )


@dataclass(frozen=True, slots=True)
class _Measuring:
    server: Server
    blocks: Sequence[Block]
    warnings: list[str]

    @property
    def _table(self) -> StoredTable:
        return self.blocks[0].rows.table

    async def facts(self, end: int, window: int, given: Declared) -> Tree:
        dimensions = (d for block in self.blocks for d in block.reading.dimensions)
        keys = sorted({key for d in dimensions for key in (d.whole, *d.parts) if not key.is_date})
        (rows,) = await self._numbers(["count()"])
        length, within = max(1, window // SECOND), self._within
        count, distinct = await self._counts(keys, within(end, length)) if rows else (0, {})
        if rows and not count and (seconds := self._seconds()):
            (end,) = await self._numbers([f"max({seconds})"])
            self.warnings.append(
                f"`{self._table.key}` has no row in the window, so its newest are used"
            )
            count, distinct = await self._counts(keys, within(end, length))
        if not count:
            self.warnings.append(f"`{self._table.key}` has no rows to measure")
            return {"type": Fact("table")}

        facts: dict[str, Fact | Tree] = {"type": Fact("table")}
        facts["rows"] = measured_fact(rows, given.get("rows"))
        if self._seconds():
            length = self._whole_days(length) if self._is_by_date else length
            rate = float(f"{count / length:.4g}")
            facts["rows_per_second"] = measured_fact(rate, given.get("rows_per_second"))
        columns, expressions = dict[str, Tree](), dict[str, Fact]()
        for key, seen in distinct.items():
            values = population(seen, count, rows)
            if key.is_column:
                name = parse_expression(key.sql).name.lower()
                known = given.get("columns", {}).get(name, {}).get("distinct")
                columns[name] = {"distinct": measured_fact(values, known)}
            else:
                known = given.get("expressions", {}).get(key.sql)
                expressions[key.sql] = measured_fact(values, known)
        return facts | {k: v for k, v in (("columns", columns), ("expressions", expressions)) if v}

    async def _counts(self, keys: Sequence[Key], condition: str) -> tuple[int, dict[Key, int]]:
        """Of the rows, and of the values of each key that the server will count."""
        values = {key: f"uniq(tuple({key.sql}))" for key in keys}  # In a tuple, NULL is a value.
        try:
            count, *distinct = await self._numbers(["count()", *values.values()], condition)
            return count, dict(zip(keys, distinct, strict=True))
        except RefusedQuery:
            (count,), found = await self._numbers(["count()"], condition), dict[Key, int]()
        for key in keys if count else ():
            try:
                (found[key],) = await self._numbers([values[key]], condition)
            except RefusedQuery as error:
                self.warnings.append(f"cannot measure {key.sql} in `{self._table.key}`: {error}")
        return count, found

    async def _numbers(self, aggregates: Sequence[str], condition: str = "1") -> list[int]:
        table = identifier(*self._table.written)
        answer = await self.server.ask(
            f"SELECT {', '.join(aggregates)} FROM {table} WHERE {condition}"
        )
        try:
            ((*cells,),) = answer.rows
            return [int(cell or 0) for cell, _ in zip(cells, aggregates, strict=True)]
        except (ValueError, TypeError):
            raise ServerError("the server's reply is not one row of counts") from None

    @property
    def _time(self) -> tuple[str, int] | None:
        """The column that most of the queries go by, and its `ticks`, which are -1 for a date."""
        readings = [block.reading for block in self.blocks]
        times = Counter((identifier(r.time.name), r.time.ticks) for r in readings if r.time)
        dates = Counter(
            (d.whole.sql, -1) for r in readings for d in r.dimensions if d.whole.is_date
        )
        declared = self._table.facts.columns.get(self._table.facts.time_column)
        own = [(identifier(declared.declared.name), 0)] if declared and declared.declared else []
        return next(iter([time for time, _ in (times or dates).most_common(1)] + own), None)

    @property
    def _is_by_date(self) -> bool:
        return self._time is not None and self._time[1] < 0

    def _seconds(self) -> str:
        if not self._time:
            return ""
        name, ticks = self._time
        return f"intDiv({name}, {ticks})" if ticks > 0 else f"toInt64(toDateTime({name}))"

    @staticmethod
    def _whole_days(length: int) -> int:
        return -(-length // DAY_SECONDS) * DAY_SECONDS

    def _within(self, end: int, length: int) -> str:
        if not self._time:
            return "1"
        name, ticks = self._time
        if self._is_by_date:  # Today is not over.
            last, days = f"toDate(toDateTime({end}))", self._whole_days(length) // DAY_SECONDS
            return f"{name} >= {last} - {days} AND {name} < {last}"
        first, last = (
            str(t * ticks) if ticks else f"toDateTime({max(0, t)})" for t in (end - length, end)
        )
        return f"{name} > {first} AND {name} <= {last}"

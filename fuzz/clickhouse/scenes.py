"""A case as a user's files, with the table and the rows that they are about."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fuzz.case import Case, Document
from fuzz.clickhouse.queries import VARIABLES
from fuzz.clickhouse.tables import Hits
from fuzz.queries.rows import generated_rows
from planner.backends.clickhouse.filling import at_instant, filled
from planner.checking.engines.engine import cell_text
from planner.checking.engines.schema import create_table
from planner.frontend.sql.dialects import Dialect
from planner.ir.template import Template
from planner.ir.time import HOUR, MINUTE, SECOND
from planner.ir.workload import Workload

BATCHES = 4
_FREE = {"clickhouse_read_view": 0, "clickhouse_write_value": 0, "clickhouse_write_part": 0}
"""With these prices, and a fast table, nearly every query that can read a view does."""
_RATE = 1e9
_ZOOMS = ((24 * HOUR, MINUTE), (80 * HOUR, 2 * HOUR), (HOUR, 7 * SECOND), (10 * MINUTE, 200))


@dataclass(frozen=True, slots=True)
class Scene:
    ddl: str
    inserts: Sequence[str]
    """`BATCHES` statements."""
    files: Callable[[Path], list[Path]]
    """It writes them into a folder. The first has the queries."""
    now: int


def over_hits(case: Case) -> Scene:
    table, now, plugin = Hits(**case.extra["table"]), case.extra["now"], case.extra["plugin"]
    queries = case.workload["queries"]
    # With dear states, the widest pane that is allowed is the cheapest.
    prices = _FREE | ({"clickhouse_merge_state": 1e5} if case.extra["width"] == "widest" else {})
    facts = {"sources": {"hits": {"rows_per_second": _RATE}}, "deployment": {"unit_costs": prices}}

    def files(folder: Path) -> list[Path]:
        script = "".join(f"-- name: {query['id']}\r\n{query['sql']};\r\n" for query in queries)
        texts = (
            {"board.json": _dashboard(queries, plugin, table)} if plugin else {"all.sql": script}
        )
        return _written(
            folder, texts | {"facts.json": json.dumps(facts), "ddl.sql": table.statement()}
        )

    inserts = [table.insert(now, batch * 150, 150) for batch in range(BATCHES)]
    return Scene(table.statement(), inserts, files, now * SECOND)


def over_events(case: Case, workload: Workload) -> Scene:
    """Its tables have no DDL: the export has only `sources` to go by."""
    now = case.data.start + MINUTE
    tables = {name: dict(table.columns) for name, table in workload.facts.tables.items()}
    ddl = (text for name in tables for text in create_table(name, tables[name], Dialect.CLICKHOUSE))
    rows = generated_rows(workload, case.data, now)

    def inserts(batch: int) -> Iterator[str]:
        for name, columns in tables.items():
            cells = ([row[column] for column in columns] for row in rows[name][batch::BATCHES])
            if lines := "\n".join(json.dumps(row, default=cell_text) for row in cells):
                yield f"INSERT INTO {name} FORMAT JSONCompactEachRow\n{lines}"

    sources = {
        name: {**facts, "rows_per_second": _RATE, "rows": 1e15}
        for name, facts in case.workload["sources"].items()
    }
    queries = [{**query, "every": "1m"} for query in case.workload["queries"]]
    queries = [
        {key: query[key] for key in ("id", "sql", "dialect", "every") if key in query}
        for query in queries
    ]
    document = {"sources": sources, "queries": queries, "deployment": {"unit_costs": _FREE}}
    return Scene(
        ";\n".join(ddl),
        ["\0".join(inserts(batch)) for batch in range(BATCHES)],
        lambda folder: _written(folder, {"workload.json": json.dumps(document)}),
        now,
    )


def as_sent(text: str, template: Template | None, now: int) -> list[str]:
    """At two times or, for a panel, at several zooms and for other values of its variables."""
    if template is None:
        return [at_instant(text, time) for time in (now, now - now % HOUR)]
    sent = []
    for number, (span, step) in enumerate(_ZOOMS):
        values = template.values_at(now - span + 250 * number, now, step)
        for spelling in values if number % 2 else ():
            name = "$" + spelling.strip("${}").partition(":")[0]
            values[spelling] = VARIABLES[1].get(name, values[spelling])
        sent.append(at_instant(filled(text, template, values), now))
    return sent


def _written(folder: Path, texts: dict[str, str]) -> list[Path]:
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode())
    return [folder / name for name in texts]


def _dashboard(queries: Sequence[Document], plugin: str, table: Hits) -> str:
    kind = "TIMESTAMP" if table.ticks else "DATETIME64" if "64" in table.time_type else "DATETIME"
    options = {"table": "hits", "dateTimeColDataType": "ts", "dateTimeType": kind}
    options |= {"dateColDataType": "day"} if table.partitioned else {}
    panels = [
        {
            "id": number,
            "datasource": {"type": plugin, "uid": "main"},
            "targets": [{"refId": "A", "rawSql": query["sql"], "query": query["sql"], **options}],
        }
        for number, query in enumerate(queries, 1)
    ]
    saved: dict[str, object] = {name[1:]: value for name, value in VARIABLES[0].items()}
    saved |= {"city": ["Oslo", "Lima"], "column": "city"}
    variables = [
        {
            "name": name,
            "type": "custom",
            "multi": name == "city",
            "includeAll": False,
            "current": {"value": value},
        }
        for name, value in saved.items()
    ]
    times = {"refresh": "1m", "time": {"from": "now-24h", "to": "now"}}
    return json.dumps(
        {"uid": "board", **times, "panels": panels, "templating": {"list": variables}}
    )

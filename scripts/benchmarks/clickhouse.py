"""What exported views save a dashboard on ClickHouse, and what they cost its inserts.

    python -m scripts.benchmarks.clickhouse [--rows 10000000]
    python -m scripts.benchmarks.clickhouse --prices

It runs chdb in this process, on one thread, and times are the process's CPU. It exits 1 if a query
gives other rows, or reads over a tenth as many. `--prices` measures the `clickhouse_*` unit costs.
"""

import argparse
import asyncio
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from time import process_time

from fuzz.clickhouse.server import Session, new_database, serving
from planner.backends.clickhouse.choosing import Choice, choose
from planner.backends.clickhouse.comparing import difference
from planner.backends.clickhouse.filling import at_instant
from planner.backends.clickhouse.options import Options
from planner.backends.clickhouse.server import access_to
from planner.backends.clickhouse.stats import survey
from planner.importers.loader import load_with_files
from planner.ir.deployment import Engine
from planner.ir.time import HOUR, MINUTE, SECOND
from planner.ir.workload import Workload
from planner.optimizer.pipeline import Planner
from planner.report.plain import columns, figure

NOW = 1_710_330_443
BATCH = 100_000
TABLE = """CREATE TABLE requests (
    ts DateTime, service LowCardinality(String), status UInt16, user_id UInt64, bytes UInt32,
    latency Float64
) ENGINE = MergeTree ORDER BY ts"""
QUERIES = {
    "count": "SELECT count() FROM requests WHERE {day} AND status = 404",
    "by service": "SELECT service, count(), sum(bytes) FROM requests WHERE {half} GROUP BY service",
    "average": "SELECT service, avg(latency) FROM requests WHERE {day} GROUP BY service",
    "extremes": "SELECT min(latency), max(latency) FROM requests WHERE {half} AND status = 200",
    "error share": "SELECT countIf(status >= 500) / count() FROM requests WHERE {day}",
    "slow bytes": "SELECT service, sumIf(bytes, latency > 900) FROM requests WHERE {half} "
    "GROUP BY service",
    "by hour": "SELECT toStartOfHour(ts) AS t, service, avg(latency) FROM requests WHERE {day} "
    "GROUP BY t, service ORDER BY t, service",
    "by 5 minutes": "SELECT toStartOfFiveMinutes(ts) AS t, status, count() FROM requests "
    "WHERE {half} GROUP BY t, status ORDER BY t, status",
    "by minute": "SELECT toStartOfMinute(ts) AS t, sum(bytes) FROM requests WHERE {half} "
    "AND service = 'service 3' GROUP BY t ORDER BY t",
}
WINDOWS = {
    "day": "ts > now() - INTERVAL 1 DAY",
    "half": "ts >= now() - INTERVAL 12 HOUR AND ts <= now()",
}


def insert(first: int, count: int, table: str = "requests") -> str:
    """Each batch has rows from all over the last 25 hours."""
    return f"""INSERT INTO {table} SELECT {NOW} - cityHash64(number, 1) % 90000,
        'service ' || toString(cityHash64(number, 2) % 10),
        [200, 200, 200, 200, 301, 404, 500][cityHash64(number, 3) % 7 + 1],
        cityHash64(number, 4) % 1000000, cityHash64(number, 5) % 100000,
        cityHash64(number, 6) % 100000 / 100 FROM numbers({first}, {count})"""


def cpu(session: Session, statements: Iterable[str]) -> float:
    """In milliseconds."""
    started = process_time()
    for statement in statements:
        session.send(statement)
    return (process_time() - started) * SECOND


def best(session: Session, statement: str) -> float:
    return min(cpu(session, [statement]) for _ in range(3))


def exported(session: Session, folder: Path) -> Choice:
    """As a user would: with facts from `planner stats`."""

    def load(*paths: Path) -> Workload:
        engine = Engine.CLICKHOUSE
        return load_with_files(paths, strict=True, dialect="clickhouse", engine=engine)[0]

    texts = (f"-- name: q{n}\n{text.format(**WINDOWS)}" for n, text in enumerate(QUERIES.values()))
    (script := folder / "dashboard.sql").write_text(";\n".join((TABLE, *texts)))
    with serving(session.database) as url:
        access = access_to(url, {}, "")
        found = asyncio.run(
            survey(load(script), access, end=NOW * SECOND, window=HOUR, timeout=MINUTE)
        )
    (facts := folder / "facts.yaml").write_text(found.file(NOW * SECOND, HOUR, as_json=False)[0])
    return choose(load(script, facts), Planner(), Options())


def dashboard(session: Session, rows: int) -> bool:
    session.send(TABLE)
    cpu(session, (insert(first, min(BATCH, rows - first)) for first in range(0, rows, BATCH)))
    with tempfile.TemporaryDirectory() as folder:
        choice = exported(session, Path(folder))
    scripts = choice.scripts.files()
    session.run(scripts["views.sql"] + scripts["backfill.sql"])
    names = [view.name for view in choice.scripts.views]
    session.run(";".join(f"OPTIMIZE TABLE {name} FINAL" for name in ("requests", *names)))
    print(f"{rows:,} rows, in {', '.join(names) or 'no view'}")

    table, passed = [["query", "rows read", "after", "fewer", "CPU ms", "after", "less"]], True
    for title, query in zip(QUERIES, choice.workload.queries, strict=True):
        new = choice.text(query.id) if query.id in choice.reads else query.text
        old, new = at_instant(query.text, NOW * SECOND), at_instant(new, NOW * SECOND)
        original, answer = session.ask(old), session.ask(new)
        if problem := difference(original, answer):
            print(f"{title}: {problem}")
        read, fewer = original.rows_read, original.rows_read / answer.rows_read
        passed = passed and not problem and fewer >= 10
        before, after = best(session, old), best(session, new)
        numbers = (fewer, before, after, before / after)
        table.append([title, f"{read:,}", f"{answer.rows_read:,}", *map(figure, numbers)])
    print("\n".join(columns(table, right=range(1, 7))))

    session.run("CREATE TABLE plain AS requests")
    for order, recent in (("in no order", "90000"), ("of the last minute", "60")):
        times = [
            cpu(
                session, (insert(n * BATCH, BATCH, name).replace("90000", recent) for n in range(4))
            )
            for name in ("plain", "requests")
        ]
        print(f"Inserts of {BATCH:,} rows {order} take {times[1] / times[0]:.2f} times the CPU.")
    return passed


def prices(session: Session) -> None:
    rows = 2_000_000
    session.run(f"{TABLE}; {insert(0, rows)}; OPTIMIZE TABLE requests FINAL")
    floor = best(session, "SELECT count() FROM requests WHERE ts = 0 GROUP BY service")
    scan = best(
        session, "SELECT count() FROM requests WHERE NOT ignore(service, status, bytes, latency)"
    )
    aggregates = "count{0}(), sum{0}(bytes), avg{0}(latency), max{0}(latency)"
    fold = best(session, f"SELECT {aggregates.format('')} FROM requests GROUP BY service, status")
    states = ", ".join(
        f"{call} AS s{n}" for n, call in enumerate(aggregates.format("State").split(", "))
    )
    select = f"SELECT toStartOfMinute(ts) AS t, service, status, {states}"
    engine = "ENGINE = AggregatingMergeTree ORDER BY (t, service, status)"
    session.run(
        f"CREATE TABLE rollup {engine} AS {select}, uniqExactState(user_id) AS users FROM requests "
        "GROUP BY t, service, status; OPTIMIZE TABLE rollup FINAL"
    )
    groups = int(session.ask("SELECT count() FROM rollup").rows[0][0])
    merges = "SELECT countMerge(s0), sumMerge(s1), avgMerge(s2), maxMerge(s3) FROM"
    merge = best(session, f"{merges} rollup WHERE t > 0 GROUP BY service, status")
    items = best(session, "SELECT uniqExactMerge(users) FROM rollup GROUP BY service, status")
    both = (
        f"{merges} (SELECT * EXCEPT users FROM rollup WHERE t = 0 UNION ALL "
        f"{select} FROM requests WHERE ts = 0 GROUP BY t, service, status) GROUP BY service"
    )

    session.run(
        "CREATE TABLE plain AS requests; CREATE TABLE viewed AS requests; CREATE MATERIALIZED VIEW "
        f"kept {engine} AS {select} FROM viewed GROUP BY t, service, status"
    )

    def added(count: int) -> float:
        """To each insert, with the merges that follow."""
        plain, viewed = (
            cpu(session, [*(insert(n * count, count, name) for n in range(20)), *merged])
            for name, merged in (("plain", []), ("viewed", ["OPTIMIZE TABLE kept FINAL"]))
        )
        return (viewed - plain) / 20

    part, batch = added(1), added(10_000)
    for name, price in {
        "scan_value": (scan - floor) / rows / 4,
        "fold_value": (fold - scan) / rows / 6,
        "merge_state": (merge - floor) / groups / 7,
        "merge_item": (items - floor) / rows,
        "read_view": best(session, both) - floor,
        "write_value": (batch - part) / 9_000 / 7,
        "write_part": part,
    }.items():
        print(f"clickhouse_{name}: {price:.2g}")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--prices", action="store_true")
    arguments = parser.parse_args()
    with new_database() as session:
        if arguments.prices:
            prices(session)
            return 0
        return 0 if dashboard(session, arguments.rows) else 1


if __name__ == "__main__":
    sys.exit(main())

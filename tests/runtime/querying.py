"""Tables and SQL workloads for tests, with no files."""

from dataclasses import replace
from decimal import Decimal
from functools import cache
from random import Random

from planner.data.tables.loading import make_tables
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.lowering import lower_source
from planner.ir.deployment import Deployment
from planner.ir.facts import Column, Facts, Table
from planner.ir.workload import Query, SqlSource, Workload
from planner.runtime.engine import run
from planner.runtime.errors import EvaluationError
from planner.runtime.samples import Samples
from tests.runtime.running import every

NO_SAMPLES = Samples.empty()
SCHEDULE = every(20)


def table(**columns):
    """Its time column is `ts`, if it has one."""
    return Table({name: Column(kind) for name, kind in columns.items()}, "ts" * ("ts" in columns))


TABLES = {
    "t": replace(
        table(
            ts="TIMESTAMP",
            city="TEXT",
            code="INT",
            ok="BOOLEAN",
            x="DOUBLE",
            n="BIGINT",
            price="DECIMAL(9, 2)",
        ),
        rows_per_second=10_000,
    ),
    "cities": table(city="TEXT", land="TEXT"),
}


@cache
def sample_tables():
    """Three minutes of rows, many of them on or beside a multiple of ten seconds."""
    random = Random(1)

    def row():
        time = random.randrange(0, 180_000, 10_000) + random.choice([-1, 0, 0, 1, 4321])
        city = random.choices(["Oslo", "Rome", "", "'", "Łódź\n", "Nuuk"], [9, 6, 2, 2, 2, 0.5])[0]
        cells = [
            time,
            city,
            random.choice([200, 200, 404, 500]),
            random.random() < 0.7,
            None if city == "Nuuk" else random.choice([random.gauss(3, 10), 0.0, -0.0]),
            random.randrange(-5, 30),
            Decimal(random.randrange(-100, 10_000)).scaleb(-2),
        ]
        return [None if random.random() < 0.08 else cell for cell in cells]

    cities = [("Oslo", "NO"), ("Rome", "IT"), ("Bern", "CH"), (None, "?")]
    return make_tables(TABLES, {"t": [row() for _ in range(400)], "cities": cities})


def sql_workload(*texts, tables=TABLES, schedule=SCHEDULE, target=None, **deployment):
    """The queries are q0, q1 and so on, in DuckDB's dialect."""
    source = SqlSource(Dialect.DUCKDB.value)
    queries = (
        Query(f"q{n}", text, lower_source(text, source, tables), schedule, target, sql=source)
        for n, text in enumerate(texts)
    )
    return Workload(tuple(queries), Facts(tables=tables), Deployment(**deployment))


def outcomes(plan, tables, start, end):
    """Each evaluation's rows, or its error's text, by query and second."""
    return {
        (each.query, each.time // 1000): (
            str(each.result) if isinstance(each.result, EvaluationError) else each.result.rows
        )
        for each in run(plan, NO_SAMPLES, start * 1000, end * 1000, tables)
    }

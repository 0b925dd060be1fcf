"""ClickHouse's `now()` has whole seconds, whenever a query is evaluated."""

import pytest

from planner import Planner
from planner.compile.split import compile_plan
from planner.data.tables.loading import make_tables
from planner.importers import load_document
from planner.runtime.engine import run
from planner.runtime.samples import Samples

NOON = 1_728_043_200_000


@pytest.mark.parametrize("late", [0, 1, 999])
@pytest.mark.parametrize("raw_retained", [True, False])
def test_an_evaluation_between_two_seconds_reads_the_window_of_the_earlier(late, raw_retained):
    sql = "SELECT sum(v) FROM t WHERE ts >= now() - INTERVAL 60 SECOND AND ts < now()"
    table = {"type": "table", "time_column": "ts", "columns": {"ts": "DateTime", "v": "UInt8"}}
    workload = load_document(
        {
            "sources": {"t": table},
            "deployment": {"raw_retained": raw_retained},
            "queries": [{"sql": sql, "dialect": "clickhouse", "every": "1m"}],
        }
    )
    rows = [(NOON - 61_000, 1), (NOON - 60_000, 2), (NOON - 1000, 4), (NOON, 8)]
    tables = make_tables(workload.facts.tables, {"t": rows})
    plan = compile_plan(Planner().plan(workload).plan)
    (answer,) = run(plan, Samples.empty(), NOON + late, NOON + late, tables)
    assert list(answer.result.rows) == [(2 + 4,)]

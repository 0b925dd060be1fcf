"""Only a declared time column means that later rows have not arrived."""

from datetime import UTC, datetime

import pytest

from planner import operators as op
from planner.checking.answers import check
from planner.checking.generated import generate
from planner.compile.split import compile_plan
from planner.compile.stored import dump_compiled, load_compiled
from planner.data.tables.loading import make_tables
from planner.importers.loader import load_document
from planner.ir.time import DAY, MINUTE
from planner.optimizer.pipeline import Planner
from planner.runtime.engine import run, run_baseline
from planner.runtime.samples import Samples

NOW = int(datetime(2024, 6, 1, tzinfo=UTC).timestamp()) * 1000
COLUMNS = {"due": "timestamp", "kind": "text", "v": "integer"}
ROWS = [
    (NOW - DAY, "a", 1),
    (NOW - 5 * MINUTE, "a", 2),
    (NOW, "b", 4),
    (NOW + 1, "a", 8),
    ("9999-12-31 00:00:00", "c", 16),
    ("infinity", "c", 32),
    (None, "a", 64),
]
RECENT = "due >= now() - INTERVAL '5 minutes'"


def workload_of(sql, table=None, **more):
    query = {"sql": sql, "dialect": "duckdb", "every": "1m", **more.pop("query", {})}
    source = {"type": "table", "columns": COLUMNS, **(table or {})}
    return load_document({"sources": {"t": source}, "queries": [query], **more})


def stored_plan(workload):
    return load_compiled(
        dump_compiled(compile_plan(Planner().plan(workload).plan)).encode(), "p.json"
    )


def answers(workload, end=NOW):
    """Of the baseline, and of the selected plan once it has been stored and read back."""
    tables = make_tables({"t": workload_of("SELECT * FROM t").facts.tables["t"]}, {"t": ROWS})
    baseline = run_baseline(workload, Samples.empty(), NOW, end, tables)
    planned = run(stored_plan(workload), Samples.empty(), NOW, end, tables)
    rows = [sorted(answer.result.rows) for answer in planned]
    assert rows == [sorted(answer.result.rows) for answer in baseline]
    return rows


@pytest.mark.parametrize(
    ("where", "undeclared", "declared"),
    [
        ("TRUE", 127, 71),
        ("due > now()", 56, None),
        ("due > now() + INTERVAL '1 day'", 48, None),
        (RECENT, 62, 6),
        ("due > now() - INTERVAL '5 minutes'", 60, 4),
        ("due > TIMESTAMP '2024-05-31 12:00:00'", 62, 6),
        ("due >= date_trunc('day', now())", 60, 4),
        ("due > now() - INTERVAL '1 month'", 63, 7),
        (f"{RECENT} AND due < TIMESTAMP '2030-01-01 00:00:00'", 14, 6),
        (f"{RECENT} AND due <= now()", 6, 6),
        (f"{RECENT} AND due <= now() + INTERVAL '1 hour'", 14, 14),
    ],
)
@pytest.mark.parametrize("form", ["sum(v) FROM t WHERE {}", "bit_or(v) FROM t WHERE {}"])
def test_an_undeclared_time_column_hides_no_row(form, where, undeclared, declared):
    sql = f"SELECT {form.format(where)}"
    assert answers(workload_of(sql)) == [[(undeclared,)]]
    assert answers(workload_of(sql, {"time_column": "due"})) == [[(declared,)]]


def test_nor_does_that_of_a_table_that_no_file_declares():
    query = {"sql": "SELECT sum(v) FROM t WHERE due > now()", "dialect": "duckdb", "every": "1m"}
    assert answers(load_document({"queries": [query]})) == [[(56,)]]


@pytest.mark.parametrize("raw_retained", [True, False])
def test_panes_cover_the_rows_up_to_now_and_no_row_counts_twice(raw_retained):
    sql = f"SELECT kind, sum(v) FROM t WHERE {RECENT} GROUP BY kind"
    workload = workload_of(sql, deployment={"raw_retained": raw_retained})
    operators = [node.computation.operator for node in Planner().plan(workload).plan.nodes]
    assert any(isinstance(operator, op.Panes) for operator in operators)
    far = ("c", 48)
    assert answers(workload, NOW + 6 * MINUTE) == [
        [("a", 10), ("b", 4), far],
        *[[("a", 8), ("b", 4), far]] * 5,
        [far],
    ]


def test_a_sketch_takes_later_rows_too():
    sql = f"SELECT quantile_cont(v, 0.9) FROM t WHERE {RECENT}"
    workload = workload_of(sql, query={"accuracy": {"max_error": 0.01}})
    compiled, end = stored_plan(workload), NOW + 3 * MINUTE
    assert any(node.computation.size for node in compiled.plan.nodes)
    tables = generate(workload, NOW, end, budget=5000).tables
    (outcome,) = check(compiled, Samples.empty(), NOW, end, tables)
    assert (outcome.breach, outcome.compared) == (None, 4)

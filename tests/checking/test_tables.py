"""The check of SQL plans: planted faults are caught, and rounding and ties raise no alarm."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from planner.checking.answers import check, judge
from planner.checking.generated import default_period, generate
from planner.compile.split import compile_plan
from planner.data.tables.loading import make_tables
from planner.ir.facts import Column
from planner.ir.target import ErrorKind, Target
from planner.ir.time import EPOCH
from planner.optimizer.pipeline import select_plan
from planner.runtime.engine import compile_baseline, run
from planner.runtime.errors import EvaluationError
from planner.runtime.kernels import panes
from tests.runtime.querying import NO_SAMPLES, TABLES, sample_tables, sql_workload, table
from tests.runtime.running import compiled

OPEN = "ts > now() - INTERVAL 1 MINUTE"
PERIOD = 60_000, 160_000


def tampered(plan, change, tables=None):
    """The check of the first query, with `change` made to each table."""
    tables = tables or sample_tables()
    answers = run(plan, NO_SAMPLES, *PERIOD, tables)
    changed = (replace(each, result=change(each.result)) for each in answers)
    return judge(plan.plan, changed, NO_SAMPLES, *PERIOD, tables)[0]


def with_input(place, change):
    def changed(found):
        inputs = list(found.inputs)
        inputs[place] = change(inputs[place])
        return replace(found, inputs=tuple(inputs))

    return changed


def scaled(place, factor):
    return with_input(place, lambda each: replace(each, values=each.values * factor))


@pytest.mark.parametrize(
    ("change", "account"),
    [
        (scaled(1, 1 + 1e-9), "the plan has"),
        (with_input(0, lambda each: each.take(np.arange(2))), "the plan has nothing"),
        (lambda found: replace(found, rows=found.rows[1:]), "from the same aggregates"),
        (lambda found: replace(found, columns=("a", "b", "c")), "from the same aggregates"),
        (lambda _: EvaluationError("no"), "only the plan fails: no"),
        (lambda found: found.inputs[0], "the plan gives a vector"),
    ],
)
def test_a_planted_fault(change, account):
    text = f"SELECT city, count(*), var_samp(x) FROM t WHERE {OPEN} GROUP BY city"
    assert account in tampered(compile_baseline(sql_workload(text)), change).breach


def test_a_lost_row():
    plan = compile_baseline(sql_workload(f"SELECT * FROM t WHERE {OPEN}"))
    assert tampered(plan, lambda found: found).breach is None
    lose = with_input(0, lambda rows: rows.between(int(rows.times[0]), int(rows.times.max())))
    assert "read different rows" in tampered(plan, lose).breach


@pytest.mark.parametrize("shift", [-1, 1])
def test_generated_rows_show_a_pane_edge_one_millisecond_off(shift, monkeypatch):
    workload = sql_workload(f"SELECT count(*) FROM t WHERE {OPEN}", raw_retained=False)
    plan, (start, end) = compiled(workload), default_period(workload)
    tables = generate(workload, start, end, budget=5000).tables
    assert not check(plan, NO_SAMPLES, start, end, tables)[0].breached
    fill = panes.fill

    def misplaced(store, stream, frame):
        filled = fill(store, stream, replace(frame, times=frame.times + shift))
        return replace(filled, times=frame.times)

    monkeypatch.setattr(panes, "fill", misplaced)
    assert check(plan, NO_SAMPLES, start, end, tables)[0].breached


def test_rounding_that_crosses_a_having_is_no_breach():
    text = f"SELECT city, avg(x) FROM t WHERE {OPEN} GROUP BY city HAVING avg(x) > 3"
    nudged = scaled(0, 1 + 1e-15)
    found = tampered(compile_baseline(sql_workload(text)), lambda t: replace(nudged(t), rows=[]))
    assert (found.breach, found.rounded > 0) == (None, True)


def test_a_tie_under_a_limit_may_go_either_way():
    tables = {"t": table(ts="TIMESTAMP", u="TEXT")}
    rows = make_tables(tables, {"t": [(0, u) for u in "aabbc"]})
    text = "SELECT u, count(*) AS n FROM t GROUP BY u ORDER BY n DESC LIMIT 1"
    plan = compile_baseline(sql_workload(text, tables=tables))

    def choose(u):
        return with_input(0, lambda top: replace(top, labels=((("u", u),),)))

    assert not tampered(plan, choose("b"), rows).breached
    assert tampered(plan, choose("c"), rows).breached


def sketched(text, target, family, tables=TABLES):
    workload = sql_workload(
        text, tables=tables, target=target, raw_retained=False, families=frozenset({family})
    )
    return compile_plan(select_plan(workload))


def test_an_exact_column_beside_an_estimate_is_held_to_be_exact():
    text = f"SELECT quantile_disc(x, 0.5), sum(x) FROM t WHERE {OPEN}"
    plan = sketched(text, Target(0.05, 0.01, ErrorKind.RANK), "kll")
    assert not tampered(plan, lambda found: found).breached
    assert tampered(plan, scaled(1, 1.0001)).breached
    assert tampered(plan, with_input(0, lambda v: replace(v, values=v.values + 20))).breached


def test_an_estimate_may_not_decide_a_row():
    text = f"SELECT city, quantile_disc(x, 0.5) FROM t WHERE {OPEN} GROUP BY city"
    plan, nudged = sketched(text, Target(0.05, 0.01, ErrorKind.RANK), "kll"), scaled(0, 1 + 1e-15)
    assert not tampered(plan, nudged).breached
    found = tampered(plan, lambda each: replace(nudged(each), rows=each.rows[1:]))
    assert "an estimate decides the number of rows" in found.breach


def test_runs_on_one_database_share_what_they_ask_of_its_rows(monkeypatch):
    tables = {"t": table(ts="TIMESTAMP", u="TEXT")}
    rows = make_tables(tables, {"t": [(0, u) for u in "aab"]})
    plan = compile_baseline(sql_workload("SELECT u, count(*) FROM t GROUP BY u", tables=tables))
    first = check(plan, NO_SAMPLES, 0, 0, rows)
    monkeypatch.delattr(type(rows), "arrays")
    assert check(plan, NO_SAMPLES, 0, 0, rows) == first


@pytest.mark.parametrize("family", ["hll", "kmv", "univmon"])
def test_a_distinct_count_may_miss_its_bound_but_not_by_far(family):
    columns = {"ts": Column("TIMESTAMP"), "u": Column("INT", distinct=1e6, nullable=False)}
    tables = {"t": replace(TABLES["t"], columns=columns)}
    rows = make_tables(tables, {"t": [(8 * u, u) for u in range(20_000)]})
    text = f"SELECT count(DISTINCT u) FROM t WHERE {OPEN}"
    plan = sketched(text, Target(0.1, 0.01, ErrorKind.RELATIVE), family, tables)
    honest = tampered(plan, lambda found: found, rows)
    assert (honest.breach, honest.beyond) == (None, 0)
    assert 0 < honest.observed <= honest.bound

    def off_by(factor):
        """Each window has 7,500 values."""
        return with_input(0, lambda v: replace(v, values=np.full((1, 1), 7500 * factor)))

    near = tampered(plan, off_by(1 + 1.1 * honest.bound), rows)
    assert (near.breach, near.beyond) == (None, 6)
    for factor in (0.7, 1.3, 0, np.nan):
        assert "too far past the bound" in tampered(plan, off_by(factor), rows).breach


def test_an_l2_norm_that_is_always_far_off():
    text = f"SELECT sqrt(sum(c * c)) FROM (SELECT count(*) AS c FROM t WHERE {OPEN} GROUP BY n)"
    plan = sketched(text, Target(0.05, 0.01, ErrorKind.RELATIVE), "univmon")
    assert not tampered(plan, lambda found: found).breached
    assert "too far past the bound" in tampered(plan, scaled(0, 1.5)).breach


def generated(text, tables=TABLES, seed=0):
    workload = sql_workload(text, tables=tables)
    start, end = default_period(workload)
    return workload, generate(workload, start, end, seed, budget=20_000).tables, start


def test_generated_rows_have_nulls_edges_and_what_filters_name():
    _, tables, start = generated(
        f"SELECT city, avg(x) FROM t WHERE {OPEN} AND code IN (418, 451) AND price > 1234.5 "
        "AND city LIKE 'Ber%' GROUP BY city"
    )
    edge = EPOCH + timedelta(milliseconds=start)
    for test in (
        "code = 418 AND price > 1234.5 AND city LIKE 'Ber%'",
        "code NOT IN (418, 451) AND price = 1234.5",
        *(f"{column} IS NULL" for column in TABLES["t"].columns),
        *(f"ts = TIMESTAMP '{edge}' + to_milliseconds({step})" for step in (-1, 0, 1)),
        "city = ''",
        "x < 0",
    ):
        assert tables.rows(f"FROM t WHERE {test}")[1], test


def test_generated_rows_have_a_group_with_no_values():
    _, tables, _ = generated(f"SELECT city, avg(x) FROM t WHERE {OPEN} GROUP BY city")
    assert tables.rows("SELECT city FROM t GROUP BY city HAVING count(x) = 0")[1]


def test_generated_rows_keep_to_the_facts_and_the_seed():
    columns = {
        "ts": Column("TIMESTAMP", nullable=False),
        "x": Column("REAL", non_negative=True, nullable=False),
        "small": Column("TINYINT", distinct=3),
    }
    declared = {"t": replace(TABLES["t"], columns=columns)}
    text = f"SELECT sum(x) FROM t WHERE {OPEN} AND x > -1 AND small < 1000"
    first, again, other = (generated(text, declared, seed)[1] for seed in (1, 1, 2))
    assert not first.rows("FROM t WHERE ts IS NULL OR x IS NULL OR x < 0")[1]
    assert first.rows("SELECT count(DISTINCT small) FROM t")[1] == [(3,)]
    assert first.rows("FROM t") == again.rows("FROM t") != other.rows("FROM t")


def test_a_window_may_reach_back_before_the_calendar():
    _, tables, _ = generated("SELECT count(*) FROM t WHERE ts > now() - INTERVAL 2000000 DAY")
    assert tables.sizes == {"t": 2000}


def test_a_table_that_is_not_declared_gets_the_columns_that_are_used():
    text = f"SELECT host, sum(load) FROM t WHERE {OPEN} AND zone = 'eu' GROUP BY host"
    workload, tables, start = generated(text, {})
    (answer,) = run(compile_baseline(workload), NO_SAMPLES, start, start, tables)
    assert len(answer.result.rows) > 1

"""Whatever plan is selected gives the baseline's answers and the baseline's failures."""

import random

import pytest

from planner.ir.deployment import UnitCosts
from planner.ir.schedule import Maintenance
from planner.runtime.engine import run, run_baseline
from planner.runtime.errors import EvaluationError
from tests.runtime.running import (
    STALE,
    cells,
    compiled,
    compiled_simply,
    every,
    samples_of,
    stretches,
    workload_of,
)


def random_samples(draw):
    series = {}
    for name in ("a i=1 z=x", "a i=2 z=x", "a i=3 z=y", "b i=1 z=x", "b i=3 z=y"):
        times = sorted(draw.sample(range(draw.randrange(300), 1200), 150))
        series[name] = {t: STALE if draw.random() < 0.05 else draw.randrange(9) for t in times}
    # For a while, `on(z) b` is ambiguous.
    born = draw.randrange(400, 1100)
    series["b i=2 z=x"] = {born: 1, born + draw.randrange(1, 30): STALE}
    return samples_of(series)


def random_query(draw, depth, future):
    length = draw.choice([10, 20, 45, 60, 120])
    offset = draw.choice(["", "", "", " offset 15s", " offset 1m", *future])
    function = draw.choice(["sum_over_time", "increase", "max_over_time", "changes"])
    if not depth:
        return draw.choice([f"a{offset}", f"{function}(a[{length}s]{offset})"])
    inner = random_query(draw, depth - 1, future)
    subquery = f"{function}(({inner})[{length}s:{draw.choice([5, 10, 15, 30])}s]{offset})"
    return draw.choice(
        [subquery, subquery, f"sum by (z) ({inner})", f"({inner}) * on(z) group_left b"]
    )


def random_workload(draw):
    raw_retained = draw.random() < 0.5
    future = [" offset -20s", " @ 700", " @ end()"] if raw_retained else []
    shared = random_query(draw, draw.randrange(3), future)
    texts = [shared, f"sum_over_time(({shared})[90s:10s])", random_query(draw, 2, future)]
    schedules = [
        every(draw.choice([10, 30, 60]), draw.choice([0, 5, None])),
        every(draw.choice([25, 60]), None, span=200, step=draw.choice([10, 40])),
    ]
    prices = UnitCosts(
        keep_byte_second=draw.choice([1e-9, 1e-7, 1e-5]), ingestion_weight=draw.choice([0.1, 1, 9])
    )
    queries = [(text, draw.choice(schedules)) for text in texts]
    return workload_of(*queries, raw_retained=raw_retained, unit_costs=prices)


def assert_agree(workload, plan, samples, data):
    start, end = 703_000, 900_000
    pairs = zip(
        run(plan, data, start, end), run_baseline(workload, samples, start, end), strict=True
    )
    for got, wanted in pairs:
        assert (got.query, got.time, type(got.result)) == (
            wanted.query,
            wanted.time,
            type(wanted.result),
        )
        if not isinstance(wanted.result, EvaluationError):
            assert got.result.times.tolist() == wanted.result.times.tolist()
            for step in range(len(wanted.result.times)):
                assert cells(got.result, step) == pytest.approx(cells(wanted.result, step))


@pytest.mark.parametrize("seed", range(20))
def test_random_workload(seed):
    draw = random.Random(seed)
    workload, samples = random_workload(draw), random_samples(draw)
    assert_agree(workload, compiled(workload), samples, stretches(samples, draw.choice([7, 400])))


def test_upkeep_contexts_that_feed_each_other():
    query = "sum(sum_over_time(a[1m]))"
    for step in (20, 30, 20):
        query = f"sum_over_time({query}[4m:{step}s])"
    workload = workload_of((query, every(20)), raw_retained=False)
    plan = compiled_simply(workload)
    contexts = [node.placement.context for node in plan.plan.nodes]
    feeds = {
        (contexts[each], reader)
        for reader, node in zip(contexts, plan.plan.nodes, strict=True)
        for each in node.inputs
        if isinstance(reader, Maintenance) and contexts[each] != reader
    }
    assert any((reader, writer) in feeds for writer, reader in feeds)
    samples = random_samples(random.Random(0))
    assert_agree(workload, plan, samples, stretches(samples, 50))

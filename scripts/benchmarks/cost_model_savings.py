"""Are the savings real? Measured CPU of selected plans, their baselines and Prometheus.

    scripts/run python scripts/benchmarks/cost_model_savings.py [--prometheus none|dashboards|all]

Plans are selected with the default unit costs. Prometheus gets the same samples, backfilled, and
its answers are compared with both plans'. It needs Linux, `prometheus` and `promtool`. The output
is Markdown.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import httpx
import numpy as np

from planner import plan_cost, select_plan
from planner.checking.calibration.arrivals import Arrivals
from planner.checking.calibration.steady import START, history_of, measure
from planner.compile.split import compile_plan
from planner.importers import load_document, load_workload
from planner.ir.time import SECOND
from planner.runtime.engine import compile_baseline
from planner.runtime.labels import label_set

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT))  # for the tests' Prometheus


def _document(queries, **defaults):
    series = 1000  # What the planner assumes of a metric with no facts, as is 15 s.
    labels = {"job": 4, "code": 5, "instance": series // 20}
    counter = {"type": "counter", "series": series, "sample_interval": "15s", "labels": labels}
    buckets = counter | {"labels": {"job": 4, "le": 10, "instance": series // 40}}
    gauge = counter | {"type": "gauge", "series": series // 5}
    gauge["labels"] = {"job": 4, "instance": series // 20}
    return {
        "sources": {"requests_total": counter, "seconds_bucket": buckets, "memory_bytes": gauge},
        "defaults": defaults,
        "queries": [{"promql": each} for each in queries],
    }


def _burning(factor, *windows):
    return " and ".join(
        f'sum by (job) (rate(requests_total{{code="500"}}[{window}]))'
        f" / sum by (job) (rate(requests_total[{window}])) > {factor} * 0.001"
        for window in windows
    )


def workloads():
    for case in ("dashboard", "burn-rate"):
        yield f"`corpus/{case}/base.yaml`", load_workload([ROOT / "corpus" / case / "base.yaml"])
    panels = [
        "sum by (job) (rate(requests_total[5m]))",
        'sum by (job) (rate(requests_total{code="500"}[5m]))'
        " / sum by (job) (rate(requests_total[5m]))",
        "histogram_quantile(0.99, sum by (job, le) (rate(seconds_bucket[5m])))",
        "histogram_quantile(0.5, sum by (job, le) (rate(seconds_bucket[5m])))",
        "max by (job) (memory_bytes)",
    ]
    dashboard = _document(panels, every="30s", range={"span": "6h", "step": "30s"})
    yield "Five panels over 6 hours", load_document(dashboard)
    alerts = [
        _burning(14.4, "1h", "5m"),
        _burning(6, "6h", "30m"),
        _burning(3, "1d", "2h"),
        _burning(1, "3d", "6h"),
    ]
    yield "Four burn-rate alerts up to 3 days", load_document(_document(alerts, every="1m"))


def cells(vector):
    """By labels and time."""
    rows, steps = np.nonzero(vector.present)
    places = zip(rows.tolist(), vector.times[steps].tolist(), strict=True)
    keys = [(vector.labels[row], time) for row, time in places]
    return dict(zip(keys, vector.values[rows, steps].tolist(), strict=True))


def require_equal(found, expected, what):
    """A plan that is quick because it does nothing must not pass."""
    if not expected or found.keys() != expected.keys():
        raise SystemExit(f"{what}: {len(found)} values, and {len(expected)} in the baseline")
    np.testing.assert_allclose([found[key] for key in expected], [*expected.values()], rtol=1e-6)


def cpu_seconds(server):
    """To the nearest 10 ms."""
    metrics = httpx.get(f"{server.url}/metrics", trust_env=False).text
    return float(re.search(r"^process_cpu_seconds_total (.+)$", metrics, re.MULTILINE)[1])


def refresh_on_prometheus(workload, data, expected):
    """The server's CPU milliseconds for all the queries once, with no ingestion."""
    from tests.prometheus.server import serving

    def ask(server, query):
        now, ranged = START // SECOND, query.schedule.range
        if ranged is None:
            return server("query", query=query.text, time=now)
        start, step = now - ranged.span // SECOND, ranged.step // SECOND
        return server("query_range", query=query.text, start=start, end=now, step=step)

    samples = data.between(START - history_of(workload), START)
    with tempfile.TemporaryDirectory() as folder, serving(samples, Path(folder)) as server:
        for query in workload.queries:
            found = {
                (label_set(series["metric"]), time * SECOND): float(value)
                for series in ask(server, query)["data"]["result"]
                for time, value in series.get("values") or [series["value"]]
            }
            require_equal(found, expected[query.id], f"Prometheus, {query.id}")
        spent = []
        for _ in range(3):
            began = cpu_seconds(server)
            for query in workload.queries:
                ask(server, query)
            spent.append(cpu_seconds(server) - began)
    return 1000 * min(spent)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument(
        "--prometheus",
        choices=["none", "dashboards", "all"],
        default="dashboards",
        help="what to time on it; to backfill all takes some minutes",
    )
    given = parser.parse_args()
    print("CPU milliseconds for one evaluation of every query:\n")
    print("| Workload | Baseline | Plan | Share | Modelled share | Prometheus |")
    print("|---|---|---|---|---|---|")
    for name, workload in workloads():
        data, plan, baseline = Arrivals(workload), select_plan(workload), compile_baseline(workload)
        # The plan's rounds are long, so that work which it does only now and then is in each.
        quick = measure(compile_plan(plan), data, rounds=3, evaluations=60)
        slow = measure(baseline, data, rounds=5)
        expected = {answer.query: cells(answer.result) for answer in slow.answers}
        for query, answer in zip(workload.queries, quick.answers, strict=True):
            require_equal(cells(answer.result), expected[query.id], f"{name}, {query.id}")
        seconds = workload.queries[0].schedule.every / SECOND
        theirs = "-"
        ranged = workload.queries[0].schedule.range is not None
        if given.prometheus == "all" or (ranged and given.prometheus == "dashboards"):
            theirs = f"{refresh_on_prometheus(workload, data, expected):,.0f}"
        print(
            f"| {name} | {slow.cpu * seconds:,.1f} | {quick.cpu * seconds:.2f} "
            f"| {quick.cpu / slow.cpu:.1%} | {plan_cost(plan) / plan_cost(baseline.plan):.1%} "
            f"| {theirs} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

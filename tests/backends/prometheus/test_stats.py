"""`planner stats` recovers the facts of data that was backfilled into a real Prometheus."""

import json
from itertools import product

import numpy as np
import pytest
import yaml

from planner import load_workload
from planner.cardinality import Estimator
from planner.ir.selection import Matcher, MatchOp
from planner.runtime.labels import label_set
from planner.runtime.samples import Samples
from tests.backends.prometheus.stats_command import END, stats
from tests.building import command
from tests.prometheus.server import serving

AWKWARD = 'it\'s "a\\b" # é: {x}\n😀'


def rising(step):
    return step % 100


def wavering(step):
    return 5 + step % 2


def every_series():
    """Each one's labels, value at a step, interval, and first and last second before the end."""
    for job, instance, code in product(("api", "web"), "abc", ("200", "500")):
        labels = {"job": job, "instance": job + instance, "code": code}
        yield "requests_total", labels, rising, 15, 3000, 0
    yield "requests_total", {"job": "old", "zone": "gone"}, rising, 15, 9000, 7200
    for room in "abcd":
        yield "temperature", {"room": room}, wavering, 60, 3000, 0
    yield "disk_used", {}, rising, 30, 3000, 0
    yield "queue_count", {}, wavering, 30, 3000, 0
    yield "debt_total", {}, lambda step: step - 50, 30, 3000, 0
    for name in ("idle_total", "flat", "flat_but_rated"):
        yield name, {}, lambda step: 7, 30, 3000, 0
    yield "once", {}, rising, 30, 100, 100
    yield "rare", {}, rising, 1200, 3400, 1000
    for pod in range(5):
        yield "churning", {"pod": f"p{pod}"}, wavering, 10, 600 * (pod + 1), 600 * pod
    yield "mixed", {"job": "fast"}, wavering, 10, 3000, 0
    for instance in "abc":
        yield "mixed", {"job": "slow", "instance": instance}, wavering, 30, 3000, 0
    for job, instance in product("abcde", "12"):
        yield "many_jobs", {"job": job, "instance": instance}, wavering, 30, 3000, 0
    for job, interval, first in (("quick", 5, 3000), ("rare", 120, 3000), ("young", 30, 90)):
        yield "many_jobs", {"job": job}, wavering, interval, first, 0
    for value in (AWKWARD, "plain"):
        labels = {"path": value, "job": value, "inf": value, "without": "1", "null": "1"}
        yield "sum", labels, wavering, 20, 3000, 0
    yield "job:requests:rate5m", {"job": "api"}, wavering, 120, 3000, 0


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    labels, rows = [], []
    for row, (name, others, value, interval, first, last) in enumerate(every_series()):
        labels.append(label_set({"__name__": name, **others}))
        for step, time in enumerate(range(END - first, END - last + 1, interval)):
            jitter = -(step * 7 % 5)
            rows.append((row, time * 1000 + jitter, value(step)))
    series, times, values = map(np.array, zip(*rows, strict=True))
    samples = Samples.gather(labels, series, times, values.astype(float))
    with serving(samples, tmp_path_factory.mktemp("server"), prefix="/behind/a/proxy") as server:
        yield server


def workload(folder, *queries, **sections):
    path = folder / "workload.yaml"
    path.write_text(yaml.safe_dump({"queries": [{"promql": q} for q in queries], **sections}))
    return path


def measure(server, folder, *queries, flags=()):
    """The sources that are written, once they have loaded beside the workload."""
    path, out = workload(folder, *queries), folder / "facts.yaml"
    stats(path, "--prometheus", server.url, "--out", out, *flags)
    load_workload([path, out], strict=True)
    return yaml.safe_load(out.read_text("utf-8"))["sources"]


def test_the_command_recovers_the_facts_and_a_plan_uses_them(server, tmp_path):
    path = workload(
        tmp_path,
        'sum by (job) (rate(requests_total{code="500"}[5m]))',
        'requests_total{code=~"2..", job!="web"} or requests_total{code="404"}',
        "avg(temperature) or absent(missing)",
    )
    done = command("stats", path, "--prometheus", server.url + "/", "--at", END, "--window", "1h")
    assert done.returncode == 0
    assert "written as `series: 0`: missing\n" in done.stderr
    assert yaml.safe_load(done.stdout)["sources"] == {
        "missing": {"series": 0},
        "requests_total": {
            "type": "counter",
            "series": 12,
            "sample_interval": "15s",
            "labels": {"code": 2, "instance": 6, "job": 2},
            "selectors": {'{code="500"}': 6, '{code=~"2..",job!="web"}': 3, '{code="404"}': 0},
        },
        "temperature": {
            "type": "gauge",
            "series": 4,
            "sample_interval": "1m",
            "labels": {"room": 4},
        },
    }
    (tmp_path / "facts.yaml").write_text(done.stdout)
    read = load_workload([tmp_path])
    assert read.facts.metrics["", "requests_total"][0].series == 12
    assumed = {name for each in read.provenance.assumptions for name in each.subjects}
    assert assumed & {"missing", "requests_total", "temperature"} == set()
    assert read.facts.metrics["", "missing"][0].series == 1


def test_a_type_is_inferred_from_name_and_use_unless_samples_refute_it(server, tmp_path):
    types = {
        "disk_used": "gauge",
        "requests_total": "counter",
        "queue_count": "gauge",
        "debt_total": "gauge",
        "idle_total": "counter",
        "flat": "gauge",
        "flat_but_rated": "counter",
    }
    sources = measure(server, tmp_path, *types, "rate(flat_but_rated[5m])")
    assert {name: source["type"] for name, source in sources.items()} == types


def test_intervals_hold_for_rare_short_lived_and_mixed_series(server, tmp_path):
    sources = measure(server, tmp_path, "once", "rare", 'churning{pod=~"p[34]"}', "mixed")
    intervals = {name: source.get("sample_interval") for name, source in sources.items()}
    # One series every 10 s and three every 30 s give 12 samples a minute, as four every 20 s do.
    assert intervals == {"once": None, "rare": "20m", "churning": "10s", "mixed": "20s"}
    assert sources["churning"]["labels"] == {"pod": 5}
    assert sources["churning"]["selectors"] == {'{pod=~"p[34]"}': 2}
    assert sources["mixed"]["labels"] == {"instance": 3, "job": 2}


def test_the_fastest_and_slowest_jobs_are_found_however_small(server, tmp_path):
    assert (
        "longest_sample_interval"
        not in measure(server, tmp_path, "mixed", "many_jobs", "flat")["flat"]
    )
    metrics = load_workload([tmp_path]).facts.metrics
    spreads = [metrics["", name][0].sample_intervals for name in ("mixed", "many_jobs", "flat")]
    assert spreads == [(10_000, 30_000), (5_000, 120_000), (30_000, 30_000)]


@pytest.mark.parametrize(
    ("flags", "series"),
    [
        (("--window", "15m"), 2),
        (("--window", "10m", "--at", END - 2700), 1),
        (("--at", "2001-01-01T00:00:00Z"), 0),
    ],
)
def test_only_the_window_counts(server, tmp_path, flags, series):
    assert measure(server, tmp_path, "churning", flags=flags)["churning"]["series"] == series


@pytest.mark.parametrize("name", ["facts.yaml", "facts.json"])
def test_awkward_names_and_values_stay_text(server, tmp_path, name):
    counts = {
        Matcher("path", MatchOp.EQUAL, AWKWARD): 1,
        Matcher("path", MatchOp.NOT_EQUAL, "\x00\x85\u2028\ufffd\U000e0001"): 2,
        Matcher("path", MatchOp.REGEX, "|".join(["plain", *map(str, range(900))])): 1,
        Matcher("a.b: #c", MatchOp.EQUAL, "x"): 0,
    }
    escaped = {m: "".join(f"\\U{ord(c):08x}" for c in m.value) for m in counts}
    spelled = [f'{json.dumps(m.label)}{m.op}"{value}"' for m, value in escaped.items()]
    path = workload(tmp_path, *(f'{{"sum",{each}}}' for each in spelled), '{"no: \\"such\\" #"}')
    stats(path, "--prometheus", server.url, "--out", tmp_path / name)
    (source,) = load_workload([tmp_path], strict=True).facts.metrics["", "sum"]
    assert source.selectors == {frozenset([matcher]): n for matcher, n in counts.items()}
    assert source.labels == {"path": 2, "job": 2, "inf": 2, "without": 1, "null": 1, "a.b: #c": 1}
    assert source.sample_interval == 20_000


def test_a_selector_with_variables_is_measured_by_its_other_matchers(server, tmp_path):
    expr = 'sum by (rack) (requests_total{instance="$instance", code="500", cluster="$cluster"})'
    dashboard = {
        "uid": "d",
        "templating": {"list": [{"name": n, "type": "query"} for n in ("instance", "cluster")]},
        "panels": [{"id": 1, "type": "stat", "targets": [{"refId": "A", "expr": expr}]}],
    }
    (tmp_path / "d.json").write_text(json.dumps(dashboard))
    text = stats(tmp_path, "--prometheus", server.url).stdout
    source = yaml.safe_load(text)["sources"]["requests_total"]
    assert source["selectors"] == {'{code="500"}': 6}
    assert source["labels"] == {"cluster": 1, "code": 2, "instance": 6, "job": 2, "rack": 1}
    assert "rack: 1  # on no series" in text


def test_a_recorded_metric_keeps_its_estimate_until_the_server_has_it(server, tmp_path):
    (tmp_path / "rules.yml").write_text(
        "groups:\n- name: g\n  rules:\n"
        "  - {record: 'job:requests:rate5m', expr: 'sum by (job) (rate(requests_total[5m]))'}\n"
        "  - {record: 'new:requests', expr: 'sum by (instance) (requests_total)'}\n"
        "  - {alert: A, expr: 'job:requests:rate5m > 1 or new:requests > 1'}\n"
    )
    stats(tmp_path, "--prometheus", server.url, "--out", tmp_path / "facts.yaml")
    metrics = load_workload([tmp_path]).facts.metrics
    assert [metrics["", name][0].series for name in ("job:requests:rate5m", "new:requests")] == [
        1,
        6,
    ]


def test_declared_facts_win_and_an_earlier_output_is_replaced(server, tmp_path):
    query, out = (
        'requests_total{code="500", job="api"} + requests_total{job="web"}',
        tmp_path / "f.yml",
    )
    workload(tmp_path, query, "flat")
    stats(tmp_path, "--prometheus", server.url, "--out", out)
    first = out.read_text()
    stats(tmp_path, "--prometheus", server.url, "--out", out)
    assert out.read_text() == first
    elsewhere = stats(tmp_path, "--prometheus", server.url, "--out", tmp_path / "g.yml")
    assert "already declare every fact" in elsewhere.stderr
    load_workload([tmp_path], strict=True)
    (tmp_path / "g.yml").unlink()

    # These contradict the earlier output, which is among the FILEs.
    own = {"series": 5, "labels": {"job": 4}, "selectors": {"{job='api', code='500'}": 1}}
    whole = {"type": "counter", "series": 1, "sample_interval": "30000ms"}
    workload(tmp_path, query, "flat", sources={"requests_total": own, "flat": whole})
    done = stats(tmp_path, "--prometheus", server.url, "--out", out)
    assert "requests_total.series is 5 (measured 12)" in done.stderr
    assert "sample_interval" not in done.stderr
    (source,) = load_workload([tmp_path], strict=True).facts.metrics["", "requests_total"]
    assert (source.series, source.labels) == (5, {"job": 4, "code": 2, "instance": 6})
    assert list(source.selectors.values()) == [1]


def test_a_file_of_the_user_is_never_replaced(server, tmp_path):
    workload(tmp_path, "flat")
    (own := tmp_path / "facts.yaml").write_text(text := "sources: {flat: {series: 3}}\n")
    done = stats(tmp_path, "--prometheus", server.url, "--out", own, fails=True)
    assert "would overwrite this input" in done.stderr
    assert own.read_text() == text
    done = stats(workload(tmp_path, "flat"), "--prometheus", server.url, "--out", own, fails=True)
    assert "did not write this file" in done.stderr
    assert own.read_text() == text


def test_what_one_server_cannot_measure_is_named(server, tmp_path):
    queries = [
        {"promql": "flat", "datasource": "eu"},
        {"metricsql": 'temperature + {a="1" or b="2"}'},
        {"sql": "SELECT count(*) FROM flows", "dialect": "duckdb"},
    ]
    (tmp_path / "w.yaml").write_text(yaml.safe_dump({"queries": queries}))

    def sources(*flags):
        done = stats(tmp_path, "--prometheus", server.url, *flags)
        return list(yaml.safe_load(done.stdout)["sources"]), done.stderr

    names, said = sources()
    assert names == ["flat", "temperature"]
    for words in ("2 datasources (default, eu)", "not measured: flows", '{a="1" or b="2"}'):
        assert words in said
    assert sources("--datasource", "eu")[0] == ["flat"]
    assert sources("--datasource", "default")[0] == ["temperature"]
    done = stats(tmp_path, "--prometheus", server.url, "--datasource", "us", fails=True)
    assert "choose from default, eu" in done.stderr


def test_selectors_that_name_no_metric_are_measured_and_priced(server, tmp_path):
    flat, slow, none = '{__name__=~"flat.*|idle_total"}', '{job="slow"}', '{__name__=~"no|such"}'
    everything = '{__name__=~".+"}'
    queries = flat, slow, none, f"count by (__name__) ({everything})"
    sources = measure(server, tmp_path, *queries)
    # These three differ only in their names.
    assert (sources[flat]["series"], sources[flat]["labels"]) == (3, {"__name__": 3})
    assert sources[flat]["sample_interval"] == sources[slow]["sample_interval"] == "30s"
    assert sources[none] == {"series": 0}
    recent = [name for name, *_, last in every_series() if last < 3600]
    assert sources[everything]["series"] == len(recent)
    read = load_workload([tmp_path])
    estimator = Estimator(read.facts)
    estimates = [estimator.shape(query.expr).series for query in read.queries]
    assert estimates == [3, 3, 1, len(set(recent))]
    assert not any("series" in assumption.facts for assumption in read.provenance.assumptions)


def test_a_metric_that_one_server_lacks_takes_the_facts_of_another(server, tmp_path):
    path = workload(tmp_path, "temperature")
    stats(path, "--prometheus", server.url, "--out", tmp_path / "a.yml", "--at", END - 10**6)
    stats(tmp_path, "--prometheus", server.url, "--out", tmp_path / "b.yml")
    assert load_workload([tmp_path]).facts.metrics["", "temperature"][0].series == 4


def test_a_missing_path_prefix_is_suggested(server, tmp_path):
    url = server.url.removesuffix("/behind/a/proxy")
    done = stats(workload(tmp_path, "flat"), "--prometheus", url, fails=True)
    assert "cannot measure `flat`: the server answered HTTP 404" in done.stderr
    assert "path prefix" in done.stderr

"""Six hours of data in which things go wrong, and the files that watch it."""

import json
from itertools import product

import numpy as np

from planner.runtime.samples import Samples
from tests.export.exporting import dashboard, group

START, HOUR = 1_700_006_400, 3600
END = START + 6 * HOUR
OUTAGES = [START + HOUR + 1207 * n for n in range(8)]
"""Each lasts 35s, and they fall differently between the steps."""
BURSTS = [START + HOUR + 2170 * n for n in range(6)]
"""Each is 45s of errors."""
RESET, ROLLOUT, LONG_OUTAGE = START + 2 * HOUR + 100, START + 3 * HOUR + 130, START + 5 * HOUR + 20
CANARY = START + 4 * HOUR + 150
"""A pod runs for four minutes, and its errors are the only ones."""

DOWN = "count(up == 0) or vector(0)"
SPARSE = "count(up == 0)"
ERRORS = 'sum(rate(requests_total{job=~"$job", code="500"}[$__rate_interval]))'
TOTAL = 'sum(rate(requests_total{job=~"$job"}[$__rate_interval]))'
WIDENING = [
    ERRORS,
    TOTAL,
    f"{ERRORS} / {TOTAL}",
    "sum by (job) (rate(requests_total[$__rate_interval])) * 60",
    'sum(rate(cpu_seconds_total{pod=~"$pod"}[$__rate_interval]))',
    'histogram_quantile(0.9, sum by (le) (rate(latency_bucket{job=~"${job}"}[$__rate_interval])))',
    'avg by (code) (rate(requests_total{job=~"[[job]]"}[$__rate_interval]))',
]
EXISTING = 'sum by (job) (delta(queue{job=~"$job"}[10m]))'
FIXED = [
    DOWN,
    "sum(1 - up)",
    SPARSE,
    "time() - max(heartbeat_seconds)",
    'sum by (code) (increase(requests_total{job=~"$job"}[5m]))',
    "sum(rate(slow_total[5m]))",
    'topk(1, max by (job) (queue{job=~"$job"}) > 0)',
    'quantile by (job) (0.5, queue{job=~"$job"})',
    "stddev(queue offset 10m) or vector(0)",
    "min by (job) (min_over_time(queue[10m])) / on (job) count by (job) (queue)",
    'sum by (instance) (rate(slow_total{job=~"$job"}[5m]) / queue{job=~"$job"})',
    EXISTING,
]
BRIEF = [
    'sum(rate(calls_total{code="500"}[$__rate_interval]))',
    "sum by (code) (rate(calls_total[$__rate_interval]))",
    "3 * avg by (code) (rate(calls_total[$__rate_interval]))",
    '3 * avg by (code) (rate(calls_total{pod=~"$pod"}[$__rate_interval]))',
]
TOO_SLOW = "sum(rate(slow_total[$__rate_interval]))"
PANELS = [*WIDENING, *FIXED, *BRIEF, TOO_SLOW]
ALERTS = {
    "Down": "count(up == 0) > 0",
    "LongDown": "sum(1 - up) > 0",
    "Silent": "time() - max(heartbeat_seconds) > 12",
    "Errors": 'sum(increase(requests_total{code="500"}[5m])) > 20000',
}
FACTS = {
    "up": {"series": 6, "sample_interval": "5s"},
    "heartbeat_seconds": {"series": 6, "sample_interval": "5s"},
    "requests_total": {"series": 12, "labels": {"job": 2, "code": 2, "instance": 3}},
    "latency_bucket": {"series": 18, "labels": {"job": 2, "le": 3, "instance": 3}},
    "cpu_seconds_total": {"series": 12, "labels": {"pod": 4, "cpu": 3}},
    "calls_total": {"series": 6, "labels": {"code": 2, "pod": 2, "worker": 3}},
    "queue": {"series": 6, "labels": {"job": 2, "instance": 3}},
    "slow_total": {"series": 6, "sample_interval": "1m"},
}


def write_files(folder):
    """Their names. The facts are those of a fleet a hundred times as large, so that rules pay."""
    existing = {"record": "r", "expr": "sum by (job) (delta(queue[10m]))", "labels": {"of": "d"}}
    alerts = [
        {"alert": name, "expr": text, "for": "2m" if name == "LongDown" else "0s"}
        for name, text in ALERTS.items()
    ]
    pod = {"name": "pod", "type": "query", "multi": True, "current": {"value": ["a"]}}
    sources = {name: {"sample_interval": "15s", **given} for name, given in FACTS.items()}
    sources = {name: given | {"series": 100 * given["series"]} for name, given in sources.items()}
    files = {
        "d.json": dashboard(*PANELS, span="3h", variables=[pod]),
        "r.yml": {"groups": [group(existing)]},
        "alerts.yml": {"groups": [group(*alerts, name="alerts")]},
        "facts.yaml": {"sources": sources, "dashboards": {"viewers": 10}},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return list(files)


def series():
    """The times in seconds and the values of each series, by its labels."""
    random, found = np.random.default_rng(0), {}

    def add(name, times, values, **labels):
        found[tuple(sorted({"__name__": name, **labels}.items()))] = times, values.astype(float)

    def during(times, starts, length):
        return np.any([(start <= times) & (times < start + length) for start in starts], axis=0)

    fast, usual, slow = (np.arange(START, END, every) + 2 for every in (5, 15, 60))
    for job, instance in product("ab", "012"):
        target = {"job": job, "instance": instance}
        down = during(fast, OUTAGES, 35) | during(fast, [LONG_OUTAGE], 300)
        add("up", fast, ~(down & (instance == "0")), **target)
        add("heartbeat_seconds", fast, fast, **target)
        add("queue", usual, random.uniform(1, 100, len(usual)), **target)
        add("slow_total", slow, random.integers(50, 70, len(slow)).cumsum(), **target)
        for code, usually in (("200", 1000), ("500", 10)):
            rises = random.integers(usually * 0.95, usually * 1.05 + 1, len(usual))
            rises += 2000 * during(usual, BURSTS, 45) * (code == "500")
            counter = rises.cumsum()
            counter -= (usual > RESET) * counter[usual <= RESET][-1] * (instance == "1")
            add("requests_total", usual, counter, code=code, **target)
        counts = random.integers(90, 110, (3, len(usual))) * np.array([[5], [5], [0.1]])
        for bound, count in zip(("1", "2", "+Inf"), counts.cumsum(axis=0), strict=True):
            add("latency_bucket", usual, count.cumsum(), le=bound, **target)
    for pod, cpu in product("abcd", "012"):
        # Two pods take over from the other two.
        times = usual[(usual < ROLLOUT) == (pod in "ab")]
        add("cpu_seconds_total", times, times - times[0] + 1, pod=pod, cpu=cpu)
    for pod, times in (("steady", usual), ("canary", usual[during(usual, [CANARY], 240)])):
        for code, worker in product(["500"] if pod == "canary" else ["200"], "012"):
            add("calls_total", times, times - times[0], code=code, pod=pod, worker=worker)
    return found


def samples():
    found = series()
    times, values = (np.concatenate(column) for column in zip(*found.values(), strict=True))
    owners = np.repeat(np.arange(len(found)), [len(own) for own, _ in found.values()])
    return Samples.gather(list(found), owners, times * 1000, values)

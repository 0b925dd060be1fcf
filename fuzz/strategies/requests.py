"""Cases for `planner serve`: queries, series that come and go, and requests at irregular times."""

import re
from collections.abc import Sequence
from typing import Any

from hypothesis import strategies as st

from fuzz.case import Case, Language
from fuzz.promql.drawing import Pick
from fuzz.strategies.generator import Generator
from fuzz.strategies.promql import picking, queries
from planner.analysis.selections import selections_in
from planner.frontend.promql import lower

METRICS = ("requests_total", "latency", "duration_bucket", "queue_depth", "target_info")
_OF_COUNTERS = ("rate", "increase", "rate", "increase", "resets", "changes", "delta", "irate")
_OF_GAUGES = tuple(
    f"{name}_over_time"
    for name in ("avg", "sum", "count", "min", "max", "present", "stddev", "last")
)
_MATCHERS = (*("", "", '{job="a"}', '{zone=~"a|c"}', '{job!="b"}') * 3, '{job="none"}')
_LENGTHS = ("30m", "1h", "47m11s", "90m", "1h")
_OFFSETS = ("", "", "", " offset 7m", " offset 20m")
_AROUND = (
    *("{0}", "{0}", "sum by (job) ({0})", "sum({0}) / sum({1})", "{0} / {1}", "{0} > 1"),
    *("max without (zone) ({0}) > bool 5", "topk(2, {0})", "sort_desc({0})", "round({0})"),
    *("avg({0}) or vector(0)", "{0} and on (job) queue_depth", "{0} unless {1} > 3", "-{0}"),
    *("{0} / on (job) group_left sum by (job) ({1})", "{0} / sum({1})", "{0} != {1}"),
    *("1 - abs({0})", "{0} * scalar(count(latency))", "{0} + on (job) {1}", "{0} or {1}"),
    *('label_replace({0}, "x", "$1", "job", "(.*)")', "count({0} == 0)", "{0} % 7"),
    *("{0} - max_over_time(queue_depth[10m:])", "{0} or on () vector(1)"),
)
_WHOLE = (
    *("latency", "sum by (job) (rate(requests_total[5m]))", "increase(requests_total[3m])"),
    *("predict_linear(latency[1h], 600)", "deriv(latency[40m])", "topk(2, latency)"),
    "histogram_quantile(0.9, sum by (le, job) (rate(duration_bucket[1h])))",
    *("histogram_quantile(0.5, rate(duration_bucket[45m]))", "latency @ end()", "time()"),
    *(
        "latency / scalar(count(latency))",
        "scalar(latency)",
        "rate(latency[1m]) or irate(latency[1m])",
    ),
    *("max_over_time(rate(requests_total[2m])[10m:1m])", "max_over_time(latency[1h] offset -2m)"),
)
_VALUES = ("a", "b")
_EVENTS = ("gap", "gap", "marked gap", "reset", "dip", "level", "NaN", "+Inf")
_VARIANTS = (
    *[""] * 24,
    *("get", "get", "rfc3339", "spaced", "tenant", "burst", "timeout", "nocache", "step"),
    *("other value", "other value", "unknown parameter", "repeated parameter", "other query"),
    *("bad time", "duration", "too many steps", "no store", "extra label", "other path"),
)


def _window(pick: Pick) -> str:
    function, metric = pick([(pick(_OF_COUNTERS), "requests_total"), (pick(_OF_GAUGES), "latency")])
    return f"{function}({metric}{pick(_MATCHERS)}[{pick(_LENGTHS)}]{pick(_OFFSETS)})"


def _windows(pick: Pick) -> tuple[str, str]:
    """The second is often the first with no matchers, as in a ratio of errors."""
    first = _window(pick)
    return first, pick((re.sub("{.*}", "", first), _window(pick)))


def _series(pick: Pick, interval: int, jitter: int) -> dict[str, Any]:
    """An event is its kind, the minute at which it begins, and how many minutes it lasts."""
    minutes = range(0, 180, 3)
    return {
        "interval": interval * pick((1, 1, 1, 2)),
        "phase": pick((0, 0, 1, 7_003, 999)),
        "jitter": jitter,
        "start": pick((0, 0, 3, 1_000)),
        "late": pick((0, 0.5, 0.99)),
        "events": [
            [pick(_EVENTS), pick(minutes), pick((1, 2, 7, 20, 200))]
            for _ in range(pick((0, 1, 2, 3)))
        ],
    }


def _request(pick: Pick, clients: Sequence[tuple[str, int]]) -> dict[str, Any]:
    """It comes `after` the one before, and asks about a time that long `ago`."""
    query, step = pick(clients)
    return {
        "query": query,
        "step": step,
        "steps": pick((60, 60, 60, 60, 90, 5, 20)),
        "aligned": pick((True,) * 9 + (False,)),
        "after": pick((0, 0, 1, 1_000, 15_000, 30_001, 60_000, 61_337, 240_000)),
        "ago": pick((0, 0, 0, 0, 1, 20_000, 600_000, 1_234_567, -30_000)),
        "on_a_minute": pick((False, True)),
        "variant": pick(_VARIANTS),
    }


@st.composite
def served_cases(draw: st.DrawFn, server: str) -> Case:
    pick = picking(draw)
    texts = [pick(_AROUND).format(*_windows(pick)) for _ in range(2)] + [pick(_WHOLE)]
    for text in draw(queries(1)):
        if all(selection.metric for selection in selections_in(lower(text))):
            texts.append(text)
    ids = [f"q{number}" for number in range(len(texts))]
    interval, jitter = pick((30_000, 15_000, 60_000)), pick((0, 0, 3, 2_000))
    # These facts make panes pay, whatever the data and its lateness are.
    workload = {
        "deployment": {"lateness": "10s", "unit_costs": {"read_sample": 1e-4}},  # For any server.
        "source_defaults": {"sample_interval": pick(("1s", "5s")), "series": 1_000},
        "queries": [
            {"id": name, "promql": text, "every": "30s"}
            for name, text in zip(ids, texts, strict=True)
        ],
    }
    # A step of zero is an instant query.
    steps = (60_000, 15_000, 30_000, 7_500, 120_000)
    clients = [(name, 0) for name in ids[:3]] + [(pick(ids), pick(steps)), (ids[-1], pick(steps))]
    extra = {
        "server": server,
        "lateness": pick((300_000, 60_000, 10_000)),
        "expiry": pick((1_800_000, 1_800_000, 400_000)),
        "memory": pick((*[10**8] * 8, 300_000)),
        "series": {
            f"{job} {zone}": _series(pick, interval, jitter) for job in _VALUES for zone in _VALUES
        },
        "requests": [_request(pick, clients) for _ in range(40)],
    }
    return Case(workload, extra=extra)


REQUESTS = Generator(
    "requests",
    lambda aim: served_cases(("prometheus", "victoria-metrics")[aim.turn % 2]),
    Language.PROMQL,
    share=0.4,
    paths=("planner/backends/serve",),
)

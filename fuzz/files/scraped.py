"""What a server would have scraped of the metrics that drawn files read.

Counters first rise steadily, then in waves, and then meet the events of an outage. Over a whole
number of waves, the mean of narrow rates is exactly the wide rate, and any one of them is not.
"""

from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np

from planner.arrays import Floats, Ints
from planner.ir.time import MINUTE, SECOND
from planner.runtime.labels import Labels, label_set
from planner.runtime.samples import Samples

WAVES, EVENTS, END = 20 * MINUTE, 80 * MINUTE, 100 * MINUTE
"""When each begins, and when the data ends, counted from its start."""
WAVE = 10 * MINUTE

_BUCKETS = {"0.1": 0.3, "1": 0.95, "+Inf": 1.0}


def scraped(scrapes: Mapping[str, int], start: int) -> dict[str, Samples]:
    """By metric. `scrapes` has each job's interval, and only the fastest jobs have waves."""
    series: dict[str, list[tuple[Labels, Ints, Floats]]] = {}
    targets = [*product(scrapes, ("x1", "y")), ("a", "brief")]
    for number, (job, instance) in enumerate(targets, 1):
        times = np.arange(SECOND + 7 * number, END, scrapes[job])
        if instance == "brief":
            times = times[(times > EVENTS + 5 * MINUTE) & (times < END - 5 * MINUTE)]
        waving = scrapes[job] == min(scrapes.values()) and instance != "brief"
        for metric, own, values in _metrics(number, times, waving):
            labels = label_set({"__name__": metric, "job": job, "instance": instance, **own})
            series.setdefault(metric, []).append((labels, times + start, values))
    return {metric: _samples(listed) for metric, listed in series.items()}


def _metrics(
    number: int, times: Ints, waving: bool
) -> Iterator[tuple[str, dict[str, str], Floats]]:
    angle = 2 * np.pi * np.clip(times - WAVES, 0, EVENTS - WAVES) / WAVE

    def counter(rate: float, sign: int) -> Floats:
        wave = 0.8 * sign * waving * (1 - np.cos(angle)) * WAVE / (2 * np.pi)
        total: Floats = rate * (times + wave + 1e7) / SECOND
        if number == 2 and (late := times > EVENTS + 8 * MINUTE).any():
            total[late] -= total[~late][-1]
        return total

    for code, share, sign in (("200", 1.0, 1), ("500", 0.13, -1)):
        rate, sign = share * number**1.5, sign * (-1) ** number
        yield "requests_total", {"code": code}, counter(rate, sign)
        yield "errors_total", {"code": code}, counter(rate / (3.1 + number), -sign)
        yield "memory_bytes", {"code": code}, rate * (2.5 + np.sin(times / (41e3 + 3e3 * number)))
    for bound, share in _BUCKETS.items():
        rising = counter(share**number * number, (-1) ** number)
        yield "latency_bucket", {"code": "500", "le": bound}, rising
    down = (times // (35 * SECOND) % (7 + number) == 0) & (times > EVENTS)
    yield "up", {"code": "500"}, 1.0 - down
    yield "started_seconds", {"code": "500"}, times // (3 * MINUTE) * 180.0 - number
    yield "node_info", {"version": f"v{number % 2}"}, np.ones(len(times))


def _samples(series: list[tuple[Labels, Ints, Floats]]) -> Samples:
    """The last sample of the brief target's `up` is a staleness marker."""
    labels, times, values = zip(*series, strict=True)
    owners = np.repeat(np.arange(len(labels)), [len(own) for own in times])
    samples = Samples.gather(labels, owners, np.concatenate(times), np.concatenate(values))
    samples.stale[-1] = dict(labels[-1])["__name__"] == "up"
    return samples

"""Whether a metric is a counter: by the server's metadata, or else by how it behaves."""

from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise

from planner.backends.prometheus.stats.client import Client, Points

_LEAST_CHANGES = 10
"""Fewer say nothing of a direction."""
_GAUGE_FALLS = 0.25
"""Restarts cannot explain falls in this share of a series' changes."""

_COUNTERS = ("counter", "histogram")
_GAUGES = ("gauge", "gaugehistogram", "summary", "info", "stateset")
_PARTS = {
    "_total": ("counter",),
    "_bucket": ("histogram",),
    "_count": ("histogram", "summary"),
    "_sum": ("histogram", "summary"),
}
"""Metadata is kept by family. These suffixes name the counters in families of these types."""


class Evidence(Enum):
    METADATA = auto()
    SAMPLES = auto()
    NAME_OR_USE = auto()


async def counter_by_metadata(client: Client, metric: str) -> bool | None:
    """It is None where there is no metadata, or where targets disagree."""
    types = await client.types(metric)
    if verdicts := {each in _COUNTERS for each in types if each in _COUNTERS + _GAUGES}:
        return verdicts.pop() if len(verdicts) == 1 else None
    for suffix, families in _PARTS.items():
        if metric.endswith(suffix) and (family := metric.removesuffix(suffix)):
            return True if (await client.types(family)).intersection(families) else None
    return None


def cannot_be_counter(series: Sequence[Points]) -> bool:
    """Samples never prove the opposite: a gauge may rise for an hour, and go negative later."""
    if any(value < 0 for points in series for _, value in points):
        return True
    steps = [(old, new) for points in series for (_, old), (_, new) in pairwise(points)]
    falls = sum(new < old for old, new in steps)
    changes = falls + sum(new > old for old, new in steps)
    return changes >= _LEAST_CHANGES and falls / changes >= _GAUGE_FALLS

"""Choosing series by their labels."""

from planner.ir.selection import Matcher
from planner.runtime.labels import passes
from planner.runtime.samples import Samples
from planner.runtime.series_index import filtered
from planner.runtime.values import States, Value, Vector


def key_filter(matchers: tuple[Matcher, ...], source: Samples | Vector | States) -> Value:
    labels, chosen = filtered(source.labels, passes, matchers)
    if isinstance(source, Vector):
        return Vector(source.times, labels, source.values[chosen], source.present[chosen])
    return source.only(chosen, labels)

"""Choosing series by their labels."""

from planner import operators as op
from planner.runtime.frame import Frame
from planner.runtime.labels import passes
from planner.runtime.samples import Samples
from planner.runtime.series_index import filtered
from planner.runtime.values import States, Value, Vector


def key_filter(operator: op.KeyFilter, source: Samples | Vector | States, frame: Frame) -> Value:
    labels, chosen = filtered(source.labels, passes, operator.matchers)
    if isinstance(source, Vector):
        return Vector(source.times, labels, source.values[chosen], source.present[chosen])
    return source.only(chosen, labels)

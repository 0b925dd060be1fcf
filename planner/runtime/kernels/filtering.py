"""Choosing series by their labels."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from planner.ir.selection import Matcher
from planner.runtime.labels import passes
from planner.runtime.samples import Samples
from planner.runtime.values import States, Value, Vector


def key_filter(matchers: Sequence[Matcher], source: Samples | Vector | States) -> Value:
    chosen = np.array([passes(labels, matchers) for labels in source.labels], dtype=bool)
    match source:
        case Samples():
            return source.only(chosen)
        case Vector():
            return source.take(np.flatnonzero(chosen))
        case States():
            labels = tuple(compress(source.labels, chosen.tolist()))
            return replace(source, labels=labels, cells=source.cells[chosen])

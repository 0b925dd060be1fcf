"""Data at the full size of a workload's facts, a stretch at a time.

`generate` makes a little awkward data, to find wrong answers. This makes a lot of plain data, to be
timed. A sample depends on its series and its time alone, however the stretches are cut.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, count, islice
from math import prod
from random import Random

import numpy as np

from planner import operators as op
from planner.arrays import Floats, Ints, offsets_of, spread
from planner.checking.generated.patterns import examples
from planner.ir.expr import walk
from planner.ir.facts import Source
from planner.ir.selection import NAME_LABEL, MatchOp
from planner.ir.time import DAY
from planner.ir.workload import Workload
from planner.runtime.labels import Labels, label_set
from planner.runtime.samples import Samples

_DRAWS = 100_003
"""How many random numbers the values are made from. It is prime, so no series keeps step."""
_RESTART = DAY
"""How often each counter goes back to zero."""


class Arrivals:
    """Every series is scraped at its own constant phase, and none comes or goes."""

    def __init__(self, workload: Workload, seed: int = 0) -> None:
        sources, named = _wanted(workload)
        each = [
            (labels, source)
            for metric, source in sources.items()
            for labels in _label_sets(metric, source, named[metric], Random(seed))
        ]
        self._labels = tuple(labels for labels, _ in each)
        self.intervals: Ints = np.array([source.sample_interval for _, source in each])
        self._counter = np.array([source.counter for _, source in each])
        random = np.random.default_rng(seed)
        # No phase is 0, so that Prometheus 2, whose windows are closed, sees the same samples.
        self._phases = random.integers(1, np.maximum(2, self.intervals)) | 1
        self._shifts = random.integers(0, _RESTART, len(each))
        self._draws = random.random(_DRAWS)
        self._gauges = random.lognormal(0, 1.5, _DRAWS)

    def between(self, after: int, until: int) -> Samples:
        lo, hi = ((time - self._phases) // self.intervals + 1 for time in (after, until))
        series, scrapes = np.repeat(np.arange(len(lo)), hi - lo), spread(lo, hi)
        times = scrapes * self.intervals[series] + self._phases[series]
        values = self._values(series, scrapes)
        return Samples(self._labels, offsets_of(hi - lo), times, values, np.zeros(len(times), bool))

    def _values(self, series: Ints, scrapes: Ints) -> Floats:
        shifted = scrapes + self._shifts[series]
        draws = shifted % _DRAWS
        age = shifted % np.maximum(1, _RESTART // self.intervals)[series]
        counted = np.floor((age + self._draws[draws]) * (1 + series % 97))
        return np.where(self._counter[series], counted, self._gauges[draws])


def _wanted(workload: Workload) -> tuple[dict[str, Source], dict[str, dict[str, list[str]]]]:
    """Each metric's facts, and the labels that its queries use with the values that they name."""
    sources: dict[str, Source] = {}
    named: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for query in workload.queries:
        operators = [expr.operator for expr in walk(query.expr)]
        grouped = [a for e in operators if isinstance(e, op.Aggregate) for a in e.grouping.labels]
        for selection in (
            operator.selection for operator in operators if isinstance(operator, op.Scan)
        ):
            assert selection.metric
            sources[selection.metric] = workload.facts.sources(selection)[0]
            own = named[selection.metric]
            own.update({label: own[label] for label in grouped})
            for matcher in chain(selection.matchers, *selection.any_of):
                exact = matcher.op in (MatchOp.EQUAL, MatchOp.NOT_EQUAL)
                own[matcher.label] += [matcher.value] if exact else examples(matcher.value)
    return sources, named


def _label_sets(
    metric: str, source: Source, named: Mapping[str, Sequence[str]], random: Random
) -> list[Labels]:
    """Labels are independent and their values equally common, as the cost model assumes."""
    series = round(source.series)
    counts = dict.fromkeys(named, source.other_labels) | dict(source.labels)
    values = {
        label: _values_of(label, round(n), named.get(label, ())) for label, n in counts.items()
    }
    if (room := prod(map(len, values.values()))) < series:
        values["replica"] = _values_of("replica", -(-series // room), ())
    label_sets = []
    for place in sorted(random.sample(range(prod(map(len, values.values()))), series)):
        labels = {NAME_LABEL: metric}
        for label, choices in values.items():
            place, digit = divmod(place, len(choices))
            labels[label] = choices[digit]
        label_sets.append(label_set(labels))
    return sorted(label_sets)


def _values_of(label: str, wanted: int, named: Sequence[str]) -> list[str]:
    first = dict.fromkeys(["+Inf", *named] if label == "le" else named)
    # Numbers serve as the bounds of buckets too.
    spelling = "{0}...{1}" if label == "vmrange" else "{0}"
    others = (text for n in count(1) if (text := spelling.format(n, n + 1)) not in first)
    return list(islice(chain(first, others), wanted))

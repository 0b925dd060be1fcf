"""A server with a ruler: it answers range queries, over scraped series and what its rules wrote.

It knows nothing of plans. Each query runs as written, on the bundled runtime's kernels.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from planner.analysis.selections import selections_in
from planner.arrays import Floats, Ints
from planner.frontend.promql import lower
from planner.ir.schedule import RangeEvaluation, Schedule
from planner.ir.workload import Query, Workload
from planner.runtime.answer import Result
from planner.runtime.engine import run_baseline
from planner.runtime.kernels.instant import to_vector
from planner.runtime.labels import Labels, updated
from planner.runtime.samples import Samples
from planner.runtime.values import Scalar, Vector

ABSENT = -1e300
Graph: TypeAlias = Mapping[Labels, Floats]
"""Each series that has a value, with one for every step. That may be `ABSENT`."""


@dataclass(frozen=True, slots=True)
class Times:
    """From `last`, back by `step` for `span`."""

    last: int
    span: int
    step: int

    @property
    def steps(self) -> Ints:
        return np.arange(self.last - self.span, self.last + 1, self.step)


@dataclass(frozen=True, slots=True)
class Rule:
    group: str
    interval: int
    phase: int
    record: str
    text: str
    labels: tuple[tuple[str, str], ...] = ()
    offset: int = 0
    apart: bool = False
    """Whether its group sees other data than everyone else, as under an injected label."""

    def runs(self, after: int, until: int) -> Times:
        last = until - (until - self.phase) % self.interval
        return Times(last, (last - after - 1) // self.interval * self.interval, self.interval)


def evaluated(text: str, parts: Sequence[Samples], times: Times, offset: int = 0) -> Graph | None:
    """None if the query fails."""
    shift = -times.last % times.step  # The runtime's steps lie on multiples of their length.
    expr = lower(text, offset=shift + offset, metricsql="median_over_time" in text)
    query = Query("q", text, expr, Schedule(range=RangeEvaluation(times.span, times.step)))
    data, now = Samples.overlay(parts or [Samples.empty()]), times.last + shift
    (answer,) = run_baseline(Workload((query,)), data, now, now)
    return graph_of(answer.result)


def graph_of(result: Result) -> Graph | None:
    result = to_vector(result) if isinstance(result, Scalar) else result
    if not isinstance(result, Vector):
        return None
    return dict(zip(result.labels, np.where(result.present, result.values, ABSENT), strict=True))


@dataclass(slots=True)
class Ruler:
    """Rules run from `start` to `end`. It remembers each answer, for the next set of rules."""

    scraped: Mapping[str, Samples]
    start: int
    end: int
    _written: dict[object, Samples] = field(default_factory=dict)

    def recorded(self, rules: Sequence[Rule]) -> list[tuple[Rule, Samples]]:
        """A rule sees what earlier rules of its group wrote at that time, but not later ones."""
        written = [Samples.empty()] * len(rules)
        for position, rule in [*enumerate(rules)] * 2:  # Some read a rule that comes after them.
            others = [(rules[n], written[n], n >= position) for n in range(len(rules))]
            metrics = _metrics(rule.text)
            read = [
                (samples, late and other.group == rule.group)
                for other, samples, late in others
                if other.record in metrics and len(samples.times) and other is not rule
            ]
            if (key := (rule, *read)) not in self._written:
                parts = [replace(part, times=part.times + late) for part, late in read]
                self._written[key] = self._run(rule, parts)
            written[position] = self._written[key]
        return list(zip(rules, written, strict=True))

    def read_by(self, text: str, recorded: Sequence[tuple[Rule, Samples]] = ()) -> list[Samples]:
        metrics = _metrics(text)
        named = [*self.scraped.items(), *((rule.record, samples) for rule, samples in recorded)]
        return [samples for name, samples in named if name in metrics or None in metrics]

    def _run(self, rule: Rule, recorded: Sequence[Samples]) -> Samples:
        parts, runs = [*self.read_by(rule.text), *recorded], rule.runs(self.start, self.end)
        if rule.apart:
            parts = [p.only(np.array([("job", "a") in own for own in p.labels])) for p in parts]
        return stored(rule, evaluated(rule.text, parts, runs, rule.offset) or {}, runs)


def stored(rule: Rule, graph: Graph, runs: Times) -> Samples:
    """What a rule writes of its answers, with a staleness marker where a series ends."""
    labels = [updated(own, {**dict(rule.labels), "__name__": rule.record}) for own in graph]
    if not labels or len(set(labels)) < len(labels):
        return Samples.empty()
    values, steps = np.array(list(graph.values())), runs.steps
    present = values != ABSENT
    stale = ~present & np.roll(present, 1, axis=1) & (steps > steps[0])
    rows, columns = np.nonzero(present | stale)
    return Samples.gather(labels, rows, steps[columns], values[rows, columns], stale[rows, columns])


def _metrics(text: str) -> set[str | None]:
    expr = lower(text, metricsql="median_over_time" in text)
    return {selection.metric for selection in selections_in(expr)}


def difference(wanted: Graph, found: Graph, tolerance: float, *, ranked: bool = False) -> str:
    """Empty if they agree. With `ranked` only the values count, since ties may go any way."""
    if ranked and wanted and found:
        wanted, found = _ranked(wanted), _ranked(found)
    for labels in sorted(wanted.keys() | found.keys()):
        nothing = np.full(len(wanted[labels] if labels in wanted else found[labels]), ABSENT)
        right, given = wanted.get(labels, nothing), found.get(labels, nothing)
        close = np.isclose(given, right, rtol=tolerance, atol=1e-6, equal_nan=True)
        if not close.all():
            step = int(close.argmin())
            shown = ["absent" if of[step] == ABSENT else f"{of[step]:.9g}" for of in (given, right)]
            return f"at step {step} of {len(close)}, {dict(labels)} is {shown[0]}, not {shown[1]}"
    return ""


def _ranked(graph: Graph) -> Graph:
    rows = -np.sort(-np.array(list(graph.values())), axis=0)
    return {(("rank", str(rank)),): row for rank, row in enumerate(rows)}

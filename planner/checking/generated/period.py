"""The times that a workload runs at, and the stretches of data that it then reads."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TypeAlias

from planner import operators as op
from planner.ir.expr import postorder, walk
from planner.ir.reads import Read, below
from planner.ir.selection import Selection
from planner.ir.time import ANY_TIME, DAY, MINUTE, SECOND, Demand, until_now
from planner.ir.workload import Workload
from planner.runtime.executor import Runs
from planner.runtime.timeline import evaluation_frame, evaluation_times, is_once

DEFAULT_START = 19_676 * DAY
"""2023-11-15, at midnight UTC."""
_EVALUATIONS_AIMED_AT = 16


def default_period(workload: Workload) -> tuple[int, int]:
    """Ten intervals of the slowest query, or twenty of the fastest, and every query runs."""
    schedules = {query.schedule for query in workload.queries}
    intervals = [s.every or round(SECOND / s.rate) for s in schedules if not is_once(s)]
    length = min(10 * max(intervals), 20 * min(intervals)) if intervals else 0
    waits = [(s.phase - DEFAULT_START) % s.every for s in schedules if s.every and s.phase]
    return DEFAULT_START, DEFAULT_START + max([length, *waits])


Stretches: TypeAlias = set[tuple[int, int]]
"""Each is (after, until]."""


@dataclass(frozen=True, slots=True)
class Reach:
    """Where one selection is read."""

    whole: Stretches = field(default_factory=set)
    """Over the whole run."""
    single: Stretches = field(default_factory=set)
    """In each of the first few evaluations."""
    silent: Stretches = field(default_factory=set)
    """Where it must have no samples, for an `absent` to give something."""


def reach(workload: Workload, start: int, end: int) -> dict[Selection, Reach]:
    found: dict[Selection, Reach] = defaultdict(Reach)
    for query in workload.queries:
        schedule = query.schedule
        times = [*islice(evaluation_times(schedule, start, end), _EVALUATIONS_AIMED_AT)]
        frames = [evaluation_frame(schedule, time) for time in (start, end, *times)]
        first, last, *each = map(Runs.of, frames)
        for selection, demand in _scans(Read(query.expr, schedule.demand)):
            found[selection].whole.add((first.stretch(demand)[0], last.stretch(demand)[1]))
            found[selection].single.update(run.stretch(demand) for run in each)
        for expr in walk(query.expr) if each else ():
            if isinstance(expr.operator, op.Function) and expr.operator.definition.labels.absence:
                for selection, demand in _scans(Read(expr, Demand(ANY_TIME))):
                    # The run's first evaluation keeps its data, for the sake of other queries.
                    if (stretch := each[-1].stretch(demand))[0] >= start:
                        found[selection].silent.add(stretch)
    return found


def _scans(root: Read) -> Iterator[tuple[Selection, Demand]]:
    for expr, demand in postorder([root], below):
        if isinstance(expr.operator, op.Scan):
            if until_now(demand.span) != demand.span:
                # With no new end, a minute of later rows stands for them all.
                demand = replace(demand, near=min(0, demand.far) - MINUTE)
            yield expr.operator.selection, demand

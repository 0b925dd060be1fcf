"""When each query is evaluated, and with which steps."""

from collections.abc import Iterator

import numpy as np

from planner.arrays import Ints
from planner.ir.schedule import ONCE, Schedule
from planner.ir.time import SECOND, Grid
from planner.runtime.frame import Frame


def anchored(grid: Grid, start: int) -> Grid:
    """The grid counted from the epoch, in a run from `start`: that is every undeclared phase."""
    return Grid(grid.step, grid.offset + start) if grid.anchor else grid


def first_after(grid: Grid, time: int) -> int:
    return time + 1 + (grid.offset - time - 1) % grid.step


def times_in(grid: Grid, after: int, until: int) -> Ints:
    """The grid's times in (after, until].

    >>> times_in(Grid(10, 3), 3, 33).tolist()
    [13, 23, 33]
    """
    return np.arange(first_after(grid, after), until + 1, grid.step, dtype=np.int64)


def evaluation_times(schedule: Schedule, start: int, end: int) -> Iterator[int]:
    """From `start` to `end` inclusive.

    >>> list(evaluation_times(Schedule(every=60, phase=10), 20, 130))
    [70, 130]
    >>> list(evaluation_times(Schedule(rate=3.0), 0, 1000))
    [0, 333, 667, 1000]
    """
    first, interval = _cadence(schedule, start)
    return (first + round(n * interval) for n in range(evaluation_count(schedule, start, end)))


def evaluation_count(schedule: Schedule, start: int, end: int) -> int:
    first, interval = _cadence(schedule, start)
    if first > end:
        return 0
    if is_once(schedule):
        return 1
    whole = int((end - first) // interval)
    # Rounding to the millisecond can bring one more within the end.
    return whole + 1 + (first + round((whole + 1) * interval) <= end)


def is_once(schedule: Schedule) -> bool:
    return schedule.every is None and schedule.rate == ONCE


def _cadence(schedule: Schedule, start: int) -> tuple[int, float]:
    """The first evaluation, and the time between two, which is at least a millisecond."""
    if schedule.every is None:
        return start, max(1, SECOND / schedule.rate)
    phase = start if schedule.phase is None else schedule.phase
    return first_after(Grid(schedule.every, phase), start - 1), schedule.every


def evaluation_frame(schedule: Schedule, time: int) -> Frame:
    """The steps of the evaluation at `time`.

    >>> from planner.ir.schedule import RangeEvaluation
    >>> evaluation_frame(Schedule(range=RangeEvaluation(span=25, step=10)), 47).times.tolist()
    [20, 30, 40]
    """
    if schedule.range is None:
        return Frame(np.array([time], dtype=np.int64), time, time)
    demand = schedule.demand
    last = time - time % demand.grid.step
    steps = times_in(demand.grid, last - demand.far, last)
    return Frame(steps, int(steps[0]), last, demand.grid.step)

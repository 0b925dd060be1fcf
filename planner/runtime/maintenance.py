"""Keeps every store up to date, many steps at a time."""

from collections.abc import Container, Iterable, Mapping

import numpy as np

from planner.ir.schedule import Maintenance
from planner.ir.time import Grid
from planner.runtime.executor import Executor, Output, Runs
from planner.runtime.frame import Frame
from planner.runtime.timeline import anchored, first_after

_CHUNK_CELLS = 1 << 19
"""A chunk has about this many series times steps, within the bounds below."""
_FEWEST_STEPS, _MOST_STEPS = 16, 1 << 15


class StoreMaintainer:
    """Runs every maintenance context's nodes. Their order serves contexts that feed each other."""

    def __init__(self, executor: Executor, start: int, first_steps: Mapping[int, int]) -> None:
        """`first_steps` has, for each query-time node, the last step of its first evaluation."""
        self._executor = executor
        self._grids: dict[int, Grid] = {
            index: anchored(context.grid, start)
            for index, task in enumerate(executor.tasks)
            if isinstance(context := task.node.placement.context, Maintenance)
        }
        first = dict(first_steps)
        for index, task in reversed(list(enumerate(executor.tasks))):
            for each in task.node.inputs if index in first else ():
                needed = first[index]
                if executor.tasks[each].node.computation.is_store:
                    # At least one entry, so that there is a store to read.
                    grid = self._grids[each]
                    needed = first_after(grid, needed - max(task.needs.far, grid.step))
                first[each] = min(first.get(each, needed), needed)
        self.due = {index: first[index] for index in self._grids if index in first}
        """Each node's next step. It starts only as far back as its readers reach."""

    def advance(self, until: int) -> None:
        """Run every step up to `until`."""
        executor, due = self._executor, self.due
        while pending := [index for index, step in due.items() if step <= until]:
            series = max((each.series for each in executor.histories.values()), default=0)
            steps = min(max(_CHUNK_CELLS // (series + 1), _FEWEST_STEPS), _MOST_STEPS)
            now = min(until, *(due[each] + (steps - 1) * self._finest(each) for each in pending))
            self._run([index for index in pending if due[index] <= now], now, {})

    def finish(self, now: int, nodes: Container[int], outputs: dict[int, Output]) -> None:
        """Run the step at `now` of some nodes. All earlier steps have been run."""
        pending = [index for index, step in self.due.items() if step == now and index in nodes]
        self._run(pending, now, outputs)

    def _run(self, nodes: Iterable[int], now: int, outputs: dict[int, Output]) -> None:
        chunk = {index: self._runs(index, now) for index in nodes}
        self._executor.run(chunk.items(), outputs)
        self._executor.evict(chunk, now)
        for index, runs in chunk.items():
            self.due[index] = runs.last + self._grids[index].step

    def _finest(self, index: int) -> int:
        """A subquery may have more steps than its context."""
        own = self._executor.tasks[index].grid
        return min(self._grids[index].step, own.step) if own else self._grids[index].step

    def _runs(self, index: int, now: int) -> Runs:
        first = self.due[index]
        last = now - (now - first) % self._grids[index].step
        # What is kept is the same in every evaluation, so it never looks at this frame.
        return Runs(first, last, first, Frame(np.empty(0, dtype=np.int64), first, last))

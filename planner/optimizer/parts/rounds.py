"""Plans parts so that each has a good plan before any has a proof, and the costliest first.

1. Where time is short, or a part could take much of it, parts are drafted. Where it is very
   short, copies of a dashboard first get one draft for all.
2. Each shape is planned in full. The solver gets the shape's share of the time.
3. What is not yet proven optimal is planned again, with the time that is left.

A query that none of these reach has its baseline.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from math import inf
from time import monotonic

from planner.ir.workload import Workload
from planner.optimizer.budget import ALWAYS_BUILT, UNLIMITED, Budget, OutOfTimeError
from planner.optimizer.parts.drafts import by_dashboard, drafts
from planner.optimizer.parts.jobs import Copy, Job, Jobs
from planner.optimizer.parts.renaming import shaped
from planner.optimizer.parts.stage1 import are_built_in, parts_of
from planner.optimizer.parts.template import PartPlan, Template, plan_shape
from planner.optimizer.parts.workers import in_processes
from planner.optimizer.physical.baseline import Baseline
from planner.optimizer.rules.rule import Rule

BASELINES_PER_PLAN = 70
"""About how many times longer a query takes to plan than its baseline takes to cost."""
SIZE_WORTH_PROCESSES = 400
"""Fewer expressions than this are planned before other processes would have loaded the solver."""
_LEAST_PATIENCE = 1.0
"""In seconds. The first solve also loads the solver."""

Known = dict[tuple[bytes, str], Template]
"""Plans by shape and deployment. A run with no deadline reads it, and leaves only its own there."""


@dataclass(frozen=True)
class Rounds:
    rules: Sequence[Rule]
    ignore_accuracy: bool
    processes: int
    budget: Budget
    progress: Callable[[int, int], None]

    def plan(
        self,
        workload: Workload,
        baselines: Mapping[str, Baseline],
        known: Known,
        *,
        seconds_for_baselines: float,
        least_seconds: float,
    ) -> list[Sequence[PartPlan]]:
        """For each part, the plans that together answer its queries.

        The time that the baselines took tells how fast the machine is just now. Planning gets its
        `least_seconds` even if they are past the deadline.
        """
        parts, built_in = parts_of(workload, self.rules), are_built_in(self.rules)
        jobs = Jobs(workload.queries, baselines)
        wholes = [jobs.add(shaped(part, rename=built_in)) for part in parts]
        shapes = _jobs_of(wholes)
        for job in shapes if known and self.budget.deadline == inf else ():
            if template := known.get(job.key):
                job.offer(template)

        total = sum(job.size for job in shapes if not job.template)
        pace = BASELINES_PER_PLAN * seconds_for_baselines / (sum(jobs.sizes.values()) or 1)
        budget = replace(
            self.budget, deadline=max(self.budget.deadline, monotonic() + least_seconds)
        )
        may_give_up = total > ALWAYS_BUILT and workload.deployment.raw_retained
        processes = self.processes if built_in and total >= SIZE_WORTH_PROCESSES else 1

        def room() -> float:
            """The size that one process could still plan."""
            return budget.seconds / pace if pace else inf

        rounds, quick, drafted = replace(self, processes=processes, budget=budget), {}, {}
        if may_give_up and built_in:
            quick = by_dashboard(parts, wholes, jobs, room=room() * processes)
            pieces = [piece for own in quick.values() for piece in own]
            rounds._run(_jobs_of(pieces), room(), may_give_up=True)
            jobs.note_costs(pieces)
        if may_give_up and (budget.seconds or not quick):
            drafted = drafts(parts, wholes, jobs, self.rules, room=room(), processes=processes)
        processes = processes if drafted or len(shapes) > 1 else 1
        rounds = replace(rounds, processes=processes)
        first = (drafted.get(number, [whole]) for number, whole in enumerate(wholes))
        todo = _jobs_of(copy for copies in first for copy in copies if not copy.job.template)
        rounds._run(todo, room(), may_give_up=may_give_up)
        if budget.deadline < inf:  # With none, the first round had all that a second could have.
            todo = [job for job in shapes if not job.template and job.size < room()]
            rounds._run(todo, room(), may_give_up=True)
            todo = [job for job in shapes if job.wants_time and job.size < room()]
            rounds._run(todo, room(), may_give_up=True, last=True)

        if budget.deadline == inf:
            known.clear()
            known.update({job.key: job.template for job in shapes if job.template})
        return [
            jobs.best(whole, drafted.get(number, ()), quick.get(number, ()))
            for number, whole in enumerate(wholes)
        ]

    def _run(self, jobs: list[Job], room: float, *, may_give_up: bool, last: bool = False) -> None:
        seconds, work = self.budget.seconds, sum(job.size for job in jobs)
        if not jobs or (may_give_up and not seconds):
            return
        spare = work < room * self.processes / 2
        # With time to spare, the largest go first, so that all the processes end together.
        jobs.sort(key=lambda job: -job.size if spare and not last else -job.cost / job.size)

        def plan(number: int) -> Template | None:
            job = jobs[number]
            alone = len(jobs) <= self.processes and not any(other.draft for other in jobs)
            share = 1.0 if last or alone else self.processes * job.size / work / 2 * spare
            with suppress(OutOfTimeError):
                return plan_shape(
                    job.copies[0].shape,
                    self.rules,
                    self.budget,
                    draft=job.draft,
                    may_give_up=may_give_up,
                    patience=seconds if seconds == inf else max(_LEAST_PATIENCE, seconds * share),
                    ignore_accuracy=self.ignore_accuracy,
                )
            return None

        waiting = dict(enumerate(jobs))

        def take(number: int, template: Template | None) -> None:
            job = waiting.pop(number)
            if template:
                job.offer(template)
            self.progress(len(jobs) - len(waiting), len(jobs))

        if self.processes > 1:
            until = self.budget if may_give_up else UNLIMITED
            with closing(in_processes(plan, len(jobs), self.processes, until)) as results:
                for number, template in results:
                    take(number, template)
                    jobs[number].plan(0)  # There is nothing else to do while the workers run.
        for number in list(waiting):  # A job that failed in a worker fails here, in plain sight.
            if self.budget.seconds or not may_give_up:
                take(number, plan(number))


def _jobs_of(copies: Iterable[Copy]) -> list[Job]:
    return list(dict.fromkeys(copy.job for copy in copies))

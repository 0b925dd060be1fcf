"""Plans parts so that each has a good plan before any has a proof, and the costliest first.

1. Where time is short, or a part could take much of it, parts are cut into pieces that are planned
   apart. That gives valid plans, which miss what the pieces could share.
2. Each shape is planned whole. The solver gets the shape's share of the time.
3. What is not yet proven optimal is planned again, with the time that is left.

A query that none of these reach has its baseline.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil, fsum, inf
from time import monotonic

from planner.analysis.selections import selections_in
from planner.ir.expr import walk
from planner.ir.workload import Query
from planner.optimizer.budget import ALWAYS_BUILT, UNLIMITED, Budget, OutOfTimeError
from planner.optimizer.cost.plan_cost import fixed_cost
from planner.optimizer.memo.memo import AS_WRITTEN
from planner.optimizer.parts.renaming import Shaped, shaped
from planner.optimizer.parts.split import Part
from planner.optimizer.parts.stage1 import are_built_in, parts_of
from planner.optimizer.parts.template import PartPlan, Template, plan_shape
from planner.optimizer.parts.workers import in_processes
from planner.optimizer.physical.baseline import Baseline
from planner.optimizer.rules.rule import Rule

BASELINES_PER_PLAN = 40
"""About how many times longer a query takes to plan than its baseline takes to cost."""
SIZE_WORTH_PROCESSES = 400
"""Fewer expressions than this are planned before other processes would have loaded the solver."""
_LEAST_PATIENCE = 1.0
"""In seconds. The first solve also loads the solver."""


@dataclass(eq=False, slots=True)
class _Job:
    """One shape, and the parts or pieces that have it."""

    copies: list[Shaped]
    size: int
    cost: float
    """Of the baselines of all its copies."""
    template: Template | None = None
    _plans: dict[int, PartPlan] = field(default_factory=dict)

    def take(self, template: Template) -> None:
        self.template, self._plans = template, {}

    def plan(self, copy: int) -> PartPlan | None:
        if self.template and copy not in self._plans:
            self._plans[copy] = self.template.restore(self.copies[copy])
        return self._plans.get(copy)

    @property
    def key(self) -> tuple[bytes, str]:
        deployment = self.copies[0].workload.deployment
        families = None if deployment.families is None else sorted(deployment.families)
        return self.copies[0].key, repr((replace(deployment, families=None), families))

    @property
    def is_unproven(self) -> bool:
        return not (self.template and self.template.rest.optimal)


_Copy = tuple[_Job, int]
Known = dict[tuple[bytes, str], Template]
"""Plans by shape and deployment. A run with no deadline reads it, and leaves only its own there."""


@dataclass(frozen=True)
class Rounds:
    rules: Sequence[Rule]
    ignore_accuracy: bool
    processes: int
    baselines: Mapping[str, Baseline]
    seconds_for_baselines: float
    """How long those took, which tells how fast the machine is just now."""
    progress: Callable[[int, int], None]
    known: Known

    def plan(self, parts: Sequence[Part], budget: Budget, least: float) -> list[Sequence[PartPlan]]:
        """For each part, the plans that together answer its queries.

        It takes `least` seconds even if they are past the deadline.
        """
        sizes = {q.id: _size(q) for part in parts for q in part.workload.queries}
        jobs: dict[object, _Job] = {}
        wholes = [self._copy(part, jobs, sizes) for part in parts]
        whole_jobs = self._unknown(jobs.values(), budget)
        total = sum(job.size for job in whole_jobs)
        budget = replace(budget, deadline=max(budget.deadline, monotonic() + least))
        pace = BASELINES_PER_PLAN * self.seconds_for_baselines / (sum(sizes.values()) or 1)

        def room() -> float:
            """The size that one process could still plan."""
            return budget.seconds / pace if pace else inf

        may_give_up = total > ALWAYS_BUILT and parts[0].workload.deployment.raw_retained
        long = may_give_up and total > room() / 3
        forks = are_built_in(self.rules) and total >= SIZE_WORTH_PROCESSES
        width = self.processes if forks and (long or len(whole_jobs) > 1) else 1
        pieces = self._cut(parts, wholes, jobs, sizes, room(), width) if long else {}
        run = partial(replace(self, processes=width)._run, budget=budget, may_give_up=may_give_up)
        cut = {wholes[number][0] for number in pieces}
        uncut = [job for job in whole_jobs if job not in cut]
        first = list(dict.fromkeys([*uncut, *(j for own in pieces.values() for j, _ in own)]))
        if (work := sum(job.size for job in first)) > room() * width / 2:
            run(sorted(first, key=lambda job: -job.cost / job.size), share=0.0)
        else:
            run(sorted(first, key=lambda job: -job.size), share=width / 2 / (work or 1))

        # With no deadline, the first round had all that a second could have.
        for proving in (False, True) if budget.deadline < inf else ():
            left = (job for job in whole_jobs if not job.template or (proving and job.is_unproven))
            if again := sorted((job for job in left if job.size < room()), key=lambda j: j.size):
                share = 1.0 if proving else width / 2 / sum(job.size for job in again)
                run(again, share=share, may_give_up=True)
        return [
            self._best(whole, pieces.get(number, [whole])) for number, whole in enumerate(wholes)
        ]

    def _unknown(self, jobs: Collection[_Job], budget: Budget) -> list[_Job]:
        """The jobs that are left when those that an earlier run did have their plans."""
        earlier = dict(self.known) if budget.deadline == inf else {}
        self.known.clear()
        for job in jobs if earlier else ():
            if template := earlier.get(job.key):
                self._take(job, template)
        return [job for job in jobs if not job.template]

    def _take(self, job: _Job, template: Template) -> None:
        job.take(template)
        self.known[job.key] = template

    def _copy(self, part: Part, jobs: dict[object, _Job], sizes: Mapping[str, int]) -> _Copy:
        copy = shaped(part, rename=are_built_in(self.rules))
        if (job := jobs.get(copy.key)) is None:
            job = jobs[copy.key] = _Job([], sum(sizes[query.id] for query in copy.queries), 0.0)
        job.copies.append(copy)
        job.cost += fsum(self.baselines[query.id].cost for query in copy.queries)
        return job, len(job.copies) - 1

    def _cut(
        self,
        parts: Sequence[Part],
        wholes: Sequence[_Copy],
        jobs: dict[object, _Job],
        sizes: Mapping[str, int],
        room: float,
        width: int,
    ) -> dict[int, list[_Copy]]:
        """The pieces of the parts that need cutting, by number.

        The costliest queries that there is surely time for stay together. Any piece that could
        still take a third of the time is cut again.
        """

        def worth(query: Query, job: _Job) -> float:
            return self.baselines[query.id].cost * copies[job] / sizes[query.id]

        copies = {job: len(job.copies) for job in jobs.values()}
        ranked = sorted(
            ((worth(q, job), sizes[q.id]) for job in copies for q in job.copies[0].queries),
            reverse=True,
        )
        least, left = 0.0, room * width * 0.6
        for value, size in ranked if sum(size for _, size in ranked) > room * width * 0.8 else ():
            if (left := left - size) < 0:
                least = value
                break

        pieces = {}
        for number, (part, (job, _)) in enumerate(zip(parts, wholes, strict=True)):
            tiers = defaultdict(list)
            for query in part.workload.queries:
                tiers[worth(query, job) >= least].append(query)
            if job.size > room / 3 or (len(tiers) > 1 and job.size > room / 100):
                pieces[number] = [
                    self._copy(part.of(chunk), jobs, sizes)
                    for tier in tiers.values()
                    for piece in parts_of(part.of(tier).workload, self.rules)
                    for chunk in _chunks(piece.workload.queries, sizes, room / 3)
                ]
        return pieces

    def _run(
        self, jobs: Sequence[_Job], *, budget: Budget, share: float, may_give_up: bool
    ) -> None:
        """For each unit of a job's size, its solver may take that `share` of the time left."""
        seconds = budget.seconds

        def plan(number: int) -> Template | None:
            job = jobs[number]
            patience = max(_LEAST_PATIENCE, seconds * share * job.size if share else 0.0)
            with suppress(OutOfTimeError):
                return plan_shape(
                    job.copies[0].shape,
                    self.rules,
                    budget,
                    may_give_up=may_give_up,
                    patience=patience,
                    ignore_accuracy=self.ignore_accuracy,
                )
            return None

        waiting = dict(enumerate(jobs))

        def take(number: int, template: Template | None) -> None:
            job = waiting.pop(number)
            if template and (not job.template or _is_better(template.rest, job.template.rest)):
                self._take(job, template)
            self.progress(len(jobs) - len(waiting), len(jobs))

        if self.processes > 1:
            until = budget if may_give_up else UNLIMITED
            with closing(in_processes(plan, len(jobs), self.processes, until)) as results:
                for number, template in results:
                    take(number, template)
                    jobs[number].plan(0)  # There is nothing else to do while the workers run.
        for number in list(
            waiting
        ):  # A job that failed in a worker fails here, with its traceback.
            if budget.seconds or not may_give_up:
                take(number, plan(number))

    def _best(self, whole: _Copy, pieces: Sequence[_Copy]) -> Sequence[PartPlan]:
        job, number = whole
        if (own := job.plan(number)) and (own.optimal or list(pieces) == [whole]):
            return [own]
        ways = [[plan for piece in pieces for plan in self._or_baselines(piece)]]
        ways += [[own]] if own else []
        best = min(ways, key=lambda plans: fsum(plan.cost for plan in plans))
        # What is least for a piece by itself says nothing of the piece within its part.
        bounds = [own.lower_bound if own else 0.0, *[0.0] * len(best)]
        return [
            replace(plan, lower_bound=bound, optimal=False)
            for plan, bound in zip(best, bounds, strict=False)
        ]

    def _or_baselines(self, copy: _Copy) -> Iterator[PartPlan]:
        job, number = copy
        if planned := job.plan(number):
            yield planned
            return
        for query in job.copies[number].queries:
            plan = self.baselines[query.id].plan
            cost = self.baselines[query.id].cost - fixed_cost(plan.workload)
            yield PartPlan(plan.nodes, plan.roots, cost, origins=[AS_WRITTEN] * len(plan.nodes))


def _size(query: Query) -> int:
    return sum(1 for _ in walk(query.expr))


def _is_better(new: PartPlan, old: PartPlan) -> bool:
    return new.optimal or (new.cost, -new.lower_bound) < (old.cost, -old.lower_bound)


def _chunks(
    queries: Sequence[Query], sizes: Mapping[str, int], most: float
) -> Iterable[Sequence[Query]]:
    """Of even size. Queries that do the same work on the same metrics are kept together."""

    def place(query: Query) -> tuple[list[str], str]:
        return sorted({s.metric or "" for s in selections_in(query.expr)}), query.expr.text

    total = sum(sizes[query.id] for query in queries)
    if total <= most:
        return [queries]
    count, done, chunks = ceil(total / max(most, 100)), 0, defaultdict(list)
    for query in sorted(queries, key=place):
        chunks[done * count // total].append(query)
        done += sizes[query.id]
    return chunks.values()

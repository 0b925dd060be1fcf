"""Jobs: each is one shape to plan, for all the parts, or pieces of parts, that have it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import fsum
from typing import NamedTuple

from planner.ir.expr import walk
from planner.ir.workload import Query
from planner.optimizer.cost.plan_cost import fixed_cost
from planner.optimizer.memo.memo import AS_WRITTEN
from planner.optimizer.parts.renaming import Shaped, deployment_fingerprint
from planner.optimizer.parts.template import PartPlan, Shortcut, Template
from planner.optimizer.physical.baseline import Baseline

DRAFT_SHARE = 0.35
"""About how much of the time for a whole plan a draft takes."""


@dataclass(eq=False, slots=True)
class Job:
    draft: bool
    size: float
    """How long it should take, in expressions to plan in full."""
    copies: list[Shaped] = field(default_factory=list)
    cost: float = 0.0
    """Of all its copies, when it was added."""
    template: Template | None = None
    _plans: dict[int, PartPlan] = field(default_factory=dict)

    def offer(self, template: Template) -> None:
        """Take a plan, unless it has a better one."""
        new, old = template.rest, self.template.rest if self.template else None
        if not old or new.optimal or (new.cost, -new.lower_bound) < (old.cost, -old.lower_bound):
            self.template, self._plans = template, {}

    def plan(self, copy: int) -> PartPlan | None:
        if self.template and copy not in self._plans:
            self._plans[copy] = self.template.restore(self.copies[copy])
        return self._plans.get(copy)

    @property
    def key(self) -> tuple[bytes, str]:
        """The same in any process."""
        return self.copies[0].key, deployment_fingerprint(self.copies[0].workload.deployment)

    @property
    def wants_time(self) -> bool:
        return not self.template or self.template.rest.wants_time


class Copy(NamedTuple):
    job: Job
    number: int

    @property
    def shaped(self) -> Shaped:
        return self.job.copies[self.number]


class Jobs:
    def __init__(self, queries: Sequence[Query], baselines: Mapping[str, Baseline]) -> None:
        self.baselines = baselines
        self.costs = {name: baseline.cost for name, baseline in baselines.items()}
        """What each query costs so far, which is the most that planning it could save."""
        self.sizes = {query.id: sum(1 for _ in walk(query.expr)) for query in queries}
        self._by_shape: dict[tuple[bytes, bool], Job] = {}

    def add(self, part: Shaped, *, draft: bool = False) -> Copy:
        if (job := self._by_shape.get((part.key, draft))) is None:
            size = sum(self.sizes[query.id] for query in part.queries)
            job = self._by_shape[part.key, draft] = Job(draft, size * (DRAFT_SHARE if draft else 1))
        job.copies.append(part)
        job.cost += fsum(self.costs[query.id] for query in part.queries)
        return Copy(job, len(job.copies) - 1)

    def note_costs(self, pieces: Iterable[Copy]) -> None:
        """Spread each planned piece's cost over its queries, as their baselines are."""
        for piece in pieces:
            names = [query.id for query in piece.shaped.queries]
            if before := fsum(self.costs[name] for name in names):
                share = min(1.0, self._cost(piece) / before)
                self.costs.update({name: self.costs[name] * share for name in names})

    def best(self, whole: Copy, *drafts: Sequence[Copy]) -> Sequence[PartPlan]:
        """The plans that together answer a part's queries. Each of `drafts` is of all of them."""
        own = whole.job.template.rest if whole.job.template else None
        ways = [] if own and own.optimal else list(filter(None, drafts))
        ways += [[whole]] if own or not ways else []
        cheapest = min(ways, key=lambda pieces: fsum(map(self._cost, pieces)))
        first, *rest = (plan for piece in cheapest for plan in self._or_baselines(piece))
        return [replace(first, lower_bound=own.lower_bound if own else 0.0), *rest]

    def _cost(self, copy: Copy) -> float:
        if template := copy.job.template:
            return template.rest.cost
        return fsum(as_written(self.baselines[query.id]).cost for query in copy.shaped.queries)

    def _or_baselines(self, copy: Copy) -> Iterator[PartPlan]:
        if planned := copy.job.plan(copy.number):
            yield planned
            return
        for query in copy.shaped.queries:
            yield replace(as_written(self.baselines[query.id]), shortcut=Shortcut.BASELINE)


def as_written(baseline: Baseline) -> PartPlan:
    plan, cost = baseline.plan, baseline.cost - fixed_cost(baseline.plan.workload)
    return PartPlan(plan.nodes, plan.roots, cost, origins=[AS_WRITTEN] * len(plan.nodes))

"""The stages, in order. Each is a pure function of the one before."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from time import monotonic

from planner.errors import InfeasibleError
from planner.ir.deployment import Engine
from planner.ir.options import Options, Search, Stage
from planner.ir.plan import Plan
from planner.ir.workload import Workload
from planner.optimizer.memo.floors import PrunedCandidate, set_floors
from planner.optimizer.memo.memo import Memo, hash_cons
from planner.optimizer.physical.expand import expand
from planner.optimizer.physical.space import Space
from planner.optimizer.prometheus.capabilities import apart
from planner.optimizer.rules import apply_rules, choose_rules
from planner.optimizer.selection.select import Outcome, select

_SEARCH_ENDS = 0.9
"""The rest of the time limit is for reading the workload, and checking and writing the plan."""


@dataclass
class Planning:
    """What each stage gave, as far as they ran."""

    workload: Workload
    options: Options
    memos: list[Memo] = field(default_factory=list)
    pruned: list[PrunedCandidate] = field(default_factory=list)
    bounds_hit: list[str] = field(default_factory=list)
    space: Space | None = None
    outcome: Outcome | None = None

    def require_feasible(self) -> None:
        if self.outcome and (stuck := self.outcome.infeasible):
            reasons = {query: why.reason for query, why in stuck.items()}
            raise InfeasibleError(reasons, self.workload.names)

    @property
    def plan(self) -> Plan:
        self.require_feasible()
        assert self.outcome
        assert self.outcome.selected
        return self.outcome.selected.plan


def run_stages(
    workload: Workload,
    options: Options,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Planning:
    deadline = monotonic() + options.time_limit * _SEARCH_ENDS
    rules = choose_rules(options.only_rules, options.disabled_rules)
    ignore_accuracy = options.ignore_accuracy_guarantees
    workload = _aligned(workload) if options.align_phases else workload
    workload = apart(workload) if workload.deployment.engine is Engine.PROMETHEUS else workload
    run = Planning(workload, options)

    run.memos.append(hash_cons(workload))
    if options.run_until == Stage.STAGE0:
        return run

    memo, _ = apply_rules(run.memos[-1], rules, "pass1")
    run.memos.append(memo)
    if options.run_until == Stage.PASS1:
        return run

    memo, run.pruned = set_floors(memo, ignore_accuracy=ignore_accuracy)
    memo, run.bounds_hit = apply_rules(memo, rules, "pass2")
    run.memos.append(memo)
    if options.run_until == Stage.PASS2:
        return run

    run.space = expand(memo, ignore_accuracy=ignore_accuracy)
    if options.run_until == Stage.STAGE2:
        return run

    run.outcome = select(
        run.space,
        method=Search(options.search),
        time_limit=deadline - monotonic(),
        ignore_accuracy=ignore_accuracy,
        progress=progress,
    )
    return run


def select_plan(workload: Workload) -> Plan:
    """The cheapest plan within every target. Raises `InfeasibleError` if there is none."""
    return run_stages(workload, Options()).plan


def _aligned(workload: Workload) -> Workload:
    queries = tuple(
        replace(query, schedule=replace(query.schedule, phase=0))
        if query.schedule.every is not None and query.schedule.phase is None
        else query
        for query in workload.queries
    )
    return replace(workload, queries=queries)

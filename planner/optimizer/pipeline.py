"""The planner: the stages, in order. Each is a pure function of the one before."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from math import fsum
from time import monotonic

from planner.errors import InfeasibleError
from planner.ir.deployment import Engine
from planner.ir.options import TIME_LIMIT, Search, Stage
from planner.ir.plan import Plan
from planner.ir.workload import Workload
from planner.optimizer.cost.plan_cost import plan_cost
from planner.optimizer.memo.floors import PrunedCandidate, set_floors
from planner.optimizer.memo.memo import Memo, hash_cons
from planner.optimizer.physical.baseline import baseline_plan
from planner.optimizer.physical.expand import expand
from planner.optimizer.physical.space import Space
from planner.optimizer.prometheus.capabilities import apart
from planner.optimizer.rules import apply_rules, choose_rules
from planner.optimizer.rules.rule import Rule, RuleBound
from planner.optimizer.selection.select import Outcome, Selected, select

_SEARCH_ENDS = 0.9
"""The rest of the time limit is for reading the workload, and checking and writing the plan."""


@dataclass(frozen=True, init=False, repr=False)
class Planner:
    """Plans workloads. It keeps nothing between them, so threads may share one.

    `rules` are names or `Rule`s, and by default all that are installed. The other arguments are
    the flags of `planner plan`. `time_limit` is in seconds.
    """

    rules: tuple[Rule, ...]
    """In the order that they run."""
    search: Search
    time_limit: float
    align_phases: bool
    ignore_accuracy_guarantees: bool

    def __init__(
        self,
        rules: Iterable[str | Rule] | None = None,
        *,
        disabled_rules: Iterable[str | Rule] = (),
        search: Search | str = Search.MILP,
        time_limit: float = TIME_LIMIT,
        align_phases: bool = False,
        ignore_accuracy_guarantees: bool = False,
    ) -> None:
        vars(self).update(
            rules=choose_rules(rules, disabled_rules),
            search=Search(search),
            time_limit=float(time_limit),
            align_phases=align_phases,
            ignore_accuracy_guarantees=ignore_accuracy_guarantees,
        )

    def plan(self, workload: Workload) -> "PlanResult":
        """The cheapest plan within every target. Raises `InfeasibleError` if there is none."""
        result = self.run_stages(workload)
        result.require_feasible()
        return result

    def run_stages(
        self,
        workload: Workload,
        run_until: Stage | str = Stage.STAGE3,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> "PlanResult":
        """What each stage gives, up to `run_until`, whether or not there is a plan."""
        if not isinstance(workload, Workload):
            raise TypeError(f"give what planner.load_workload returns, not {workload!r:.80}")
        deadline, last = monotonic() + self.time_limit * _SEARCH_ENDS, Stage(run_until)
        ignore_accuracy = self.ignore_accuracy_guarantees
        workload = _aligned(workload) if self.align_phases else workload
        workload = apart(workload) if workload.deployment.engine is Engine.PROMETHEUS else workload
        result = PlanResult(workload, self)

        result.memos.append(hash_cons(workload))
        if last is Stage.STAGE0:
            return result

        memo, _ = apply_rules(result.memos[-1], self.rules, "pass1")
        result.memos.append(memo)
        if last is Stage.PASS1:
            return result

        memo, result.pruned = set_floors(memo, ignore_accuracy=ignore_accuracy)
        memo, result.bounds_hit = apply_rules(memo, self.rules, "pass2")
        result.memos.append(memo)
        if last is Stage.PASS2:
            return result

        result.space = expand(memo, ignore_accuracy=ignore_accuracy)
        if last is Stage.STAGE2:
            return result

        result.outcome = select(
            result.space,
            method=self.search,
            time_limit=deadline - monotonic(),
            ignore_accuracy=ignore_accuracy,
            progress=progress,
        )
        return result

    def __repr__(self) -> str:
        names = ", ".join(rule.name for rule in self.rules) or "no rules"
        return f"<Planner: {self.search} search within {self.time_limit:g}s; {names}>"


@dataclass(repr=False)
class PlanResult:
    """A plan with its modelled costs, and what each stage gave, as far as they ran."""

    workload: Workload
    planner: Planner
    memos: list[Memo] = field(default_factory=list)
    """After stage 0, pass 1 and pass 2."""
    pruned: list[PrunedCandidate] = field(default_factory=list)
    bounds_hit: list[RuleBound] = field(default_factory=list)
    space: Space | None = None
    outcome: Outcome | None = None

    @property
    def plan(self) -> Plan:
        return self._selected().plan

    @property
    def cost(self) -> float:
        """`plan_cost` of the plan."""
        return self._selected().cost

    @property
    def baseline_cost(self) -> float:
        """Of each query by itself, as written, over raw data."""
        workload = self.workload
        return fsum(plan_cost(baseline_plan(query, workload)) for query in workload.queries)

    def require_feasible(self) -> None:
        if self.outcome and (stuck := self.outcome.infeasible):
            reasons = {query: why.reason for query, why in stuck.items()}
            raise InfeasibleError(reasons, self.workload.names)

    def _selected(self) -> Selected:
        self.require_feasible()
        if self.outcome is None or self.outcome.selected is None:
            raise ValueError("there is no plan, since `run_until` came before stage3")
        return self.outcome.selected

    def __repr__(self) -> str:
        if self.outcome is None:
            return f"<PlanResult: stopped before stage3, of {self.workload!r}>"
        if stuck := self.outcome.infeasible:
            return f"<PlanResult: no plan for {len(stuck):,} of {self.workload!r}>"
        costs = f"modelled cost {self.cost:.4g} against a baseline of {self.baseline_cost:.4g}"
        return f"<PlanResult: {costs}, by {self.plan!r}>"


def select_plan(workload: Workload) -> Plan:
    """`Planner().plan(workload).plan`."""
    return Planner().plan(workload).plan


def _aligned(workload: Workload) -> Workload:
    queries = tuple(
        replace(query, schedule=replace(query.schedule, phase=0))
        if query.schedule.every is not None and query.schedule.phase is None
        else query
        for query in workload.queries
    )
    return replace(workload, queries=queries)

"""The planner: the stages, in order. Each is a pure function of the one before."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import fsum, inf
from time import monotonic, process_time

from planner.errors import InfeasibleError
from planner.ir.deployment import Engine
from planner.ir.options import TIME_LIMIT, Search, Stage
from planner.ir.plan import Plan
from planner.ir.workload import Workload
from planner.optimizer.budget import ALWAYS_BUILT, UNLIMITED, Budget
from planner.optimizer.cost.plan_cost import fixed_cost
from planner.optimizer.memo.floors import PrunedCandidate, set_floors
from planner.optimizer.memo.memo import Memo, hash_cons
from planner.optimizer.parts.jobs import as_written
from planner.optimizer.parts.joining import joined
from planner.optimizer.parts.rounds import Known, Rounds
from planner.optimizer.parts.split import Part
from planner.optimizer.parts.stage1 import (
    apply_pass2_to_each,
    are_built_in,
    joined_bounds,
    parts_of,
)
from planner.optimizer.parts.template import PartPlan, Shortcut
from planner.optimizer.physical.baseline import Baseline, costed_baseline
from planner.optimizer.physical.expand import expand
from planner.optimizer.physical.space import Space
from planner.optimizer.prometheus.capabilities import Prometheus, apart
from planner.optimizer.prometheus.holds import in_promql
from planner.optimizer.rules import apply_rules, choose_rules
from planner.optimizer.rules.rule import Rule, RuleBound
from planner.optimizer.selection.select import Outcome, Selected, select
from planner.optimizer.serving import on_demand

_SEARCH_ENDS = 0.9
"""The rest of the time limit is for starting, and for checking and writing the plan."""
_RULES_END = {Engine.BUNDLED: 0.15, Engine.PROMETHEUS: 0.5}
"""The share of the time that the rules get where every stage is built, since the stages after them
grow with what they offer. On any other engine a query may have no plan without them."""
_LEAST_SHARE = 0.1
"""Of the time limit, what planning gets even if reading the files has left it none."""
_BASELINES_PER_REPORT = 2
"""About how many times longer a large plan takes to check and write than its baselines to cost."""

Progress = Callable[[int, int], None]


@dataclass(frozen=True, init=False, repr=False)
class Planner:
    """Plans workloads. It keeps nothing between them, so threads may share one.

    `rules` are names or `Rule`s, and by default all that are installed. The other arguments are
    the flags of `planner plan`. `time_limit` is in seconds, from the call or from `started`, which
    is a reading of `time.monotonic`. `work_limit` bounds each solve by counted work instead.
    With `processes` above 1, `plan` forks that many where that pays, on Linux.
    """

    rules: tuple[Rule, ...]
    """In the order that they run."""
    search: Search
    time_limit: float
    align_phases: bool
    ignore_accuracy_guarantees: bool
    work_limit: float
    processes: int
    started: float | None

    def __init__(
        self,
        rules: Iterable[str | Rule] | None = None,
        *,
        disabled_rules: Iterable[str | Rule] = (),
        search: Search | str = Search.MILP,
        time_limit: float = TIME_LIMIT,
        align_phases: bool = False,
        ignore_accuracy_guarantees: bool = False,
        work_limit: float = inf,
        processes: int = 1,
        started: float | None = None,
    ) -> None:
        vars(self).update(
            rules=choose_rules(rules, disabled_rules),
            search=Search(search),
            time_limit=float(time_limit),
            align_phases=align_phases,
            ignore_accuracy_guarantees=ignore_accuracy_guarantees,
            work_limit=work_limit,
            processes=processes,
            started=started,
        )

    def budget(self) -> Budget:
        """For all the searching of one workload."""
        started = monotonic() if self.started is None else self.started
        return Budget(started + self.time_limit * _SEARCH_ENDS, self.work_limit)

    def plan(self, workload: Workload) -> "PlanResult":
        """The cheapest plan within every target. Raises `InfeasibleError` if there is none."""
        result = self.run(workload)
        result.require_feasible()
        return result

    def run(
        self,
        workload: Workload,
        progress: Progress = lambda done, total: None,
        known: Known | None = None,
    ) -> "PlanResult":
        """The outcome, whether or not there is a plan, by the quickest way. No stage is kept.

        `known` carries the plans of parts from one call on this planner to the next.
        """
        budget, result = self.budget(), self._begin(workload)
        engine, started = workload.deployment.engine, monotonic()
        quick = self.search is Search.MILP
        if quick and engine is Engine.BUNDLED:
            plans = self._plan_parts(result, budget, progress, {} if known is None else known)
        elif quick and engine is Engine.PROMETHEUS and are_built_in(self.rules):
            result.workload = apart(result.workload)
            plans = self._plan_rewritable(result, progress)
        else:
            return self.run_stages(workload, Stage.STAGE3, progress)
        pieces = [piece for part in plans for piece in part]
        result.bounds_hit = joined_bounds(hit for piece in pieces for hit in piece.bounds_hit)
        result.shortcuts = Counter(p.shortcut for p in pieces if p.shortcut for _ in p.roots)
        stuck = {name: why for piece in pieces for name, why in piece.infeasible.items()}
        infeasible = {query.id: stuck[query.id] for query in workload.queries if query.id in stuck}
        ignoring = self.ignore_accuracy_guarantees
        selected = None if stuck else joined(result.workload, plans, ignore_accuracy=ignoring)
        result.outcome = Outcome(selected, infeasible, {}, self.search, monotonic() - started)
        return result

    def _plan_rewritable(
        self, result: "PlanResult", progress: Progress
    ) -> list[Sequence[PartPlan]]:
        """A query that Prometheus must run as it is written has its baseline, with no search."""
        engine, plans, rest = Prometheus.of(result.workload), [], []
        for query in result.workload.queries:
            baseline = result.baselines[query.id]
            if query.id in engine.holds and in_promql(query) and baseline.cost < inf:
                plan = as_written(baseline)
                plans.append(replace(plan, lower_bound=plan.cost, optimal=True))
            else:
                rest.append(query)
        if rest:
            run = self.run_stages(engine.narrowed(rest), Stage.STAGE3, progress)
            assert run.outcome
            plan = PartPlan(bounds_hit=run.bounds_hit, infeasible=run.outcome.infeasible)
            if selected := run.outcome.selected:
                found, fixed = selected.found, fixed_cost(run.workload)
                figures = selected.cost - fixed, found.lower_bound - fixed, found.optimal
                nodes, roots = selected.plan.nodes, selected.plan.roots
                plan = PartPlan(nodes, roots, *figures, selected.origins, run.bounds_hit)
            plans.append(plan)
        return [[plan] for plan in plans]

    def _plan_parts(
        self, result: "PlanResult", budget: Budget, progress: Progress, known: Known
    ) -> list[Sequence[PartPlan]]:
        started, used = monotonic(), process_time()
        baselines = result.baselines
        # A pause of a few milliseconds must not pass for a slow machine.
        seconds = min(monotonic() - started, 4 * (process_time() - used))
        ignoring = self.ignore_accuracy_guarantees
        processes = self.processes if sys.platform == "linux" else 1  # Elsewhere a fork is unsafe.
        budget = replace(budget, deadline=budget.deadline - _BASELINES_PER_REPORT * seconds)
        return Rounds(self.rules, ignoring, processes, budget, progress).plan(
            result.workload,
            baselines,
            known,
            seconds_for_baselines=seconds,
            least_seconds=_LEAST_SHARE * self.time_limit,
        )

    def _begin(self, workload: Workload) -> "PlanResult":
        if not isinstance(workload, Workload):
            raise TypeError(f"give what planner.load_workload returns, not {workload!r:.80}")
        return PlanResult(_aligned(workload) if self.align_phases else workload, self)

    def run_stages(
        self,
        workload: Workload,
        run_until: Stage | str = Stage.STAGE3,
        progress: Progress = lambda done, total: None,
    ) -> "PlanResult":
        """What each stage gives, up to `run_until`, whether or not there is a plan."""
        budget, last = self.budget(), Stage(run_until)
        ignore_accuracy = self.ignore_accuracy_guarantees
        workload = self._begin(workload).workload
        workload = apart(workload) if workload.deployment.engine is Engine.PROMETHEUS else workload
        workload = on_demand(workload) if workload.deployment.engine is Engine.SERVE else workload
        result = PlanResult(workload, self)

        result.memos.append(hash_cons(workload))
        if last is Stage.STAGE0:
            return result

        memo, _ = apply_rules(result.memos[-1], self.rules, "pass1")
        result.memos.append(memo)
        if last is Stage.PASS1:
            return result

        memo, result.pruned = set_floors(memo, ignore_accuracy=ignore_accuracy)
        # Only a plan can say that offers are missing, and only a baseline can do without them.
        large = len(result.memos[0].groups) > ALWAYS_BUILT
        share = _RULES_END.get(workload.deployment.engine)
        for_rules = UNLIMITED
        if share and large and last is Stage.STAGE3 and workload.deployment.raw_retained:
            for_rules = budget.within(budget.seconds * share)
        memo, result.bounds_hit, all_offered = apply_pass2_to_each(
            memo,
            _costliest_first(parts_of(workload, self.rules), result),
            self.rules,
            for_rules,
        )
        result.memos.append(memo)
        if last is Stage.PASS2:
            return result

        result.space = expand(memo, ignore_accuracy=ignore_accuracy)
        if last is Stage.STAGE2:
            return result

        result.outcome = select(
            result.space,
            method=self.search,
            time_limit=budget.seconds,
            work_limit=budget.work,
            ignore_accuracy=ignore_accuracy,
            progress=progress,
        )
        if (selected := result.outcome.selected) and not all_offered:
            found = replace(selected.found, optimal=False, lower_bound=fixed_cost(workload))
            result.outcome = replace(result.outcome, selected=replace(selected, found=found))
        return result

    def __repr__(self) -> str:
        names = ", ".join(rule.name for rule in self.rules) or "no rules"
        return f"<Planner: {self.search} search within {self.time_limit:g}s; {names}>"


@dataclass(repr=False)
class PlanResult:
    """A plan with its modelled costs, and from `run_stages` what each stage gave."""

    workload: Workload
    planner: Planner
    memos: list[Memo] = field(default_factory=list)
    """After stage 0, pass 1 and pass 2."""
    pruned: list[PrunedCandidate] = field(default_factory=list)
    bounds_hit: list[RuleBound] = field(default_factory=list)
    space: Space | None = None
    outcome: Outcome | None = None
    shortcuts: Mapping[Shortcut, int] = field(default_factory=dict)
    """How many queries the time limit left with each."""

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
        return fsum(baseline.cost for baseline in self.baselines.values())

    @cached_property
    def baselines(self) -> Mapping[str, Baseline]:
        """By query."""
        return {query.id: costed_baseline(query, self.workload) for query in self.workload.queries}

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


def _costliest_first(parts: Sequence[Part], result: PlanResult) -> Sequence[Part]:
    def place(part: Part) -> tuple[float, int]:
        queries, groups = part.workload.queries, result.memos[0].groups
        cost = fsum(result.baselines[query.id].cost for query in queries) / len(queries)
        return -cost, min(groups[query.expr].number for query in queries)

    return sorted(parts, key=place) if len(parts) > 1 else parts


def _aligned(workload: Workload) -> Workload:
    queries = tuple(
        replace(query, schedule=replace(query.schedule, phase=0))
        if query.schedule.every is not None and query.schedule.phase is None
        else query
        for query in workload.queries
    )
    return replace(workload, queries=queries)

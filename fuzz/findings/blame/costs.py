"""Why a workload's plan is costlier than one that is known to exist.

A witness may do in one way what the planner would have done in another. So before it is walked
through the stages, two questions are put to the planner itself: whether it finds such a plan with
every rule on, and whether Stage 2 holds one.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from math import inf

from fuzz.findings.blame.stages import Walk, origins, stage_of
from fuzz.findings.blame.verdicts import NeverOffered, Outbid, Pruned, Step
from fuzz.relations.trial import TIME_LIMIT, Run, Trial
from planner.ir.options import Stage
from planner.ir.plan import Plan
from planner.optimizer.accuracy.check import check_accuracy
from planner.optimizer.cost.plan_cost import plan_cost
from planner.optimizer.physical.space import Space
from planner.optimizer.pipeline import PlanResult
from planner.optimizer.selection.one_program import OneProgram


def lost_plan(
    trial: Trial,
    run: Run,
    witnesses: Sequence[Plan],
    limit: float,
    others: Sequence[PlanResult] = (),
    rule: str | None = None,
) -> NeverOffered | Pruned | Outbid:
    """The `witnesses` together cost `limit`. `others` are the plannings that they came from, and
    `rule` the one that should have offered whatever none of those did."""

    def closes_gap(cost: float) -> bool:
        return cost <= (limit + run.cost) / 2 and cost < inf

    planning = run.planning
    assert planning.outcome
    if off := _switched_off(trial, run, closes_gap):
        return off
    outbid = Outbid(selected_cost=run.cost if run.plan else None, witness_cost=limit)
    if (best := _cheapest(run.space, limit)) and closes_gap(plan_cost(best)):
        left = _cheapest(run.space.without(planning.outcome.pruned), limit)
        if left and closes_gap(plan_cost(left)):
            return outbid
        return Walk(best, planning).in_stage3() or outbid

    if not (walks := [walk for plan in witnesses if (walk := Walk(plan, planning)).nodes]):
        return next(filter(None, (_fewer(planning, other) for other in others)), outbid)
    known = origins(*others)
    losses = filter(None, (walk.lost(known, rule) for walk in walks))
    return min(losses, key=lambda loss: list(Stage).index(Stage(loss.stage)), default=outbid)


def _switched_off(
    trial: Trial, run: Run, closes_gap: Callable[[float], bool]
) -> NeverOffered | None:
    if not trial.disabled_rules:
        return None
    whole = Trial(trial.case).run(run.document)
    if whole.plan is None or not closes_gap(whole.cost):
        return None
    offered_by = origins(whole.planning)
    missing = Walk(whole.plan, run.planning).missing()
    # What other rules would have built on the rule's candidates is missing too.
    used = [step for step in missing if offered_by[step] in trial.disabled_rules]
    rule = offered_by[used[0]] if used else min(whole.rules_fired & {*trial.disabled_rules})
    return NeverOffered(
        stage=stage_of(rule),
        candidate=Step.of((used or missing)[0]) if missing else None,
        rule=rule,
        switched_off=True,
    )


def _cheapest(space: Space, known: float) -> Plan | None:
    """By one program, with none of Stage 3's shortcuts."""
    if not (all(space.roots.values()) and 0 < known < inf):
        return None
    whole = OneProgram(space, known)
    plan = whole.plan(whole.program.solve(TIME_LIMIT, solvable=False))
    accurate = plan and not any(verdict.problem for verdict in check_accuracy(plan).values())
    return plan if accurate else None


def _fewer(planning: PlanResult, equal: PlanResult) -> NeverOffered | Pruned | None:
    """Where the cheaper plan is of the same workload under other names, only counts compare."""
    for rule in Counter(origins(equal).values()) - Counter(origins(planning).values()):
        return NeverOffered(stage=stage_of(rule), candidate=None, rule=rule)
    theirs = _reasons(equal)
    for stage, reasons in _reasons(planning).items():
        for reason in reasons - theirs[stage]:
            return Pruned(stage=stage, candidate=None, reason=reason)
    return None


def _reasons(planning: PlanResult) -> Mapping[Stage, Counter[str]]:
    assert planning.space
    assert planning.outcome
    return {
        Stage.PASS2: Counter(pruned.refusal.reason for pruned in planning.pruned),
        Stage.STAGE2: Counter(pruned.reason for pruned in planning.space.pruned.values()),
        Stage.STAGE3: Counter(pruned.reason for pruned in planning.outcome.pruned.values()),
    }

"""Whether one workload's plan is costlier than it should be, given plans known to exist."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import fsum, inf

from fuzz.case import Document
from fuzz.relations.relation import HOLDS, NOT_OPTIMAL, Outcome, Verdict
from fuzz.relations.trial import Run, Trial
from planner import operators as op
from planner.ir.plan import Plan

BOUNDED = Outcome(Verdict.INCONCLUSIVE, "a stated bound left out a shared candidate")


def no_costlier(trial: Trial, name: str, run: Run, others: Mapping[str, Run]) -> Outcome | None:
    """`run` must cost no more than `others` do together. Nothing follows if one has no plan."""
    limit = fsum(other.cost for other in others.values())
    if limit == inf:
        return None
    if not all(compared.optimal for compared in (run, *others.values())):
        return NOT_OPTIMAL
    if not trial.exceeds(run.cost, limit):
        return HOLDS
    if hinges_on_bound(run, [other.planning.plan for other in others.values()]):
        return BOUNDED
    return with_evidence(excess(name, run.cost, " + ".join(others), limit), {**others, name: run})


def excess(name: str, cost: float, other: str, limit: float) -> Outcome:
    """A cost that is over its limit."""
    known = f"{other} costs {limit:.6g}"
    reason, detail = f"{name} is costlier", f"{name} costs {cost:.6g} a second, and {known}"
    if cost == inf:
        reason, detail = f"{name} has no plan", f"{name} has no plan, and {known} a second"
    return Outcome(Verdict.VIOLATED, reason, f"{detail} (modelled).", costlier=name)


def violation(reason: str, detail: str, runs: Mapping[str, Run]) -> Outcome:
    return with_evidence(Outcome(Verdict.VIOLATED, reason, detail), runs)


def with_evidence(
    outcome: Outcome, runs: Mapping[str, Run], plans: Mapping[str, Plan] | None = None
) -> Outcome:
    selected = {name: run.plan for name, run in runs.items() if run.plan}
    workloads = {name: run.document for name, run in runs.items()}
    return replace(outcome, workloads=workloads, plans={**selected, **(plans or {})})


def refuted(trial: Trial, reason: str, detail: str, offered: Plan | None = None) -> Outcome:
    """A violation that needs no selected plan."""
    plans = {"offered": offered} if offered else {}
    return Outcome(Verdict.VIOLATED, reason, detail, {"original": trial.case.workload}, plans)


def hinges_on_bound(costlier: Run, cheaper: Sequence[Plan]) -> bool:
    """Whether a rule said that it left candidates out, and the cheaper plans use one."""
    rules = {hit.rule for hit in costlier.planning.bounds_hit}
    memo = costlier.planning.memos[-1]
    used = [node.computation for plan in cheaper for node in plan.nodes]
    # Most workloads have a part with no complement, so that bound excuses nothing but a union.
    parts = (part for step in used if isinstance(step.operator, op.Union) for part in step.operands)
    if "union" in rules and any(part not in memo.groups for part in parts):
        return True
    offered = {
        (candidate.computation.result, candidate.computation.layout)
        for candidate in memo.candidates()
    }
    return bool(rules - {"union"}) and any((e.result, e.layout) not in offered for e in used)


def scales(trial: Trial, name: str, changed: Document, factor: int = 1) -> Outcome:
    """`changed` must cost `factor` times the original, or have no plan just as it has none.

    No bound excuses a difference, since it must leave the same candidates out of both.
    """
    original, run = trial.original, trial.run(changed)
    if not (original.optimal and run.optimal):
        return NOT_OPTIMAL
    expected = "original" if factor == 1 else f"{factor} × original"
    if difference := differs(trial, (name, run.cost), (expected, factor * original.cost)):
        return with_evidence(difference, {"original": original, name: run})
    return HOLDS


def differs(trial: Trial, *named: tuple[str, float]) -> Outcome | None:
    """As `excess`, for two named costs that should be equal."""
    cheaper, costlier = sorted(named, key=lambda pair: pair[1])
    return excess(*costlier, *cheaper) if trial.exceeds(costlier[1], cheaper[1]) else None

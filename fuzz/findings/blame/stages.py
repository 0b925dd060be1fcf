"""Walks a plan through what each stage gave, to the first stage that lacks a part of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

from fuzz.findings.blame.verdicts import NeverOffered, Pruned, Step
from planner.ir.expr import postorder
from planner.ir.options import Stage
from planner.ir.plan import Computation, Node, Plan
from planner.ir.reasons import PruneReason
from planner.optimizer.physical import space as physical
from planner.optimizer.pipeline import PlanResult
from planner.optimizer.rules import RULES
from planner.optimizer.validation.edges import physical_rejection

_CONSEQUENCES = (PruneReason.NO_PRODUCER, PruneReason.UNREACHABLE)
"""These follow from the loss of another candidate."""


def origins(*plannings: PlanResult) -> dict[Computation, str]:
    """The rule that offered each candidate."""
    return {
        candidate.computation: candidate.origin
        for planning in plannings
        for memo in planning.memos
        for candidate in memo.candidates()
    }


def stage_of(rule: str | None) -> Stage:
    """Where a rule runs. What no known rule offers is missed when Pass 2 ends."""
    early = rule is not None and rule in RULES and RULES[rule].stage == "pass1"
    return Stage.PASS1 if early else Stage.PASS2


class Walk:
    """Of the part of `plan` that answers queries which the planned workload has too."""

    def __init__(self, plan: Plan, planning: PlanResult) -> None:
        asked = {(query.expr, query.schedule) for query in planning.workload.queries}
        roots = [
            plan.roots[query.id]
            for query in plan.workload.queries
            if (query.expr, query.schedule) in asked
        ]
        reached = sorted(postorder(roots, lambda index: plan.nodes[index].inputs), reverse=True)
        self.nodes = [plan.nodes[index] for index in reached]
        """Consumers first."""
        self._plan, self._planning = plan, planning
        assert planning.space
        self._space = planning.space
        self._placed: dict[object, list[int]] = defaultdict(list)
        for number, candidate in enumerate(planning.space.candidates):
            self._placed[_place(candidate)].append(number)

    def missing(self) -> list[Computation]:
        """What the memo lacks when Stage 1 ends, first from the groups that it has."""
        memo = self._planning.memos[-1]
        offered = {candidate.computation for candidate in memo.candidates()}
        lacking = [node.computation for node in self.nodes if node.computation not in offered]
        return sorted(lacking, key=lambda computation: computation.result not in memo.groups)

    def lost(
        self, rules: Mapping[Computation, str], rule: str | None
    ) -> NeverOffered | Pruned | None:
        """`rules` says who offers a candidate elsewhere, and `rule` who should offer any other."""
        if not (missing := self.missing()):
            return self._in_stage2() or self.in_stage3()
        first = missing[0]
        rule = rules.get(first, rule)
        never = NeverOffered(stage=stage_of(rule), candidate=Step.of(first), rule=rule)
        return self._below_floors(missing) or never

    def _below_floors(self, missing: Sequence[Computation]) -> Pruned | None:
        """Pass 2 builds on the sizes that are left, so a state's loss is that of its panes too."""
        sized = {(state.result, state.size) for state in missing if state.size}
        found = [
            Pruned(
                stage=Stage.PASS2,
                candidate=Step.of(lost),
                reason=pruned.refusal.reason,
                detail=pruned.refusal.detail,
            )
            for pruned in self._planning.pruned
            for lost in [pruned.candidate.computation]
            if lost in missing or (lost.result, lost.size) in sized
        ]
        return _cause(found)

    def _in_stage2(self) -> NeverOffered | Pruned | None:
        pruned = list(self._pruned(Stage.STAGE2, self._space.pruned))
        if (cause := _cause(pruned)) and cause.reason not in _CONSEQUENCES:
            return cause
        for node in self.nodes:
            if not self._placed[_place(node)]:
                return NeverOffered(
                    stage=Stage.STAGE2, candidate=Step.of(node.computation), rule=None
                )
            for position, source in enumerate(node.inputs):
                if rejection := self._rejection(node, position, self._plan.nodes[source]):
                    edge = f"its edge from input {position + 1}"
                    step = Step.of(node.computation)
                    return Pruned(stage=Stage.STAGE2, candidate=step, reason=rejection, detail=edge)
        return cause

    def _rejection(self, consumer: Node, position: int, producer: Node) -> str | None:
        """Why Stage 2 has no such edge, if it has none."""
        readers, writers = (
            [self._space.candidates[number] for number in self._placed[_place(node)]]
            for node in (consumer, producer)
        )
        if not writers:
            return physical_rejection(
                consumer.computation, consumer.placement, producer.computation, producer.placement
            )
        reasons = [
            physical.logical_rejection(reader, position, writer)
            or physical.placement_rejection(reader, writer)
            for reader, writer in product(readers, writers)
        ]
        return reasons[0] if all(reasons) else None

    def in_stage3(self) -> Pruned | None:
        assert self._planning.outcome
        return _cause(self._pruned(Stage.STAGE3, self._planning.outcome.pruned))

    def _pruned(self, stage: Stage, pruned: Mapping[int, physical.Pruned]) -> Iterator[Pruned]:
        """The nodes of which the stage left no variant that would serve."""
        candidates = self._space.candidates
        for node in self.nodes:
            variants = self._placed[_place(node)]
            alike = [n for n in variants if candidates[n].placement.demand == node.placement.demand]
            serving = [n for n in alike or variants if n in pruned or n in self._space.producers]
            for number in serving if all(number in pruned for number in serving) else ():
                winner = pruned[number].dominated_by
                yield Pruned(
                    stage=stage,
                    candidate=Step.of(node.computation),
                    reason=pruned[number].reason,
                    dominated_by=None
                    if winner is None
                    else Step.of(candidates[winner].computation),
                )


def _place(node: Node | physical.PhysicalCandidate) -> object:
    return node.computation, node.placement.timing, node.placement.context


def _cause(pruned: Iterable[Pruned]) -> Pruned | None:
    return min(pruned, key=lambda found: found.reason in _CONSEQUENCES, default=None)

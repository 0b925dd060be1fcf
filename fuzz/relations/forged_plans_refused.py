"""A plan with one thing wrong is refused by `validate_plan`, or else gives the right answers.

The validator is what stops an unsound rule, and a right rule never shows whether it would.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from random import Random

from fuzz.relations.comparison import refuted
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.running import Rehearsal, counted, first_breach
from fuzz.relations.trial import Trial
from planner import operators as op
from planner.checking.answers import QueryCheck
from planner.checking.offered import offered_plans
from planner.ir.expr import Expr
from planner.ir.plan import Computation, Node, Plan
from planner.ir.workload import Query
from planner.optimizer.accuracy.check import check_accuracy
from planner.optimizer.physical.space import PhysicalCandidate
from planner.optimizer.validation.algebra import form_of
from planner.optimizer.validation.derivation import derivation_problem
from planner.optimizer.validation.plan import validate_plan

_PLANS, _FORGERIES, _RUNS = 12, 6, 3


def _check(trial: Trial) -> Outcome | None:
    chance, space = trial.chance(), trial.space
    if not (plans := list(islice(offered_plans(space, trial.case.choices), _PLANS))):
        return None
    alike = defaultdict(list)
    for candidate in (space.candidates[number] for number in space.producers):
        alike[type(candidate.computation.operator)].append(candidate)
    passed: list[Plan] = []
    for plan in plans:
        forged = [_for_another_query(plan, query) for query in trial.workload.queries]
        for _ in range(_FORGERIES):
            node = plan.nodes[index := chance.randrange(len(plan.nodes))]
            other = chance.choice(alike[type(node.computation.operator)])
            forged.append(_with_node(plan, index, _mixed(node, other, chance)))
        passed += [own for own in forged if own and _passes(own)]
    checks: list[QueryCheck] = []
    rehearsal = Rehearsal(trial.workload, trial.case.data, evaluations=3) if passed else None
    for plan in chance.sample(passed, min(_RUNS, len(passed))):
        assert rehearsal
        checks += rehearsal.checks(plan)
        if wrong := first_breach(checks):
            found = refuted(trial, "a wrong plan passes for valid", wrong, plan)
            return replace(found, wrong=rehearsal.wrong(plan))
    return counted(checks)


def _passes(plan: Plan) -> bool:
    if validate_plan(plan) or not all(_is_judged(node.computation) for node in plan.nodes):
        return False
    return all(verdict.guarantee for verdict in check_accuracy(plan).values())


def _is_judged(step: Computation) -> bool:
    """The validator lets a plug-in's rule use identities that it does not know. So it judges a
    query's own operator only over the result's own inputs, or among folds of the same values."""
    if not isinstance(step.operator, op.Call) or set(step.operands) == set(step.result.inputs):
        return True
    return form_of(Expr(step.operator, step.operands)).values == form_of(step.result).values


def _for_another_query(plan: Plan, other: Query) -> Plan | None:
    """The same work, said to answer a near copy. That is what an unsound rule offers."""
    (query,) = plan.workload.queries
    if other.expr == query.expr or other.sql or other.expr.type is not query.expr.type:
        return None
    claims, nodes = dict[Expr, Expr](), list(plan.nodes)
    _pair_up(query.expr, other.expr, claims)
    # What is computed as it is written follows the copy, down to the first node that is derived.
    for index, node in enumerate(nodes):
        own = node.computation
        if claim := claims.get(own.result):
            if (own.operator, own.operands) == (own.result.operator, own.result.inputs):
                own = replace(own, operator=claim.operator, operands=claim.inputs)
            nodes[index] = replace(node, computation=replace(own, result=claim))
            if derivation_problem(nodes[index].computation):
                return None
    workload = replace(plan.workload, queries=(replace(query, expr=other.expr, text=other.text),))
    return Plan(workload, tuple(nodes), plan.roots)


def _pair_up(old: Expr, new: Expr, claims: dict[Expr, Expr]) -> None:
    if old != new:
        claims[old] = new
        for pair in zip(old.inputs, new.inputs, strict=False):
            _pair_up(*pair, claims)


def _mixed(node: Node, other: PhysicalCandidate, chance: Random) -> Node:
    """The node, with one field of another candidate of its kind."""
    ours, theirs = node.computation, other.computation
    options: Sequence[Node] = (
        replace(node, computation=replace(ours, operator=theirs.operator)),
        replace(node, computation=replace(ours, layout=theirs.layout)),
        replace(node, computation=replace(ours, size=theirs.size)),
        replace(node, placement=replace(node.placement, demand=other.placement.demand)),
        replace(node, placement=replace(node.placement, context=other.placement.context)),
        replace(node, placement=replace(node.placement, timing=other.placement.timing)),
        replace(
            node, inputs=node.inputs[::-1], computation=replace(ours, operands=ours.operands[::-1])
        ),
    )
    return chance.choice([option for option in options if option != node] or [node])


def _with_node(plan: Plan, index: int, node: Node) -> Plan | None:
    nodes = (*plan.nodes[:index], node, *plan.nodes[index + 1 :])
    return None if node is plan.nodes[index] else replace(plan, nodes=nodes)


FORGED_PLANS_REFUSED = Relation(
    "forged-plans-refused",
    "A plan with one thing changed is refused by the validator, or still gives the right answers.",
    _check,
    searches=False,
)

"""The plan of a shape, in a flat form that crosses between processes and takes any names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from time import monotonic
from typing import NamedTuple

from planner import operators as op
from planner.ir.expr import Expr, walk
from planner.ir.options import Search
from planner.ir.plan import Computation, Node, Placement, Plan, Size
from planner.ir.time import Grid
from planner.optimizer.budget import UNLIMITED, Budget
from planner.optimizer.memo.floors import set_floors
from planner.optimizer.memo.memo import Memo, hash_cons
from planner.optimizer.parts.renaming import Shaped
from planner.optimizer.parts.split import Part
from planner.optimizer.parts.stage1 import apply_pass2
from planner.optimizer.physical.expand import expand
from planner.optimizer.rules import apply_rules
from planner.optimizer.rules.coarser_panes import COARSER_PANES
from planner.optimizer.rules.rule import Rule, RuleBound
from planner.optimizer.rules.shared_scan import SHARED_SCAN
from planner.optimizer.rules.union import UNION
from planner.optimizer.rules.widths import stream_source
from planner.optimizer.selection.infeasible import Infeasibility, Obstacle, explain
from planner.optimizer.selection.select import Unchecked, choose

_SELDOM_PAYING = (COARSER_PANES, SHARED_SCAN, UNION)


class Shortcut(StrEnum):
    DRAFT = "drafted"
    BASELINE = "at_baseline"


@dataclass(frozen=True, slots=True)
class PartPlan:
    """Costs leave out what recording rules write."""

    nodes: Sequence[Node] = ()
    roots: Mapping[str, int] = field(default_factory=dict)
    cost: float = 0.0
    lower_bound: float = 0.0
    optimal: bool = False
    origins: Sequence[str] = ()
    bounds_hit: Sequence[RuleBound] = ()
    infeasible: Mapping[str, Infeasibility] = field(default_factory=dict)
    wants_time: bool = False
    """Whether more time could give a cheaper plan, or a proof."""
    shortcut: Shortcut | None = None
    """What time allowed in place of a search among all the offers."""


class _FlatNode(NamedTuple):
    result: int
    operator: op.Operator | None
    """None where it is the result's own."""
    operands: tuple[int, ...]
    size: Size | None
    layout: Grid | None
    placement: int
    inputs: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Template:
    exprs: Sequence[tuple[op.Operator, tuple[int, ...]]]
    placements: Sequence[Placement]
    nodes: Sequence[_FlatNode]
    bounds_hit: Sequence[tuple[str, str, Sequence[int | str]]]
    """A subject that is an expression goes by its place in `exprs`."""
    rest: PartPlan

    def restore(self, part: Shaped) -> PartPlan:
        back, rest, exprs = part.back, self.rest, list[Expr]()
        for operator, inputs in self.exprs:
            exprs.append(Expr(back.operator(operator), tuple([exprs[n] for n in inputs])))
        placements = list(map(back.placement, self.placements))
        nodes = [
            Node(
                Computation(
                    exprs[node.result],
                    back.operator(node.operator) if node.operator else exprs[node.result].operator,
                    tuple([exprs[n] for n in node.operands]),
                    node.size,
                    node.layout and back.grid(node.layout),
                ),
                placements[node.placement],
                node.inputs,
            )
            for node in self.nodes
        ]
        bounds = [
            RuleBound(rule, bound, tuple(s if isinstance(s, str) else exprs[s].text for s in at))
            for rule, bound, at in self.bounds_hit
        ]
        roots = {part.queries[int(name)].id: root for name, root in rest.roots.items()}
        infeasible = {
            query.id: why
            if why.obstacle is Obstacle.ERROR_BUDGET
            else explain(query, part.workload)
            for name, why in rest.infeasible.items()
            for query in [part.queries[int(name)]]
        }
        figures = rest.cost, rest.lower_bound, rest.optimal, rest.origins
        return PartPlan(nodes, roots, *figures, bounds, infeasible, shortcut=rest.shortcut)


def plan_shape(
    shape: Part,
    rules: Sequence[Rule],
    budget: Budget,
    *,
    draft: bool,
    may_give_up: bool,
    patience: float,
    ignore_accuracy: bool,
) -> Template:
    """The solver gets `patience` seconds, or twice as long as the stages before it took.

    A `draft` has fewer offers, takes a third of the time, and proves nothing.

    If time runs out before then, and it `may_give_up`, it raises `OutOfTimeError`.
    """
    started, building = monotonic(), budget if may_give_up else UNLIMITED
    memo, _ = apply_rules(hash_cons(shape.workload), rules, "pass1", building)
    memo, _ = set_floors(memo, ignore_accuracy=ignore_accuracy)
    rules = [rule for rule in rules if not (draft and rule in _SELDOM_PAYING)]
    memo, bounds = apply_pass2(replace(memo, drafting=draft, listed=False), shape, rules, building)
    space = expand(memo, ignore_accuracy=ignore_accuracy, whole=False, budget=building)
    built = monotonic() - started
    seconds = min(budget.seconds - built / 4, max(2 * built, patience))
    searching = Budget(started + built + seconds, budget.work)
    chosen, _ = choose(space, Search.MILP, searching, ignore_accuracy=ignore_accuracy)
    if not isinstance(chosen, Unchecked):
        nothing = Plan(shape.workload, (), {})
        return _flat(nothing, memo, bounds, PartPlan(optimal=True, infeasible=chosen))
    found, plan = chosen.found, chosen.plan  # It is checked once it has its names back.
    proof = (0.0, False) if draft else (found.lower_bound, found.optimal)
    figures = found.objective, *proof, chosen.origins
    wants_time = not found.optimal and monotonic() - started - built > seconds / 3
    rest = PartPlan((), plan.roots, *figures, wants_time=wants_time)
    return _flat(plan, memo, bounds, replace(rest, shortcut=Shortcut.DRAFT) if draft else rest)


def _flat(plan: Plan, memo: Memo, bounds: Sequence[RuleBound], rest: PartPlan) -> Template:
    subjects = {subject for bound in bounds for subject in bound.subjects}
    scans = (expr for expr in memo.groups if subjects and isinstance(expr.operator, op.Scan))
    named = {e.text: e for e in (*memo.groups, *map(stream_source, scans)) if e.text in subjects}
    exprs = walk(*(node.computation.result for node in plan.nodes), *named.values())
    numbers = {expr: number for number, expr in enumerate(exprs)}
    placements: dict[Placement, int] = {}
    nodes = [
        _FlatNode(
            numbers[step.result],
            None if step.operator is step.result.operator else step.operator,
            tuple(numbers[operand] for operand in step.operands),
            step.size,
            step.layout,
            placements.setdefault(node.placement, len(placements)),
            node.inputs,
        )
        for node in plan.nodes
        for step in [node.computation]
    ]
    return Template(
        [(expr.operator, tuple(numbers[operand] for operand in expr.inputs)) for expr in numbers],
        list(placements),
        nodes,
        [
            (hit.rule, hit.bound, [numbers[named[s]] if s in named else s for s in hit.subjects])
            for hit in bounds
        ],
        rest,
    )

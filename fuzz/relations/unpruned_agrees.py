"""Stage 3's shortcuts lose nothing: dominance, components and dynamic programming.

Prices are far from the defaults, since under those one plan often wins by a wide margin.
"""

from dataclasses import replace

from fuzz.relations.comparison import excess, refuted
from fuzz.relations.editing import repriced, with_deployment
from fuzz.relations.perturbed_costs import odd_prices
from fuzz.relations.relation import HOLDS, NOT_OPTIMAL, Outcome, Relation
from fuzz.relations.trial import TIME_LIMIT, Trial
from planner import operators as op
from planner.ir.deployment import UnitCosts
from planner.ir.options import Search
from planner.optimizer.accuracy.check import check_accuracy
from planner.optimizer.cost.plan_cost import plan_cost
from planner.optimizer.selection.one_program import OneProgram
from planner.optimizer.selection.select import select

MAX_SIZE = 1_500
"""Physical candidates times queries, and again for each union, since unions nest."""


def _check(trial: Trial) -> Outcome | None:
    operators = [trial.space.candidates[n].computation.operator for n in trial.space.producers]
    unions = sum(isinstance(operator, op.Union) for operator in operators)
    if not 0 < len(operators) * len(trial.space.roots) * (1 + unions) <= MAX_SIZE:
        return None
    prices = odd_prices(trial.chooser())
    space = repriced(trial.space, UnitCosts(**prices))
    selected = select(space, method=Search.MILP, time_limit=TIME_LIMIT).selected
    if selected is None or not selected.cost:
        return None
    whole = OneProgram(space, selected.cost)
    solution = whole.program.solve(TIME_LIMIT, solvable=False)
    if not (solution.optimal and selected.found.optimal and (plan := whole.plan(solution))):
        return NOT_OPTIMAL
    for problem in filter(None, (verdict.problem for verdict in check_accuracy(plan).values())):
        return refuted(trial, "the program admits a plan that misses its target", problem, plan)
    if not trial.exceeds(selected.cost, cost := plan_cost(plan)):
        return HOLDS
    workloads = {"selected": with_deployment(trial.case.workload, unit_costs=prices)}
    plans = {"selected": selected.plan, "unpruned": plan}
    found = excess("selected", selected.cost, "a plan of the unpruned program", cost)
    return replace(found, workloads=workloads, plans=plans)


UNPRUNED_AGREES = Relation(
    "unpruned-agrees",
    "One program over all of Stage 2 finds no cheaper plan, under other unit costs.",
    _check,
    searches=False,
)

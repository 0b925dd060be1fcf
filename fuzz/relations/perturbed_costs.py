"""Prices far from the defaults select unlikely plans, which must give the right answers too."""

from dataclasses import fields

from fuzz.relations.editing import with_deployment
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.same_answers import answers_agree
from fuzz.relations.trial import Trial
from planner.ir.deployment import UnitCosts

_FACTORS = (1.0, 1e-4, 1e3, 1e-2, 30.0)


def _check(trial: Trial) -> Outcome | None:
    choose, defaults = trial.chooser(), UnitCosts()
    # Each price draws from a differently turned list, since there are more prices than choices.
    prices = {
        field.name: getattr(defaults, field.name) * choose(_FACTORS[n % 3 :] + _FACTORS[: n % 3])
        for n, field in enumerate(fields(UnitCosts))
    }
    run = trial.run(with_deployment(trial.case.workload, unit_costs=prices))
    return answers_agree(trial, "perturbed", run)


PERTURBED_COSTS = Relation(
    "perturbed-costs", "So does the plan selected under other unit costs.", _check
)

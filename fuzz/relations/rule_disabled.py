"""A rule only adds candidates."""

from fuzz.relations.comparison import no_costlier
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Trial


def _check(trial: Trial) -> Outcome | None:
    original = trial.original
    if not (fired := sorted(original.rules_fired)):
        return None
    rule = trial.chooser()(fired)
    without = trial.run(original.document, [rule])
    return no_costlier(trial, "original", original, {f"without-{rule}": without})


RULE_DISABLED = Relation("rule-disabled", "Switching a rule off is never cheaper.", _check)

"""The registry of rules. Each runs once, in this order, and any can be switched off."""

from collections.abc import Iterable
from difflib import get_close_matches

from planner.errors import InputError
from planner.ir.plan import Computation
from planner.memo.memo import Memo
from planner.rules.exact_accumulator import EXACT_ACCUMULATOR
from planner.rules.kept_steps import KEPT_STEPS
from planner.rules.rule import BoundHit, Rule
from planner.rules.sketch import sketch_rule
from planner.rules.tumbling_panes import TUMBLING_PANES
from planner.summaries import FAMILIES

RULES: tuple[Rule, ...] = (
    EXACT_ACCUMULATOR,
    *map(sketch_rule, FAMILIES.values()),
    TUMBLING_PANES,
    KEPT_STEPS,
)


def choose_rules(only: Iterable[str] | None, disabled: Iterable[str]) -> tuple[Rule, ...]:
    names = [rule.name for rule in RULES]
    wanted, unwanted = set(names if only is None else only), set(disabled)
    for name in sorted((wanted | unwanted) - set(names)):
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, names, 1))
        raise InputError(f"there is no rule {name!r}.{hint} `planner rules` lists them.")
    return tuple(rule for rule in RULES if rule.name in wanted - unwanted)


def apply_rules(memo: Memo, rules: Iterable[Rule]) -> tuple[Memo, list[str]]:
    """The memo with every rule's offers, and the bounds that the rules hit."""
    bounds = []
    for rule in rules:
        offers = list(dict.fromkeys(rule.offers(memo)))
        bounds += [f"{rule.name}: {each.message}" for each in offers if isinstance(each, BoundHit)]
        memo = memo.extended((each for each in offers if isinstance(each, Computation)), rule.name)
    return memo, bounds

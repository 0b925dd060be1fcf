"""The registry of rules. They run in this order, and any can be switched off."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from planner.errors import InputError, InvariantError
from planner.ir.deployment import Engine
from planner.ir.plan import Computation
from planner.optimizer import serving
from planner.optimizer.budget import UNLIMITED, Budget
from planner.optimizer.memo.memo import AS_WRITTEN, Memo, Offer
from planner.optimizer.rules.avg_from_sum_count import AVG_FROM_SUM_COUNT
from planner.optimizer.rules.closed_windows import CLOSED_WINDOWS
from planner.optimizer.rules.coarser_panes import COARSER_PANES
from planner.optimizer.rules.exact_accumulator import EXACT_ACCUMULATOR
from planner.optimizer.rules.existing_recordings import EXISTING_RECORDINGS
from planner.optimizer.rules.fuse import FUSE
from planner.optimizer.rules.kept_steps import KEPT_STEPS
from planner.optimizer.rules.materialized_views import MATERIALIZED_VIEWS
from planner.optimizer.rules.new_recordings import NEW_RECORDINGS
from planner.optimizer.rules.ragged_edges import RAGGED_EDGES
from planner.optimizer.rules.rate_increase import RATE_INCREASE
from planner.optimizer.rules.rollup import ROLLUP
from planner.optimizer.rules.rule import BoundHit, Rule, RuleBound
from planner.optimizer.rules.shared_scan import SHARED_SCAN
from planner.optimizer.rules.sketch import sketch_rule
from planner.optimizer.rules.smaller_topk import SMALLER_TOPK
from planner.optimizer.rules.tumbling_panes import TUMBLING_PANES
from planner.optimizer.rules.union import UNION
from planner.registry import Group, Registry
from planner.sketches import FAMILIES

_PASS1 = (EXACT_ACCUMULATOR,)
"""The rule of each sketch family follows these."""
_PASS2 = (
    # One result from others. These make groups, so they come before the rules that keep things.
    FUSE,
    AVG_FROM_SUM_COUNT,
    ROLLUP,
    RATE_INCREASE,  # These two also link the groups that `rollup` makes up.
    SMALLER_TOPK,
    UNION,
    SHARED_SCAN,
    # One evaluation from earlier ones.
    CLOSED_WINDOWS,
    RAGGED_EDGES,
    TUMBLING_PANES,
    COARSER_PANES,
    KEPT_STEPS,
    # All that a stock Prometheus can do.
    NEW_RECORDINGS,
    EXISTING_RECORDINGS,
    # All that ClickHouse can do.
    MATERIALIZED_VIEWS,
)


def _built_in() -> list[Rule]:
    taken = {AS_WRITTEN, *(rule.name for rule in (*_PASS1, *_PASS2))}
    for name in sorted(taken & FAMILIES.keys()):
        raise FAMILIES.refusal(name, f"takes the name {name!r}, which a rule uses")
    return [*_PASS1, *map(sketch_rule, FAMILIES.values()), *_PASS2]


RULES = Registry("rule", Group.RULES, Rule, _built_in, reserved=[AS_WRITTEN])


def choose_rules(
    only: Iterable[str | Rule] | None = None, disabled: Iterable[str | Rule] = ()
) -> tuple[Rule, ...]:
    """In the order that they run. A rule that is not built in comes first in its pass, so that the
    built-in ones apply to the groups that it makes. One with a built-in's name takes its place."""
    chosen = dict(RULES) if only is None else _resolved(only, RULES)
    unwanted = _resolved(disabled, chosen)
    places = {name: place for place, name in enumerate(RULES.built_in)}
    wanted = (rule for name, rule in chosen.items() if name not in unwanted)
    return tuple(sorted(wanted, key=lambda rule: (rule.stage, places.get(rule.name, -1))))


def _resolved(given: Iterable[str | Rule], known: Mapping[str, Rule]) -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    for rule in [given] if isinstance(given, str | Rule) else given:
        if isinstance(rule, str):
            rule = known.get(rule) or RULES.named(rule, "`planner rules` lists them.")
        if not isinstance(rule, Rule):
            raise InputError(f"{rule!r:.80} is neither a Rule nor the name of one")
        if rules.setdefault(rule.name, rule) != rule:
            raise InputError(f"two different rules are named {rule.name!r}")
    return rules


def apply_rules(
    memo: Memo, rules: Sequence[Rule], stage: str, budget: Budget = UNLIMITED
) -> tuple[Memo, list[RuleBound]]:
    """The memo with the offers of a stage's rules, and the bounds that they hit."""
    if memo.workload.deployment.engine is Engine.SERVE:
        rules = [rule for rule in rules if rule.name in serving.RULES]
    else:
        rules = [rule for rule in rules if rule.engine is memo.workload.deployment.engine]
    subjects: dict[tuple[str, str], list[str]] = defaultdict(list)

    def apply(rule: Rule, seen: Memo) -> Memo:
        offers = []
        for offer in dict.fromkeys(_offers(rule, seen, budget)):
            if isinstance(offer, BoundHit):
                subjects[rule.name, offer.bound].append(offer.subject)
            else:
                offers.append(offer if isinstance(offer, Offer) else Offer(offer))
        if not offers:
            return memo
        return memo.extended(budget.watch(offers), rule.name, reuses=stage == "pass2")

    for rule in (rule for rule in rules if rule.stage == stage):
        before, memo = len(memo.groups), apply(rule, memo)
        new = dict(islice(memo.groups.items(), before, None))
        for earlier in (other for other in rules if other.follows_up and new):
            memo = apply(earlier, replace(memo, groups=new))
    return memo, [RuleBound(rule, bound, tuple(hit)) for (rule, bound), hit in subjects.items()]


def _offers(rule: Rule, memo: Memo, budget: Budget) -> list[Computation | Offer | BoundHit]:
    try:
        offers = list(budget.watch(rule.offers(memo)))
    except Exception as error:
        error.add_note(f"in the rule {rule.name}")
        raise
    for offer in offers:
        if not isinstance(offer, (Computation, Offer, BoundHit)):
            raise InvariantError(rule.name, f"it offered {offer!r:.80}, which is no Computation")
    return offers

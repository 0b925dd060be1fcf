"""The registry of rules. They run in this order, and any can be switched off."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches

from planner.errors import InputError
from planner.optimizer.memo.memo import Memo, Offer
from planner.optimizer.rules.avg_from_sum_count import AVG_FROM_SUM_COUNT
from planner.optimizer.rules.closed_windows import CLOSED_WINDOWS
from planner.optimizer.rules.coarser_panes import COARSER_PANES
from planner.optimizer.rules.exact_accumulator import EXACT_ACCUMULATOR
from planner.optimizer.rules.existing_recordings import EXISTING_RECORDINGS
from planner.optimizer.rules.fuse import FUSE
from planner.optimizer.rules.kept_steps import KEPT_STEPS
from planner.optimizer.rules.new_recordings import NEW_RECORDINGS
from planner.optimizer.rules.ragged_edges import RAGGED_EDGES
from planner.optimizer.rules.rate_increase import RATE_INCREASE
from planner.optimizer.rules.rollup import ROLLUP
from planner.optimizer.rules.rule import BoundHit, Rule
from planner.optimizer.rules.shared_scan import SHARED_SCAN
from planner.optimizer.rules.sketch import sketch_rule
from planner.optimizer.rules.smaller_topk import SMALLER_TOPK
from planner.optimizer.rules.tumbling_panes import TUMBLING_PANES
from planner.optimizer.rules.union import UNION
from planner.sketches import FAMILIES

RULES: tuple[Rule, ...] = (
    EXACT_ACCUMULATOR,
    *map(sketch_rule, FAMILIES.values()),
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
)
_OFFERS_ONLY = " offers only "


def choose_rules(only: Iterable[str] | None, disabled: Iterable[str]) -> tuple[Rule, ...]:
    names = [rule.name for rule in RULES]
    wanted, unwanted = set(names if only is None else only), set(disabled)
    for name in sorted((wanted | unwanted) - set(names)):
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, names, 1))
        raise InputError(f"there is no rule {name!r}.{hint} `planner rules` lists them.")
    return tuple(rule for rule in RULES if rule.name in wanted - unwanted)


def apply_rules(memo: Memo, rules: Sequence[Rule], stage: str) -> tuple[Memo, list[str]]:
    """The memo with the offers of a stage's rules, and a line for each bound that they hit."""
    rules = [rule for rule in rules if rule.engine is memo.workload.deployment.engine]
    subjects: dict[str, list[str]] = defaultdict(list)

    def apply(rule: Rule, seen: Memo) -> Memo:
        offers = []
        for each in dict.fromkeys(rule.offers(seen)):
            if isinstance(each, BoundHit):
                subjects[rule.name + _OFFERS_ONLY + each.bound].append(each.subject)
            else:
                offers.append(each if isinstance(each, Offer) else Offer(each))
        return memo.extended(offers, rule.name, reuses=stage == "pass2")

    for rule in (each for each in rules if each.stage == stage):
        before, memo = memo.groups, apply(rule, memo)
        new = {expr: group for expr, group in memo.groups.items() if expr not in before}
        for earlier in (each for each in rules if each.follows_up and new):
            memo = apply(earlier, replace(memo, groups=new))
    return memo, [
        f"{bound}, at {hit[0]}" + (f" and {len(hit) - 1:,} more" if hit[1:] else "")
        for bound, hit in subjects.items()
    ]


def bounded_rules(bounds_hit: Iterable[str]) -> list[str]:
    """The rules that those lines speak of.

    >>> bounded_rules(["union offers only some, at x", "union offers only a few, at y"])
    ['union']
    """
    return list(dict.fromkeys(line.partition(_OFFERS_ONLY)[0] for line in bounds_hit))

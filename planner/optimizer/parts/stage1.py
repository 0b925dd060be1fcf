"""Pass 2, a part at a time, so that a part is offered the same whatever stands beside it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from planner.ir.deployment import Engine
from planner.ir.workload import Workload
from planner.optimizer.budget import Budget, OutOfTimeError
from planner.optimizer.memo.memo import Group, Memo
from planner.optimizer.parts.split import Part, split, whole
from planner.optimizer.rules import RULES, apply_rules
from planner.optimizer.rules.rule import Rule, RuleBound


def are_built_in(rules: Iterable[Rule]) -> bool:
    """Nothing says what another rule may share, or whether it looks at names."""
    return all(RULES.built_in.get(rule.name) is rule for rule in rules)


def parts_of(workload: Workload, rules: Iterable[Rule]) -> list[Part]:
    """On another engine, whether a query may be rewritten depends on the other queries."""
    splits = workload.deployment.engine is Engine.BUNDLED and are_built_in(rules)
    return split(workload) if splits else [whole(workload)]


def apply_pass2(
    memo: Memo, part: Part, rules: Sequence[Rule], budget: Budget
) -> tuple[Memo, list[RuleBound]]:
    return apply_rules(replace(memo, crowded=part.crowded), rules, "pass2", budget)


def apply_pass2_to_each(
    memo: Memo, parts: Sequence[Part], rules: Sequence[Rule], budget: Budget
) -> tuple[Memo, list[RuleBound], bool]:
    """One memo with the offers of all the parts, and whether time allowed for all of them."""
    groups, issued, bounds = dict(memo.groups), memo.issued, list[RuleBound]()
    for part in parts:
        reached = memo.reachable(*(query.expr for query in part.workload.queries))
        own = {e: memo.groups[e] for e in sorted(reached, key=lambda e: memo.groups[e].number)}
        before = memo if len(parts) == 1 else Memo(part.workload, own, issued)
        try:
            after, hit = apply_pass2(before, part, rules, budget)
        except OutOfTimeError:
            return Memo(memo.workload, groups, issued), joined_bounds(bounds), False
        for expr, group in after.groups.items():
            known = groups.get(expr)
            groups[expr] = _both(known, group) if known and known is not own.get(expr) else group
        issued = after.issued
        bounds += hit
    return Memo(memo.workload, groups, issued), joined_bounds(bounds), True


def joined_bounds(bounds: Iterable[RuleBound]) -> list[RuleBound]:
    """One for each bound of a rule, whatever the order of the parts."""
    places = {name: place for place, name in enumerate(RULES.built_in)}
    subjects: dict[tuple[str, str], list[str]] = defaultdict(list)
    for hit in sorted(bounds, key=lambda hit: (places.get(hit.rule, -1), hit.bound, hit.subjects)):
        subjects[hit.rule, hit.bound] += hit.subjects
    return [RuleBound(rule, bound, tuple(at)) for (rule, bound), at in subjects.items()]


def _both(first: Group, second: Group) -> Group:
    """Parts meet in groups that read no data."""
    known = {candidate.computation for candidate in first.candidates}
    new = [candidate for candidate in second.candidates if candidate.computation not in known]
    added = (replace(candidate, index=index) for index, candidate in enumerate(new, first.issued))
    return Group(first.number, (*first.candidates, *added), first.issued + len(new))

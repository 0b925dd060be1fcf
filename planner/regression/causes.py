"""The first lines of the table: what moved in the planner, and the cases that kept their plans."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from planner.regression.changes import Cause, Change, Kind
from planner.regression.gate import CostBasis
from planner.regression.judging import Comparison
from planner.regression.plans import Move, PlanChange
from planner.regression.problems import Quote
from planner.regression.wording import percent, split_words
from planner.report.plain import counted, some

_MOST = 4


def folded(comparison: Comparison) -> list[Change]:
    """The cases that have only a new price. One alone is a line as it is."""
    repriced = [change for change in comparison.changes if change.repriced]
    return repriced if len(repriced) > 1 else []


def cause_lines(comparison: Comparison, quote: Quote) -> Iterator[str]:
    unedited = [c for c in comparison.changes if c.cause is not Cause.QUERIES]
    replanned = [c for c in unedited if c.kind is not Kind.LOST_PLAN]
    repriced = folded(comparison)
    by_planner = [change.plans for change in unedited if change.cause is Cause.PLANNER]
    if not any(change.rise(comparison.metric) for change in comparison.changes if change.repriced):
        yield from _pruning_lines(by_planner, quote)
    if repriced:
        yield _fold_line(repriced, comparison.metric, quote)
    if not _unit_costs(repriced, quote) and (units := _unit_costs(unedited, quote)):
        yield f"{units[0].upper()}{units[1:]}."
    offers = [offer for plans in by_planner for offer in plans.offers.items()]
    lost = [rule for change in replanned for rule in change.plans.rules_lost]
    gained = [rule for change in replanned for rule in change.plans.rules_gained]
    # A plan may keep a rule for one query, and lose it for another.
    given_up = (rule for plans in by_planner for q in plans.replanned for rule in q.rules_lost)
    cases, plans, queries = ("case", "cases"), ("plan", "plans"), ("query", "queries")
    for heading, unit, rules in (
        ("Rules that offer less", cases, [rule for rule, more in offers if more < 0]),
        ("Rules that offer more", cases, [rule for rule, more in offers if more > 0]),
        ("Rules lost", plans, lost),
        ("Rules that queries no longer use", queries, [r for r in given_up if r not in lost]),
        ("Rules gained", plans, gained),
    ):
        if rules:
            yield f"{heading}: {_commonest(rules, unit, quote)}."


def _commonest(names: Iterable[str], unit: tuple[str, str], quote: Quote) -> str:
    ranked = sorted(Counter(names).items(), key=lambda tally: (-tally[1], tally[0]))
    return some([f"{quote(name)} ({counted(count, *unit)})" for name, count in ranked], _MOST)


def _pruning_lines(changes: Sequence[PlanChange], quote: Quote) -> Iterator[str]:
    reasons = defaultdict(list)
    for plans in changes:
        for (stage, reason), more in plans.pruning.items():
            reasons[stage, more < 0].append(reason)
    for (stage, fewer), named in sorted(reasons.items()):
        how = f"{'fewer' if fewer else 'more'} of the same candidates"
        yield f"Stage {stage} prunes {how}: {_commonest(named, ('case', 'cases'), quote)}."


def _fold_line(repriced: Sequence[Change], metric: CostBasis, quote: Quote) -> str:
    if all(c.plans.pruning and not any(map(c.rise, CostBasis)) for c in repriced):
        return f"{len(repriced):,} snapshots keep their plans and their costs."
    if units := _unit_costs(repriced, quote):
        why = f", as {units}"
    elif all(change.upgraded for change in repriced):
        why = ", since an earlier planner priced the base"
    else:
        why = f", by the {' and the '.join(sorted({change.cause for change in repriced}))}"
    rises = sorted((change.rise(metric) or 0.0, change.snapshot) for change in repriced)
    span = " to ".join(dict.fromkeys(percent(rise) for rise, _ in (rises[0], rises[-1])))
    largest, name = max(rises, key=lambda rise: abs(rise[0]))
    most = f", most in {quote(name)}" if largest else ""
    together = split_words([change.split(metric) for change in repriced])
    failing = sum(bool(change.failures) for change in repriced)
    return (
        f"{len(repriced):,} snapshots keep their plans and are repriced{why}: {span}{most}."
        + (f" In all, {together}." if together else "")
        + (f" {counted(failing, 'of them fails', 'of them fail')}." if failing else "")
    )


def _unit_costs(changes: Sequence[Change], quote: Quote) -> str:
    """A case that a unit cost did not touch keeps the old one, so the commonest moves are named."""
    moves = Counter(move for change in changes for move in change.plans.unit_costs.items())
    by_name = Counter(name for name, _ in moves.elements())
    named = []
    for name, count in sorted(by_name.items()):
        if 2 * count > max(by_name.values()):
            ways = [move for moved, move in moves if moved == name]
            named.append(f"{quote(name)} {_went(ways[0]) if len(ways) == 1 else 'changed'}")
    return f"the unit cost{'s' * (len(named) > 1)} {some(named, _MOST)}" if named else ""


def _went(move: Move) -> str:
    before, after = ("its default" if cost is None else f"{cost:g}" for cost in move)
    return f"went from {before} to {after}"

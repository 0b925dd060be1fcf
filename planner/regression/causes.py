"""The first lines of the table: what moved in the planner, and the cases that kept their plans."""

from collections import Counter
from collections.abc import Iterator, Sequence

from planner.regression.changes import Cause, Change, Kind
from planner.regression.gate import CostBasis
from planner.regression.judging import Comparison
from planner.regression.plans import Move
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
    if repriced:
        yield _fold_line(repriced, comparison.metric, quote)
    if not _unit_costs(repriced, quote) and (units := _unit_costs(unedited, quote)):
        yield f"{units[0].upper()}{units[1:]}."
    by_planner = [change.plans.offers for change in unedited if change.cause is Cause.PLANNER]
    for heading, unit, rules in (
        ("Rules that offer less", "case", [r for o in by_planner for r in o if o[r] < 0]),
        ("Rules that offer more", "case", [r for o in by_planner for r in o if o[r] > 0]),
        ("Rules lost", "plan", [rule for c in replanned for rule in c.plans.rules_lost]),
        ("Rules gained", "plan", [rule for c in replanned for rule in c.plans.rules_gained]),
    ):
        ranked = sorted(Counter(rules).items(), key=lambda tally: (-tally[1], tally[0]))
        if named := [f"{quote(rule)} ({counted(count, unit)})" for rule, count in ranked]:
            yield f"{heading}: {some(named, _MOST)}."


def _fold_line(repriced: Sequence[Change], metric: CostBasis, quote: Quote) -> str:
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

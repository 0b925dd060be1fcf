"""Holding a case's summary to its `expect`."""

from collections.abc import Iterable, Iterator, Mapping

from planner.documents.schema import Summary
from planner.importers import Expectation
from planner.optimizer.rules import choose_rules
from planner.report.plain import figure

_MEETS = {
    None: ("optimal", "feasible"),
    "optimal": ("optimal",),
    "feasible": ("optimal", "feasible"),
    "infeasible": ("infeasible",),
}


def unmet(expect: Expectation, summary: Summary, offers: Mapping[str, str]) -> Iterator[str]:
    """A line for each expectation that fails. A name that is no rule's is an `InputError`.

    `offers` has, for each rule that offered something, one result that it offered to compute.
    """
    choose_rules(expect.rules_used, (*expect.rules_unused, *expect.rules_not_offered))
    for rule in expect.rules_not_offered:
        if rule in offers:
            yield f"rules_not_offered: {rule} offers a candidate for {offers[rule]}"
    status = summary["status"]
    if status not in _MEETS[expect.status]:
        yield f"status: expected {expect.status or 'a plan'}, but the case is {status}"
        for query in summary["queries"]:
            if query["status"] == "infeasible":
                yield f"no plan for {query['id']}: {query['reason']}"
        if status == "infeasible":
            yield "If that is the point of the case, give it `expect: {status: infeasible}`."
            return

    sketches, rules = summary["sketches"], summary["rules_used"]
    if expect.sketches is not None and not _covers(expect.sketches, sketches):
        yield f"sketches: expected {_listed(expect.sketches)}, but the plan has {_listed(sketches)}"
    for rule in expect.rules_used:
        if rule not in rules:
            yield f"rules_used: the plan does not use {rule}; it uses {_listed(rules)}"
    for rule in expect.rules_unused:
        if rule in rules:
            yield f"rules_unused: the plan uses {rule}"

    for ids in expect.shared:
        if not any(set(ids) <= set(each["queries"]) for each in summary["shared"]):
            yield f"shared: no result is shared by {_listed(ids)}"
    for ids in expect.not_shared:
        for each in summary["shared"]:
            if len(sharers := sorted(set(ids) & set(each["queries"]))) > 1:
                yield f"not_shared: {_listed(sharers)} share {each['result']}"
                break

    if (share := expect.cost_at_most) is not None:
        cost, baseline = summary["cost_per_second"], summary["baseline_cost_per_second"]
        if cost is None or baseline is None:
            yield "cost_at_most: the case has no plan, and so no cost"
        # The two are summed in different orders, so a plan that is its baseline may be an ulp off.
        elif cost > share * baseline * (1 + 1e-9):
            yield (
                f"cost_at_most: the plan costs {figure(cost)}, "
                f"which is over {share:g} of the baseline's {figure(baseline)}"
            )


def _covers(expected: Iterable[str], sketches: Iterable[str]) -> bool:
    """Whether each name fits some sketch, by family or in full, and each sketch some name."""
    wanted = {name.casefold() for name in expected}
    spellings = [{each, each.partition("(")[0]} for each in map(str.casefold, sketches)]
    return all(spelling & wanted for spelling in spellings) and wanted <= set().union(*spellings)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(names) or "none"

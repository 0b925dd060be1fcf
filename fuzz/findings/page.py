"""A finding's plans, side by side."""

from collections.abc import Mapping
from math import fsum

from fuzz.relations.relation import Outcome
from planner.documents.outline import Outline
from planner.regression.difference import TOLERANCE
from planner.report.html.side_by_side import Row, Side, side_by_side_page
from planner.report.plain import figure

PAGE = "plans.html"


def plans_page(relation: str, outcome: Outcome, plans: Mapping[str, Outline]) -> str:
    """The plan at fault beside each of the others.

    A witness is given last, and is the one to open on.
    """
    first = outcome.costlier if outcome.costlier in plans else next(iter(plans))
    others = [name for name in reversed(list(plans)) if name != first]

    def cost(name: str) -> str:
        return figure(fsum(node["cost"] for node in plans[name]["nodes"].values()))

    def nodes(name: str) -> str:
        return figure(len(plans[name]["nodes"]))

    rows = [
        Row(
            cells=[f"{cell(first)} → {cell(other)}" for cell in (str, cost, nodes)],
            sides=(Side(first, plans[first]), Side(other, plans[other])),
        )
        for other in others
    ]
    legend = "Costs are modelled, in CPU milliseconds per second."
    headline = f"{relation} violated: {outcome.reason}"
    head = "Plans", "Cost", "Nodes"
    return side_by_side_page(headline, headline, head, rows, legend, TOLERANCE, open_first=True)

"""The list of frontiers, as a document."""

from collections.abc import Iterable
from math import fsum

from typing_extensions import TypedDict

from planner.compile.frontiers import Frontier, Listing
from planner.optimizer.cost.plan_cost import node_costs
from planner.sketches import format_size

FRONTIERS_FORMAT = "planner-frontiers/v1"


class StoreEntry(TypedDict):
    state: str | None
    parameters: str | None
    keys: str
    step_ms: int
    offset_ms: int
    retention_ms: int
    timing: str


class FrontierEntry(TypedDict):
    selected: bool
    fully_precomputed: bool
    cost_per_second: float
    query_cost_per_second: float
    kept_bytes: float
    stores: list[StoreEntry]


class ComponentEntry(TypedDict):
    queries: list[str]
    bound_hit: bool
    timed_out: bool
    frontiers: list[FrontierEntry]


class FrontiersDocument(TypedDict):
    format: str
    max_frontiers: int
    accuracy_ignored: bool
    components: list[ComponentEntry]


def frontiers_document(
    listings: Iterable[Listing], limit: int, accuracy_ignored: bool
) -> FrontiersDocument:
    """The costliest component comes first."""
    components: list[ComponentEntry] = [
        {
            "queries": sorted(listing.frontiers[0].compiled.plan.roots),
            "bound_hit": listing.bound_hit,
            "timed_out": listing.timed_out,
            "frontiers": [_entry(frontier) for frontier in listing.frontiers],
        }
        for listing in listings
    ]
    components.sort(key=lambda each: (-selected_cost(each), each["queries"]))
    return {
        "format": FRONTIERS_FORMAT,
        "max_frontiers": limit,
        "accuracy_ignored": accuracy_ignored,
        "components": components,
    }


def selected_cost(component: ComponentEntry) -> float:
    return next(each["cost_per_second"] for each in component["frontiers"] if each["selected"])


def _entry(frontier: Frontier) -> FrontierEntry:
    stores = (frontier.compiled.stores[index] for index in frontier.stores)
    return {
        "selected": frontier.selected,
        "fully_precomputed": frontier.fully_precomputed,
        "cost_per_second": frontier.cost,
        "query_cost_per_second": frontier.query_cost,
        "kept_bytes": fsum(cost.kept_bytes for cost in node_costs(frontier.compiled.plan)),
        "stores": [
            {
                "state": str(store.state) if store.state else None,
                "parameters": format_size(store.size) if store.size else None,
                "keys": store.keys.text,
                "step_ms": store.layout.step,
                "offset_ms": store.layout.offset,
                "retention_ms": store.retention,
                "timing": store.timing.value,
            }
            for store in stores
        ],
    }

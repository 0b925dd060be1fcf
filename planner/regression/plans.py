"""Whether a case has a new plan or only a new price, and what in the planner moved it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import fsum

from planner.documents.figures import store_name
from planner.regression.difference import same
from planner.regression.gate import CostBasis
from planner.regression.search_space import offers_moved, pruning_moved
from planner.regression.snapshot import (
    SUMMARY,
    UNIT_COSTS,
    Content,
    Snapshot,
    StoredQuery,
    nodes_of,
)

Move = tuple[float | None, float | None]
"""A figure before and after. It is None where a snapshot does not tell."""


@dataclass(frozen=True, slots=True)
class Replanned:
    """A query that is answered in another way."""

    id: str
    shares: tuple[float, float]
    """Of the plan's cost, before and after."""
    rules_gained: tuple[str, ...]
    rules_lost: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class PlanChange:
    same_plan: bool = False
    rules_gained: tuple[str, ...] = ()
    rules_lost: tuple[str, ...] = ()
    offers: Mapping[str, int] = field(default_factory=dict)
    """How many more candidates each rule offers, where both sides keep their memos."""
    unit_costs: Mapping[str, Move] = field(default_factory=dict)
    """Those that moved. None stands for a default that was not stored."""
    pruning: Mapping[tuple[int, str], int] = field(default_factory=dict)
    """How many more candidates a stage prunes for a reason, of the same ones at the same prices."""
    replanned: tuple[Replanned, ...] = ()
    """The largest rise first."""


def plan_change(old: Snapshot, new: Snapshot) -> PlanChange:
    if SUMMARY not in old.stages or SUMMARY not in new.stages:
        return PlanChange()
    before, after = old.stages[SUMMARY], new.stages[SUMMARY]
    gained, lost = _gained_and_lost(before.get("rules_used", ()), after.get("rules_used", ()))
    units = _unit_costs_moved(before, after)
    return PlanChange(
        _same_plan(old, new),
        gained,
        lost,
        offers_moved(old, new),
        units,
        {} if units else pruning_moved(old, new),
        tuple(sorted(_replanned(before, after), key=lambda q: (q.shares[0] - q.shares[1], q.id))),
    )


def memory_cost(snapshot: Snapshot | None, metric: CostBasis) -> float | None:
    """The part of its cost that is not CPU. Earlier releases stored it only with the stages."""
    if (
        snapshot is None
        or (summary := snapshot.summary) is None
        or summary["status"] == "infeasible"
    ):
        return None
    planned = [query for query in summary["queries"].values() if query["status"] == "planned"]
    parts = [query_memory(query, metric) for query in planned]
    if None not in parts:
        return fsum(filter(None, parts))
    if metric is CostBasis.BASELINE:  # Only a recording rule that pays for its series has any.
        return None if any("writes" in query for query in planned) else 0.0
    stored = snapshot.stages.get("stage3", {}).get("cost")
    memory = stored.get("memory") if isinstance(stored, dict) else None
    return memory if isinstance(memory, float) else None


def query_memory(query: StoredQuery, metric: CostBasis) -> float | None:
    figures = query.get("plan") if metric is CostBasis.PLAN else query.get("baseline")
    if figures is None and metric is CostBasis.BASELINE and "writes" not in query:
        return 0.0
    return figures["memory"] if figures else None


def _same_plan(old: Snapshot, new: Snapshot) -> bool:
    """By the most that both sides know of it."""
    summaries = old.stages[SUMMARY], new.stages[SUMMARY]
    if any(summary["status"] == "infeasible" for summary in summaries):
        return all(summary["status"] == "infeasible" for summary in summaries)
    if not same(*map(_outline, summaries)):
        return False
    if all("plan" in query for summary in summaries for query in _planned(summary)):
        return same(*map(_digests, summaries))
    if old.named_by_memo == new.named_by_memo and all("stage3" in s.stages for s in (old, new)):
        return _nodes(old) == _nodes(new)
    return same(*map(_as_far_as_told, summaries))


def _planned(summary: Content) -> list[Content]:
    return [query for query in summary["queries"].values() if query["status"] == "planned"]


def _outline(summary: Content) -> list[object]:
    schedules = sorted(
        (q["schedule"] or "").split(", group ")[0].split(", only ")[0] for q in _planned(summary)
    )
    return [
        summary["node_count"],
        sorted(summary["sketches"]),
        schedules,
    ]


def _digests(summary: Content) -> list[list[object]]:
    return sorted([query["plan"]["digest"], query["plan"]["nodes"]] for query in _planned(summary))


def _nodes(snapshot: Snapshot) -> object:
    nodes = nodes_of(snapshot.stages["stage3"])
    return {
        key: node | {"cost": None, "memory": None, "queries": None} for key, node in nodes.items()
    }


def _as_far_as_told(summary: Content) -> list[object]:
    """An earlier release's summary has only the queries and the stores."""
    if "kept" in summary:
        stores = {
            store_name(kept["parameters"], kept["timing"], kept["step_ms"], kept["retention_ms"])
            for kept in summary["kept"].values()
        }
    else:
        plans = (query.get("plan", {}) for query in _planned(summary))
        stores = {name for plan in plans for name in plan.get("stores", ())}
    texts = sorted(" ".join(query["text"].split()) for query in _planned(summary))
    return [texts, sorted(stores), summary.get("rules_used")]


def _replanned(before: Content, after: Content) -> Iterator[Replanned]:
    for name, now in after["queries"].items():
        was = before["queries"].get(name, {})
        old, new = was.get("plan"), now.get("plan")
        if old and new and old["digest"] != new["digest"]:
            shares = was.get("cost_per_second") or 0.0, now.get("cost_per_second") or 0.0
            yield Replanned(name, shares, *_gained_and_lost(old["rules"], new["rules"]))


def _gained_and_lost(
    had: Iterable[str], has: Iterable[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return tuple(sorted({*has} - {*had})), tuple(sorted({*had} - {*has}))


def _unit_costs_moved(before: Content, after: Content) -> dict[str, Move]:
    def declared(summary: Content) -> Content:
        deployment = summary["declared"].get("deployment")
        costs = deployment.get(UNIT_COSTS) if isinstance(deployment, dict) else None
        given = costs.items() if isinstance(costs, dict) else ()
        return {name: cost for name, cost in given if isinstance(cost, int | float)}

    old, new = (declared(summary) | summary.get(UNIT_COSTS, {}) for summary in (before, after))
    names = (old.keys() & new.keys()) | (declared(before).keys() ^ declared(after).keys())
    moves = {name: (old.get(name), new.get(name)) for name in sorted(names)}
    return {name: move for name, move in moves.items() if not same(*move)}

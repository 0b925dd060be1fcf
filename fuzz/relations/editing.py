"""Changed copies of a workload."""

from collections.abc import Iterable
from dataclasses import replace

from fuzz.case import Document
from planner.ir.deployment import UnitCosts
from planner.optimizer.physical.space import Space


def with_queries(document: Document, queries: Iterable[Document]) -> Document:
    return {**document, "queries": list(queries)}


def with_deployment(document: Document, **settings: object) -> Document:
    return {**document, "deployment": {**document.get("deployment", {}), **settings}}


def repriced(space: Space, unit_costs: UnitCosts) -> Space:
    """No stage before the search looks at prices, so the candidates are the same."""
    workload = space.memo.workload
    priced = replace(workload, deployment=replace(workload.deployment, unit_costs=unit_costs))
    return replace(space, memo=replace(space.memo, workload=priced))

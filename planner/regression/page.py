"""The cost-change table as a page, where a row opens both plans."""

from collections.abc import Mapping
from functools import cache
from math import fsum

from pydantic import TypeAdapter, ValidationError

from planner.documents.outline import Outline
from planner.regression import rows, table
from planner.regression.causes import cause_lines
from planner.regression.changes import Change, Kind
from planner.regression.difference import TOLERANCE, same
from planner.regression.gate import CostBasis
from planner.regression.judging import Comparison
from planner.regression.plans import memory_cost
from planner.regression.snapshot import Snapshot, damaged, misshapen
from planner.report.html.side_by_side import Row, Side, side_by_side_page

_STAGE = "stage3"


def as_html(
    comparison: Comparison, before: Mapping[str, Snapshot], after: Mapping[str, Snapshot]
) -> str:
    metric = comparison.metric
    listed = [
        _row(change, metric, before.get(former), after.get(change.snapshot))
        for change in sorted(comparison.changes, key=lambda change: _prominence(change, metric))
        for former in [change.previous_snapshot or change.snapshot]
    ]
    verdict, head, legend = (
        table.verdict(comparison),
        rows.head(comparison),
        table.legend(comparison),
    )
    above = list(cause_lines(comparison, rows.quoted))
    below = list(table.idle_waiver_lines(comparison, rows.quoted))
    return side_by_side_page(
        "Plan changes",
        verdict,
        head,
        listed,
        legend,
        TOLERANCE,
        remarks=[*above, *below],
        to_write=table.waivers_wanted(comparison, rows.quoted),
    )


def _prominence(change: Change, metric: CostBasis) -> tuple[bool, float]:
    """A lost plan, and then the largest change in cost, up or down."""
    before, after = change.costs(metric)
    return change.kind is not Kind.LOST_PLAN, -abs((after or 0) - (before or 0))


def _row(change: Change, metric: CostBasis, old: Snapshot | None, new: Snapshot | None) -> Row:
    notes = [f"{note}." for note in rows.notes_of(change, rows.quoted, metric)]
    if rows.shows_difference(change, metric):
        notes.append(f"{change.first_stage}: {change.difference}")
    if old and new and old.named_by_memo != new.named_by_memo:
        notes.append("One side has no memo, so nodes that a rule added may not pair up.")
    name = change.snapshot
    return Row(
        cells=rows.cells(change, metric, str),
        sides=(
            Side("Before", _plan(name, old), _texts(old, change)),
            Side("After", _plan(name, new), _texts(new, change)),
        ),
        failures=change.failures,
        problems=list(rows.problem_lines(change, rows.quoted)),
        notes=notes,
        details=[
            *rows.query_rows(change, rows.plain, rows.quoted),
            *zip(rows.left_out(change, rows.quoted)),
        ],
    )


def _texts(snapshot: Snapshot | None, change: Change) -> dict[str, str]:
    """Where no plan is drawn, those of the queries that moved."""
    queries = snapshot.summary["queries"] if snapshot and snapshot.summary else {}
    if snapshot and _STAGE in snapshot.stages:
        return {name: query["text"] for name, query in queries.items()}
    moved = ((q.id, q.id if q.id in queries else q.previous_id or "") for q in change.queries)
    return {name: queries[stored]["text"] for name, stored in moved if stored in queries}


def _plan(name: str, snapshot: Snapshot | None) -> Outline | str:
    if snapshot is None:
        return "This side has no such snapshot."
    if snapshot.summary is None:
        return "Planning stopped before a plan was selected."
    if snapshot.summary["status"] == "infeasible":
        return "There is no plan."
    if _STAGE not in snapshot.stages:
        return "Only its summary is kept. To see the plan, give its case `snapshot: stages`."
    file = f"{name}/{_STAGE}.json"
    try:
        plan = _outline().validate_python(snapshot.stages[_STAGE], strict=True)
    except ValidationError as error:
        raise misshapen(error, file) from error
    nodes = plan["nodes"]
    used = {*plan["roots"].values(), *(each for node in nodes.values() for each in node["inputs"])}
    if missing := used - nodes.keys():
        raise damaged(f"it refers to the node {min(missing)!r}, which it does not hold", file)
    split = same(
        fsum(n.get("memory", 0.0) for n in nodes.values()), memory_cost(snapshot, CostBasis.PLAN)
    )
    for key, node in nodes.items():
        if split:
            node.setdefault("memory", 0.0)
        node["result"] = key.rpartition(" #")[0]  # A key is the result, then a tag.
    return plan


@cache
def _outline() -> TypeAdapter[Outline]:
    return TypeAdapter(Outline)

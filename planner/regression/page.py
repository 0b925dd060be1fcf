"""The cost-change table as a page, where a row opens both plans."""

from collections.abc import Mapping
from functools import cache

from pydantic import TypeAdapter, ValidationError

from planner.documents.outline import Outline
from planner.regression import table
from planner.regression.changes import Change
from planner.regression.difference import TOLERANCE
from planner.regression.gate import CostBasis
from planner.regression.judging import Comparison
from planner.regression.snapshot import Snapshot, damaged, misshapen
from planner.report.html.side_by_side import Row, Side, side_by_side_page

_STAGE = "stage3"


def as_html(
    comparison: Comparison, before: Mapping[str, Snapshot], after: Mapping[str, Snapshot]
) -> str:
    metric = comparison.metric
    rows = [
        _row(change, metric, before.get(former), after.get(change.snapshot))
        for change in comparison.changes
        for former in [change.previous_snapshot or change.snapshot]
    ]
    verdict, head, legend = (
        table.verdict(comparison),
        table.head(comparison),
        table.legend(comparison),
    )
    return side_by_side_page("Plan changes", verdict, head, rows, legend, TOLERANCE)


def _row(change: Change, metric: CostBasis, old: Snapshot | None, new: Snapshot | None) -> Row:
    notes = [f"{note}." for note in table.notes_of(change, table.quoted, metric)]
    if table.shows_difference(change, metric):
        notes.append(f"{change.first_stage}: {change.difference}")
    if old and new and old.named_by_memo != new.named_by_memo:
        notes.append("One side has no memo, so nodes that a rule added may not pair up.")
    name = change.snapshot
    return Row(
        cells=table.cells(change, metric, str),
        sides=(Side("Before", _plan(name, old)), Side("After", _plan(name, new))),
        failures=change.failures,
        problems=list(table.problem_lines(change, table.quoted)),
        notes=notes,
        details=[
            *table.query_rows(change, table.plain, table.quoted),
            *zip(table.left_out(change, table.quoted)),
        ],
    )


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
    for key, node in nodes.items():
        node["result"] = key.rpartition(" #")[0]  # A key is the result, then a tag.
    return plan


@cache
def _outline() -> TypeAdapter[Outline]:
    return TypeAdapter(Outline)

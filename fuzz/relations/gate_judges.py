"""An edit that must fail `planner diff` does, for the stated reason, and a harmless one passes."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fuzz.files.meant import on_disk
from fuzz.relations.complaints import Complaint, first_complaint
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Trial
from planner.regression.gate import CostBasis, Gate

if TYPE_CHECKING:
    from planner.regression.snapshot import Snapshot

_GATE = Gate(CostBasis.BASELINE, above=None, query_above=0.5)
_MARGIN = 0.01
"""Stored costs are rounded, and are compared to a relative 2e-4."""
_LOST = ("plan lost", "unknown function")


def _check(trial: Trial) -> Outcome:
    return first_complaint(_complaints(trial.case.extra, upgraded=trial.chooser()(range(4)) == 3))


def _complaints(material: Mapping[str, Any], *, upgraded: bool) -> Iterator[Complaint]:
    stored: dict[str, Mapping[str, bytes]] = {}
    with on_disk(material["before"]) as folder:
        base = _snapshots(folder, stored)
    for edit in material["edits"]:
        with on_disk(edit["files"]) as folder:
            head = _snapshots(folder, dict(stored))
            for reason, table in _judged(base, head, edit, folder, upgraded=upgraded):
                yield reason, f"The edit is: {edit['name']}.\n{table}"


def _snapshots(folder: Path, stored: dict[str, Mapping[str, bytes]]) -> dict[str, Snapshot]:
    """As an update writes them over the `stored` files, and as a diff then reads them."""
    from planner.regression.corpus import Corpus
    from planner.regression.folder import parse
    from planner.regression.planned import plan_case
    from planner.regression.storing import files_for

    corpus, snapshots = Corpus(folder / "corpus", folder / "snapshots"), {}
    for file in sorted(corpus.folder.iterdir()):
        stored[file.stem] = files_for(plan_case(corpus, file).snapshot, stored.get(file.stem, {}))
        snapshots[file.stem] = parse(stored[file.stem], file.stem)
    return snapshots


def _judged(
    base: Mapping[str, Snapshot],
    head: Mapping[str, Snapshot],
    edit: Mapping[str, Any],
    folder: Path,
    *,
    upgraded: bool,
) -> Iterator[Complaint]:
    from planner.regression.judging import compare
    from planner.regression.table import as_markdown, as_text
    from planner.regression.table_json import as_json
    from planner.regression.waivers import Waiver, Waivers

    comparison = compare(base, head, _GATE)
    table, markdown = as_text(comparison), as_markdown(comparison)
    changes = json.loads(as_json(comparison))["changes"]
    problems = [problem for change in changes for problem in change["problems"]]
    if comparison.failed != edit["fails"]:
        yield "a harmless edit fails" if comparison.failed else "a harmful edit passes", table
    if any(text.lstrip("#* ").startswith("Failed") != edit["fails"] for text in (table, markdown)):
        yield "a table gives another verdict", f"{table}\n{markdown}"
    if edit["problem"] and edit["problem"] not in {problem["kind"] for problem in problems}:
        yield "a problem is not named", f"It is {edit['problem']}.\n{table}"
    if edit["cause"] and {change["cause"] for change in changes} != {edit["cause"]} - {"none"}:
        yield "the cause is wrong", f"It is {edit['cause']}.\n{table}"
    told = [
        one["text"] for change in changes for query in change["queries"] for one in query["edits"]
    ]
    if not all(word in " ".join(told) for word in edit["says"]):
        yield "an edit is not told", f"{told} lacks one of {edit['says']}."
    if edit["same_plan"] is not None and all(c["same_plan"] for c in changes) != edit["same_plan"]:
        yield "a new plan and a new price are confused", table
    if edit["rise"]:
        (busy,) = (
            query for change in changes for query in change["queries"] if "Busy" in query["id"]
        )
        added, total = (
            busy["after"] - busy["before"],
            changes[0]["before"]["baseline_cost_per_second"],
        )
        for side, fails in ((1 - _MARGIN, True), (1 + _MARGIN, False)):
            gates = (
                replace(_GATE, query_above=side * edit["rise"], ignore_below=0),
                replace(_GATE, query_above=0, ignore_below=side * added),
                Gate(CostBasis.BASELINE, max(0, added / total + (side - 1) / 20), None, 0),
            )
            for gate in gates:
                if compare(base, head, gate).failed != fails:
                    yield "a limit is misjudged", f"Under {gate}:\n{table}"
    if edit["fails"] and (wanted := [w for change in changes for w in change["waivers_wanted"]]):
        lost = any(problem["fails"] for problem in problems) or edit["name"] in _LOST
        for share, fails in ((1, lost), (0.8, True)):  # A ceiling is offered with 10% to spare.
            waivers = [Waiver(**{**one, "ceiling": share * one["ceiling"]}) for one in wanted]
            waived = compare(base, head, _GATE, waivers=Waivers(waivers))
            if waived.failed != fails:
                yield "a waiver is misjudged", f"With {waivers}:\n{as_text(waived)}"
    if (
        upgraded
        and (older := compare(_by_an_earlier_release(base), head, _GATE)).failed != edit["fails"]
    ):
        yield "an upgrade changes the verdict", as_text(older)


def _by_an_earlier_release(side: Mapping[str, Snapshot]) -> dict[str, Snapshot]:
    """One whose prices were a tenth of today's."""

    def cheaper(figures: Mapping[str, Any]) -> dict[str, Any]:
        costs = (key for key in figures if key.endswith("cost_per_second") and figures[key])
        return {**figures, **{key: figures[key] / 10 for key in costs}}

    older = {}
    for case, snapshot in side.items():
        summary = cheaper({**snapshot.stages["summary"], "revision": 1})
        summary["queries"] = {name: cheaper(query) for name, query in summary["queries"].items()}
        older[case] = replace(snapshot, stages={"summary": summary})
    return older


GATE_JUDGES = Relation(
    "gate-judges",
    "An edit that must fail `planner diff` does, and a harmless one passes.",
    _check,
    generators=("pull-requests",),
)

"""The summary of a finished planning run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from math import fsum
from typing import Literal

from planner.analysis.selections import selections_in
from planner.documents.bounds import write_bounds
from planner.documents.figures import baseline_figures, plan_figures
from planner.documents.schema import (
    SUMMARY_FORMAT,
    Accepted,
    Kept,
    Place,
    QuerySummary,
    Shared,
    Summary,
    UnreadFile,
)
from planner.importers.mentions import is_conventional, names_in
from planner.ir.plan import Plan
from planner.ir.workload import Origin, Query, SkippedQuery, UnreadKind, Workload
from planner.optimizer.accuracy.check import Verdict
from planner.optimizer.cost.plan_cost import NodeCost
from planner.optimizer.memo.memo import AS_WRITTEN
from planner.optimizer.pipeline import PlanResult
from planner.optimizer.selection.select import Outcome, Selected
from planner.sketches import FAMILIES, format_size

Status = Literal["optimal", "feasible", "infeasible"]


def status_of(outcome: Outcome) -> Status:
    if outcome.selected is None:
        return "infeasible"
    return "optimal" if outcome.selected.found.optimal else "feasible"


def accepted(selected: Selected) -> dict[str, Accepted]:
    """By query."""
    bounds = defaultdict(set)
    for node, readers in zip(selected.plan.nodes, selected.costed.readers, strict=True):
        if size := node.computation.size:
            for query in readers:
                bounds[query].add(FAMILIES[size.family].bounds)
    return {query: _accepted(each, bounds[query]) for query, each in selected.accuracy.items()}


def _accepted(verdict: Verdict, bounds: set[str]) -> Accepted:
    guarantee = verdict.guarantee
    error = guarantee.error if guarantee else None
    stated: Accepted = {
        "kind": "unbounded" if guarantee is None else "bounded" if error else "exact",
        "metric": error.metric.value if error else None,
        "max_error": None if guarantee is None else error.bound if error else 0.0,
        "failure_probability": guarantee.failure_probability if guarantee else None,
        "problem": verdict.problem,
    }
    if error:
        stated["bounds"] = sorted(bounds)
    return stated


def spell_target(query: Query) -> str:
    return str(query.target or "exact")


def outline(workload: Workload, status: Status, *, accuracy_ignored: bool) -> Summary:
    """A summary with what the files say, and none of the figures that planning gives."""
    provenance = workload.provenance
    summary: Summary = {
        "format": SUMMARY_FORMAT,
        "status": status,
        "cost_per_second": None,
        "baseline_cost_per_second": None,
        "lower_bound": None,
        "gap": None,
        "node_count": 0,
        "sketches": [],
        "rules_used": [],
        "bounds_hit": [],
        "accuracy_ignored": accuracy_ignored,
        "queries": [*map(_planned, workload.queries), *map(_skipped, provenance.skipped)],
        "not_queries": dict(provenance.not_queries),
        "shared": [],
        "kept": [],
        "assumed": [
            {"facts": a.facts, "subjects": list(a.subjects)} for a in provenance.assumptions
        ],
        "declared": dict(provenance.declared),
        "warnings": list(provenance.warnings),
        "unit_costs": asdict(workload.deployment.unit_costs),
    }
    for entry, query in zip(summary["queries"], workload.written, strict=True):
        if recording := query.usage.recording:
            entry["writes"] = {"metric": recording.metric, "labels": dict(recording.labels)}
    if unread := list(_unread_files(workload)):
        summary["unread_files"] = unread
    return summary


def summarize(run: PlanResult) -> Summary:
    """`run` must have reached Stage 3."""
    outcome, ignoring = run.outcome, run.planner.ignore_accuracy_guarantees
    assert outcome is not None
    summary = outline(run.workload, status_of(outcome), accuracy_ignored=ignoring)
    summary["bounds_hit"] = write_bounds(run.bounds_hit)
    if run.shortcuts:
        summary["cut_short"] = {kind.value: count for kind, count in sorted(run.shortcuts.items())}
    queries = {entry["id"]: entry for entry in summary["queries"][: len(run.workload.queries)]}
    for name, baseline in run.baselines.items():
        queries[name]["baseline_cost_per_second"] = baseline.cost
        queries[name]["baseline"] = baseline_figures(baseline.plan, baseline.node_costs)
    for name, why in outcome.infeasible.items():
        queries[name].update(
            {"status": "infeasible", "reason": why.reason, "reason_code": why.obstacle.value}
        )
    if (selected := outcome.selected) is None:
        return summary

    plan, cost = selected.plan, selected.cost
    readers, costs = selected.costed.readers, selected.costed.nodes
    shares = selected.costed.by_query()
    for name, accuracy in accepted(selected).items():
        queries[name].update({"cost_per_second": shares[name], "accepted": accuracy})

    bound = cost if selected.found.optimal else min(cost, selected.found.lower_bound)
    origins = selected.origins
    for name, figures in plan_figures(selected.costed, origins).items():
        queries[name]["plan"] = figures
    sizes = {node.computation.size for node in plan.nodes if node.computation.size}
    summary.update(
        {
            "cost_per_second": cost,
            "baseline_cost_per_second": fsum(
                each["baseline_cost_per_second"] or 0.0 for each in queries.values()
            ),
            "lower_bound": bound,
            "gap": 1 - bound / cost if cost else 0.0,
            "node_count": len(plan.nodes),
            "sketches": [format_size(size) for size in sorted(sizes)],
            "rules_used": sorted({*origins, *(size.family for size in sizes)} - {AS_WRITTEN}),
            "shared": _shared(plan, readers),
            "kept": _kept(plan, readers, costs),
        }
    )
    return summary


def _unread_files(workload: Workload) -> Iterator[UnreadFile]:
    recordings = (query.usage.recording for query in workload.written)
    recorded = {recording.metric for recording in recordings if recording}
    for unread in workload.provenance.unread:
        names = sorted(n for n in names_in(unread.text) if n in recorded or is_conventional(n))
        if names or unread.kind is not UnreadKind.FOREIGN:
            file, kind = unread.origin.file, unread.kind.value
            yield {"file": file, "kind": kind, "reason": unread.reason, "names": names}


def _place(origin: Origin | None) -> Place | None:
    return {"file": origin.file, "line": origin.line} if origin else None


def _planned(query: Query) -> QuerySummary:
    return {
        "id": query.id,
        "status": "planned",
        "reason": None,
        "reason_code": None,
        "baseline_cost_per_second": None,
        "cost_per_second": None,
        "accepted": None,
        "text": query.text,
        "title": query.title,
        "settings": query.settings,
        "schedule": str(query.schedule),
        "target": spell_target(query),
        "origin": _place(query.origin),
        "reads": sorted({selection.metric or "" for selection in selections_in(query.expr)}),
    }


def _skipped(query: SkippedQuery) -> QuerySummary:
    return {
        "id": query.id,
        "status": "skipped",
        "reason": query.reason,
        "reason_code": str(query.reason_code),
        "baseline_cost_per_second": None,
        "cost_per_second": None,
        "accepted": None,
        "text": query.text,
        "title": None,
        "settings": "",
        "schedule": None,
        "target": None,
        "origin": _place(query.origin),
        "reads": sorted(filter(is_conventional, names_in(query.text))),
    }


def _shared(plan: Plan, readers: list[list[str]]) -> list[Shared]:
    """The nodes where queries meet. What lies beneath one is shared too, and is not listed."""
    beneath = {
        each
        for index, node in enumerate(plan.nodes)
        for each in node.inputs
        if len(readers[each]) == len(readers[index])
    }
    shared: list[Shared] = [
        {"result": node.computation.result.text, "queries": readers[index]}
        for index, node in enumerate(plan.nodes)
        if len(readers[index]) > 1 and index not in beneath and node.computation.result.reads_data
    ]
    return sorted(shared, key=lambda each: (-len(each["queries"]), each["result"], each["queries"]))


def _kept(plan: Plan, readers: list[list[str]], costs: list[NodeCost]) -> list[Kept]:
    kept: list[Kept] = []
    for index, retention in plan.retention().items():
        store, placement = plan.nodes[index].computation, plan.nodes[index].placement
        step = placement.demand.grid.step
        kept.append(
            {
                "result": store.result.text,
                "timing": placement.timing.value,
                "parameters": format_size(store.size) if store.size else None,
                "step_ms": step,
                "retention_ms": retention,
                "bytes": costs[index].kept_bytes,
                "queries": readers[index],
            }
        )
    return sorted(kept, key=lambda each: (-each["bytes"], each["result"], each["queries"]))

"""The cost-change table as JSON, which leaves nothing out."""

import json
from dataclasses import asdict
from math import isinf

from planner.regression.causes import cause_lines
from planner.regression.changes import Change, Kind
from planner.regression.gate import CostBasis
from planner.regression.judging import Comparison
from planner.regression.problems import Problem
from planner.regression.queries import QueryChange, Split
from planner.regression.rows import notes_of
from planner.regression.snapshot import Figures, StoredSummary, canonical
from planner.regression.table import verdict
from planner.regression.wording import cheaper_words

DIFF_FORMAT = "planner-diff/v1"


def as_json(comparison: Comparison) -> str:
    document = {
        "format": DIFF_FORMAT,
        "verdict": verdict(comparison),
        "causes": list(cause_lines(comparison, _backticks)),
        "failed": comparison.failed,
        "metric": comparison.metric,
        "unchanged": comparison.unchanged,
        "changes": [_change(change, comparison.metric) for change in comparison.changes],
        "idle_waivers": [asdict(waiver) | {"why": why} for waiver, why in comparison.idle_waivers],
    }
    return json.dumps(document, indent=1, ensure_ascii=False)


def _change(change: Change, metric: CostBasis) -> dict[str, object]:
    rise, plans = change.rise(metric), change.plans
    compared = {
        "same_plan": plans.same_plan,
        "rules_gained": plans.rules_gained,
        "rules_lost": plans.rules_lost,
        "replanned": [
            asdict(query) | {"shares": _move(*query.shares)} for query in plans.replanned
        ],
        "unit_costs": {name: _move(*move) for name, move in plans.unit_costs.items()},
        **_split(change.split(metric)),
    }
    return {
        "snapshot": change.snapshot,
        "kind": change.kind,
        "cause": change.cause,
        "first_stage": change.first_stage,
        "difference": change.difference,
        "before": _figures(change.before),
        "after": _figures(change.after),
        "change_percent": None if rise is None or isinf(rise) else round(rise * 100, 2),
        **({} if change.kind in (Kind.ADDED, Kind.REMOVED) else compared),
        "previous_snapshot": change.previous_snapshot,
        "failures": change.failures,
        "notes": notes_of(change, _backticks),
        "problems": [_problem(problem) for problem in change.problems],
        "queries": [_query(query) for query in change.queries],
        "waivers_wanted": [
            {key: value for key, value in asdict(waiver).items() if value}
            for waiver in change.waivers_wanted
        ],
    }


def _problem(problem: Problem) -> dict[str, object]:
    said = {"cause": problem.cause(_backticks), "fix": problem.fix(_backticks)}
    known = {"kind": problem.kind, "fails": problem.fails, "subject": problem.subject}
    return {**known, **problem.details, **said}


def _query(query: QueryChange) -> dict[str, object]:
    why, cheaper = query.why, query.why.cheaper
    always = ("id", "kind", "before", "after", "previous_id", "title", "reason", "file")
    optional = {
        "previous_snapshot": query.previous_snapshot,
        "comparable_before": query.comparable_before,
        "rules_changed": why.rules_changed or None,
        "facts_changed": why.facts_changed or None,
        "cheaper": cheaper and asdict(cheaper) | {"text": cheaper_words(cheaper, _backticks)},
        "waiver": query.waiver and asdict(query.waiver) | {"covers": query.waived},
    }
    return {
        **{key: getattr(query, key) for key in always},
        **_split(query.split),
        "edits": [asdict(edit) | {"text": edit.words(_backticks)} for edit in why.edits],
        "samples_per_second": _move(*why.samples_per_second),
        "series_written": _move(*why.series_written),
        "assumed": why.assumed,
        **{key: value for key, value in optional.items() if value is not None},
    }


def _split(split: Split | None) -> dict[str, object]:
    return canonical({"cpu": split and _move(*split.cpu), "memory": split and _move(*split.memory)})


def _move(before: float | None, after: float | None) -> dict[str, float | None]:
    return {"before": before, "after": after}


def _figures(summary: StoredSummary | None) -> Figures | None:
    if summary is None:
        return None
    return {
        "cost_per_second": summary["cost_per_second"],
        "baseline_cost_per_second": summary["baseline_cost_per_second"],
        "node_count": summary["node_count"],
        "sketches": summary["sketches"],
    }


def _backticks(text: str) -> str:
    return f"`{text}`"

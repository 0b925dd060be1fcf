"""Many workloads under two planners, and the smallest that got worse."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from time import monotonic

from fuzz.campaign.drawing import StopShrinking, draw, drawn, shrink
from fuzz.case import Case, Document, Language
from fuzz.comparing.base import base_planner
from fuzz.comparing.change import Change, Kind, change_of
from fuzz.comparing.workloads import workload_of
from fuzz.findings.blame.verdicts import Blame
from fuzz.strategies import cases


@dataclass(frozen=True, slots=True)
class Row:
    """A change, without what it took to plan it."""

    number: int
    kind: Kind
    before: float
    after: float
    rise: float | None
    problem: str
    workload: Document

    @staticmethod
    def of(number: int, change: Change) -> "Row":
        figures = change.before, change.after, change.rise
        return Row(number, change.kind, *figures, change.problem, change.trial.case.workload)


@dataclass(frozen=True, slots=True)
class Comparison:
    base: str
    seed: int
    rows: tuple[Row, ...]
    smallest: Row | None = None
    """Of those that were lost or got worse, shrunk."""
    blame: Blame | None = None


def compare_planners(
    ref: str,
    *,
    seed: int,
    count: int | None,
    time_budget: float = inf,
    language: Language | None = None,
    tolerance: float,
    shrink_time: float,
    progress: Callable[[Row], None] = lambda row: None,
) -> Comparison:
    strategy, rows, deadline = cases(language=language), list[Row](), monotonic() + time_budget
    origins = []
    with base_planner(ref) as base:
        while len(rows) != count and not (rows and monotonic() >= deadline):
            origins.append(workload_of(strategy, seed, len(rows)))
            change = change_of(draw(origins[-1], seed, len(rows)), base, tolerance)
            rows.append(Row.of(len(rows), change))
            progress(rows[-1])
        if not (failed := [row for row in rows if row.kind.fails]):
            return Comparison(ref, seed, tuple(rows))

        first = min(failed, key=lambda row: _size(row.workload))
        smallest, seen = change_of(Case(first.workload), base, tolerance), dict[str, bool]()
        deadline = monotonic() + shrink_time

        def still_fails(case: Case) -> bool:
            nonlocal smallest
            if monotonic() >= deadline:
                raise StopShrinking
            if (key := json.dumps(case.workload)) not in seen:
                change = change_of(case, base, tolerance)
                seen[key] = change.kind is first.kind
                if seen[key] and _size(case.workload) <= _size(smallest.trial.case.workload):
                    smallest = change
            return seen[key]

        origin = origins[first.number]
        shrink(origin, drawn(origin, seed, first.number)[1], still_fails)
    return Comparison(ref, seed, tuple(rows), Row.of(first.number, smallest), smallest.blame())


def _size(workload: Document) -> tuple[int, int]:
    return len(workload["queries"]), len(json.dumps(workload))

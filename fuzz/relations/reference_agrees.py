"""A second PromQL reads a query's own text, and must give what the baseline makes of its lowering.

Every other relation would pass a fault that the plan and the baseline have in common.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from math import isclose

import promql_parser

from fuzz.case import GAP, RESET, STALE, Recipe
from fuzz.relations.comparison import refuted
from fuzz.relations.reference import Labels, Reference, UnknownError
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.running import Rehearsal
from fuzz.relations.trial import Trial
from planner.runtime.answer import Result
from planner.runtime.engine import run_baseline
from planner.runtime.labels import format_labels, format_time
from planner.runtime.samples import Samples
from planner.runtime.timeline import evaluation_frame
from planner.runtime.values import Vector


def _check(trial: Trial) -> Outcome | None:
    texts = {
        entry["id"]: entry["promql"]
        for entry in trial.case.workload["queries"]
        if "promql" in entry and "@ -" not in entry["promql"]  # The parser panics before 1970.
    }
    if not texts:
        return None
    queries = {query.id: query for query in trial.workload.queries if query.id in texts}
    workload = replace(trial.workload, queries=tuple(queries.values()))
    data, outcome = Rehearsal(workload, _tame(trial.case.data), evaluations=1), None
    series = _series(data.samples)
    for answer in run_baseline(workload, data.samples, data.start, data.end):
        if (query := queries.pop(answer.query, None)) is None:
            continue
        frame = evaluation_frame(query.schedule, answer.time)
        reference = Reference(series, frame.start, frame.end, workload.deployment.lookback)
        # The parser raises ValueError for the newer PromQL that only the front end knows.
        with suppress(UnknownError, ValueError):
            tree = promql_parser.parse(texts[query.id])
            for time in {frame.start, frame.end}:
                if wrong := _difference(answer.result, time, reference.vector(tree, time)):
                    detail = f"query {query.id}, at {format_time(time)}: {wrong}"
                    return refuted(trial, "an answer is not the reference's", detail)
            outcome = HOLDS
        if not queries:
            break
    return outcome


def _tame(recipe: Recipe) -> Recipe:
    """The same data, with a small number for each that is huge, tiny or not finite."""

    def tame(item: str) -> str:
        return item if item in (GAP, RESET, STALE) or 0.1 <= abs(float(item)) <= 7 else "3"

    return replace(recipe, patterns=tuple(tuple(map(tame, pattern)) for pattern in recipe.patterns))


def _series(samples: Samples) -> dict[Labels, list[tuple[int, float | None]]]:
    columns = (column.tolist() for column in (samples.times, samples.values, samples.stale))
    points = [(time, None if stale else v) for time, v, stale in zip(*columns, strict=True)]
    bounds = pairwise(samples.offsets.tolist())
    return {frozenset(key): points[a:b] for key, (a, b) in zip(samples.labels, bounds, strict=True)}


def _difference(result: Result, time: int, expected: dict[Labels, float]) -> str | None:
    if not isinstance(result, Vector):
        return f"the baseline gives {result}"
    step = result.times.tolist().index(time)
    got = {
        frozenset(key): float(result.values[row, step])
        for row, key in enumerate(result.labels)
        if result.present[row, step]
    }
    for key in sorted(got.keys() | expected.keys(), key=sorted):
        ours, theirs = got.get(key), expected.get(key)
        if ours is None or theirs is None or not isclose(ours, theirs, rel_tol=1e-6, abs_tol=1e-5):
            labels = format_labels(tuple(sorted(key)))
            return f"{labels} is {ours} in the baseline, and {theirs} in the reference"
    return None


REFERENCE_AGREES = Relation(
    "reference-agrees",
    "A PromQL query's answers are those that a plain second interpreter gives for its text.",
    _check,
    searches=False,
)

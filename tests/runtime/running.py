"""Samples, workloads and runs for tests, with no files."""

import json
import re
from dataclasses import replace
from math import gcd

import numpy as np
from typer.testing import CliRunner

from planner import operators as op
from planner.cli.application import application
from planner.compile.split import compile_plan
from planner.frontend.promql import lower
from planner.functions import FUNCTIONS
from planner.functions.definition import Language
from planner.ir.deployment import Deployment
from planner.ir.expr import walk
from planner.ir.schedule import RangeEvaluation, Schedule
from planner.ir.time import SECOND
from planner.ir.workload import Query, Workload
from planner.optimizer.pipeline import Planner, select_plan
from planner.runtime.engine import compile_baseline, run
from planner.runtime.errors import EvaluationError
from planner.runtime.labels import label_set
from planner.runtime.samples import Samples
from tests.building import CORPUS

STALE = object()
RUNNABLE = [
    path
    for path in CORPUS
    if not re.search("engine: (prometheus|clickhouse)", path.read_text("utf-8"))
]
"""The corpus cases that are planned for the bundled runtime."""


def output(arguments):
    """Of `planner run`."""
    result = CliRunner().invoke(application(), ["run", *arguments.split()], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def lines(arguments):
    return [json.loads(line) for line in output(arguments).splitlines()]


def samples_of(series):
    """From `{selector: {seconds: value}}`, where a selector is `name` or `name a=1 b=2`."""
    points = [(row, *point) for row, each in enumerate(series.values()) for point in each.items()]
    return Samples.gather(
        [labels_of(selector) for selector in series],
        np.array([row for row, _, _ in points], dtype=np.int64),
        np.array([round(time * 1000) for _, time, _ in points], dtype=np.int64),
        np.array([np.nan if value is STALE else value for _, _, value in points], dtype=float),
        np.array([value is STALE for _, _, value in points], dtype=bool),
    )


def labels_of(selector):
    words = [word if "=" in word else f"__name__={word}" for word in selector.split()]
    return label_set(dict(word.split("=", 1) for word in words))


def cells(vector, step=0):
    """One step as `{selector: value}`, in the vector's order."""
    return {
        " ".join(f"{name}={value}".removeprefix("__name__=") for name, value in labels): value
        for labels, value, present in zip(
            vector.labels, vector.values[:, step].tolist(), vector.present[:, step], strict=True
        )
        if present
    }


def stretches(samples, seconds):
    """The samples as a stream would bring them."""
    width = round(seconds * SECOND)
    for after in range(int(samples.times.min()) - 1, int(samples.times.max()), width):
        yield samples.between(after, after + width)


def every(seconds, phase=0, *, span=None, step=None):
    steps = RangeEvaluation(span * SECOND, step * SECOND) if step else None
    return Schedule(round(seconds * SECOND), phase and round(phase * SECOND), range=steps)


def _lower(text, steps):
    """As MetricsQL if it starts with one of that language's functions."""
    called = FUNCTIONS.get(text.partition("(")[0])
    return lower(
        text, steps=steps, metricsql=bool(called and called.language is Language.METRICSQL)
    )


def workload_of(*queries, **deployment):
    """Each query is its text, its schedule and perhaps its target. They are q0, q1 and so on."""
    built = (
        Query(f"q{n}", text, _lower(text, schedule.range), schedule, *rest)
        for n, (text, schedule, *rest) in enumerate(queries)
    )
    return Workload(tuple(built), deployment=Deployment(**deployment))


def compiled(workload):
    return compile_plan(select_plan(workload))


def compiled_simply(workload):
    """By a fixed few rules, for a test that needs a plan of a certain shape."""
    planner = Planner(rules=["exact_accumulator", "tumbling_panes", "kept_steps"])
    return compile_plan(planner.plan(workload).plan)


def kinds_of_store(plan):
    return {type(plan.plan.nodes[index].computation.operator) for index in plan.stores}


def over_raw(query, samples, start, end, step):
    """One evaluation by the baseline plan. An instant one has a step of 0."""
    return _evaluate(compile_baseline, query, samples, start, end, step)


def over_panes(query, samples, start, end, step):
    """As `over_raw`, by the plan selected with no raw data. Raises `InfeasibleError` if none is."""

    def without_raw(workload):
        plan = compiled(workload)
        assert (op.Panes in kinds_of_store(plan)) == workload.queries[0].expr.reads_data
        return plan

    return _evaluate(without_raw, query, samples, start, end, step, earlier=2)


def repeating(query, end, step=0, span=0):
    """A workload with no raw data, whose one query is evaluated at `end` among other times."""
    steps = RangeEvaluation(span - span % step, step) if step else None
    windows = [getattr(each.operator, "window", None) for each in walk(_lower(query, steps))]
    # Windows that share no factor with 10s would get no panes on that interval.
    common = gcd(*(each.length for each in windows if each))
    interval = step or (10 * SECOND if gcd(common, 10 * SECOND) > 1 else common)
    return workload_of((query, Schedule(interval, end, range=steps)), raw_retained=False)


def _evaluate(plan_for, query, samples, start, end, step, earlier=0):
    """It is run some `earlier` times too, so that its stores have moved on."""
    if step and (shift := start % step):
        # Steps lie on multiples of the step, so the data moves instead.
        moved = replace(samples, times=samples.times - shift)
        result = _evaluate(plan_for, query, moved, start - shift, end - shift, step, earlier)
        return replace(result, times=result.times + shift)
    workload = repeating(query, end, step, end - start)
    first = end - earlier * workload.queries[0].schedule.every
    *_, answer = run(plan_for(workload), samples, first, end)
    if isinstance(answer.result, EvaluationError):
        raise answer.result
    return answer.result

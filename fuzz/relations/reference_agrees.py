"""A second PromQL reads a query's own text, and must give what the baseline gives."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from fuzz.relations.reference import FailedError, Reference, UnknownError
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.running import Rehearsal
from fuzz.relations.second_opinion import Question, second_opinion
from fuzz.relations.trial import Trial
from planner.arrays import Ints
from planner.frontend.promql import lower
from planner.ir.expr import ValueType
from planner.runtime.answer import Result
from planner.runtime.errors import EvaluationError
from planner.runtime.samples import Samples
from planner.runtime.values import Scalar, Vector

_OFFSET, _MOVED = 45_000, "with a query_offset of 45s"


def _check(trial: Trial) -> Outcome | None:
    entries = trial.case.workload["queries"]
    stepped = (ValueType.VECTOR, ValueType.SCALAR)
    if not (queries := [query for query in trial.workload.queries if query.expr.type in stepped]):
        return None
    # A rule group's `query_offset` moves a whole evaluation, and so it does one of these.
    deployment, moved = trial.workload.deployment, trial.chance().choice(queries)
    if not moved.schedule.range:
        expr = lower(
            moved.text,
            lookback=deployment.lookback,
            evaluation_interval=deployment.evaluation_interval,
            offset=_OFFSET,
            metricsql=any("metricsql" in own for own in entries if own["id"] == moved.id),
        )
        queries.append(replace(moved, id=_MOVED, expr=expr))
    workload = replace(trial.workload, queries=tuple(queries))
    data = Rehearsal(workload, trial.case.data, evaluations=2)
    series = _series(data.samples)

    def ask(question: Question) -> Iterator[Result]:
        frame, defaults = question.frame, (deployment.lookback, deployment.evaluation_interval)
        back = _OFFSET * (question.query.id == _MOVED)
        reference = Reference(series, frame.start - back, frame.end - back, frame.step, *defaults)
        try:
            with np.errstate(all="ignore"):
                steps = list(
                    map(reference.read(question.query.text), (frame.times - back).tolist())
                )
        except FailedError as error:
            yield EvaluationError(str(error))
        except UnknownError:
            return
        else:
            yield _result(frame.times, steps)

    return second_opinion(trial, "the reference", workload, data, ask)


def _series(samples: Samples) -> dict[frozenset[tuple[str, str]], list[tuple[int, Any]]]:
    columns = samples.times.tolist(), samples.values, samples.stale.tolist()
    points = [(time, None if stale else v) for time, v, stale in zip(*columns, strict=True)]
    bounds = pairwise(samples.offsets.tolist())
    return {frozenset(key): points[a:b] for key, (a, b) in zip(samples.labels, bounds, strict=True)}


def _result(times: Ints, steps: Sequence[Any]) -> Result:
    if not isinstance(steps[0], dict):
        return Scalar(times, np.array(steps))
    keys = list(dict.fromkeys(key for step in steps for key in step))
    shape = len(keys), len(steps)
    values = np.array([step.get(key, np.nan) for key in keys for step in steps]).reshape(shape)
    present = np.array([key in step for key in keys for step in steps], bool).reshape(shape)
    return Vector(times, tuple(tuple(sorted(key)) for key in keys), values, present)


REFERENCE_AGREES = Relation(
    "reference-agrees",
    "A PromQL query's answers are those that a plain second interpreter gives for its text.",
    _check,
    searches=False,
)

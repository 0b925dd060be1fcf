"""On the data that `planner run` generates, the plan is right and the data is as promised."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fuzz.relations.comparison import violation
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.running import counted, first_breach
from fuzz.relations.trial import Trial
from fuzz.relations.wrong import WrongAnswer
from planner.checking.answers import check
from planner.checking.generated import default_period, generate
from planner.compile.split import compile_plan
from planner.ir.time import SECOND
from planner.runtime.samples import Samples

_BUDGET = 3_000
_PART_OF_PERIOD = 8
"""The whole of it would take as long as all a case's other checks."""


def _check(trial: Trial) -> Outcome | None:
    if (plan := trial.original.plan) is None:
        return None
    choose, runs = trial.chooser(), {"original": trial.original}
    start, end = default_period(plan.workload)
    end, portable = start + (end - start) // _PART_OF_PERIOD, choose((False, True))
    data = generate(
        plan.workload, start, end, choose(range(256)), budget=_BUDGET, portable=portable
    )
    for broken in _broken_promises(data.samples, trial, portable):
        return violation("generated data is not as promised", broken, runs)
    checks = check(compile_plan(plan), data.samples, start, end, data.tables)
    if wrong := first_breach(checks):
        outcome = violation("an answer is wrong on generated data", wrong, runs)
        return replace(outcome, wrong=WrongAnswer(plan, data.samples, data.tables, start, end))
    return counted(checks)


def _broken_promises(samples: Samples, trial: Trial, portable: bool) -> Iterator[str]:
    if len(set(samples.labels)) < len(samples.labels):
        yield "two series have the same labels"
    if portable and (samples.stale.any() or (samples.times % SECOND == 0).any()):
        yield "portable data has a staleness marker, or a sample on a whole second"
    for labels, first, last in zip(
        samples.labels, samples.offsets, samples.offsets[1:], strict=False
    ):
        facts = trial.case.workload.get("sources", {}).get(dict(labels).get("__name__"), {})
        values = samples.values[first:last][~samples.stale[first:last]]
        if (np.diff(samples.times[first:last]) <= 0).any():
            yield f"the samples of {labels} are not in order of time"
        if (facts.get("non_negative") or facts.get("type") == "counter") and (values < 0).any():
            yield f"{labels} has a negative value, against its facts"


GENERATED_DATA = Relation(
    "generated-data", "The selected plan is right on the data that `planner run` generates.", _check
)

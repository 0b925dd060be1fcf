"""Queries read what a recording rule wrote: its labels, its staleness markers, and in its turn."""

from collections import defaultdict
from dataclasses import replace
from math import isnan
from typing import Any

import numpy as np

from fuzz.relations.comparison import refuted
from fuzz.relations.reference import FailedError, Reference
from fuzz.relations.reference.vectors import Labels, Vector, changed, vector_of
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.running import Rehearsal, counted, first_breach
from fuzz.relations.trial import TIME_LIMIT, Trial
from planner.checking.answers import judge
from planner.compile.split import compile_plan
from planner.frontend.promql import lower
from planner.ir.expr import ValueType
from planner.ir.schedule import Schedule
from planner.ir.time import MINUTE, SECOND
from planner.ir.workload import Query, Recording, Role, Usage
from planner.optimizer.pipeline import Planner
from planner.runtime import values
from planner.runtime.answer import Result
from planner.runtime.engine import compile_baseline, run

_READERS = (
    *("recorded", "count(recorded)", "timestamp(recorded)", "max_over_time(recorded[2m])"),
    *('count_over_time(recorded{team="x"}[90s])', "count_over_time(recorded[1m:30s])"),
    *('last_over_time({__name__=~"rec.*",job!="b"}[1m])', "max by (job) (recorded)"),
)
"""None rounds, so their answers must be the reference's to the last digit."""
_LABELS: tuple[dict[str, str], ...] = ({"team": "x"}, {}, {"team": "x", "code": ""}, {"job": "all"})
_GROUP = Schedule(every=30 * SECOND, phase=0, group="rules")


def _check(trial: Trial) -> Outcome | None:
    chance, stepped = trial.chance(), (ValueType.VECTOR, ValueType.SCALAR)
    queries = [q for q in trial.workload.queries if q.expr.type in stepped and not q.schedule.range]
    if not queries or chance.random() < 0.5:
        return None
    offset, limit = chance.choice(((0, 0), (0, 0), (20 * SECOND, 0), (0, 3)))
    recording = Recording("recorded", chance.choice(_LABELS), offset, limit=limit)
    usage = Usage(Role.RECORDING_RULE, recording)
    rule = replace(chance.choice(queries), id="rule", schedule=_GROUP, target=None, usage=usage)
    data = Rehearsal(replace(trial.workload, queries=(rule,)), trial.case.data, evaluations=5)

    def reader(name: str, schedule: Schedule) -> Query:
        return Query(name, text := chance.choice(_READERS), lower(text), schedule)

    elsewhere = reader("elsewhere", replace(_GROUP, every=MINUTE, group=""))
    group = elsewhere, reader("above", _GROUP), rule, reader("below", _GROUP)
    workload = replace(trial.workload, queries=group)
    outcome = (
        Planner(disabled_rules=trial.disabled_rules, time_limit=TIME_LIMIT).run(workload).outcome
    )
    selected = outcome and outcome.selected
    compiled = compile_plan(selected.plan) if selected else compile_baseline(workload)
    answers = list(run(compiled, data.samples, data.start, data.end))

    stored: dict[Labels, list[tuple[int, Any]]] = defaultdict(list)
    last: Vector = {}
    turns = {"above": 0, "rule": 1, "below": 2, "elsewhere": 2}
    texts = {query.id: query.text for query in group}
    for answer in sorted(answers, key=lambda own: (own.time, turns[own.query])):
        time, got = answer.time, _series(answer.result)
        if answer.query == "rule":
            if got is not None:
                written = _labelled(got, recording)
                if written is None:
                    return refuted(trial, "a rule that cannot be stored does not fail", rule.text)
                for key in last.keys() | written.keys():
                    stored[key].append((time - offset, written.get(key)))
                last = written
            continue
        with np.errstate(all="ignore"):
            reference = Reference(stored, time, time, 0, 5 * MINUTE, MINUTE)
            expected = reference.read(texts[answer.query])(time)
        if got is None or _plain(got) != _plain(expected):
            detail = f"`{texts[answer.query]}`, {answer.query} the rule `{rule.text}`, {recording}"
            return refuted(trial, "a recorded metric is misread", f"{detail}, at {time}ms: {got}")
    checks = judge(compiled.plan, answers, data.samples, data.start, data.end)
    if wrong := first_breach(checks):
        return refuted(trial, "a plan with a rule gives a wrong answer", wrong, compiled.plan)
    return counted(checks)


def _series(result: Result) -> Vector | None:
    match result:
        case values.Scalar():
            return {frozenset(): result.values[0]}
        case values.Vector():
            return dict(zip(map(frozenset, result.labels), result.values[:, 0], strict=True))
        case _:
            return None


def _labelled(vector: Vector, recording: Recording) -> Vector | None:
    fixed = {**recording.labels, "__name__": recording.metric}
    try:
        written = vector_of((changed(key, fixed), value) for key, value in vector.items())
    except FailedError:
        return None
    return None if 0 < recording.limit < len(written) else written


def _plain(vector: Vector) -> dict[Labels, object]:
    return {key: "NaN" if isnan(value) else value for key, value in vector.items()}


RECORDINGS_READ = Relation(
    "recordings-read",
    "Queries above, below and beside a recording rule read just what it has written.",
    _check,
    searches=False,
)

"""The checker of answers refuses answers that are made wrong. Every other oracle rests on it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

import numpy as np

from fuzz.case import GAP, RESET, STALE
from fuzz.relations.comparison import refuted
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.running import Rehearsal
from fuzz.relations.trial import Trial
from planner import operators as op
from planner.checking.answers import judge
from planner.functions.kernels import Accumulated, Collected
from planner.ir.expr import Expr, ValueType, walk
from planner.optimizer.physical.baseline import baseline_plan
from planner.runtime.answer import Answer
from planner.runtime.engine import run_baseline
from planner.runtime.errors import EvaluationError
from planner.runtime.labels import updated
from planner.runtime.values import Vector

_TRIES = 3
_SMALL = ("1", "2", "7", "0.1", "-3", GAP, RESET, STALE)
"""Rounding in sums of these is far too little to hide a change in the fourth digit."""


def _check(trial: Trial) -> Outcome | None:
    chance = trial.chance()
    if not (queries := [q for q in trial.workload.queries if q.expr.type is ValueType.VECTOR]):
        return None
    workload = replace(
        trial.workload, queries=(query := replace(chance.choice(queries), target=None),)
    )
    patterns = (tuple(n if n in _SMALL else "3" for n in own) for own in trial.case.data.patterns)
    data = Rehearsal(workload, replace(trial.case.data, patterns=tuple(patterns)), evaluations=1)
    plan = baseline_plan(query, workload)
    (right,) = run_baseline(workload, data.samples, data.start, data.end)
    wrongs = list(_made_wrong(right, chance, decidable=(decidable := _is_decidable(query.expr))))
    for how, answers in chance.sample(wrongs, min(_TRIES, len(wrongs))):
        (check,) = judge(plan, answers, data.samples, data.start, data.end)
        if not check.breached and (decidable or not check.undecided):
            return refuted(trial, "a wrong answer passes", f"query {query.id}: {how}")
    return HOLDS


def _made_wrong(
    right: Answer, chance: Random, *, decidable: bool
) -> Iterator[tuple[str, Sequence[Answer]]]:
    def given(result: Vector | EvaluationError) -> list[Answer]:
        return [replace(right, result=result)]

    yield chance.choice(
        (
            ("it is not given", []),
            ("it is given at another time", [replace(right, time=right.time + 1)]),
        )
    )
    if not isinstance(vector := right.result, Vector):
        return
    yield "it is an error", given(EvaluationError("made up"))
    if not len(cells := np.argwhere(vector.present)):
        return
    row, step = cells[chance.randrange(len(cells))]
    cell = np.zeros(vector.present.shape, dtype=bool)
    cell[row, step] = True
    value, labels = vector.values[row, step], list(vector.labels)
    labels[row] = updated(labels[row], {"made": "up"})
    yield "a value is left out", given(vector.where(~cell))
    yield "a series has another label", given(replace(vector, labels=tuple(labels)))
    yield "a series is given twice", given(vector.take(np.append(np.arange(len(labels)), row)))
    if not abs(value) < 1e9:
        others = [0.0]
    else:
        error = (1e-4 if decidable else 1e3) * (1 + abs(value))
        others = [value + error, value - error, np.nan]
    for other in others:
        changed = replace(vector, values=np.where(cell, other, vector.values))
        yield f"{value} is given as {other}", given(changed)


def _is_decidable(root: Expr) -> bool:
    """Whether no jump, tie or division follows anything that may be rounded."""
    rounded: set[Expr] = set()
    for expr in walk(root):
        reads_rounded = not rounded.isdisjoint(expr.inputs)
        if isinstance(call := expr.operator, op.Call):
            definition = call.definition
            folds = isinstance(definition.kernel, Accumulated | Collected)
            smooth = definition.linear and not isinstance(call, op.Function)
            if getattr(call, "picks_series", False) or (reads_rounded and not smooth):
                return False
            reads_rounded = reads_rounded or folds or "histogram" in call.name
        if reads_rounded:
            rounded.add(expr)
    return True


WRONG_ANSWERS_REFUSED = Relation(
    "wrong-answers-refused",
    "The checker of answers refuses an answer with a value, a series or a label made wrong.",
    _check,
    searches=False,
)

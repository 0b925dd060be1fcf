"""Each family keeps to its own guarantee, on enough data to fill its smallest sketch."""

from collections.abc import Iterator
from dataclasses import replace
from math import comb, fsum

import numpy as np

from fuzz.relations.complaints import first_complaint
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Trial
from planner import operators as op
from planner.arrays import Floats
from planner.ir.plan import Size
from planner.ir.selection import EVERY_LABEL, ONE_GROUP, Grouping
from planner.ir.target import ErrorKind
from planner.ir.time import Grid, Window
from planner.operators.summaries import Statistic
from planner.runtime.apply import apply
from planner.runtime.frame import Frame
from planner.runtime.samples import Samples
from planner.runtime.values import Vector
from planner.sketches import FAMILIES
from planner.sketches.family import Family

FALSE_ALARM = 1e-9
"""The most that a sound family risks in one check."""
_TRIALS, _DELTA, _TOP = 12, 0.01, 3
_UNBOUNDED = 0.6
"""Where no error is guaranteed, most estimates must still be this near."""
_BY_TRIAL = Grouping(("trial",))


def _check(trial: Trial) -> Outcome | None:
    material = trial.case.extra
    if (family := FAMILIES.get(material["family"])) is None:
        return None
    rows = _values(material["values"], material["count"], material["seed"])
    complaints, compared = [], 0
    for statistic, errors in _errors(family, rows, material["panes"]):
        bound = family.bound(statistic)
        size, compared = family.parameters[0], compared + len(errors)
        # A top-k's δ is divided among its keys.
        limit = (
            bound(size, _DELTA / (rows.shape[1] if family.has_heap else 1)) if bound else _UNBOUNDED
        )
        misses = int((~(errors <= limit * (1 + 1e-9))).sum())
        if _chance(misses, _DELTA if family.random else 0) < FALSE_ALARM / 4:
            detail = f"{family.name}, {statistic.describe()}: errors of {errors} for {limit:.4g}."
            complaints.append(("a family misses its guarantee", detail))
    return replace(first_complaint(complaints), compared=compared, nonempty=compared)


def _chance(misses: int, each: float) -> float:
    """Of that many or more."""
    counts = range(misses, _TRIALS + 1)
    return fsum(comb(_TRIALS, n) * each**n * (1 - each) ** (_TRIALS - n) for n in counts)


def _values(kind: str, count: int, seed: int) -> Floats:
    """A row for each trial. Rows have no value in common, so that their hashes are independent."""
    random, shape = np.random.default_rng(seed), (_TRIALS, count)
    rows = {
        "rising": np.broadcast_to(np.arange(count), shape),
        "flat": random.integers(count // 3, size=shape),
        "skewed": random.zipf(1.2, shape) % 2**20,
        "one dominates": np.arange(count) * (random.random(shape) < 0.3),
    }[kind]
    values: Floats = 1 + rows + random.random((_TRIALS, 1))
    return values


def _errors(family: Family, rows: Floats, panes: int) -> Iterator[tuple[Statistic, Floats]]:
    """For each statistic that it answers, each trial's error in the family's metric."""
    ordered = np.sort(rows, axis=1)
    counts = [np.unique(row, return_counts=True)[1] for row in rows]
    shares = [own / own.sum() for own in counts]
    truths = {
        "distinct": [len(own) for own in counts],
        "l2": [np.sqrt((own**2).sum()) for own in counts],
        "entropy": [-(own * np.log2(own)).sum() for own in shares],
    }
    for name, truth in truths.items():
        if family.answers(statistic := op.Aggregate(name, _BY_TRIAL)):
            yield statistic, np.abs(_column(_estimate(family, statistic, rows, panes)) / truth - 1)
    for phi in (0.5, 0.99):
        if family.answers(statistic := op.Aggregate("quantile", _BY_TRIAL, (phi, None))):
            found = _column(_estimate(family, statistic, rows, panes))
            below, through = (
                (ordered < found[:, None]).mean(1),
                (ordered <= found[:, None]).mean(1),
            )
            rank = np.maximum(below - phi, phi - through) - 1 / rows.shape[1]
            relative = np.abs(found / np.quantile(rows, phi, axis=1) - 1)
            yield statistic, rank if family.metric is ErrorKind.RANK else relative
    if family.answers(statistic := op.Aggregate("topk", _BY_TRIAL, (float(_TOP), None))):
        top, errors = _estimate(family, statistic, rows, panes), np.zeros(_TRIALS)
        for labels, (value,) in zip(top.labels, top.values, strict=True):
            key, trial = (int(dict(labels)[label]) for label in ("key", "trial"))
            errors[trial] = max(errors[trial], abs(value - rows[trial, key]) / rows[trial].sum())
        yield statistic, errors if len(top.labels) == _TOP * _TRIALS else errors + np.inf


def _column(vector: Vector) -> Floats:
    order = np.argsort([int(dict(labels)["trial"]) for labels in vector.labels])
    column: Floats = vector.values[order, 0]
    return column


def _estimate(family: Family, statistic: Statistic, rows: Floats, panes: int) -> Vector:
    """From panes, as a plan makes them. For a top-k, each value is a series of its own."""
    count = rows.shape[1]
    keys = [[("key", str(key))] for key in range(count)] if family.has_heap else [[]]
    labels = [(*key, ("trial", str(trial))) for trial in range(_TRIALS) for key in keys]
    owners = np.repeat(np.arange(len(labels)), count // len(keys))
    stream = Samples.gather(labels, owners, np.tile(np.arange(1, count + 1), _TRIALS), rows.ravel())
    size, width = (
        Size(family.name, family.parameters[0], 2 * _TOP * family.has_heap),
        count // panes,
    )
    frame = Frame(np.arange(width, count + 1, width), count, count, 0, size, Grid(width))
    key, grouping = (_BY_TRIAL, ONE_GROUP) if family.most_groups else (None, _BY_TRIAL)
    summary = op.Sketch(family.name, EVERY_LABEL if family.has_heap else key)
    held, last = (
        apply(op.Panes(summary, grouping), [stream], frame),
        replace(frame, times=frame.times[-1:]),
    )
    estimate = apply(
        op.SummaryEstimate(statistic), [apply(op.SummaryMerge(Window(count)), [held], last)], last
    )
    assert isinstance(estimate, Vector)
    return estimate


SKETCHES_HOLD = Relation(
    "sketches-hold",
    "Each family keeps to its guarantee, on enough data to fill a sketch.",
    _check,
    searches=False,
    generators=("full-sketches",),
)

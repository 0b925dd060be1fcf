"""Judges one query's answers, one evaluation at a time."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from planner import operators as op
from planner.arrays import Bools, Floats
from planner.cardinality import Estimator
from planner.checking.answers.alignment import Aligned
from planner.checking.answers.bounded import Cells, UndecidableError, same
from planner.checking.answers.choices import CHOICES
from planner.checking.answers.enclosure import Enclosure
from planner.checking.answers.misses import Misses
from planner.checking.answers.outcome import QueryCheck
from planner.checking.answers.tolerance import Tolerance
from planner.checking.answers.tracing import Truth, trace
from planner.checking.answers.trials import Trials
from planner.ir.reads import Read, below
from planner.ir.selection import Selection
from planner.ir.target import ErrorKind
from planner.ir.workload import Query
from planner.optimizer.accuracy.error import SLACK
from planner.runtime.answer import Answer
from planner.runtime.apply import apply
from planner.runtime.errors import EvaluationError
from planner.runtime.labels import format_time
from planner.runtime.samples import Samples
from planner.runtime.timeline import evaluation_frame
from planner.runtime.values import Table, Text, Value, Vector

FALSE_ALARM = 1e-9
"""For one query, the chance that each of the two tests of a random guarantee fails a right plan."""


class AnswerChecker:
    def __init__(
        self,
        query: Query,
        tolerance: Tolerance,
        selected: Callable[[int, Selection, int, int], Samples],
        estimator: Estimator,
        start: int,
        notes: Sequence[str],
    ) -> None:
        """`selected` gives the samples in (after, until] that the query sees at a time."""
        self._query, self._tolerance, self._selected = query, tolerance, selected
        self._estimator, self._start, self._notes = estimator, start, tuple(notes)
        self._root = Read(query.expr, query.schedule.demand)
        self._bound = tolerance.error.bound if tolerance.error else 0.0
        self._counts: Counter[str] = Counter()
        self._observed = 0.0
        self._breach: str | None = None
        self._trials, self._estimated = Trials(), 0
        self._worst = 0.0, ""
        self._misses = Misses()

    @property
    def metric(self) -> ErrorKind | None:
        """None where answers must be exact."""
        return self._tolerance.metric

    def breach(self, time: int, account: str) -> None:
        self._breach = self._breach or f"evaluated at {format_time(time)}, {account}"

    def judge(self, answer: Answer, baseline: Answer) -> None:
        self._counts["evaluations"] += 1
        got, expected, time = answer.result, baseline.result, answer.time
        tolerance = self._tolerance
        enclosure = Enclosure(
            evaluation_frame(self._query.schedule, time),
            self._start,
            partial(self._selected, time),
            tolerance.approximate if tolerance.metric is ErrorKind.RELATIVE else (),
            tolerance.estimated if tolerance.metric is ErrorKind.FREQUENCY else (),
            tolerance.recomputed,
        )
        if isinstance(got, EvaluationError) or isinstance(expected, EvaluationError):
            self._judge_errors(time, got, expected, enclosure)
        elif type(got) is not type(expected):
            kinds = (type(each).__name__.lower() for each in (got, expected))
            self.breach(time, "the plan gives a {} and the baseline a {}".format(*kinds))
        elif isinstance(got, Text) and isinstance(expected, Text):
            self._counts["compared"] += 1
            if got.value != expected.value:
                self.breach(time, f"the plan has {got.value!r} for {expected.value!r}")
        else:
            assert not isinstance(got, Table), "a table has a checker of its own"
            assert not isinstance(expected, Table)
            with np.errstate(all="ignore"):
                self._judge_values(time, got, expected, enclosure)
            self._judge_order(time, got, enclosure)

    def outcome(self) -> QueryCheck:
        tolerance, trials, (worst, account) = self._tolerance, self._trials, self._worst
        breach, delta = self._breach, tolerance.failure_probability
        breach = breach or self._misses.breach(tolerance, self._counts["compared"])
        if worst > self._bound and not breach:
            # A union bound needs no independence, so it also holds a lone series to account.
            if worst > tolerance.bound_at(FALSE_ALARM / self._estimated):
                breach = f"{account}: too far past the bound to be chance"
            elif trials.chance(delta) < FALSE_ALARM:
                breach = (
                    f"{trials.failed:,} of {trials.count:,} independent estimates are past the "
                    f"bound, too many for δ = {delta:.3g}; {account}"
                )
        return QueryCheck(
            self._query.id,
            tolerance.metric,
            self._bound,
            delta,
            self._observed,
            breach=breach,
            notes=self._notes,
            **self._counts,
        )

    def _judge_errors(self, time: int, got: object, expected: object, enclosure: Enclosure) -> None:
        if isinstance(got, EvaluationError) and isinstance(expected, EvaluationError):
            self._counts["failed"] += 1
            return
        try:
            enclosure.of(self._root)
        except UndecidableError:
            self._counts["undecided"] += 1
            return
        except EvaluationError:
            pass
        if isinstance(got, EvaluationError):
            self.breach(time, f"only the plan fails: {got}")
        else:
            self.breach(time, f"only the baseline fails: {expected}")

    def _judge_values(self, time: int, got: Value, expected: Value, enclosure: Enclosure) -> None:
        aligned, metric = Aligned.of([got, expected]), self._tolerance.metric
        at_source = metric in (ErrorKind.RANK, ErrorKind.FREQUENCY)
        if (aligned.counts[0] > 1).any():
            self.breach(time, aligned.account(int(aligned.counts[0].argmax())))
        if (equal := _equal(aligned)).all() and not at_source:
            self._counts["compared"] += len(equal)
            return
        try:
            allowed = enclosure.of(self._root)
            traced, truths = allowed, list[Truth]()
            if at_source:
                estimated = self._tolerance.estimated
                traced, truths = trace(self._root, enclosure, estimated, self._estimator)
        except (UndecidableError, EvaluationError):
            self._counts.update(compared=int(equal.sum()), undecided=int((~equal).sum()))
            return

        aligned = Aligned.of([got, expected, allowed.places, traced.places])
        (value, baseline, *places), (given, due, possible, _) = aligned.values, aligned.counts > 0
        cells, equal = allowed.look_up(places[0]), _equal(aligned)
        wrong_series = ~equal & np.where(given, ~possible, ~cells.doubt)
        undecided = ~equal & ~wrong_series & (~given | ~due | (cells.radius == np.inf))
        judged = given & possible & ~equal & (cells.radius < np.inf)
        rounded = judged & (same(value, cells.center) | _inside(value, cells))
        off = judged & ~rounded

        error, beyond = np.where(off | (rounded & due), _difference(value, baseline), 0.0), off
        if metric is ErrorKind.RELATIVE:
            error, beyond = self._relative(aligned, cells, off)
        elif at_source:
            numbers = traced.look_up(places[1])
            undecided |= off & numbers.loose
            estimates = given & ~numbers.loose & ~np.isnan(numbers.center)
            undecided &= ~estimates
            error = self._estimates(aligned, numbers.center, truths, estimates, off)
            self._counts["beyond"] += int((error > self._bound).sum())
            beyond = off & ~numbers.loose & ~estimates
        undecided &= ~beyond
        self._observed = max(self._observed, float(error.max(initial=0.0)))
        self._counts.update(
            compared=int(((given | due) & ~undecided).sum()),
            rounded=int((rounded & due).sum()),
            beyond=int(beyond.sum()),
            undecided=int(undecided.sum()),
        )
        if (wrong := wrong_series | beyond).any():
            self.breach(time, aligned.account(int(wrong.argmax())))
        self._judge_choice(time, got, expected, enclosure)

    def _relative(self, aligned: Aligned, cells: Cells, off: Bools) -> tuple[Floats, Bools]:
        """Each value's error, and whether that is a breach by itself."""
        stated, value = self._tolerance.error, aligned.values[0]
        assert stated
        ratio = np.where(off, value / np.clip(value, cells.low, cells.high), 1.0)
        within = (np.log(ratio) <= stated.up + SLACK) & (-np.log(ratio) <= stated.down + SLACK)
        error = np.where(np.isnan(ratio), np.inf, np.abs(ratio - 1))
        if not self._tolerance.failure_probability or within.all():
            return error, ~within
        self._counts["beyond"] += int((~within).sum())
        bounds = np.maximum(np.log(ratio) / stated.up, -np.log(ratio) / stated.down)
        bounds = np.where(np.isnan(bounds), np.inf, bounds)
        worst = int(bounds.argmax())
        self._misses.add(
            bounds[~within], f"{aligned.account(worst)}, an error of {error[worst]:.3g}"
        )
        return error, np.zeros(len(error), dtype=bool)

    def _estimates(
        self,
        aligned: Aligned,
        numbers: Floats,
        truths: Sequence[Truth],
        estimates: Bools,
        off: Bools,
    ) -> Floats:
        errors = np.zeros(len(numbers))
        self._estimated += len(truths)
        for column in np.flatnonzero(estimates).tolist():
            truth = truths[int(numbers[column])]
            error = truth.error(aligned.values[0, column]) if off[column] else 0.0
            self._trials.add(truth.source, error > self._bound)
            errors[column] = error
            if error > self._worst[0]:
                self._worst = error, f"{aligned.account(column)}, an error of {error:.3g}"
        return errors

    def _judge_choice(self, time: int, got: Value, expected: Value, enclosure: Enclosure) -> None:
        """Ties leave open which series are chosen, but not how many."""
        root = self._query.expr.operator
        if not isinstance(root, op.Aggregate) or root.name not in CHOICES:
            return
        if not enclosure.of(below(self._root)[-1]).cells.doubt.any():
            count = op.Aggregate("count", root.grouping)
            aligned = Aligned.of([apply(count, [e], enclosure.evaluation) for e in (got, expected)])
            if not (equal := _equal(aligned)).all():
                self.breach(time, f"counting series, {aligned.account(int(equal.argmin()))}")

    def _judge_order(self, time: int, got: Value, enclosure: Enclosure) -> None:
        root, instant = self._query.expr.operator, not self._query.schedule.range
        if instant and isinstance(root, op.Function) and root.definition.orders:
            assert isinstance(got, Vector)
            ordered = apply(root, [got], enclosure.frame(self._root)) if got.labels else got
            if isinstance(ordered, Vector) and ordered.labels != got.labels:
                self.breach(time, f"the plan's series are not in the order of {root.name}")


def _equal(aligned: Aligned) -> Bools:
    equal: Bools = (aligned.counts[0] == aligned.counts[1]) & same(
        aligned.values[0], aligned.values[1]
    )
    return equal


def _inside(value: Floats, cells: Cells) -> Bools:
    return (cells.low <= value) & (value <= cells.high)


def _difference(a: Floats, b: Floats) -> Floats:
    """Relative to the larger, so at most 2 between finite values."""
    share: Floats = np.abs(a - b) / np.maximum(np.abs(a), np.abs(b))
    return np.where(np.isnan(share), np.inf, share)

"""Judges one query's answers, one evaluation at a time."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from planner.accuracy.error import SLACK
from planner.cardinality import Estimator
from planner.ir import operators as op
from planner.ir.reads import Read, below
from planner.ir.selection import Selection
from planner.ir.target import Metric
from planner.ir.workload import Query
from planner.runtime.answer import Answer
from planner.runtime.apply import apply
from planner.runtime.arrays import Bools, Floats
from planner.runtime.checking.bounded import Cells, UndecidableError, same
from planner.runtime.checking.choices import CHOICES
from planner.runtime.checking.enclosure import Enclosure
from planner.runtime.checking.lining import Lined
from planner.runtime.checking.misses import Misses
from planner.runtime.checking.outcome import QueryCheck
from planner.runtime.checking.standard import Standard
from planner.runtime.checking.tracing import Truth, trace
from planner.runtime.checking.trials import Trials
from planner.runtime.errors import EvaluationError
from planner.runtime.labels import format_time
from planner.runtime.samples import Samples
from planner.runtime.timeline import evaluation_frame
from planner.runtime.values import Table, Text, Value, Vector

FALSE_ALARM = 1e-9
"""For one query, the chance that each of the two tests of a random guarantee fails a right plan."""


class Referee:
    def __init__(
        self,
        query: Query,
        standard: Standard,
        selected: Callable[[int, Selection, int, int], Samples],
        estimator: Estimator,
        start: int,
        notes: Sequence[str],
    ) -> None:
        """`selected` gives the samples in (after, until] that the query sees at a time."""
        self._query, self._standard, self._selected = query, standard, selected
        self._estimator, self._start, self._notes = estimator, start, tuple(notes)
        self._root = Read(query.expr, query.schedule.demand)
        self._bound = standard.error.bound if standard.error else 0.0
        self._counts: Counter[str] = Counter()
        self._observed = 0.0
        self._breach: str | None = None
        self._trials, self._estimated = Trials(), 0
        self._worst = 0.0, ""
        self._misses = Misses()

    @property
    def metric(self) -> Metric | None:
        """None where answers must be exact."""
        return self._standard.metric

    def breach(self, time: int, account: str) -> None:
        self._breach = self._breach or f"evaluated at {format_time(time)}, {account}"

    def judge(self, answer: Answer, baseline: Answer) -> None:
        self._counts["evaluations"] += 1
        got, expected, time = answer.result, baseline.result, answer.time
        standard = self._standard
        enclosure = Enclosure(
            evaluation_frame(self._query.schedule, time),
            self._start,
            partial(self._selected, time),
            standard.approximate if standard.metric is Metric.RELATIVE else (),
            standard.estimated if standard.metric is Metric.FREQUENCY else (),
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
            assert not isinstance(got, Table), "a table has a referee of its own"
            assert not isinstance(expected, Table)
            with np.errstate(all="ignore"):
                self._judge_values(time, got, expected, enclosure)
            self._judge_order(time, got, enclosure)

    def outcome(self) -> QueryCheck:
        standard, trials, (worst, account) = self._standard, self._trials, self._worst
        breach, delta = self._breach, standard.failure_probability
        breach = breach or self._misses.breach(standard, self._counts["compared"])
        if worst > self._bound and not breach:
            # A union bound needs no independence, so it also holds a lone series to account.
            if worst > standard.bound_at(FALSE_ALARM / self._estimated):
                breach = f"{account}: too far past the bound to be chance"
            elif trials.chance(delta) < FALSE_ALARM:
                breach = (
                    f"{trials.failed:,} of {trials.count:,} independent estimates are past the "
                    f"bound, too many for δ = {delta:.3g}; {account}"
                )
        return QueryCheck(
            self._query.id,
            standard.metric,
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
        lined, metric = Lined.of([got, expected]), self._standard.metric
        at_source = metric in (Metric.RANK, Metric.FREQUENCY)
        if (lined.counts[0] > 1).any():
            self.breach(time, lined.account(int(lined.counts[0].argmax())))
        if (equal := _equal(lined)).all() and not at_source:
            self._counts["compared"] += len(equal)
            return
        try:
            allowed = enclosure.of(self._root)
            traced, truths = allowed, list[Truth]()
            if at_source:
                estimated = self._standard.estimated
                traced, truths = trace(self._root, enclosure, estimated, self._estimator)
        except (UndecidableError, EvaluationError):
            self._counts.update(compared=int(equal.sum()), undecided=int((~equal).sum()))
            return

        lined = Lined.of([got, expected, allowed.places, traced.places])
        (value, baseline, *places), (given, due, possible, _) = lined.values, lined.counts > 0
        cells, equal = allowed.look_up(places[0]), _equal(lined)
        wrong_series = ~equal & np.where(given, ~possible, ~cells.doubt)
        undecided = ~equal & ~wrong_series & (~given | ~due | (cells.radius == np.inf))
        judged = given & possible & ~equal & (cells.radius < np.inf)
        rounded = judged & (same(value, cells.center) | _inside(value, cells))
        off = judged & ~rounded

        error, beyond = np.where(off | (rounded & due), _difference(value, baseline), 0.0), off
        if metric is Metric.RELATIVE:
            error, beyond = self._relative(lined, cells, off)
        elif at_source:
            numbers = traced.look_up(places[1])
            undecided |= off & numbers.loose
            estimates = given & ~numbers.loose & ~np.isnan(numbers.center)
            undecided &= ~estimates
            error = self._estimates(lined, numbers.center, truths, estimates, off)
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
            self.breach(time, lined.account(int(wrong.argmax())))
        self._judge_choice(time, got, expected, enclosure)

    def _relative(self, lined: Lined, cells: Cells, off: Bools) -> tuple[Floats, Bools]:
        """Each value's error, and whether that is a breach by itself."""
        stated, value = self._standard.error, lined.values[0]
        assert stated
        ratio = np.where(off, value / np.clip(value, cells.low, cells.high), 1.0)
        within = (np.log(ratio) <= stated.up + SLACK) & (-np.log(ratio) <= stated.down + SLACK)
        error = np.where(np.isnan(ratio), np.inf, np.abs(ratio - 1))
        if not self._standard.failure_probability or within.all():
            return error, ~within
        self._counts["beyond"] += int((~within).sum())
        bounds = np.maximum(np.log(ratio) / stated.up, -np.log(ratio) / stated.down)
        bounds = np.where(np.isnan(bounds), np.inf, bounds)
        worst = int(bounds.argmax())
        self._misses.add(bounds[~within], f"{lined.account(worst)}, an error of {error[worst]:.3g}")
        return error, np.zeros(len(error), dtype=bool)

    def _estimates(
        self,
        lined: Lined,
        numbers: Floats,
        truths: Sequence[Truth],
        estimates: Bools,
        off: Bools,
    ) -> Floats:
        errors = np.zeros(len(numbers))
        self._estimated += len(truths)
        for column in np.flatnonzero(estimates).tolist():
            truth = truths[int(numbers[column])]
            error = truth.error(lined.values[0, column]) if off[column] else 0.0
            self._trials.add(truth.source, error > self._bound)
            errors[column] = error
            if error > self._worst[0]:
                self._worst = error, f"{lined.account(column)}, an error of {error:.3g}"
        return errors

    def _judge_choice(self, time: int, got: Value, expected: Value, enclosure: Enclosure) -> None:
        """Ties leave open which series are chosen, but not how many."""
        root = self._query.expr.operator
        if not isinstance(root, op.Aggregate) or root.name not in CHOICES:
            return
        if not enclosure.of(below(self._root)[-1]).cells.doubt.any():
            count = op.Aggregate("count", root.grouping)
            lined = Lined.of([apply(count, [e], enclosure.evaluation) for e in (got, expected)])
            if not (equal := _equal(lined)).all():
                self.breach(time, f"counting series, {lined.account(int(equal.argmin()))}")

    def _judge_order(self, time: int, got: Value, enclosure: Enclosure) -> None:
        root, instant = self._query.expr.operator, not self._query.schedule.range
        if instant and isinstance(root, op.Function) and root.name in op.ORDERINGS:
            assert isinstance(got, Vector)
            ordered = apply(root, [got], enclosure.frame(self._root)) if got.labels else got
            if isinstance(ordered, Vector) and ordered.labels != got.labels:
                self.breach(time, f"the plan's series are not in the order of {root.name}")


def _equal(lined: Lined) -> Bools:
    equal: Bools = (lined.counts[0] == lined.counts[1]) & same(lined.values[0], lined.values[1])
    return equal


def _inside(value: Floats, cells: Cells) -> Bools:
    return (cells.low <= value) & (value <= cells.high)


def _difference(a: Floats, b: Floats) -> Floats:
    """Relative to the larger, so at most 2 between finite values."""
    share: Floats = np.abs(a - b) / np.maximum(np.abs(a), np.abs(b))
    return np.where(np.isnan(share), np.inf, share)

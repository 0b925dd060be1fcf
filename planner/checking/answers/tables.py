"""Judges a SQL query by what goes into its residual query, and by its table where that is the same.

A sum that differs in its last digit may cross a HAVING, or change places under a LIMIT. No
tolerance on the table could allow for that.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planner.checking.answers.checker import AnswerChecker
from planner.checking.answers.outcome import QueryCheck
from planner.ir.target import ErrorKind
from planner.runtime.answer import Answer
from planner.runtime.errors import EvaluationError
from planner.runtime.samples import Samples
from planner.runtime.tables.formatting import spell_cell
from planner.runtime.values import Table, Vector

_COUNTS = ("compared", "rounded", "beyond", "undecided")


class TableChecker:
    def __init__(self, whole: AnswerChecker, inputs: Sequence[AnswerChecker]) -> None:
        """`whole` keeps the account of the query itself, and judges no values."""
        self._whole, self._inputs = whole, inputs
        self._evaluations = self._failed = self._rows = 0

    def breach(self, time: int, account: str) -> None:
        self._whole.breach(time, account)

    def judge(self, answer: Answer, baseline: Answer) -> None:
        got, expected, time = answer.result, baseline.result, answer.time
        self._evaluations += 1
        if isinstance(got, Table) and isinstance(expected, Table):
            self._judge_tables(answer, got, expected)
        elif not isinstance(got, Table | EvaluationError):
            self.breach(time, f"the plan gives a {type(got).__name__.lower()}, and not a table")
        elif isinstance(got, Table):
            self.breach(time, f"only the baseline fails: {expected}")
        elif isinstance(expected, Table):
            self.breach(time, f"only the plan fails: {got}")
        else:
            self._failed += 1

    def outcome(self) -> QueryCheck:
        whole, parts = self._whole.outcome(), [operand.outcome() for operand in self._inputs]
        counts = {name: sum(getattr(part, name) for part in parts) for name in _COUNTS}
        counts["compared"] += self._rows
        return replace(
            whole,
            observed=max((e.observed for e in parts if e.metric is whole.metric), default=0.0),
            evaluations=self._evaluations,
            failed=self._failed,
            breach=next((each.breach for each in (*parts, whole) if each.breach), None),
            **counts,  # type: ignore[arg-type]
        )

    def _judge_tables(self, answer: Answer, got: Table, expected: Table) -> None:
        differing: set[ErrorKind | None] = set()
        # An evaluation that was answered from its rows has no inputs.
        inputs = self._inputs if got.inputs or expected.inputs else ()
        for checker, ours, theirs in zip(inputs, got.inputs, expected.inputs, strict=True):
            same = _contents(ours) == _contents(theirs)
            differing |= set() if same else {checker.metric}
            if isinstance(ours, Vector):
                checker.judge(replace(answer, result=ours), replace(answer, result=theirs))
            elif same:
                self._rows += len(ours.values)
            else:
                self.breach(answer.time, "the plan and the baseline read different rows")
        if differing:
            # Such an estimate may only be shown. A top-k sketch does choose its rows.
            if differing <= {ErrorKind.RANK, ErrorKind.RELATIVE} and len(got.rows) != len(
                expected.rows
            ):
                account = (
                    f"the plan has {len(got.rows):,} and the baseline has {len(expected.rows):,}"
                )
                self.breach(answer.time, f"an estimate decides the number of rows: {account}")
            return
        self._rows += 0 if inputs else len(got.rows)
        plan, baseline = (spell_cell([each.columns, *each.rows]) for each in (got, expected))
        if plan != baseline:
            account = f"the plan has {plan:.200} and the baseline has {baseline:.200}"
            self.breach(answer.time, f"from the same aggregates, {account}")


def _contents(value: Vector | Samples) -> object:
    if isinstance(value, Samples):
        return np.sort(value.values).tobytes()
    return dict(zip(value.labels, map(repr, value.values.tolist()), strict=True))

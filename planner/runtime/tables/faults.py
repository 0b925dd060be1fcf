"""The evaluations of a SQL query that no plan can answer, because of a row that they read.

This looks at the query as it is written, so they are the same for every plan.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import TypeAlias

import numpy as np

from planner import operators as op
from planner.arrays import Bools
from planner.ir.expr import Expr, walk
from planner.ir.selection import Reading, Selection
from planner.ir.time import Window
from planner.runtime.errors import EvaluationError
from planner.runtime.frame import Frame
from planner.runtime.kernels.calls import call
from planner.runtime.tables.cells import Numbers
from planner.runtime.tables.streams import Streams, matchers_of, named_by
from planner.runtime.values import Matrix, Vector

Test: TypeAlias = Callable[[Frame], EvaluationError | None]
"""Gives what is wrong with an evaluation."""


class UnheldError(EvaluationError):
    """A plan's aggregates hold finite doubles, and this one needs more. The rows can answer."""


def row_reads(query: Expr) -> Iterator[tuple[op.Operator, Window, Selection]]:
    """Each operator that takes a range of a table's rows, with that range."""
    for expr in walk(query):
        for each in expr.inputs:
            match each:
                case Expr(op.Range(window), (Expr(op.Scan(selection)),)) if selection.rows:
                    yield expr.operator, window, selection
                case _:
                    pass


class Faults:
    def __init__(self, query: Expr, streams: Streams) -> None:
        self._streams = streams
        self._tests: list[Test] = []
        try:
            for read in row_reads(query):
                self._tests += self._tests_of(*read)
        except EvaluationError as error:
            problem = str(error)
            self._tests = [lambda _: EvaluationError(problem)]

    def at(self, evaluation: Frame) -> EvaluationError | None:
        return next(filter(None, (test(evaluation) for test in self._tests)), None)

    def _tests_of(
        self, reader: op.Operator, window: Window, selection: Selection
    ) -> Iterator[Test]:
        assert selection.rows
        streams, rows = self._streams, selection.rows
        cells, read = streams.cells(selection), streams.passing(selection, or_failing=True)
        times = cells.times(rows.time)

        def at_rows(
            marked: Bools,
            problem: Callable[[int], str],
            error: type[EvaluationError] = EvaluationError,
        ) -> Iterator[Test]:
            places = np.flatnonzero(marked & read)
            places = places[np.argsort(times[places], kind="stable")]
            when, spell = times[places], cache(problem)

            def test(evaluation: Frame) -> EvaluationError | None:
                end = evaluation.ends(window)[-1]
                lo, hi = np.searchsorted(when, [end - window.length, end], "right")
                if lo == hi:
                    return None
                row = int(places[lo])
                return error(f"in row {row + 1:,} of {selection.metric}, {spell(row)}")

            if len(places):
                yield test

        labels = [*(each.label for each in matchers_of(selection)), *named_by(reader)]
        for label in labels + [rows.value] * (rows.reading is Reading.IDENTITY):
            yield from at_rows(cells.classes(label).failed, partial(cells.failure, label))
        if rows.reading is not Reading.NUMBER or not isinstance(reader, op.Aggregate):
            return
        numbers = cells.numbers(rows.value)
        yield from at_rows(numbers.failed, partial(cells.failure, rows.value))
        if reader.name == "count":
            return
        sizes = np.abs(numbers.values)
        unheld = numbers.given & ~(sizes < numbers.limit)
        yield from at_rows(unheld, partial(_unheld, rows.value, numbers), UnheldError)
        # ClickHouse averages integers through a sum that wraps around at 2^63.
        limit = numbers.limit * {"sum": 1, "avg": 2**10}.get(reader.name, np.inf)
        if np.nansum(sizes[read]) >= limit < np.inf:
            yield self._sum_test(replace(reader, name="sum"), window, selection, numbers, limit)

    def _sum_test(
        self,
        total: op.Aggregate,
        window: Window,
        selection: Selection,
        numbers: Numbers,
        limit: float,
    ) -> Test:
        """Magnitudes are added, since a plan may round the sum of any part of a group."""
        samples = self._streams.samples(selection, total.grouping.labels)
        sizes = replace(samples, values=np.abs(samples.values))

        def test(evaluation: Frame) -> EvaluationError | None:
            matrix = Matrix(evaluation.times, sizes, evaluation.ends(window), window.length)
            sums = call(total, matrix, frame=evaluation)
            assert isinstance(sums, Vector)
            if (sums.values >= limit).any():
                return UnheldError(_too_large(f"the sum of {selection.rows}", numbers))
            return None

        return test


def _unheld(expression: str, numbers: Numbers, row: int) -> str:
    if np.isfinite(numbers.values[row]):
        return _too_large(expression, numbers)
    if numbers.type in ("FLOAT", "DOUBLE"):
        return (
            f"{expression} is {numbers.values[row]}, and aggregates take only finite numbers. "
            f"Leave such rows out, as with isfinite({expression})"
        )
    return f"{expression} is a {numbers.type} and was planned as a number. Declare its columns"


def _too_large(subject: str, numbers: Numbers) -> str:
    return (
        f"{subject} reaches {numbers.limit:.4g}, from where a double cannot hold every "
        f"{numbers.type}. Cast it to DOUBLE to accept rounding"
    )

"""A table's rows as the samples of a scan."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import reduce
from weakref import WeakKeyDictionary, proxy

import numpy as np

from planner import operators as op
from planner.arrays import Bools, Floats, Ints
from planner.errors import InputError
from planner.ir.plan import Plan
from planner.ir.selection import Matcher, Reading, Selection
from planner.runtime.errors import EvaluationError
from planner.runtime.labels import label_set, passes
from planner.runtime.samples import Samples
from planner.runtime.tables.cells import LONG_AGO, NEVER, Cells, Classes
from planner.runtime.tables.database import Database

_CELLS: WeakKeyDictionary[Database, dict[str, Cells]] = WeakKeyDictionary()
"""What is known of each database's rows, for as long as it lives, so that runs share it."""


def labels_read(plan: Plan) -> Mapping[Selection, set[str]]:
    """For each scan of a table, the labels that the nodes above it name."""
    above: list[set[str]] = [set() for _ in plan.nodes]
    read: dict[Selection, set[str]] = defaultdict(set)
    for index, node in reversed(list(enumerate(plan.nodes))):
        operator = node.computation.operator
        if isinstance(operator, op.Scan) and operator.selection.rows:
            read[operator.selection] |= above[index]
        for each in node.inputs:
            above[each].update(above[index], named_by(operator))
    return read


def named_by(operator: op.Operator) -> Iterator[str]:
    summary = getattr(operator, "summary", None)
    for grouping in (getattr(operator, "grouping", None), getattr(summary, "key", None)):
        yield from grouping.labels if grouping else ()
    if isinstance(operator, op.KeyFilter):
        yield from (each.label for each in operator.matchers)


def matchers_of(selection: Selection) -> list[Matcher]:
    return [each for branch in (selection.matchers, *selection.any_of) for each in branch]


class Streams:
    """Whatever fails counts as NULL here. `Faults` fails the evaluations that it would change."""

    def __init__(self, database: Database) -> None:
        self.database = database
        if database not in _CELLS:
            _CELLS[database] = {name: Cells(proxy(database), name) for name in database.sizes}
        self._cells = _CELLS[database]

    def cells(self, selection: Selection) -> Cells:
        if selection.metric not in self._cells:
            raise InputError(f"there is no data for the table {selection.metric}")
        return self._cells[selection.metric]

    def samples(self, selection: Selection, labels: Collection[str]) -> Samples:
        """A series for each combination of the labels' values."""
        assert selection.rows
        cells = self.cells(selection)
        try:
            times, (values, given) = cells.times(selection.rows.time), self._values(selection)
        except EvaluationError:
            return Samples.empty()
        rows = np.flatnonzero(given & self.passing(selection))
        rows = rows[np.argsort(times[rows], kind="stable")]
        columns = {label: self._classes(cells, label) for label in sorted(labels)}
        series: Ints = np.zeros(len(rows), dtype=np.int64)
        firsts = np.arange(min(1, len(rows)))
        for each in columns.values():
            pairs = series * len(each.texts) + each.numbers[rows]
            _, firsts, series = np.unique(pairs, return_index=True, return_inverse=True)
        names = [
            label_set({label: each.texts[each.numbers[row]] for label, each in columns.items()})
            for row in rows[firsts].tolist()
        ]
        return Samples.gather(names, series, times[rows], values[rows])

    def period(self, selection: Selection) -> tuple[int, ...]:
        """The times of the table's oldest and newest rows, if any has one."""
        assert selection.rows
        with suppress(EvaluationError):
            times = self.cells(selection).times(selection.rows.time)
            if len(known := times[(times > LONG_AGO) & (times < NEVER)]):
                return int(known.min()), int(known.max())
        return ()

    def passing(self, selection: Selection, *, or_failing: bool = False) -> Bools:
        """The rows that the matchers choose. With `or_failing`, one that fails has no say."""
        cells = self.cells(selection)

        def pass_all(matchers: Iterable[Matcher]) -> Bools:
            kept = np.ones(cells.size, dtype=bool)
            for matcher in matchers:
                column, label = self._classes(cells, matcher.label), matcher.label
                chosen = np.array([passes(((label, e),), [matcher]) for e in column.texts], bool)
                kept &= chosen[column.numbers] | (column.failed & or_failing)
            return kept

        branches = map(pass_all, selection.any_of or [()])
        return pass_all(selection.matchers) & reduce(np.logical_or, branches)

    def _values(self, selection: Selection) -> tuple[Floats, Bools]:
        """Each row's sample, and whether it has one."""
        assert selection.rows
        cells, rows = self.cells(selection), selection.rows
        if rows.reading is Reading.NUMBER:
            numbers = cells.numbers(rows.value)
            return np.where(np.isfinite(numbers.values), numbers.values, 0.0), numbers.given
        whole = rows.reading is Reading.WHOLE
        places = np.arange(cells.size) if whole else cells.classes(rows.value).numbers
        return places.astype(np.float64), np.ones(cells.size, dtype=bool)

    @staticmethod
    def _classes(cells: Cells, label: str) -> Classes:
        with suppress(EvaluationError):
            return cells.classes(label)
        return Classes(np.zeros(cells.size, dtype=np.int64), [""], np.ones(cells.size, dtype=bool))

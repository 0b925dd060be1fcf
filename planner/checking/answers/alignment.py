"""Results side by side, value by value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from planner.arrays import Floats, Ints, number
from planner.runtime.kernels.instant import to_vector
from planner.runtime.labels import Labels, format_labels, format_time
from planner.runtime.samples import Samples
from planner.runtime.values import Matrix, Scalar, Value, Vector


def flat(value: Value) -> Samples:
    match value:
        case Scalar():
            return to_vector(value).stream()
        case Vector():
            return value.stream()
        case Matrix():
            return value.window(0)
        case _:
            assert isinstance(value, Samples)
            return value


@dataclass(frozen=True, slots=True, eq=False)
class Aligned:
    """A column for each series and time that any result has, and a row for each result."""

    labels: tuple[Labels, ...]
    series: Ints
    times: Ints
    values: Floats
    counts: Ints
    """How many values a result has there. More than one is a fault."""

    @staticmethod
    def of(results: Sequence[Value]) -> "Aligned":
        streams = [flat(result) for result in results]
        labels, rows = number(each for stream in streams for each in stream.labels)
        series = np.repeat(rows, np.concatenate([np.diff(each.offsets) for each in streams]))
        times, step = np.unique(np.concatenate([e.times for e in streams]), return_inverse=True)
        width = max(len(times), 1)
        keys, column = np.unique(series * width + step, return_inverse=True)
        owner = np.repeat(np.arange(len(streams)), [len(each.times) for each in streams])
        values = np.full((len(streams), len(keys)), np.nan)
        counts = np.zeros(values.shape, dtype=np.int64)
        values[owner, column] = np.concatenate([each.values for each in streams])
        np.add.at(counts, (owner, column), 1)
        return Aligned(labels, keys // width, times[keys % width], values, counts)

    def account(self, column: int) -> str:
        """What the first two results, the plan's and the baseline's, have in one column."""
        plan, baseline = (
            {0: "nothing", 1: repr(float(value))}.get(int(count), f"{count} values")
            for value, count in zip(self.values[:2, column], self.counts[:2, column], strict=True)
        )
        series = format_labels(self.labels[self.series[column]])
        time = format_time(self.times[column])
        return f"for {series} at {time} the plan has {plan} and the baseline has {baseline}"

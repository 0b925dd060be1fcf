"""The sizes of the exact states."""

from planner.operators import Accumulator

FIELD_BYTES = 8

FIELDS = {
    Accumulator.SUM: 1,
    Accumulator.COUNT: 1,
    Accumulator.MIN: 1,
    Accumulator.MAX: 1,
    Accumulator.AVG: 2,  # sum, count
    Accumulator.VARIANCE: 3,  # count, mean, squared deviations
    Accumulator.LAST: 2,  # time, value
    Accumulator.LATEST: 2,
    Accumulator.LAST_TWO: 4,
    Accumulator.COUNTER: 6,  # first and last sample, count, what resets took away
    Accumulator.CHANGES: 4,  # first and last value, changes, resets
    Accumulator.REGRESSION: 5,  # count, two means, two co-moments
}

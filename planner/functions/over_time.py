"""Statistics of each series' samples in a window."""

from functools import partial

from planner.functions import folds
from planner.functions.accumulators import COUNT, COUNTER, LAST, REGRESSION
from planner.functions.definition import (
    KEEPS_NAME,
    Clock,
    Language,
    Quantile,
    Sign,
    Sorts,
    function,
)
from planner.functions.frequency import Frequency
from planner.functions.kernels import Accumulated, Collected, radius
from planner.functions.parameters import PHI, RANGE, number
from planner.functions.series import ABSENCE
from planner.ir.lazy import kernel
from planner.ir.time import SECOND

_PRESENT = Accumulated(COUNT, lambda state, _: state.count > 0, radius("none"))
_FACTORS = (0.5, 0.1, 0.9)
_kernel = partial(kernel, "over_time")
_time = partial(function, takes=[RANGE], sign=Sign.ANY, clock=Clock.STEP)

DEFINITIONS = (
    function("sum_over_time", "the sum", [RANGE], folds.SUM, Sign.LIKE_ALL),
    function("avg_over_time", "the mean", [RANGE], folds.AVG, Sign.LIKE_ALL),
    function("min_over_time", "the least value", [RANGE], folds.MIN, Sign.LIKE_ALL),
    function("max_over_time", "the greatest value", [RANGE], folds.MAX, Sign.LIKE_ALL),
    function("count_over_time", "the number of samples", [RANGE], folds.COUNT, Sign.NON_NEGATIVE),
    function("stdvar_over_time", "the variance", [RANGE], folds.STDVAR, Sign.NON_NEGATIVE),
    function("stddev_over_time", "the deviation", [RANGE], folds.STDDEV, Sign.NON_NEGATIVE),
    function("present_over_time", "1 if there is a sample", [RANGE], _PRESENT, Sign.NON_NEGATIVE),
    function(
        "absent_over_time",
        "1 if no series has a sample",
        [RANGE],
        _PRESENT,
        Sign.NON_NEGATIVE,
        labels=ABSENCE,
        lowered=True,
    ),
    function(
        "first_over_time",
        "the oldest value",
        [RANGE],
        Accumulated(COUNTER, lambda state, _: state.first, radius("first")),
        Sign.LIKE_ALL,
        labels=KEEPS_NAME,
    ),
    function(
        "last_over_time",
        "the newest value",
        [RANGE],
        Accumulated(LAST, lambda state, _: state.last, radius("last")),
        Sign.LIKE_ALL,
        labels=KEEPS_NAME,
    ),
    _time(
        "ts_of_first_over_time",
        "the time of the oldest sample",
        kernel=Accumulated(COUNTER, lambda state, _: state.first_time / SECOND, radius("none")),
    ),
    _time(
        "ts_of_last_over_time",
        "the time of the newest sample",
        kernel=Accumulated(LAST, lambda state, _: state.last_time / SECOND, radius("none")),
    ),
    _time(
        "ts_of_min_over_time",
        "the last time of the least value",
        kernel=Collected(partial(_kernel("time_of_greatest"), sign=-1), radius("exact")),
    ),
    _time(
        "ts_of_max_over_time",
        "the last time of the greatest value",
        kernel=Collected(partial(_kernel("time_of_greatest"), sign=1), radius("exact")),
    ),
    function(
        "quantile_over_time",
        "the φ-quantile, interpolated",
        [PHI, RANGE],
        folds.QUANTILE,
        Sign.LIKE_QUANTILE,
        sorts=Sorts.VALUES,
        statistic=Quantile.INTERPOLATED,
    ),
    function(
        "mad_over_time",
        "the median distance from the median",
        [RANGE],
        Collected(kernel("quantiles", "median_absolute_deviation"), radius("two_values")),
        Sign.NON_NEGATIVE,
        sorts=Sorts.VALUES_TWICE,
    ),
    function(
        "distinct_over_time",
        "how many different values there are; NaN is one, and so are 0 and −0",
        [RANGE],
        Collected(_kernel("distinct"), radius("distinct")),
        Sign.NON_NEGATIVE,
        sorts=Sorts.VALUES,
        statistic=Frequency.DISTINCT,
        language=Language.METRICSQL,
    ),
    function(
        "deriv",
        "the slope per second, by least squares",
        [RANGE],
        Accumulated(
            REGRESSION, lambda s, _: s.products / s.squares, radius("slope"), folds.several
        ),
        Sign.ANY,
    ),
    function(
        "predict_linear",
        "the value on that line, some seconds from now",
        [RANGE, number("seconds", 3600.0, 0.0, -60.0)],
        Accumulated(REGRESSION, _kernel("predict"), radius("prediction"), folds.several),
        Sign.ANY,
    ),
    function(
        "double_exponential_smoothing",
        "the smoothed value; `holt_winters` is its old name",
        [RANGE, number("smoothing", *_FACTORS), number("trend", *_FACTORS)],
        Collected(_kernel("smooth"), radius("smoothed"), lambda found: found.hi - found.lo > 1),
        Sign.ANY,
    ),
)

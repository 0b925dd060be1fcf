"""Aggregations across series, or across a table's rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import isfinite
from typing import Any

from planner.functions import folds
from planner.functions.accumulators import VARIANCE
from planner.functions.definition import AggregateDefinition, Language, Quantile, Sign, Sorts
from planner.functions.frequency import Frequency
from planner.functions.kernels import Accumulated, Code, Collected, Kernel, Whole, radius
from planner.functions.parameters import (
    GROUPED,
    NEW_LABEL,
    PHI,
    ROWS,
    VECTOR,
    Arguments,
    Parameter,
    number,
)
from planner.ir.lazy import kernel
from planner.ir.selection import Grouping
from planner.ir.shape import Shape

DISTINCT_VALUES = 10.0
"""How many different values `count_values` is taken to find in a group."""

_K = number("k", 2.0, 1.0, 5.0)


def aggregation(
    name: str,
    doc: str,
    how: Kernel,
    sign: Sign,
    takes: Sequence[Parameter] = (GROUPED,),
    **differences: Any,
) -> AggregateDefinition:
    """One that gives a value for each group, unless it says otherwise."""
    usual: dict[str, Any] = {
        "language": Language.NONE if ROWS in takes else Language.PROMQL,
        "sorts": Sorts.NOTHING,
        "selects": False,
        "by_group": True,
        "shape": lambda _, grouping, values: values.grouped(grouping),
    }
    return AggregateDefinition(
        name=name, doc=doc, takes=tuple(takes), kernel=how, sign=sign, **usual | differences
    )


def _of_sample(name: str, doc: str, read: Code, bound: str) -> AggregateDefinition:
    how = Accumulated(VARIANCE, read, partial(radius(bound), of_sample=True), folds.several)
    return aggregation(name, doc, how, Sign.NON_NEGATIVE, [ROWS])


def _quantile(name: str, doc: str, rank: Quantile, values: Parameter) -> AggregateDefinition:
    how = replace(folds.QUANTILE, read=partial(folds.QUANTILE.read, rank=rank))
    return aggregation(
        name, doc, how, Sign.LIKE_QUANTILE, [PHI, values], sorts=Sorts.VALUES, statistic=rank
    )


def _frequency(statistic: Frequency, doc: str, bound: str) -> AggregateDefinition:
    how = Collected(partial(kernel("rows", "frequency"), statistic), radius(bound))
    return aggregation(
        statistic.value,
        doc,
        how,
        Sign.NON_NEGATIVE,
        [ROWS],
        sorts=Sorts.VALUES,
        statistic=statistic,
    )


def _first_k(name: str, doc: str, order: int) -> AggregateDefinition:
    """By falling value if `order` is -1, by rising value if it is 1, and by labels if it is 0."""
    return aggregation(
        name,
        doc,
        Whole(partial(kernel("aggregate", "first"), order=order)),
        Sign.LIKE_ALL,
        [_K, VECTOR],
        selects=True,
        by_group=bool(order),
        shape=_at_most_k,
        sorts=Sorts.HEAP if order else Sorts.NOTHING,
    )


def _at_most_k(arguments: Arguments, grouping: Grouping, values: Shape) -> Shape:
    if not (isinstance(k := arguments[0], float) and isfinite(k)):
        return values
    return replace(values, series=min(values.series, k * values.grouped(grouping).series))


def _share(arguments: Arguments, _: Grouping, values: Shape) -> Shape:
    if not (isinstance(ratio := arguments[0], float) and isfinite(ratio)):
        return values
    return replace(values, series=values.series * min(1.0, abs(ratio)))


def _counted(arguments: Arguments, grouping: Grouping, values: Shape) -> Shape:
    counted = values.grouped(grouping).with_label(str(arguments[0]), DISTINCT_VALUES)
    return replace(counted, series=min(values.series, counted.series))


_ONE = Collected(lambda found: found.hi > found.lo, radius("none"))

DEFINITIONS = (
    aggregation("sum", "the sum", folds.SUM, Sign.LIKE_ALL, combiner="sum", linear=True),
    aggregation("avg", "the mean", folds.AVG, Sign.LIKE_ALL, linear=True),
    aggregation("min", "the least value", folds.MIN, Sign.LIKE_ALL, combiner="min"),
    aggregation("max", "the greatest value", folds.MAX, Sign.LIKE_ALL, combiner="max"),
    aggregation("count", "the number of series", folds.COUNT, Sign.NON_NEGATIVE, combiner="sum"),
    aggregation("group", "1", _ONE, Sign.NON_NEGATIVE, combiner="group"),
    aggregation("stdvar", "the variance", folds.STDVAR, Sign.NON_NEGATIVE),
    aggregation("stddev", "the standard deviation", folds.STDDEV, Sign.NON_NEGATIVE),
    _of_sample(
        "stdvar_samp", "a sample's variance", lambda s, _: s.squares / (s.count - 1), "variance"
    ),
    _of_sample(
        "stddev_samp",
        "a sample's standard deviation",
        lambda s, _: folds.sqrt(s.squares / (s.count - 1)),
        "deviation",
    ),
    _quantile("quantile", "the φ-quantile, interpolated", Quantile.INTERPOLATED, GROUPED),
    _quantile("quantile_disc", "SQL's `percentile_disc`", Quantile.DISCRETE, ROWS),
    _quantile("quantile_exact", "ClickHouse's `quantileExact`", Quantile.FLOOR, ROWS),
    _frequency(Frequency.DISTINCT, "how many different values there are", "distinct"),
    _frequency(Frequency.L2, "the root of the sum of each value's squared count", "exact"),
    _frequency(Frequency.ENTROPY, "the entropy of the values, in bits", "exact"),
    _first_k("topk", "the k greatest series", -1),
    _first_k("bottomk", "the k least series", 1),
    _first_k("limitk", "some k series", 0),
    aggregation(
        "limit_ratio",
        "about that share of the series",
        Whole(kernel("aggregate", "share")),
        Sign.ANY,
        [number("ratio", 0.5, -0.5, 1.0), VECTOR],
        selects=True,
        by_group=False,
        shape=_share,
    ),
    aggregation(
        "count_values",
        "how many series have each value, which goes in `target`",
        Whole(kernel("aggregate", "count_values")),
        Sign.NON_NEGATIVE,
        [NEW_LABEL, VECTOR],
        by_group=False,
        shape=_counted,
        writes=lambda arguments: arguments[:1],
    ),
)

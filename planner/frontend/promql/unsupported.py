"""Tells a query that is invalid from one that is valid, but beyond what is lowered."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from planner.frontend.promql.grammar import Outline, outline
from planner.frontend.promql.parsing import is_function
from planner.frontend.refusal import QueryError, Refusal

_METRICSQL_FUNCTIONS = re.compile(
    r"""(aggr|ascent|count_(eq|gt|le|ne|values)|decreases|descent|duration|geomean|histogram
        |increases|mode|outlier_iqr|quantiles|share_(eq|gt|le)|stale_samples|sum2|sum_(eq|gt|le)
        |tlast_change|zscore)_over_time
    | (changes|delta|increase|rate)_prometheus | default_rollup | deriv_fast | ideriv
    | hoeffding_bound_(lower|upper) | increase_pure | integrate | lifetime | rate_over_sum
    | rollup(_(candlestick|delta|deriv|increase|rate|scrape_interval))? | scrape_interval
    | timestamp_with_name
    | alias | bitmap_(and|or|xor) | buckets_limit | drop_(common_labels|empty_series) | interpolate
    | keep_(last|next)_value | labels_equal | limit_offset | now | prometheus_buckets
    | label_(copy|del|graphite_group|keep|lowercase|map|match|mismatch|move|set|transform
        |uppercase|value)
    | rand(_exponential|_normal)? | remove_resets | ru | running_(avg|max|min|sum) | ttf | union
    | range_(avg|first|last|linear_regression|mad|max|median|min|normalize|quantile|stddev|stdvar
        |sum|trim_(outliers|spikes|zscore)|zscore)
    | smooth_exponential | sort_by_label_numeric(_desc)? | timezone_offset
    | any | (top|bottom)k_(avg|last|max|median|min) | distinct | geomean | histogram | mad | median
    | mode | outliers(_iqr|_mad|k) | quantiles | share | sum2 | zscore""",
    re.VERBOSE | re.IGNORECASE,
)
"""Those that are not lowered."""

_BY_CAUSE = {
    r"expected type matrix in call to function '(\w+)', got (?:vector|scalar)": (
        r"implicit rollups are not supported: \1 needs a range, such as x[5m] or (x + y)[5m:1m]"
    ),
    r"(?:expected type vector .*|.* only allowed on .*), got:? matrix.*": (
        "implicit rollups are not supported: put a function such as last_over_time around the range"
    ),
    "ranges only allowed for vector selectors": (
        "ranges on non-selectors are not supported: write a subquery such as (x + y)[5m:1m] "
        "inside a function such as last_over_time"
    ),
    "(offset|@) modifier must be preceded by .*": (
        r"\1 on a non-selector is not supported: put it on each selector"
    ),
    "expected type vector .*, got scalar|set operator .* not allowed in binary scalar .*": (
        "scalars in place of vectors are not supported: put vector() around the scalar"
    ),
    "expected type scalar .*, got vector": (
        "vectors in place of scalars are not supported: put scalar() around the vector"
    ),
    "comparisons between scalars must use BOOL modifier": (
        "comparison of scalars without bool is not supported: put vector() around the left one"
    ),
    "a selector needs a metric name.*": (
        "selector of every series is not supported: name a metric"
    ),
    r"expected 2 argument\(s\) in call to '(histogram_(?:quantile|share))', got 3": (
        r"third argument of \1 is not supported"
    ),
    "expected type vector in call to function 'histogram_quantiles', got string": (
        "order of histogram_quantiles' arguments is not supported: put the buckets first"
    ),
    "vector matching only allowed between vectors": (
        "matching with a scalar is not supported: put vector() around it"
    ),
    "wrong number of arguments for aggregate expression provided, expected 1, got [1-9].*": (
        "aggregation of several arguments is not supported: join them with `or`"
    ),
}
"""What MetricsQL allows and PromQL does not, by the complaint that PromQL has."""


@contextmanager
def classified(text: str, *, metricsql: bool) -> Iterator[None]:
    """The parser calls all that it lacks a mistake. Where it is none, refuse it by name."""
    try:
        yield
    except QueryError as error:
        if error.code in (Refusal.SYNTAX, Refusal.UNKNOWN_FUNCTION):
            raise _reclassified(error, text, metricsql) from None
        raise


def _reclassified(error: QueryError, text: str, metricsql: bool) -> QueryError:
    if (found := outline(text)) is None:
        if error.code is Refusal.SYNTAX:
            return error
        return QueryError(Refusal.SYNTAX, f"not valid PromQL{' or MetricsQL' * metricsql}")
    lacking = [name for name in found.functions if not is_function(name)]
    for name in lacking:
        if not metricsql:
            return QueryError(Refusal.UNKNOWN_FUNCTION, f"PromQL has no function {name[:100]}")
        # MetricsQL's names have no case.
        if not (_METRICSQL_FUNCTIONS.fullmatch(name) or is_function(name.lower())):
            cause = f"neither PromQL nor MetricsQL has a function {name[:100]}"
            return QueryError(Refusal.UNKNOWN_FUNCTION, cause)
    if found.promql_only:
        return QueryError(Refusal.UNSUPPORTED, found.promql_only[0])
    if metricsql and (cause := _extension(error.cause, text, found, lacking)):
        return QueryError(Refusal.UNSUPPORTED, f"MetricsQL's {cause}")
    return error


def _extension(complaint: str, text: str, found: Outline, lacking: list[str]) -> str:
    if lacking:
        return f"function {lacking[0]} is not supported"
    if found.metricsql_only:
        return found.metricsql_only[0]
    if complaint.startswith("binary expression must contain only") and "[" in text:
        complaint = "expected type vector in binary expression, got matrix"
    matches = ((re.fullmatch(pattern, complaint), cause) for pattern, cause in _BY_CAUSE.items())
    return next((match.expand(cause) for match, cause in matches if match), "")

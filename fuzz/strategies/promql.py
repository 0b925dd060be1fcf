"""PromQL texts that overlap, and a few in MetricsQL."""

from dataclasses import dataclass, replace

from hypothesis import strategies as st

from fuzz.strategies.themes import variations

GAUGE, COUNTER = "latency", "requests_total"

_MATCHERS = (
    "",
    "",
    'job="a"',
    'job="b"',
    'job!="a"',
    'job=~"a|b"',
    'zone="a"',
    'job="a",zone="b"',
    'code!~"b.*"',
    'job!="a",job!="b"',
    'zone=""',
)
_ALTERNATIVES = ('job="a" or zone="b"', 'job="a",code="b" or job="b"')
_WINDOWS = ("5m", "1m", "10m", "1h", "90s", "30m", "6h", "1d")
_MODIFIERS = (*[""] * 16, " offset 1m", " offset 1h", " offset 7s", " offset -1m", " @ end()")

# In a template, S stands for a selector, R for a range of it, V for a vector and G for a grouping.
_SERIES = (
    "sum_over_time(R)",
    "S",
    "rate(R)",
    "quantile_over_time(0.9, R)",
    "max_over_time(R)",
    "increase(R)",
    "quantile_over_time(0.5, R)",
    "avg_over_time(R)",
    "count_over_time(R)",
    "min_over_time(R)",
    "rate(R)",
)
_RARER_SERIES = (
    "stddev_over_time(R)",
    "last_over_time(R)",
    "irate(R)",
    "delta(R)",
    "changes(R)",
    "resets(R)",
    "deriv(R)",
    "predict_linear(R, 60)",
    "absent_over_time(R)",
    "mad_over_time(R)",
    "timestamp(S)",
    "(increase(R) - rate(R))",
    "distinct_over_time(R)",
    "median_over_time(R)",
    "distinct_over_time(R)",
)
_ACROSS = (
    "V",
    "sum G (V)",
    "V",
    "sum G (V)",
    "max G (V)",
    "avg G (V)",
    "count G (V)",
    "quantile G (0.9, V)",
    "topk G (5, V)",
    "min G (V)",
    "topk G (2, V)",
)
_RARER_ACROSS = ("stddev G (V)", "bottomk G (3, V)", "group G (V)", "quantile G (0.5, V)")
_GROUPINGS = (
    "by (job)",
    "by (job, zone)",
    "by ()",
    "by (zone)",
    "without (code)",
    "by (code, job, zone)",
    "without (code, zone)",
)
# W stands for a second vector, which is a variation of the first.
_OUTER = (
    "V * 2",
    "V > 1",
    "V / W",
    "V + W",
    "V or W",
    "V unless W",
    "abs(V)",
    "sum(V)",
    "max_over_time(V[10m:1m])",
    "avg_over_time(V[1h:30s])",
    "quantile_over_time(0.9, V[30m:1m])",
    "V * on () group_left () vector(2)",
)


@dataclass(frozen=True, slots=True)
class Parts:
    metric: str
    matchers: str
    window: str
    modifier: str
    series: str
    across: str
    grouping: str
    outer: str = "V"
    """Over the rest as V. Its W is the same with a short window."""

    @property
    def text(self) -> str:
        selector = f"{self.metric}{{{self.matchers}}}" if self.matchers else self.metric
        ranged = f"{selector}[{self.window}]"
        series = _fill(self.series, S=selector + self.modifier, R=ranged + self.modifier)
        inner = _fill(self.across, G=self.grouping, V=series)
        other = replace(self, window="2m", outer="V").text if "W" in self.outer else ""
        return _above(self.outer, inner, other)

    @property
    def partition(self) -> list[str]:
        """The query over two halves of its metric, and over all of it."""
        return [replace(self, matchers=matchers).text for matchers in ('job="a"', 'job!="a"', "")]


def _above(outer: str, text: str, other: str) -> str:
    # A subquery cannot follow `offset` or `@` without parentheses.
    return _fill(outer, V=f"({text})" if "V[" in outer else text, W=other)


def _fill(template: str, **parts: str) -> str:
    return template.translate(str.maketrans(parts))


_PARTS = {
    "metric": st.sampled_from((GAUGE, GAUGE, COUNTER)),
    "matchers": st.sampled_from(_MATCHERS * 4 + _ALTERNATIVES),
    "window": st.sampled_from(_WINDOWS),
    "modifier": st.sampled_from(_MODIFIERS),
    "series": st.sampled_from(_SERIES * 5 + _RARER_SERIES),
    "across": st.sampled_from(_ACROSS * 3 + _RARER_ACROSS),
    "grouping": st.sampled_from(_GROUPINGS),
}
themes = st.builds(Parts, **_PARTS)


@st.composite
def texts(draw: st.DrawFn, theme: Parts) -> str:
    text = draw(variations(theme, _PARTS)).text
    outer = draw(st.sampled_from(("V",) * 30 + _OUTER))
    other = draw(variations(theme, _PARTS)).text if "W" in outer else ""
    return _above(outer, text, other)

"""Queries of the kind that rules and panels hold, each a near copy of one theme.

A panel's query has a slot such as `<job>` wherever a variable goes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from fuzz.files.dice import Dice
from planner.frontend import QueryError
from planner.frontend.promql import lower
from planner.functions import AGGREGATIONS, FUNCTIONS

COUNTERS = ("requests_total", "errors_total", "latency_bucket")
GAUGES = ("memory_bytes", "up", "started_seconds", "node_info")

_MATCHERS = ("", 'code="500"', 'code!="500"', 'job="a"', 'job=~"a|c"', 'instance!~"x.*"')
_VARIABLE_MATCHERS = ('job=~"<job>"', 'job="<job>"', 'job!~"<job>"', 'job=~"<job>", code="500"')
_GROUPINGS = ("by (job)", "", "by (code)", "by (job, code)", "without (instance)", "by (instance)")
_WINDOWS = ("5m", "2m", "10m", "1m")
_VARIABLE_WINDOWS = ("<__interval>", "<__interval>", "<window>", "<__range>")
_FORMS = (
    *["{a}"] * 8,
    *["{a} / {b}"] * 3,
    "{a} * 100",
    "-{a} / 8",
    "1 / {a}",
    "1 - {a}",
    "{a} > 3.7",
    "{a} > bool 3.7",
    "{a} or vector(0)",
    "{a} - {b}",
    "{a} unless {b} > 3.7",
    "{a} or {b}",
    "{a} / scalar(sum({values}))",
    "{a} / on () group_left sum(memory_bytes)",
    "{a} and on (job) up",
    "{values}",
    "topk(2, {a})",
    "sort_desc({a})",
    "max({a})",
    "absent({a} > 3.7)",
    "quantile(0.9, {values})",
    "max_over_time(({a})[10m:1m])",
    'label_replace({a}, "team", "x$1", "job", "(.*)")',
    "histogram_quantile(0.9, sum by (le, job) (rate(latency_bucket{{{matchers}}}[{window}])))",
    "sum by (version) ({values} * on (job, instance) group_left (version) node_info)",
    "sum({values} * on (job, instance) group_left () max by (job, instance) (up{{{matchers}}}))",
    "{a} * on (job) group_left () topk by (job) (1, count by (job) (node_info))",
    "sum by (job) (rate(errors_total{{{matchers}}}[5m]) / rate(requests_total{{{matchers}}}[5m]))",
    "time() - max by (job) (started_seconds{{{matchers}}})",
    "count(up{{{matchers}}} == 0)",
    "count(up{{{matchers}}} == 0) or vector(0)",
    "{a} * (minute() > bool 10)",
)
_RARE_FORMS = (
    'count({{job="a"}})',
    'max({{job="a", code=""}})',
    'sum({{__name__=~".+:.+"}})',
    "max_over_time(({a})[10m:])",
    "max by (job) (timestamp(up{{{matchers}}}))",
    "count(rate(requests_total[{window}]))",
    "sum(rate(requests_total[5m] @ end()))",
    "sum(rate(requests_total[5m] offset -1m))",
)
_VARIABLE_FORMS = (
    "{a} * <factor>",
    "sum by (<label>) ({values})",
    "{a} # by $nobody\n",
    "sum(rate(errors_total[5m] offset <window>))",
)


@cache
def accepted(template: str, names: tuple[str, ...]) -> list[str]:
    """The names with which the template is PromQL."""

    def parses(name: str) -> bool:
        try:
            lower(template.format(name))
        except QueryError:
            return False
        return True

    return sorted(filter(parses, names))


@dataclass(slots=True)
class Queries:
    dice: Dice
    recorded: list[str] = field(default_factory=list)
    """The metrics that later queries may read."""
    theme: Mapping[str, str] = field(default_factory=dict)

    def rule(self) -> str:
        return self._query(self.dice.among(_FORMS), {})

    def alert(self) -> str:
        return self._query(self.dice.rarely(12, self.dice.among(_FORMS), *_RARE_FORMS), {})

    def panel(self) -> str:
        dice, own = self.dice, {}
        if dice.one_in(2):
            own["matchers"] = dice.rarely(2, _VARIABLE_MATCHERS[0], *_VARIABLE_MATCHERS)
        if dice.one_in(2):
            own["window"] = dice.rarely(4, "<__rate_interval>", *_VARIABLE_WINDOWS)
            own |= {"function": "rate", "aggregation": dice.pick("sum", "sum", "avg", "max")}
        return self._query(dice.rarely(8, dice.among(_FORMS), *_RARE_FORMS, *_VARIABLE_FORMS), own)

    def _query(self, form: str, own: Mapping[str, str]) -> str:
        if not self.theme:
            self.theme = {
                part: self.dice.among(of) for part, of in self._options(usual=True).items()
            }
        parts = (
            self._varied({**self.theme, **own}) if self.dice.one_in(2) else {**self.theme, **own}
        )
        values, first = _terms(parts)
        second = _terms(self._varied(parts))[1] if "{b}" in form else ""
        return form.format(a=first, b=second, values=values, **parts)

    def _varied(self, parts: Mapping[str, str]) -> Mapping[str, str]:
        part, options = self.dice.among(list(self._options(usual=self.dice.one_in(2)).items()))
        if self.recorded and self.dice.one_in(4):
            return {**parts, "metric": self.dice.among(self.recorded), "function": ""}
        return {**parts, part: self.dice.among(options)}

    def _options(self, *, usual: bool) -> Mapping[str, Sequence[str]]:
        over_time = accepted("{}(x[5m])", tuple(FUNCTIONS))
        across = accepted("{}(x)", tuple(AGGREGATIONS))
        return {
            "metric": COUNTERS[:2] if usual else GAUGES[:2],
            "matchers": _MATCHERS,
            "function": (*["rate"] * 5, "increase", "max_over_time", "") if usual else over_time,
            "window": _WINDOWS,
            "offset": ("",) if usual else ("", " offset 2m"),
            "aggregation": (*["sum"] * 4, "avg", "max", "count") if usual else across,
            "grouping": _GROUPINGS,
        }


def _terms(parts: Mapping[str, str]) -> tuple[str, str]:
    """The values, and their aggregate."""
    values = parts["metric"] + (f"{{{parts['matchers']}}}" if parts["matchers"] else "")
    if parts["function"]:
        values = f"{parts['function']}({values}[{parts['window']}]{parts['offset']})"
    else:
        values += parts["offset"]
    return values, f"{parts['aggregation']} {parts['grouping']} ({values})"

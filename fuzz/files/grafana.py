"""What Grafana makes of a panel's time range and variables, written from its documentation."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from planner.ir.time import SECOND

ALL = "$__all"
_STEPS = (1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600, 7200, 10800, 21600)
_LIMITS = (
    1.5,
    3.5,
    7.5,
    12.5,
    17.5,
    25,
    45,
    90,
    210,
    450,
    750,
    1050,
    1500,
    2700,
    5400,
    9000,
    16200,
)
"""In seconds. Each lies between two steps."""

FORMATS = {
    "csv": ("a.b,c", "a.b"),
    "distributed": ("a.b,note=c", "a.b"),
    "doublequote": ('"a.b","c"', '"a.b"'),
    "glob": ("{a.b,c}", "a.b"),
    "html": ("a.b, c", "a.b"),
    "join:+": ("a.b+c", "a.b"),
    "json": ('["a.b","c"]', "a.b"),
    "lucene": ('("a.b" OR "c")', "a.b"),
    "percentencode": ("%7Ba.b%2Cc%7D", "a.b"),
    "pipe": ("a.b|c", "a.b"),
    "queryparam": ("var-note=a.b&var-note=c", "var-note=a.b"),
    "raw": ("a.b,c", "a.b"),
    "regex": ("(a\\.b|c)", "a\\.b"),
    "singlequote": ("'a.b','c'", "'a.b'"),
    "sqlstring": ("'a.b','c'", "'a.b'"),
    "text": ("a.b + c", "a.b"),
    "uriencode": ("%7Ba.b,c%7D", "a.b"),
}
"""`${note:format}`, where it has the values `a.b` and `c`, and where it allows only one."""


def in_browser(interval: float) -> int:
    return _STEPS[bisect_right(_LIMITS, interval / SECOND)] * SECOND


def _on_server(interval: float) -> int:
    return _STEPS[bisect_left(_LIMITS, interval / SECOND)] * SECOND


class Steps(NamedTuple):
    step: int
    rate_interval: int


def steps(span: int, points: int, min_interval: int, min_step: int, scrape: int) -> Steps:
    """
    >>> steps(86_400_000, 1000, 0, 0, 15_000)
    Steps(step=60000, rate_interval=75000)
    """
    interval = max(in_browser(span / points), min_interval or scrape)
    least, scrape = min_step or interval, min_step or scrape
    step = least if span / points < least else _on_server(span / points)
    return Steps(max(step, _on_server(span / 11_000)), max(4 * scrape, interval + scrape))


@dataclass(frozen=True, slots=True)
class Job:
    """The variable `job`, which stands in matchers."""

    kind: str
    options: tuple[str, ...]
    """Those that the file lists."""
    saved: tuple[str, ...]
    multi: bool
    all_value: str
    bound: tuple[str, ...]

    @property
    def is_all(self) -> bool:
        chosen = self.bound or self.saved
        return chosen in ((ALL,), ("All",)) or (not chosen and self.multi)

    @property
    def selected(self) -> tuple[str, ...]:
        return self.options if self.is_all else self.bound or self.saved

    def in_matcher(self, spelled: str, *, pattern: bool, exported: bool) -> str | bool:
        """Its text, or else whether the parameter that it stays selects every value."""
        if self.kind == "constant" and not exported:
            return self.written(self.selected, spelled)
        if not self.is_all:
            return self.written(self.bound, spelled) if self.bound else False
        if exported or (self.all_value == ".*" and pattern):
            return True
        return self.all_value or (self.written(self.options, spelled) if self.options else True)

    def written(self, values: tuple[str, ...], format_name: str) -> str:
        """As it must stand between double quotes."""
        if format_name == "pipe" or not (format_name or self.multi or values[1:]):
            return "|".join(values)
        text = "|".join(map(re.escape, values))
        return json.dumps(f"({text})" if values[1:] else text)[1:-1]


def interpolated(text: str, values: Mapping[str, str]) -> str:
    """With the variables that have a value filled in, in any spelling.

    >>> interpolated("$a ${a:pipe} [[a]] $1 $b", {"a": "x"})
    'x x x $1 $b'
    """
    reference = r"\$(\w+)|\[\[(\w+)(?::\w+)?\]\]|\$\{(\w+)(?::[^}]+)?\}"
    return re.sub(reference, lambda found: values.get("".join(found.groups("")), found[0]), text)

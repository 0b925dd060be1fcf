"""A reader of Prometheus's promqltest scripts."""

import re
from dataclasses import dataclass, field

import numpy as np

from planner.runtime.labels import label_set, updated, value_of
from planner.runtime.samples import Samples

STALE, HISTOGRAM = "stale", "histogram"

_UNITS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_STRING = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_SERIES = re.compile(rf"""([a-zA-Z_:][\w:]*)?\s*(?:\{{(?!\{{)((?:[^"'}}]|{_STRING})*)\}})?""")
_NUMBER = r"[+-]?(?:[\d.]+(?:e[+-]?\d+)?|inf|nan)"
_RUN = re.compile(rf"(_|stale|H|{_NUMBER})([+-]H|{_NUMBER})?(?:x(\d+))?", re.IGNORECASE)
_EVAL = re.compile(
    r"eval(?:_(fail|ordered|warn|info))?\s+"
    r"(?:instant\s+at\s+(\S+)|range\s+from\s+(\S+)\s+to\s+(\S+)\s+step\s+(\S+))\s+(.*)"
)


@dataclass
class Case:
    """One evaluation. An instant one has a step of 0."""

    place: str
    query: str
    start: int
    end: int
    step: int
    samples: Samples
    """The float samples that are loaded."""
    histograms: frozenset
    """The label sets that also have native histograms."""
    fails: bool = False
    ordered: bool = False
    expected: dict | str = field(default_factory=dict)
    """A string, or `{labels: {time: value}}`. A scalar's labels are None."""


def read_script(name, text):
    series, histograms, samples = {}, set(), None
    for line, head, body in _commands(text):
        match head.split():
            case ["clear"]:
                series, histograms, samples = {}, set(), None
            case ["load" | "load_with_nhcb" as command, interval]:
                for labels, points in (_points(each, 0, _duration(interval)) for each in body):
                    series.setdefault(labels, {}).update(points)
                    if HISTOGRAM in points.values():
                        histograms.add(labels)
                    if command == "load_with_nhcb" and value_of(labels, "le"):
                        metric = value_of(labels, "__name__").removesuffix("_bucket")
                        histograms.add(updated(labels, {"__name__": metric, "le": ""}))
                samples = None
            case _:
                samples = samples or _samples(series)
                yield _case(f"{name}:{line}", head, body, samples, frozenset(histograms))


def _commands(text):
    commands = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if re.match(r"(clear|load|load_with_nhcb|eval|eval_[a-z]+)(\s|$)", line):
            commands.append((number, line, []))
        elif line and not line.startswith("#"):
            commands[-1][2].append(line)
    return commands


def _case(place, head, body, samples, histograms):
    suffix, at, start, end, step, query = _EVAL.fullmatch(head).groups()
    start, end, step = map(_duration, (at, at, "0") if at else (start, end, step))
    case = Case(place, query, start, end, step, samples, histograms)
    case.fails, case.ordered = suffix == "fail", suffix == "ordered"
    for line in body:
        match line.split():
            case ["expect", "fail", *_] | ["expected_fail_message" | "expected_fail_regexp", *_]:
                case.fails = True
            case ["expect", "ordered"]:
                case.ordered = True
            case ["expect", "string", *_]:
                case.expected = line.split(None, 2)[2][1:-1]
            case ["expect", "range", "vector", "from", first, "to", _, "step", interval]:
                start, step = _duration(first), _duration(interval)
            case ["expect", "warn" | "info" | "no_warn" | "no_info", *_]:
                pass  # We give no annotations.
            case _:
                labels, points = _points(line, start, step)
                case.expected[labels] = points
    return case


def _duration(text):
    if text.isdigit():
        return int(text) * 1000
    assert re.fullmatch(r"(\d+(ms|[smhd]))+", text), text
    return sum(int(count) * _UNITS[unit] for count, unit in re.findall(r"(\d+)([a-z]+)", text))


def _points(line, start, step):
    """A series' line: its labels, and its values by time."""
    if _RUN.fullmatch(line):
        labels, rest = None, line
    else:
        found = _SERIES.match(line)
        pairs = re.findall(rf"(?:(\w+|{_STRING})\s*=\s*)?({_STRING})", found[2] or "")
        named = {name.strip('"') or "__name__": _unescape(value) for name, value in pairs}
        labels, rest = label_set({"__name__": found[1] or "", **named}), line[found.end() :]
    values = [value for run in re.sub(r"\{\{.*?\}\}", "H", rest).split() for value in _run(run)]
    return labels, {start + i * step: value for i, value in enumerate(values) if value is not None}


def _unescape(quoted):
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], quoted[1:-1])


def _run(text):
    """`1+2x3` is 1 and three more values, but `_x3` is three gaps."""
    first, increment, repeats = _RUN.fullmatch(text).groups()
    if first == "_":
        return [None] * int(repeats or 1)
    if first in ("H", STALE):
        return [HISTOGRAM if first == "H" else STALE] * (int(repeats or 0) + 1)
    values = [float(first)]
    for _ in range(int(repeats or 0)):
        values.append(values[-1] + float(increment or 0))
    return values


def _samples(series):
    points = [
        (row, time, value)
        for row, each in enumerate(series.values())
        for time, value in sorted(each.items())
        if value is not HISTOGRAM
    ]
    rows, times, values = zip(*points, strict=True) if points else ((), (), ())
    return Samples.gather(
        list(series),
        np.array(rows, dtype=np.int64),
        np.array(times, dtype=np.int64),
        np.array([np.nan if value is STALE else value for value in values], dtype=float),
        np.array([value is STALE for value in values], dtype=bool),
    )

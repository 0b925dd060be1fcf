"""A survey as a facts file, which leaves to the user's files what they declare."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypeAlias

import yaml

from planner.backends.prometheus.stats.measuring import Measured, Survey
from planner.backends.prometheus.stats.metric_type import Evidence
from planner.backends.prometheus.stats.wanted import MOST_NAMED
from planner.frontend.promql.printing import matchers_text
from planner.importers.settings import Declared, selector_matchers
from planner.ir.time import format_duration
from planner.report.plain import some

_MARK = "Measured by planner stats"
_INFERRED = {
    Evidence.METADATA: "",
    Evidence.SAMPLES: "inferred from its samples",
    Evidence.NAME_OR_USE: "inferred from its name and use",
}


@dataclass(frozen=True, slots=True)
class _Fact:
    value: int | str
    remark: str = ""
    declared: object = None
    """What the user's files say of it."""
    left_out: bool = False


_Tree: TypeAlias = "Mapping[str, _Fact | _Tree]"


def is_earlier_output(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return _MARK.encode() in file.read(4096)
    except OSError:
        return False


def facts_file(survey: Survey, declared: Declared, *, as_json: bool) -> tuple[str, list[str]]:
    """The file's text, and warnings."""
    given = declared.get("sources", {})
    sources = {
        metric: _source(measured, given.get(metric, {}))
        for metric, measured in survey.metrics.items()
    }
    end = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=survey.period.at)
    period = f"the {format_duration(survey.period.window)} up to {end:%Y-%m-%dT%H:%M:%SZ}"
    why = f"{_MARK}, over {period}. Its next run replaces this file."
    if as_json:
        text = json.dumps({"why": why, "sources": _plain(sources)}, indent=2, ensure_ascii=False)
    else:
        text = "\n".join(_yaml({"why": _Fact(why), "sources": sources}))

    warnings = []
    if absent := [metric for metric, measured in survey.metrics.items() if not measured]:
        everything = len(absent) == len(sources)
        fix = ". Check --at, --window and the server" if everything else ""
        named = some(absent, MOST_NAMED)
        warnings.append(f"no series in {period}, so written as `series: 0`: {named}{fix}")
    facts = list(_facts(sources))
    if differing := [
        f"{path} is {fact.declared} (measured {fact.value})"
        for path, fact in facts
        if fact.declared not in (None, fact.value)
    ]:
        named = some(sorted(differing), MOST_NAMED)
        warnings.append(f"your files win where the server differs: {named}")
    if facts and all(fact.left_out for _, fact in facts):
        warnings.append(
            "your files already declare every fact, so none is written; "
            "to refresh the file of an earlier run, give it as --out"
        )
    return text + "\n", warnings


def _source(measured: Measured | None, given: Declared) -> _Tree:
    if measured is None:
        return {"series": _fact(0, given.get("series"), "no series matched")}
    kind = "counter" if measured.counter else "gauge"
    source: dict[str, _Fact | _Tree] = {
        "type": _fact(kind, given.get("type"), _INFERRED[measured.evidence]),
        "series": _fact(measured.series, given.get("series") or None),
    }
    if measured.sample_interval:
        interval = format_duration(measured.sample_interval)
        source["sample_interval"] = _fact(interval, given.get("sample_interval"))
    for end, gap in zip(("shortest", "longest"), measured.spread or (), strict=False):
        key = f"{end}_sample_interval"
        source[key] = _fact(format_duration(gap), given.get(key))
    if measured.labels:
        source["labels"] = {
            label: _fact(n or 1, given.get("labels", {}).get(label), "" if n else "on no series")
            for label, n in measured.labels.items()
        }
    if measured.selectors:
        counts = {selector_matchers(text): n for text, n in given.get("selectors", {}).items()}
        most = given.get("series") or math.inf
        source["selectors"] = {
            matchers_text(matchers): _fact(n, counts.get(matchers))
            if n <= most or matchers in counts
            else _Fact(n, "more than the series that your files declare", left_out=True)
            for matchers, n in measured.selectors.items()
        }
    return source


def _fact(value: int | str, declared: object, remark: str = "") -> _Fact:
    if declared is None:
        return _Fact(value, remark)
    return _Fact(value, f"your files say {declared}", declared, left_out=True)


def _facts(tree: _Tree, path: str = "") -> Iterator[tuple[str, _Fact]]:
    for key, entry in tree.items():
        if isinstance(entry, _Fact):
            yield path + key, entry
        else:
            yield from _facts(entry, f"{path}{key}.")


def _plain(tree: _Tree) -> dict[str, object]:
    return {
        key: entry.value if isinstance(entry, _Fact) else _plain(entry)
        for key, entry in tree.items()
        if not (isinstance(entry, _Fact) and entry.left_out)
    }


def _yaml(tree: _Tree) -> Iterator[str]:
    """PyYAML spells each entry, but cannot write comments. A fact that is left out is one."""
    for key, entry in tree.items():
        if isinstance(entry, _Fact):
            lines = _spell(key, entry.value)
            lines[-1] += f"  # {entry.remark}" if entry.remark else ""
            yield from (f"# {line}" if entry.left_out else line for line in lines)
        else:
            *lines, last = _spell(key, {})
            yield from (*lines, last.removesuffix(" {}") if _plain(entry) else last)
            yield from (f"  {line}" for line in _yaml(entry))


def _spell(key: str, value: object) -> list[str]:
    # Only escapes keep the characters that YAML takes for line breaks.
    text = yaml.safe_dump({key: value}, allow_unicode=key.isprintable(), width=math.inf)
    return text.removesuffix("\n").split("\n")

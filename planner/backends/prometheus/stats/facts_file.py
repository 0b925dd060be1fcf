"""A survey as a facts file, which leaves to the user's files what they declare."""

import math

from planner.backends.facts_file import (
    MOST_NAMED,
    Fact,
    Tree,
    facts_text,
    measured_fact,
    period_text,
)
from planner.backends.prometheus.stats.measuring import Measured, Survey
from planner.backends.prometheus.stats.metric_type import Evidence
from planner.frontend.promql.printing import matchers_text
from planner.importers.settings import Declared, selector_matchers
from planner.ir.time import format_duration
from planner.report.plain import some

_INFERRED = {
    Evidence.METADATA: "",
    Evidence.SAMPLES: "inferred from its samples",
    Evidence.NAME_OR_USE: "inferred from its name and use",
}


def facts_file(survey: Survey, declared: Declared, *, as_json: bool) -> tuple[str, list[str]]:
    """The file's text, and warnings."""
    given = declared.get("sources", {})
    sources = {
        metric: _source(measured, given.get(metric, {}))
        for metric, measured in survey.metrics.items()
    }
    period = period_text(survey.period.at, survey.period.window)
    text, overridden = facts_text(sources, period, as_json=as_json)
    warnings = []
    if absent := [metric for metric, measured in survey.metrics.items() if not measured]:
        everything = len(absent) == len(sources)
        fix = ". Check --at, --window and the server" if everything else ""
        named = some(absent, MOST_NAMED)
        warnings.append(f"no series in {period}, so written as `series: 0`: {named}{fix}")
    return text, warnings + overridden


def _source(measured: Measured | None, given: Declared) -> Tree:
    if measured is None:
        return {"series": measured_fact(0, given.get("series"), "no series matched")}
    kind = "counter" if measured.counter else "gauge"
    source: dict[str, Fact | Tree] = {
        "type": measured_fact(kind, given.get("type"), _INFERRED[measured.evidence]),
        "series": measured_fact(measured.series, given.get("series") or None),
    }
    if measured.sample_interval:
        interval = format_duration(measured.sample_interval)
        source["sample_interval"] = measured_fact(interval, given.get("sample_interval"))
    for end, gap in zip(("shortest", "longest"), measured.spread or (), strict=False):
        key = f"{end}_sample_interval"
        source[key] = measured_fact(format_duration(gap), given.get(key))
    if measured.labels:
        source["labels"] = {
            label: measured_fact(
                n or 1, given.get("labels", {}).get(label), "" if n else "on no series"
            )
            for label, n in measured.labels.items()
        }
    if measured.selectors:
        counts = {selector_matchers(text): n for text, n in given.get("selectors", {}).items()}
        most = given.get("series") or math.inf
        source["selectors"] = {
            matchers_text(matchers): measured_fact(n, counts.get(matchers))
            if n <= most or matchers in counts
            else Fact(n, "more than the series that your files declare", left_out=True)
            for matchers, n in measured.selectors.items()
        }
    return source

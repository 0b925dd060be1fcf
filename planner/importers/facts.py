"""The sources of every metric that a query reads: declared, recorded or assumed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from planner import operators as op
from planner.analysis.selections import selections_in
from planner.functions.parameters import COUNTERS
from planner.importers.durations import parse_duration
from planner.importers.notes import Notes
from planner.importers.recorded import Recorded, Writer
from planner.importers.settings import (
    WRITTEN_ELSEWHERE,
    Declared,
    nameless_matchers,
    selector_matchers,
)
from planner.importers.tables import note_rollup_assumptions, note_table_assumptions
from planner.ir.expr import Expr, walk
from planner.ir.facts import Facts, Source, Table
from planner.ir.time import format_duration
from planner.ir.workload import Query

_COUNTER_SUFFIXES = ("_total", "_count", "_sum", "_bucket")


def resolve_facts(
    queries: Sequence[Query],
    writers: Sequence[Writer],
    tables: Mapping[str, Table],
    declared: Declared,
    notes: Notes,
) -> Facts:
    listed = {
        name: given for name, given in declared.get("sources", {}).items() if name not in tables
    }
    defaults = declared.get("source_defaults", {})
    roots = [query.expr for query in queries]
    scanned = selections_in(*roots)
    note_table_assumptions(scanned, tables, declared, notes)
    note_rollup_assumptions(roots, tables, declared, notes)
    selections = [each for each in scanned if not each.rows]
    read = sorted({(each.datasource, each.metric) for each in selections if each.metric})
    counters = _used_as_counters(roots) | {
        metric for _, metric in read if metric.endswith(_COUNTER_SUFFIXES)
    }
    # What a file says of a recorded metric was measured, so it beats our estimate.
    measured = {name for name, given in listed.items() if describes_series(given)}
    recorded = Recorded([writer for writer in writers if writer.recording.metric not in measured])
    intervals: dict[str, Declared] = {
        each.recording.metric: {"sample_interval": format_duration(each.interval)}
        for each in sorted(writers, key=lambda each: -each.interval)
    }

    metrics: dict[tuple[str, str], tuple[Source, ...]] = {}
    for key in read:
        if not recorded.writes(*key):
            metric = key[1]
            given = _overlay(defaults, intervals.get(metric, {}), listed.get(metric, {}))
            metrics[key] = (_source(given, counter=metric in counters),)
            _note_assumptions(metric, given, metric in counters, notes)
    nameless = [selection for selection in selections if selection.metric is None]
    if counted := tuple(_nameless_sources(listed, defaults)):
        metrics.update({(selection.datasource, ""): counted for selection in nameless})
    facts = Facts(metrics, _source(defaults, counter=False), tables)
    for selection in nameless:
        if facts.sources(selection)[0] is facts.default:
            _note_assumptions(str(selection), defaults, False, notes)
    names = {metric for _, metric in read}
    notes.warn_of_unread([each for each in listed if each not in names], names - listed.keys())

    written = recorded.sources(facts, notes)
    for datasource, metric in read:
        if sources := [written[each] for each in recorded.writes(datasource, metric)]:
            counter = metric in counters
            metrics[datasource, metric] = tuple(replace(s, counter=counter) for s in sources)
    return replace(facts, metrics=dict(sorted(metrics.items())))


def describes_series(given: Declared) -> bool:
    """A server that has no series of a recorded metric may only not have run its rule yet."""
    return any(key != WRITTEN_ELSEWHERE and (key, given[key]) != ("series", 0) for key in given)


def _nameless_sources(listed: Declared, defaults: Declared) -> Iterator[Source]:
    for name, given in listed.items():
        if matchers := nameless_matchers(name):
            source = _source(_overlay(defaults, given), counter=False)
            narrower = {matchers | more: count for more, count in source.selectors.items()}
            yield replace(source, selectors={matchers: source.series, **narrower})


def _overlay(*layers: Declared) -> Declared:
    merged = {key: value for layer in layers for key, value in layer.items()}
    labels = {label: n for layer in layers for label, n in layer.get("labels", {}).items()}
    if "series" not in layers[-1]:
        # A source has at least as many series as any part of it that was counted.
        counts = [*layers[-1].get("labels", {}).values(), *merged.get("selectors", {}).values()]
        if max(counts, default=0) > merged.get("series", Source().series):
            merged["series"] = max(counts)
    return {**merged, "labels": labels}


def _source(given: Declared, *, counter: bool) -> Source:
    assumed = Source()
    counter = given["type"] == "counter" if "type" in given else counter
    interval, shortest, longest = (
        parse_duration(given[key]) if key in given else 0
        for key in ("sample_interval", "shortest_sample_interval", "longest_sample_interval")
    )
    return Source(
        series=max(1.0, float(given.get("series", assumed.series))),
        sample_interval=interval or assumed.sample_interval,
        shortest_sample_interval=shortest,
        longest_sample_interval=longest,
        counter=counter,
        non_negative=given.get("non_negative", counter),
        labels={label: float(count) for label, count in given.get("labels", {}).items()},
        selectors={
            selector_matchers(text): float(count)
            for text, count in given.get("selectors", {}).items()
        },
    )


def _note_assumptions(subject: str, given: Declared, counter: bool, notes: Notes) -> None:
    if given.get("series") == 0:
        return
    assumed = Source()
    phrases = {
        "series": f"{assumed.series:,.0f} series",
        "sample_interval": f"a sample every {format_duration(assumed.sample_interval)}",
        "labels": f"{assumed.other_labels:.0f} values per label",
    }
    if missing := [phrase for key, phrase in phrases.items() if not given.get(key)]:
        notes.assume(", ".join(missing), subject)
    if counter and "type" not in given:
        notes.assume("a counter, by its name or use", subject)


def _used_as_counters(roots: Iterable[Expr]) -> set[str]:
    metrics = set()
    for expr in walk(*roots):
        match expr:
            case Expr(op.Function() as call, (Expr(op.Range(), (Expr(op.Scan(selection)),)),)):
                if COUNTERS in call.definition.takes and selection.metric:
                    metrics.add(selection.metric)
            case _:
                pass
    return metrics

"""What `planner export` says: the result, what to do next, and what it left alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from planner.analysis.selections import selections_in
from planner.backends.listing import described, modelled_saving, skipped_section
from planner.backends.prometheus.export.choosing import Choice
from planner.backends.prometheus.export.files import Export, in_a_copy
from planner.ir.time import format_duration
from planner.ir.workload import Query, Role
from planner.optimizer.prometheus.capabilities import Prometheus
from planner.report.plain import columns, counted, figure, one_line, printable, some

_UNSAFE = "no part of it can be recorded safely"
_RECORDED = "it is a recording rule already, and reading another would not save"
_NO_GAIN = "recording it would cost more than it saves"
_MORE_VIEWERS = (
    "A rule runs all day, for every value of a variable, and a panel only while it is open. "
    "If more people watch, say so in a workload file: `dashboards: {viewers: 10}`."
)


def report(choice: Choice, export: Export, out: Path, *, verified: bool) -> list[str]:
    """Its sections, of which the first is the result."""
    sections = [
        _result(choice),
        _written(choice, export, out),
        _next_steps(choice, verified),
        _rules(choice),
        _rewritten(choice),
        *_left_alone(choice),
    ]
    return list(filter(None, ("\n".join(map(printable, lines)) for lines in sections)))


def _result(choice: Choice) -> Iterator[str]:
    rules, before, after = choice.rewriting.rules, choice.cost_before, choice.cost_after
    series = counted(sum(rule.series for rule in rules), "new series", "new series")
    saving = modelled_saving(before, after)
    yield f"{counted(len(rules), 'new recording rule')}, {series}, a modelled saving of {saving}."
    queries = counted(len(choice.workload.written), "query", "queries")
    yield (
        f"Rewrote {len(choice.rewriting.texts):,} of {queries}. The modelled cost goes from "
        f"{figure(before)} to {figure(after)} CPU milliseconds a second."
    )
    if choice.workload.provenance.assumptions:
        yield "It rests on assumed facts: `planner plan` lists them, `planner stats` measures them."
    if choice.timed_out:
        yield "The search stopped at --time-limit. A longer one may save more."


def _written(choice: Choice, export: Export, out: Path) -> Iterator[str]:
    yield "Wrote:"
    rules = Counter(rule.selection.datasource for rule in choice.rewriting.rules)
    for datasource, path in export.rule_files.items():
        server = f", for the datasource {datasource}" if datasource else ""
        yield f"  {out / path}: {counted(rules[datasource], 'new recording rule')}{server}"
    changed = Counter(q.origin.file for q in _changed(choice) if q.origin and in_a_copy(q))
    for file, path in export.copies.items():
        done = f"{counted(changed[file], 'query', 'queries')} rewritten"
        yield f"  {out / path}: {done if changed[file] else 'unchanged'}"


def _next_steps(choice: Choice, verified: bool) -> Iterator[str]:
    rewriting, changed = choice.rewriting, _changed(choice)
    if not changed:
        return
    longest = format_duration(max(r.interval for r in (*rewriting.rules, *rewriting.reused)))
    yield "Before you switch to the copies:"
    if not verified:
        yield "  - Compare them with the originals on your server: add --verify URL."
    read = {selection.metric for selection in selections_in(*(r.expr for r in rewriting.rules))}
    for assumption in choice.workload.provenance.assumptions:
        guessed = [name for name in assumption.subjects if name in read]
        if guessed and "a sample every" in assumption.facts:
            yield f"  - No file says how often these are scraped: {one_line(some(guessed))}."
            yield "    `planner stats` measures it, and the rules' windows then allow for it."
    if rewriting.rules:
        yield "  - Load the rules, on every server that a panel's datasource can name. History"
        yield "    starts when a rule does, so let them run for as long as you look back, or"
        yield "    backfill them."
    yield f"  - A recorded value is up to one interval old: at most {longest} here."
    if alerts := sum(query.usage.alerts for query in changed):
        yield f"  - {counted(alerts, 'alert')} can fire and resolve up to one interval later."


def _rules(choice: Choice) -> Iterator[str]:
    for heading, rules in (
        ("New rules", choice.rewriting.rules),
        ("Existing rules reused", choice.rewriting.reused),
    ):
        if rules:
            yield f"{heading} ({len(rules):,}):"
            rows = [
                [format_duration(r.interval), f"{r.series:,}", f"{len(r.readers):,}", r.name]
                for r in rules
            ]
            table = columns([["every", "series", "readers", "name"], *rows], right=(0, 1, 2))
            yield from (f"  {line}" for line in table)


def _rewritten(choice: Choice) -> Iterator[str]:
    if changed := _changed(choice):
        yield f"Rewritten ({len(changed):,}):"
    for query in changed:
        yield described(query)
        if not in_a_copy(query):
            yield f"    use instead: {choice.rewriting.texts[query.id]}"


def _changed(choice: Choice) -> Sequence[Query]:
    return [query for query in choice.workload.queries if query.id in choice.rewriting.texts]


def _left_alone(choice: Choice) -> Iterator[list[str]]:
    workload = choice.workload
    held = Prometheus.of(workload).holds
    lines = defaultdict(list)
    rarely_seen = False
    for query in workload.queries:
        if query.id in choice.rewriting.texts:
            continue
        offered = query.schedule in choice.offered
        if hold := held.get(query.id):
            lines[str(hold.cause)].append(described(query, hold.detail))
        elif query.id in choice.dropped:
            lines[str(choice.dropped[query.id])].append(described(query))
        elif query.usage.recording:
            lines[_RECORDED].append(described(query))
        else:
            lines[_NO_GAIN if offered or not query.expr.folds else _UNSAFE].append(described(query))
            rarely_seen |= query.usage.role is Role.PANEL and offered
    for cause, listed in lines.items():
        advice = [_MORE_VIEWERS] if cause == _NO_GAIN and rarely_seen else []
        yield [f"Left alone, because {cause} ({len(listed):,}):", *listed, *advice]
    yield skipped_section(workload)

"""What `planner export` says: what it left alone, what it did, and what that changes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import fsum
from pathlib import Path

from planner.cost.plan_cost import plan_cost
from planner.ir import operators as op
from planner.ir.plan import Computation
from planner.ir.time import format_duration
from planner.ir.workload import Query, Role, SkippedQuery
from planner.physical.baseline import baseline_plan
from planner.pipeline import Planning
from planner.prometheus.export.files import Export, in_a_copy
from planner.prometheus.export.rewriting import Rewriting
from planner.report.plain import counted, figure, one_line, printable
from planner.validation.holds import holds

_UNREADABLE = "it could not be read"
_UNSAFE = "no part of it can be recorded safely"
_RECORDED = "it is a recording rule already, and reading another would not save"
_NO_GAIN = "recording it would cost more than it saves"
_MORE_VIEWERS = (
    "A rule runs all day, for every value of a variable, and a panel only while it is open. "
    "If more people watch, say so in a workload file: `dashboards: {viewers: 10}`."
)


def report(run: Planning, rewriting: Rewriting, export: Export, out: Path) -> str:
    """The long lists come first, so that the outcome is what stays on the screen."""
    sections = [
        *_left_alone(run, rewriting),
        _rewritten(run.workload.queries, rewriting),
        _written(run, rewriting, export, out),
        _changes(run, rewriting),
        _cost(run),
    ]
    texts = ("\n".join(map(printable, lines)) for lines in sections)
    return "\n\n".join(filter(None, texts))


def _left_alone(run: Planning, rewriting: Rewriting) -> Iterator[list[str]]:
    workload, space = run.workload, run.space
    assert space is not None
    held = holds(workload)
    live = (space.candidates[number] for number in space.producers)
    offered = {each.placement.context for each in live if _is_read(each.computation)}
    lines = defaultdict(list)
    rarely_seen = False
    for query in workload.queries:
        if query.id in rewriting.texts:
            continue
        if hold := held.get(query.id):
            named = [*(f"${name}" for name in hold.variables), *hold.keys]
            lines[str(hold.cause)].append(_line(query, ", ".join(named)))
        elif query.usage.recording:
            lines[_RECORDED].append(_line(query))
        else:
            unsafe = query.schedule not in offered and query.expr.folds
            lines[_UNSAFE if unsafe else _NO_GAIN].append(_line(query))
            rarely_seen |= query.usage.role is Role.PANEL and query.schedule in offered
    for cause, listed in lines.items():
        advice = [_MORE_VIEWERS] if cause == _NO_GAIN and rarely_seen else []
        yield [f"Left alone, because {cause} ({len(listed):,}):", *listed, *advice]
    if skipped := workload.provenance.skipped:
        heading = f"Left alone, because {_UNREADABLE} ({len(skipped):,}):"
        yield [heading, *(_line(query, query.reason) for query in skipped)]


def _is_read(computation: Computation) -> bool:
    return isinstance(computation.operator, op.ReadRecorded)


def _line(query: Query | SkippedQuery, detail: str = "") -> str:
    title = f' "{query.title}"' if isinstance(query, Query) and query.title else ""
    origin = query.origin
    place = f" ({origin.file}{f':{origin.line}' if origin.line else ''})" if origin else ""
    return f"  {one_line(query.id + title)}{place}" + (f": {one_line(detail, 160)}" * bool(detail))


def _rewritten(queries: Sequence[Query], rewriting: Rewriting) -> Iterator[str]:
    if rewriting.texts:
        yield f"Rewritten ({len(rewriting.texts):,}):"
    for query in (each for each in queries if each.id in rewriting.texts):
        yield _line(query, "$__rate_interval is frozen" if query.usage.filled else "")
        if not in_a_copy(query):
            yield f"    use instead: {rewriting.texts[query.id]}"


def _written(run: Planning, rewriting: Rewriting, export: Export, out: Path) -> Iterator[str]:
    yield "Wrote:"
    rules = Counter(rule.datasource for rule in rewriting.rules)
    for datasource, path in export.rule_files.items():
        server = f", for the datasource {datasource}" if datasource else ""
        yield f"  {out / path}: {counted(rules[datasource], 'new recording rule')}{server}"
    changed: Mapping[str, int] = Counter(
        query.origin.file
        for query in run.workload.queries
        if query.origin and in_a_copy(query) and query.id in rewriting.texts
    )
    for file, path in export.copies.items():
        done = f"{counted(changed[file], 'query', 'queries')} rewritten"
        yield f"  {out / path}: {done if changed[file] else 'unchanged'}"
    if rewriting.reused:
        yield f"Existing rules reused: {', '.join(rewriting.reused)}"


def _changes(run: Planning, rewriting: Rewriting) -> Iterator[str]:
    if not rewriting.texts:
        return
    changed = [query for query in run.workload.queries if query.id in rewriting.texts]
    stores = (node for node in run.plan.nodes if node.computation.is_store)
    longest = format_duration(max(node.placement.demand.grid.step for node in stores))
    yield "What changes:"
    yield f"  - A recorded value is up to one interval old: at most {longest} here."
    yield "  - History starts when a rule does. A rewritten query shows nothing from before then,"
    yield "    so load the rules first, and switch over once they have run, or been backfilled."
    if frozen := sum(bool(query.usage.filled) for query in changed):
        queries = counted(frozen, "query", "queries")
        yield f"  - $__rate_interval is frozen in {queries}, at its value for the dashboard's saved"
        yield "    time range. It no longer grows when you zoom out."
    reads = (node.placement for node in run.plan.nodes if _is_read(node.computation))
    if any(each.demand != each.context.demand for each in reads):
        yield "  - A subquery that reads a recording sees the rule's times in place of its own."
    if rules := sum(query.usage.role is Role.RECORDING_RULE for query in changed):
        yield f"  - What {counted(rules, 'rewritten rule')} will record can be that much older too."
    if alerts := sum(query.usage.alerts for query in changed):
        yield f"  - {counted(alerts, 'alert')} can fire and resolve up to one interval later."


def _cost(run: Planning) -> Iterator[str]:
    workload = run.workload
    before = fsum(plan_cost(baseline_plan(query, workload)) for query in workload.queries)
    after = plan_cost(run.plan)
    saving = f" ({1 - after / before:.1%} less)" if after < before * (1 - 1e-9) else ""
    yield (
        f"Modelled cost, in CPU milliseconds a second: {figure(before)} now, and {figure(after)}"
        f" with this export{saving}."
    )
    if workload.provenance.assumptions:
        yield "It rests on assumed facts: `planner plan` lists them, `planner stats` measures them."

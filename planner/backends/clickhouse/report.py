"""What `planner export --engine clickhouse` says: the result, what to do next, and the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from planner.backends.clickhouse.choosing import Choice
from planner.backends.clickhouse.files import Export, in_a_copy
from planner.backends.clickhouse.options import Backfill
from planner.backends.listing import described, modelled_saving, skipped_section
from planner.frontend.clickhouse.declining import Cause
from planner.ir.rollups import Reading
from planner.ir.time import SECOND, format_duration
from planner.optimizer.rules.materialized_views import LEAST_REDUCTION, widest_rollup
from planner.report.plain import columns, counted, figure, printable

_MANY_GROUPS = "its keys make too many groups for a rollup to be much smaller than the table"
_NO_GAIN = "a view for it would cost more than it saves"
_ADVICE = {
    _NO_GAIN: (
        "A view works on every insert. If these run more often than the files say, give "
        "`defaults: {every: 10s}` to their `include`, or `dashboards: {viewers: 10}`."
    ),
    Cause.SAMPLED: (
        "If another estimate of the same kind will do, give "
        "`defaults: {accuracy: {max_error: 0.01}}` to their `include`. Or write quantileBFloat16, "
        "or quantileTiming for whole numbers up to 30,000, which give one answer in any order."
    ),
    Cause.UNSTORABLE: (
        "A view sees every row, and its error would be the insert's. toUInt32OrZero, intDivOrZero "
        "and arithmetic on toFloat64 cannot fail. Or make the value a MATERIALIZED column."
    ),
}


def report(
    choice: Choice, export: Export, out: Path, replaced: Sequence[str], *, verified: bool
) -> list[str]:
    """Its sections, of which the first is the result."""
    sections = [
        _result(choice),
        _written(choice, export, out),
        _next_steps(choice, verified),
        _earlier_views(replaced),
        _views(choice),
        _rewritten(choice),
        *_left_alone(choice),
        skipped_section(choice.workload),
    ]
    return list(filter(None, ("\n".join(map(printable, lines)) for lines in sections)))


def _result(choice: Choice) -> Iterator[str]:
    before, after, workload = choice.cost_before, choice.cost_after, choice.workload
    views = counted(len(choice.scripts.views), "materialized view")
    yield f"{views}, a modelled saving of {modelled_saving(before, after)}."
    yield f"Rewrote {len(choice.reads):,} of {counted(len(workload.written), 'query', 'queries')}."
    if not before:
        return
    yield (
        f"For those that a view could answer, the modelled cost goes from {figure(before)} to "
        f"{figure(after)} CPU milliseconds a second, with the work on insert."
    )
    if workload.provenance.assumptions:
        yield "It rests on assumed facts. `planner stats --clickhouse URL` measures the tables':"
    for assumption in workload.provenance.assumptions:
        yield f"  {', '.join(assumption.subjects[:3])}: {assumption.facts}"
    if choice.timed_out:
        yield "The search stopped at --time-limit. A longer one may save more."


def _written(choice: Choice, export: Export, out: Path) -> Iterator[str]:
    yield "Wrote:"
    yield from (f"  {out / name}" for name in choice.scripts.files())
    rewritten = (query for query in choice.workload.queries if query.id in choice.reads)
    changed = Counter(query.origin.file for query in rewritten if query.origin and in_a_copy(query))
    for file, path in export.copies.items():
        done = f"{counted(changed[file], 'query', 'queries')} rewritten"
        yield f"  {out / path}: {done if changed[file] else 'unchanged'}"


def _next_steps(choice: Choice, verified: bool) -> Iterator[str]:
    if not choice.reads:
        return
    yield "Before you switch to the copies:"
    yield "  - Run views.sql and then backfill.sql, on every server that a datasource can name."
    if choice.scripts.options.method is Backfill.SNAPSHOT:
        yield "  - For a server older than 26.8, export with --backfill marker."
    yield "  - Let the queries' users SELECT from the views. Row policies do not carry over."
    if choice.scripts.options.cluster and any(
        not block.rows.table.cluster
        for query in choice.reads
        for block in choice.analyses[query].blocks
    ):
        yield "  - A query on a table that is not Distributed still sees one shard, as it does now."
    if not verified:
        yield "  - Compare the copies with the originals: add --verify URL."
    yield "  - A view follows inserts, and not deletes or updates. After one, backfill again."


def _earlier_views(statements: Sequence[str]) -> Iterator[str]:
    if statements:
        yield "The earlier export had other views. If you made them, drop them after the switch:"
    yield from (f"  {statement}" for statement in statements)


def _views(choice: Choice) -> Iterator[str]:
    if not (views := choice.scripts.views):
        return
    readers = Counter(
        name for reads in choice.reads.values() for name in {v.name for v in reads.values()}
    )
    rows = [
        [
            format_duration(view.rollup.width * SECOND) if view.rollup.time else "-",
            figure(view.rollup.reduction),
            f"{len(view.rollup.states):,}",
            f"{readers[view.name]:,}",
            view.name,
        ]
        for view in views
    ]
    yield f"Views ({len(views):,}):"
    table = columns([["pane", "rows in one", "states", "readers", "name"], *rows], right=range(4))
    yield from (f"  {line}" for line in table)


def _rewritten(choice: Choice) -> Iterator[str]:
    if choice.reads:
        yield f"Rewritten ({len(choice.reads):,}):"
    for query in choice.workload.queries:
        if query.id in choice.reads:
            reasons = [f"in part, as {cause}" for cause, _ in left_alone(choice, query.id)]
            yield described(query, reasons[0] if reasons else "")
            if not in_a_copy(query):
                yield "    use instead:"
                yield from (f"      {line}" for line in choice.text(query.id).splitlines())


def left_alone(choice: Choice, query: str) -> list[tuple[str, str]]:
    """The cause and its detail, for each SELECT of the query that reads no view."""
    analysis, reads = choice.analyses[query], choice.reads.get(query, {})
    unread = (block.reading for block in analysis.blocks if block.reading not in reads)
    return [(str(error.cause), error.detail) for error in analysis.declined] + list(
        map(_cause, unread)
    )


def _cause(reading: Reading) -> tuple[str, str]:
    rollup = widest_rollup(reading)
    if rollup.reduction >= LEAST_REDUCTION:
        if reading.counts_by_index:
            return _NO_GAIN, "the table's index gives the count"
        return _NO_GAIN, f"its window is {format_duration(round(reading.span) * SECOND)}"
    keys = ", ".join(key.sql for key in sorted(rollup.keys, key=lambda key: -key.distinct))
    panes = f"panes of {format_duration(rollup.width * SECOND)}" * bool(rollup.time)
    return _MANY_GROUPS, " in ".join(filter(None, (keys, panes)))


def _left_alone(choice: Choice) -> Iterator[list[str]]:
    lines = defaultdict(list)
    for query in choice.workload.queries:
        if query.id not in choice.reads:
            cause, detail = left_alone(choice, query.id)[0]
            lines[cause].append(described(query, detail))
    for cause, listed in lines.items():
        advice = [_ADVICE[cause]] if cause in _ADVICE else []
        yield [f"Left alone, because {cause} ({len(listed):,}):", *listed, *advice]

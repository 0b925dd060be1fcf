"""The cost-change table, as text and Markdown."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from math import fsum
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from planner.regression.causes import cause_lines, folded
from planner.regression.changes import Cause, Change, Kind
from planner.regression.gate import CostBasis
from planner.regression.judging import Comparison
from planner.regression.names import digest
from planner.regression.problems import Quote
from planner.regression.queries import QueryChange, QueryKind, relative_change
from planner.regression.snapshot import StoredSummary
from planner.regression.waivers import as_yaml
from planner.regression.wording import (
    ASSUMED,
    arrow,
    explanation_words,
    percent,
    signed,
    split_cells,
)
from planner.report.markdown import block, code, row
from planner.report.plain import columns, counted, figure, one_line, some

MAX_QUERIES = 10
"""Under each row, besides those that a waiver names. JSON has them all."""
MAX_WAIVERS = 20
MAX_MARKDOWN = 60_000
"""Bytes. A GitHub comment holds 65,536 characters, and the workflow adds a heading."""

_WIDTH, _FEW = 120, 3
_REST = "`planner diff --format json` lists everything."


class QueryRow(NamedTuple):
    name: str
    costs: str
    rise: str
    cpu: str
    memory: str
    notes: str


def rows_of(comparison: Comparison) -> list[Change]:
    """A case whose only news is its price has no row, unless a waiver is to be seen in it."""
    hidden = {c.snapshot for c in folded(comparison) if not any(q.waiver for q in c.queries)}
    return [change for change in comparison.changes if change.snapshot not in hidden]


def as_text(comparison: Comparison) -> str:
    lines = [verdict(comparison), *cause_lines(comparison, quoted)]
    if changes := rows_of(comparison):
        rows = [cells(change, comparison.metric, plain) for change in changes]
        titles, *aligned = columns([head(comparison), *rows], right={2, 3, 4})
        lines += ["", titles]
        for change, line in zip(changes, aligned, strict=True):
            lines += [line, *(f"    {detail}" for detail in _details(change, comparison.metric))]
    if wanted := waivers_wanted(comparison, quoted):
        lines += ["", wanted[0], "", *wanted[1]]
    if idle := list(idle_waiver_lines(comparison, quoted)):
        lines += ["", *idle]
    return "\n".join([*lines, "", legend(comparison)] if comparison.changes else lines)


def _details(change: Change, metric: CostBasis) -> Iterator[str]:
    yield from (f"fails: {failure}" for failure in change.failures)
    yield from problem_lines(change, quoted)
    yield from (f"{note}." for note in notes_of(change, quoted, metric))
    if shows_difference(change, metric):
        yield f"{change.first_stage}: {change.difference}"
    rows = list(query_rows(change, plain, quoted))
    # Where ids are long, the figures come first, so that they stay on the screen.
    if all(len(query.name) <= _WIDTH * 2 // 3 for query in rows):
        aligned = columns([(q.name, q.costs, q.rise, _split(q)) for q in rows], right={2})
    else:
        aligned = columns([(q.costs, q.rise, _split(q), q.name) for q in rows], right={1})
    for query, line in zip(rows, aligned, strict=True):
        yield from (line, f"  {query.notes}") if query.notes else (line,)
    yield from left_out(change, quoted)


def _split(query: QueryRow) -> str:
    return f"CPU {query.cpu}, memory {query.memory}" if query.memory not in ("", "0") else ""


def as_markdown(comparison: Comparison) -> str:
    """What is cut for length is the last rows, which matter least."""
    lines = [f"**{verdict(comparison)}**"]
    for line in cause_lines(comparison, _span):
        lines += ["", line]
    below = list(_markdown_problems(comparison))
    if wanted := waivers_wanted(comparison, _span):
        below += ["", wanted[0], "", block("\n".join(wanted[1]), "yaml")]
    if idle := list(idle_waiver_lines(comparison, _span)):
        below += ["", *_within([f"- {line}" for line in idle], MAX_MARKDOWN // 8)]
    below += ["", legend(comparison)] if comparison.changes else []
    if changes := rows_of(comparison):
        titles = [*head(comparison), "What differs"]
        figures = 6 if comparison.metric is CostBasis.PLAN else 5
        lines += [
            "",
            row(*titles),
            f"|---|{'--:|' * figures}{'---|' * (len(titles) - figures - 1)}",
        ]
    room = MAX_MARKDOWN - _size([*lines, *below])
    for shown, change in enumerate(changes):
        rows = list(_markdown_rows(change, comparison.metric))
        if _size(rows) > room:
            rest = changes[max(shown, 1) :]
            lines += [] if shown else rows[:1]
            failing = sum(bool(other.failures) for other in rest)
            cut = f"Cut for length: {counted(len(rest), 'more row')}, {failing:,} of them failing."
            lines += ["", f"{cut} {_REST}"]
            break
        room -= _size(rows)
        lines += rows
    return "\n".join([*lines, *below])


def _size(lines: Iterable[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def _within(items: Iterable[str], room: int) -> Iterator[str]:
    for item in items:
        if (room := room - _size([item])) < 0:
            yield f"- Cut for length. {_REST}"
            return
        yield item


def waivers_wanted(comparison: Comparison, quote: Quote) -> tuple[str, list[str]] | None:
    """A sentence, and the lines of the file that it asks for."""
    wanted = [waiver for change in comparison.changes for waiver in change.waivers_wanted]
    if not wanted:
        return None
    shown = wanted[:MAX_WAIVERS]
    while _size(as_yaml(shown)) > MAX_MARKDOWN // 8:
        shown.pop()
    folder = comparison.waivers_folder
    words = re.findall(r"[a-z0-9]+", wanted[0].query.partition("{")[0].rpartition("#")[2].lower())
    name = "-".join([*words, digest([wanted[0].query, wanted[0].ceiling])[:4]])[-60:].lstrip("-")
    file = folder if folder.endswith((".yaml", ".yml")) else f"{folder}/{name}.yaml"
    more = [f"# And {rest:,} more. {_REST}"] if (rest := len(wanted) - len(shown)) else []
    rises = "this rise" if len(wanted) == 1 else "these rises"
    sentence = f"To accept {rises}, commit this as {quote(file)}:"
    return sentence, [*as_yaml(shown), *more]


def idle_waiver_lines(comparison: Comparison, quote: Quote) -> Iterator[str]:
    for waiver, why in comparison.idle_waivers[:MAX_QUERIES]:
        fix = f"Delete it from {quote(waiver.place)}"
        yield f"The waiver for {quote(waiver.query)} is no longer needed: {why}. {fix}."
    if rest := len(comparison.idle_waivers[MAX_QUERIES:]):
        yield f"And {counted(rest, 'more waiver is', 'more waivers are')} no longer needed."


def _markdown_problems(comparison: Comparison) -> list[str]:
    """Below the table, where a long sentence has room."""
    lines = [f"- {line}" for change in comparison.changes for line in problem_lines(change, _span)]
    return ["", *_within(lines, MAX_MARKDOWN // 4)] if lines else []


def _span(text: str) -> str:
    """Outside a table, a bar needs no escape."""
    return code(text).replace(r"\|", "|")


def problem_lines(change: Change, quote: Quote) -> Iterator[str]:
    """Each problem's cause. Its way out follows, unless the line above gave the same."""
    last = None
    for problem in change.problems[:MAX_QUERIES]:
        fix = problem.fix(quote)
        said = f"{'Error' if problem.fails else 'Warning'}: {problem.cause(quote)}."
        yield said if fix == last else f"{said} {fix}."
        last = fix
    if rest := change.problems[MAX_QUERIES:]:
        errors = sum(problem.fails for problem in rest)
        warnings = counted(len(rest) - errors, "more warning")
        yield f"And {counted(errors, 'more error')} and {warnings}."


def notes_of(change: Change, quote: Quote, metric: CostBasis | None = None) -> list[str]:
    renamed = change.previous_snapshot
    notes = [] if renamed is None else [f"Was {quote(renamed)}"]
    if change.upgraded:
        notes.append("An earlier planner priced the base. Its change of prices fails nothing")
    if change.before and change.before.get("merged"):
        notes.append("The base was merged and not planned again, so its totals are approximate")
    if metric and change.kind is Kind.CHANGED and shows_difference(change, metric):
        plans = change.plans
        moves = (("gains", plans.rules_gained), ("loses", plans.rules_lost))
        rules = [f"{verb} {some([*map(quote, names)], 6)}" for verb, names in moves if names]
        new = f"New plan: it {', and '.join(rules)}" if rules else "New plan, by the same rules"
        notes += ["Same plan" if plans.same_plan else new] if change.after else []
    return [*notes, *change.notes]


def _markdown_rows(change: Change, metric: CostBasis) -> Iterator[str]:
    notes = [f"**Fails: {failure}.**" for failure in change.failures]
    notes += [f"{note}." for note in notes_of(change, code, metric)]
    if change.difference and shows_difference(change, metric):
        notes.append(code(change.difference, 3 * _WIDTH))
    first = cells(change, metric, code)
    yield row(*first, " ".join(notes))
    for query in query_rows(change, code, code):
        # A query's costs are baselines, and stand in that column.
        own, beside = ("", [query.costs]) if metric is CostBasis.PLAN else (query.costs, [])
        filled = [f"↳ {query.name}", own, query.rise, query.cpu, query.memory, *beside]
        yield row(*filled, *[""] * (len(first) - len(filled)), query.notes)
    for line in left_out(change, code):
        count, _, rest = line.partition(": ")
        yield row(f"↳ {count}", *[""] * (len(first) - 1), rest)


def shows_difference(change: Change, metric: CostBasis) -> bool:
    """Whoever pays the baseline needs the planner's details only if no query explains the row."""
    explained = change.queries and (metric is CostBasis.BASELINE)
    return bool(change.difference) and not explained


def verdict(comparison: Comparison) -> str:
    changes, total = comparison.changes, len(comparison.changes) + comparison.unchanged
    if not changes:
        return f"No change in {counted(total, 'snapshot')}."
    kinds = Counter(change.kind for change in changes)
    moves = [c.rise(comparison.metric) for c in changes if c.kind is Kind.CHANGED]
    rises = [rise for rise in moves if rise is not None]
    lost = sum(q.lost for c in changes if c.kind is not Kind.LOST_PLAN for q in c.queries)
    counts = (
        (kinds[Kind.LOST_PLAN], "lost plan", "lost plans"),
        (lost, "query no longer planned", "queries no longer planned"),
        (sum(p.fails for c in changes for p in c.problems), "error", "errors"),
        (
            sum(rise > 0 for rise in rises),
            f"costlier (up to {percent(max(rises, default=0))})",
            "",
        ),
        (sum(rise < 0 for rise in rises), "cheaper", ""),
        (rises.count(0), "at the same cost", ""),
        (moves.count(None), "with no cost to compare", ""),
        (kinds[Kind.GAINED_PLAN], "gained plan", "gained plans"),
        (kinds[Kind.ADDED], "added", ""),
        (kinds[Kind.REMOVED], "removed", ""),
    )
    parts = ", ".join(counted(count, one, many or one) for count, one, many in counts if count)
    failed = "Failed. " if comparison.failed else ""
    waived = sum(query.waived for change in changes for query in change.queries)
    accepted = f" {counted(waived, 'rise is', 'rises are')} waived." if waived else ""
    return f"{failed}{len(changes):,} of {counted(total, 'snapshot')} changed: {parts}.{accepted}"


def legend(comparison: Comparison) -> str:
    rows = (query for change in rows_of(comparison) for query in query_rows(change, str, str))
    assumed = any(ASSUMED in query.notes for query in rows)
    return (
        "Costs are modelled, in CPU milliseconds per second. "
        f"A snapshot's change is in its {comparison.metric}'s cost, "
        "and a query's in its own baseline."
        + (
            f" {ASSUMED} marks what rests on assumed facts: `planner stats` measures them."
            * assumed
        )
    )


def head(comparison: Comparison) -> tuple[str, ...]:
    change = "Change", "CPU", "Memory"
    if comparison.metric is CostBasis.PLAN:
        return "Snapshot", "Cost", *change, "Baseline", "Nodes", "Sketches", "First stage", "Cause"
    recorded = all(change.on_prometheus for change in comparison.changes)
    return "Snapshot", "Baseline", *change, "With recording rules" if recorded else "Plan", "Cause"


def cells(change: Change, metric: CostBasis, quote: Quote) -> list[str]:
    def both(cell: Callable[[StoredSummary], str]) -> str:
        return arrow(*(cell(each) if each else "-" for each in (change.before, change.after)))

    changed = change.kind is Kind.CHANGED
    plan = both(_plan_cost)
    rise = percent(change.rise(metric)) if changed else change.kind.replace("_", " ")
    baseline = arrow(*map(figure, change.costs(CostBasis.BASELINE)))
    split = split_cells(change.split(metric))
    if metric is CostBasis.BASELINE:
        return [
            quote(change.snapshot),
            baseline,
            rise,
            *split,
            plan + _saving(change),
            change.cause,
        ]
    return [
        quote(change.snapshot),
        plan,
        rise,
        *split,
        baseline,
        both(lambda s: f"{s['node_count']:,}"),
        both(lambda s: quote(", ".join(s["sketches"])) if s["sketches"] else "-"),
        change.first_stage or "-",
        change.cause,
    ]


def _plan_cost(summary: StoredSummary) -> str:
    return "no plan" if summary["status"] == "infeasible" else figure(summary["cost_per_second"])


def _saving(change: Change) -> str:
    rise = relative_change(change.costs(CostBasis.BASELINE)[1], change.costs(CostBasis.PLAN)[1])
    if rise is None:
        return ""
    return f" (saves {-rise * 100:.3g}%)" if rise < 0 else " (no saving)"


def _shown(change: Change) -> list[QueryChange]:
    """One edit can move many queries, and must not crowd out the others.

    Where no query was edited, or the whole snapshot came or went, the costliest few will do.
    """
    few = change.kind in (Kind.ADDED, Kind.REMOVED) or change.cause is Cause.PLANNER
    lost, named = (
        sum(map(bool, map(attrgetter(key), change.queries))) for key in ("lost", "waiver")
    )
    most = (_FEW if few and not lost else MAX_QUERIES) + min(named, MAX_WAIVERS)
    seen: Counter[object] = Counter()
    ranks = []
    for position, query in enumerate(change.queries):
        seen[query.why.edits] += 1
        repeat = bool(query.why.edits) and seen[query.why.edits] > _FEW
        ranks.append((not query.lost, query.waiver is None, not query.fails, repeat, position))
    return [change.queries[at] for at in sorted(rank[-1] for rank in sorted(ranks)[:most])]


def query_rows(change: Change, name: Quote, quote: Quote) -> Iterator[QueryRow]:
    for query in _shown(change):
        notes = [quote(query.title)] if query.title else []
        notes += [quote(one_line(query.unnamed_sql, 60))] if query.unnamed_sql else []
        if query.previous_id is not None:
            # The row names the file already, if the query stayed in it.
            was = query.previous_id.removeprefix(f"{query.id.partition('#')[0]}#")
            notes.append(f"was {quote(was)}")
        notes += [f"from {quote(query.previous_snapshot)}"] if query.previous_snapshot else []
        if query.comparable_before is not None and change.cause is not Cause.PLANNER:
            like = relative_change(query.comparable_before, query.after)
            notes.append(f"{percent(like)} like for like")
        notes += [quote(query.reason)] if query.reason else []
        if change.kind not in (Kind.ADDED, Kind.REMOVED) and not query.lost:
            notes += (
                explanation_words(query.why, quote) if change.cause is not Cause.PLANNER else []
            )
        if waiver := query.waiver:
            limit = "waived up to" if query.waived else "over its waiver's ceiling of"
            notes.append(f"{limit} {waiver.ceiling:g}: {quote(waiver.reason)}")
        rise = relative_change(query.before, query.after)
        priced = query.kind is QueryKind.CHANGED and rise
        yield QueryRow(
            name(_place(query)),
            arrow(figure(query.before), figure(query.after)),
            percent(rise) if priced else query.kind.replace("_", " "),
            *split_cells(query.split),
            "; ".join(notes),
        )


def _place(query: QueryChange) -> str:
    if query.file and query.unnamed_sql and (line := _line_of(query.unnamed_sql, Path(query.file))):
        return f"{query.file}:{line}"
    return query.name


def _line_of(sql: str, file: Path) -> int | None:
    """In the working tree. A snapshot holds no line, or each edit above a query would change it."""
    with suppress(OSError, ValueError):
        text = file.read_text("utf-8") if file.suffix.lower() == ".sql" and file.is_file() else ""
        if found := re.search(re.escape(sql) + r"\s*(;|--|/\*|\Z)", text):
            return text.count("\n", 0, found.start()) + 1
    return None


def left_out(change: Change, quote: Quote) -> list[str]:
    shown = set(map(id, _shown(change)))
    rest = [query for query in change.queries if id(query) not in shown]
    if not rest:
        return []
    told = [f"{signed(fsum((q.after or 0) - (q.before or 0) for q in rest))} in all"]
    told += [f"{failing:,} failing"] if (failing := sum(query.fails for query in rest)) else []
    edits = Counter(edit for query in rest for edit in dict.fromkeys(query.why.edits))
    told += [
        f"{edit.words(quote)} in {count:,}" for edit, count in edits.most_common(3) if count > 1
    ]
    return [f"and {counted(len(rest), 'more query', 'more queries')}: {'; '.join(told)}"]


def quoted(text: str) -> str:
    return f"`{plain(text)}`"


def plain(text: str) -> str:
    return one_line(text, 2 * _WIDTH)

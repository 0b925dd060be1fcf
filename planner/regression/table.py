"""The cost-change table, as text and Markdown."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from planner.regression.causes import cause_lines
from planner.regression.changes import Change, Kind
from planner.regression.gate import CostBasis
from planner.regression.judging import Comparison
from planner.regression.names import digest
from planner.regression.problems import Quote
from planner.regression.rows import (
    MAX_QUERIES,
    MAX_WAIVERS,
    WIDTH,
    QueryRow,
    cells,
    head,
    left_out,
    notes_of,
    plain,
    problem_lines,
    query_rows,
    quoted,
    rows_of,
    shows_difference,
)
from planner.regression.waivers import as_yaml
from planner.regression.wording import (
    ASSUMED,
    percent,
)
from planner.report.markdown import block, code, row, span
from planner.report.plain import columns, counted

MAX_MARKDOWN = 60_000
"""Bytes. A GitHub comment holds 65,536 characters, and the workflow adds a heading."""

_REST = "`planner diff --format json` lists everything."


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
    if all(len(query.name) <= WIDTH * 2 // 3 for query in rows):
        aligned = columns([(q.name, q.costs, q.rise, _split(q)) for q in rows], right={2})
    else:
        aligned = columns([(q.costs, q.rise, _split(q), q.name) for q in rows], right={1})
    for query, line in zip(rows, aligned, strict=True):
        yield f"{line}  {query.notes}".rstrip()
    yield from left_out(change, quoted)


def _split(query: QueryRow) -> str:
    return f"CPU {query.cpu}, memory {query.memory}" if query.memory not in ("", "0") else ""


def as_markdown(comparison: Comparison) -> str:
    """What is cut for length is the last rows, which matter least."""
    lines = [f"**{verdict(comparison)}**"]
    for line in cause_lines(comparison, span):
        lines += ["", line]
    below = list(_markdown_problems(comparison))
    if wanted := waivers_wanted(comparison, span):
        below += ["", wanted[0], "", block("\n".join(wanted[1]), "yaml")]
    if idle := list(idle_waiver_lines(comparison, span)):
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
        subject, place = f"The waiver for {quote(waiver.query)}", quote(waiver.place)
        if meant := comparison.meant.get(waiver):
            yield f"{subject} covers nothing: {why}. In {place}, did you mean {quote(meant)}?"
        else:
            yield f"{subject} is no longer needed: {why}. Delete it from {place}."
    if rest := len(comparison.idle_waivers[MAX_QUERIES:]):
        yield f"And {counted(rest, 'more waiver is', 'more waivers are')} no longer needed."


def _markdown_problems(comparison: Comparison) -> list[str]:
    """Below the table, where a long sentence has room."""
    lines = [f"- {line}" for change in comparison.changes for line in problem_lines(change, span)]
    return ["", *_within(lines, MAX_MARKDOWN // 4)] if lines else []


def _markdown_rows(change: Change, metric: CostBasis) -> Iterator[str]:
    notes = [f"**Fails: {failure}.**" for failure in change.failures]
    notes += [f"{note}." for note in notes_of(change, code, metric)]
    if change.difference and shows_difference(change, metric):
        notes.append(code(change.difference, 3 * WIDTH))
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

"""The cost-change table, as text, Markdown and JSON."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from math import isinf
from pathlib import Path

from planner.regression.changes import Cause, Change, Kind
from planner.regression.entries import located
from planner.regression.gate import CostBasis
from planner.regression.judging import Comparison
from planner.regression.problems import Problem, Quote
from planner.regression.queries import QueryChange, QueryKind, relative_change
from planner.regression.snapshot import Figures, StoredSummary
from planner.report.markdown import code, row
from planner.report.plain import columns, counted, figure, one_line

DIFF_FORMAT = "planner-diff/v1"
MAX_QUERIES = 10
"""Under each row. JSON has them all."""
MAX_MARKDOWN = 60_000
"""Bytes of rows and problems. With the rest, that fits in a GitHub comment and a job summary."""

_WIDTH = 120


def as_json(comparison: Comparison) -> str:
    document = {
        "format": DIFF_FORMAT,
        "verdict": verdict(comparison),
        "failed": comparison.failed,
        "metric": comparison.metric,
        "unchanged": comparison.unchanged,
        "changes": [
            {
                "snapshot": change.snapshot,
                "kind": change.kind,
                "cause": change.cause,
                "first_stage": change.first_stage,
                "difference": change.difference,
                "before": _figures(change.before),
                "after": _figures(change.after),
                "change_percent": None if rise is None or isinf(rise) else round(rise * 100, 2),
                "previous_snapshot": change.previous_snapshot,
                "failures": change.failures,
                "notes": notes_of(change, _backticks),
                "problems": [_problem(problem) for problem in change.problems],
                "queries": [_query(query) for query in change.queries],
            }
            for change in comparison.changes
            for rise in [change.rise(comparison.metric)]
        ],
    }
    return json.dumps(document, indent=1, ensure_ascii=False)


def _problem(problem: Problem) -> dict[str, object]:
    said = {"cause": problem.cause(_backticks), "fix": problem.fix(_backticks)}
    known = {"kind": problem.kind, "fails": problem.fails, "subject": problem.subject}
    return {**known, **problem.details, **said}


def _query(query: QueryChange) -> dict[str, object]:
    optional = ("previous_snapshot", "comparable_before")
    fields = {k: v for k, v in asdict(query).items() if k != "unnamed_sql"}
    return {k: v for k, v in fields.items() if v is not None or k not in optional}


def as_text(comparison: Comparison) -> str:
    lines = [verdict(comparison)]
    if not comparison.changes:
        return lines[0]
    rows = [cells(change, comparison.metric, plain) for change in comparison.changes]
    titles, *aligned = columns([head(comparison), *rows], right={2})
    lines += ["", titles]
    for change, line in zip(comparison.changes, aligned, strict=True):
        lines.append(line)
        lines += [f"    fails: {failure}" for failure in change.failures]
        lines += [f"    {line}" for line in problem_lines(change, quoted)]
        lines += [f"    {note}." for note in notes_of(change, quoted)]
        if shows_difference(change, comparison.metric):
            lines.append(f"    {change.first_stage}: {change.difference}")
        lines += [f"    {line}" for line in _query_lines(change)]
        lines += [f"    {line}" for line in left_out(change)]
    return "\n".join([*lines, "", legend(comparison.metric)])


def _query_lines(change: Change) -> Iterable[str]:
    """Where ids are long, the figures come first, so that they stay on the screen."""
    rows = list(query_rows(change, plain))
    if all(len(name) <= _WIDTH * 2 // 3 for name, *_ in rows):
        return columns(rows, right={2})
    turned = [(costs, rise, f"{name}  {note}".rstrip()) for name, costs, rise, note in rows]
    return columns(turned, right={1})


def as_markdown(comparison: Comparison) -> str:
    lines = [f"**{verdict(comparison)}**"]
    if not comparison.changes:
        return lines[0]
    titles = [*head(comparison), "What differs"]
    figures = 4 if comparison.metric is CostBasis.PLAN else 3
    lines += ["", row(*titles), f"|---|{'--:|' * figures}{'---|' * (len(titles) - figures - 1)}"]
    problems = list(_markdown_problems(comparison))
    room = MAX_MARKDOWN - sum(len(line.encode()) + 1 for line in problems)
    for shown, change in enumerate(comparison.changes):
        rows = list(_markdown_rows(change, comparison.metric))
        room -= sum(len(each.encode()) + 1 for each in rows)
        if room < 0:
            rest = comparison.changes[shown:]
            failing = sum(bool(each.failures) for each in rest)
            cut = f"Cut for length: {counted(len(rest), 'more row')}, {failing:,} of them failing."
            lines += ["", f"{cut} `planner diff --format json` lists everything."]
            break
        lines += rows
    return "\n".join([*lines, *problems, "", legend(comparison.metric)])


def _markdown_problems(comparison: Comparison) -> Iterator[str]:
    """Below the table, where a long sentence has room."""
    room = MAX_MARKDOWN // 4
    lines = (line for change in comparison.changes for line in problem_lines(change, _span))
    for number, line in enumerate(lines):
        yield from [] if number else [""]
        if (room := room - len(line.encode())) < 0:
            yield "- Cut for length. `planner diff --format json` lists everything."
            return
        yield f"- {line}"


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


def notes_of(change: Change, quote: Quote) -> list[str]:
    renamed = change.previous_snapshot
    notes = [] if renamed is None else [f"Was {quote(renamed)}"]
    if change.upgraded:
        notes.append("An earlier planner priced the base. Its change of prices fails nothing")
    return [*notes, *change.notes]


def _markdown_rows(change: Change, metric: CostBasis) -> Iterator[str]:
    notes = [f"**Fails: {failure}.**" for failure in change.failures]
    notes += [f"{note}." for note in notes_of(change, code)]
    if change.difference and shows_difference(change, metric):
        notes.append(code(change.difference, 3 * _WIDTH))
    first = cells(change, metric, code)
    yield row(*first, " ".join(notes))
    for name, costs, rise, note in query_rows(change, code):
        yield row(f"↳ {name}", *_query_cells(costs, rise, metric), note)
    for line in left_out(change):
        yield row(f"↳ {line}", *[""] * len(first))


def _query_cells(costs: str, rise: str, metric: CostBasis) -> list[str]:
    """A query's figures under the columns after the first, with its costs under the baseline."""
    return ["", rise, costs, "", "", "", ""] if metric is CostBasis.PLAN else [costs, rise, "", ""]


def shows_difference(change: Change, metric: CostBasis) -> bool:
    """Whoever pays the baseline needs the planner's details only if no query explains the row."""
    return bool(change.difference) and (metric is CostBasis.PLAN or not change.queries)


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
            f"costlier (up to {_percent(max(rises, default=0))})",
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
    return f"{failed}{len(changes):,} of {counted(total, 'snapshot')} changed: {parts}."


def legend(metric: CostBasis) -> str:
    return (
        "Costs are modelled, in CPU milliseconds per second. "
        f"A snapshot's change is in its {metric}'s cost, and a query's in its own baseline."
    )


def _figures(summary: StoredSummary | None) -> Figures | None:
    if summary is None:
        return None
    return {
        "cost_per_second": summary["cost_per_second"],
        "baseline_cost_per_second": summary["baseline_cost_per_second"],
        "node_count": summary["node_count"],
        "sketches": summary["sketches"],
    }


def head(comparison: Comparison) -> tuple[str, ...]:
    if comparison.metric is CostBasis.PLAN:
        return "Snapshot", "Cost", "Change", "Baseline", "Nodes", "Sketches", "First stage", "Cause"
    recorded = all(change.on_prometheus for change in comparison.changes)
    return "Snapshot", "Baseline", "Change", "With recording rules" if recorded else "Plan", "Cause"


def cells(change: Change, metric: CostBasis, quote: Quote) -> list[str]:
    def both(cell: Callable[[StoredSummary], str]) -> str:
        return _arrow(*(cell(each) if each else "-" for each in (change.before, change.after)))

    changed = change.kind is Kind.CHANGED
    plan = both(_plan_cost)
    rise = _percent(change.rise(metric)) if changed else change.kind.replace("_", " ")
    baseline = _arrow(*map(figure, change.costs(CostBasis.BASELINE)))
    if metric is CostBasis.BASELINE:
        return [quote(change.snapshot), baseline, rise, plan + _saving(change), change.cause]
    return [
        quote(change.snapshot),
        plan,
        rise,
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


def _shown(change: Change) -> tuple[QueryChange, ...]:
    """Every query of a snapshot that came or went did the same, so the costliest few will do."""
    whole = change.kind in (Kind.ADDED, Kind.REMOVED)
    return change.queries[: 3 if whole else MAX_QUERIES]


def query_rows(change: Change, quote: Quote) -> Iterator[tuple[str, str, str, str]]:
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
            notes.append(f"{_percent(like)} like for like")
        notes += [quote(query.reason)] if query.reason else []
        rise = relative_change(query.before, query.after)
        priced = query.kind is QueryKind.CHANGED and rise
        yield (
            quote(_place(query)),
            _arrow(figure(query.before), figure(query.after)),
            _percent(rise) if priced else query.kind.replace("_", " "),
            "; ".join(notes),
        )


def _place(query: QueryChange) -> str:
    if query.file and query.unnamed_sql and (line := _line_of(query.unnamed_sql, Path(query.file))):
        return f"{query.file}:{line}"
    return located(query.id, query.file)


def _line_of(sql: str, file: Path) -> int | None:
    """In the working tree. A snapshot holds no line, or each edit above a query would change it."""
    with suppress(OSError, ValueError):
        text = file.read_text("utf-8") if file.suffix.lower() == ".sql" and file.is_file() else ""
        if found := re.search(re.escape(sql) + r"\s*(;|--|/\*|\Z)", text):
            return text.count("\n", 0, found.start()) + 1
    return None


def left_out(change: Change) -> list[str]:
    rest = len(change.queries) - len(_shown(change))
    return [f"and {counted(rest, 'more query', 'more queries')}"] if rest else []


def _arrow(before: str, after: str) -> str:
    return before if before == after else f"{before} → {after}"


def _percent(rise: float | None) -> str:
    """
    >>> _percent(4.98), _percent(-0.052), _percent(0.0003), _percent(0.0)
    ('+498%', '-5.2%', '+0.03%', '0%')
    """
    if not rise:
        return "-" if rise is None else "0%"
    if isinf(rise):
        return "+∞"
    return f"{rise:+,.0%}" if abs(rise) >= 1 else f"{rise * 100:+.3g}%"


def quoted(text: str) -> str:
    return _backticks(plain(text))


def _backticks(text: str) -> str:
    return f"`{text}`"


def plain(text: str) -> str:
    return one_line(text, 2 * _WIDTH)

"""A comparison as text, as Markdown and as JSON."""

from collections.abc import Callable, Iterator, Sequence
from math import inf
from typing import Any

from fuzz.case import text_of
from fuzz.comparing.change import Kind
from fuzz.comparing.comparison import Comparison, Row
from fuzz.findings.evidence import as_yaml
from planner.report import markdown
from planner.report.plain import columns, counted, figure, one_line, printable

FORMAT = "planner-fuzz-comparison/v1"
_MOST_ROWS, _WIDTH = 10, 70
_MEANINGS = {
    Kind.LOST: "only the base has a plan",
    Kind.WORSE: "the base's plan is cheaper",
    Kind.BETTER: "the new plan is cheaper",
    Kind.GAINED: "only the working tree has a plan",
    Kind.REPRICED: "the base's own plan costs something else now",
    Kind.SAME: "equal costs",
    Kind.NO_PLAN: "neither has a plan",
    Kind.UNREAD: "the base cannot read the workload",
    Kind.UNDECIDED: "a search ran out of time",
}
_COUNTS, _CASES = ("Result", "Workloads", "Change", ""), ("Case", "Cost", "Change", "Queries")


def as_text(comparison: Comparison) -> str:
    def line(text: str) -> str:
        return one_line(text, _WIDTH)

    lines = [_headline(comparison, line), "", *columns([_COUNTS, *_counts(comparison)], {1})]
    if cases := list(_cases(comparison, line)):
        lines += ["", *columns([_CASES, *cases], {0, 2})]
    if smallest := comparison.smallest:
        workload = as_yaml(smallest.workload).rstrip().split("\n")
        lines += ["", _account(smallest), "", *(f"  {part}" for part in workload)]
    return "".join(printable(part) + "\n" for part in lines)


def as_markdown(comparison: Comparison) -> str:
    def cell(text: str) -> str:
        return markdown.code(text, _WIDTH)

    def table(head: Sequence[str], rule: str, rows: Sequence[Sequence[str]]) -> list[str]:
        return ["", markdown.row(*head), rule, *(markdown.row(*row) for row in rows)] * bool(rows)

    lines = ["## Generated workloads", "", _headline(comparison, markdown.span)]
    lines += table(_COUNTS, "|---|--:|---|---|", list(_counts(comparison)))
    lines += table(_CASES, "|--:|---|--:|---|", list(_cases(comparison, cell)))
    if smallest := comparison.smallest:
        workload = markdown.block(as_yaml(smallest.workload), "yaml")
        lines += ["", _account(smallest), "", workload]
    return "\n".join(lines) + "\n"


def as_document(comparison: Comparison) -> dict[str, Any]:
    def entry(row: Row) -> dict[str, Any]:
        before, after = (None if cost == inf else cost for cost in (row.before, row.after))
        figures = {"before": before, "after": after, "problem": row.problem or None}
        return {"case": row.number, "kind": row.kind, **figures, "workload": row.workload}

    blame = {"blame": comparison.blame and comparison.blame.model_dump()}
    return {
        "format": FORMAT,
        "base": comparison.base,
        "seed": comparison.seed,
        "counts": {kind: sum(row.kind is kind for row in comparison.rows) for kind in Kind},
        "smallest": comparison.smallest and entry(comparison.smallest) | blame,
        "changes": [entry(row) for row in _changed(comparison)],
    }


def _headline(comparison: Comparison, quoted: Callable[[str], str]) -> str:
    kinds = [row.kind for row in comparison.rows]
    counts = ", ".join(
        f"{kinds.count(kind):,} {kind}" for kind in (Kind.BETTER, Kind.WORSE, Kind.LOST)
    )
    verdict = "Failed" if comparison.smallest else "Passed"
    headline = (
        f"{verdict}. Of {counted(len(kinds), 'workload')} (seed {comparison.seed}) against "
        f"{quoted(comparison.base)}: {counts}. Costs are modelled."
    )
    blame = comparison.blame
    return f"{headline} In the smallest, {blame.verdict}: {blame}" if blame else headline


def _counts(comparison: Comparison) -> Iterator[tuple[str, ...]]:
    for kind in Kind:
        rows = [row for row in comparison.rows if row.kind is kind]
        moved = kind in (Kind.WORSE, Kind.BETTER, Kind.REPRICED)
        rises = sorted(row.rise for row in rows if moved and row.rise is not None)
        ends = dict.fromkeys(f"{rise:+.1%}" for rise in (*rises[:1], *rises[-1:]))
        if rows or kind in (Kind.LOST, Kind.WORSE, Kind.BETTER):
            yield kind.replace("_", " "), f"{len(rows):,}", " to ".join(ends), _MEANINGS[kind]


def _changed(comparison: Comparison) -> list[Row]:
    """Lost plans first, and then the largest changes."""
    listed = [Kind.LOST, Kind.WORSE, Kind.BETTER, Kind.GAINED]
    return sorted(
        (row for row in comparison.rows if row.kind in listed),
        key=lambda row: (listed.index(row.kind), -abs(row.rise or 0)),
    )


def _cases(comparison: Comparison, quoted: Callable[[str], str]) -> Iterator[tuple[str, ...]]:
    for row in _changed(comparison)[:_MOST_ROWS]:
        first, *others = map(text_of, row.workload["queries"])
        more = f" and {len(others)} more" if others else ""
        yield str(row.number), _costs(row), _rise(row), quoted(first) + more


def _account(row: Row) -> str:
    what = "lost its plan" if row.kind is Kind.LOST else f"got worse ({_costs(row)}, {_rise(row)})"
    problem = f", with {markdown.span(row.problem)}" if row.problem else ""
    return f"The smallest workload that {what} is from case {row.number}{problem}:"


def _costs(row: Row) -> str:
    return " → ".join("no plan" if c == inf else figure(c) for c in (row.before, row.after))


def _rise(row: Row) -> str:
    return row.kind if row.rise is None else f"{row.rise:+.1%}"

"""A campaign's summary for people: in Markdown, and for a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from fuzz.campaign.checks import Status
from fuzz.campaign.summary import Ending, Summary
from planner.report.markdown import code, row
from planner.report.plain import columns, counted, one_line, printable

_MAX_REASONS = 10
_ENDINGS = {
    Ending.COMPLETE: "",
    Ending.OUT_OF_TIME: " It ran until its time was up.",
    Ending.INTERRUPTED: " It was interrupted, so these results are partial.",
}


def as_text(summary: Summary, folder: Path) -> str:
    findings = [
        (printable(str(folder / listing.path)), listing.kind, one_line(listing.reason, 100))
        for listing in summary.findings
    ]
    where = printable(f"Summary: {folder / 'summary.md'}")
    listed = (f"  {line}" for line in columns(findings))
    packages = (f"  {line}" for line in columns(_packages(summary), right=(1, 2, 3)))
    reach = map(printable, _reach(summary))
    return "\n".join([_verdict(summary), *listed, *reach, *packages, where, ""])


def as_markdown(summary: Summary) -> str:
    lines = ["# Fuzz campaign", "", _verdict(summary)]
    if focus := summary.settings.focus:
        lines += ["", f"Focus: {code(focus)}."]
    for sentence in _reach(summary):
        lines += ["", sentence]
    if off := summary.settings.conditions.disabled_rules:
        lines += ["", f"Rules switched off: {', '.join(map(code, off))}."]
    lines += _table(
        "Findings",
        ("Finding", "Kind", "Reason", "Cases"),
        "|---|---|---|--:|",
        (
            (f"[{f.path.partition('/')[2]}]({f.path}/report.md)", f.kind, code(f.reason), f.cases)
            for f in summary.findings
        ),
    )
    lines += _table(
        "Relations",
        ("Relation", *(status.capitalize() for status in Status)),
        "|---|--:|--:|--:|--:|",
        ((name, *counts.values()) for name, counts in summary.relations.items()),
    )
    if idle := [name for name, counts in summary.relations.items() if not any(counts.values())]:
        lines += ["", f"Never checked: {', '.join(idle)}."]
    if summary.results:
        lines += _table(
            "Results compared with an oracle",
            ("Relation", "Results", "Not empty"),
            "|---|--:|--:|",
            (
                (name, results.compared, f"{results.nonempty / max(results.compared, 1):.0%}")
                for name, results in summary.results.items()
            ),
        )
    lines += _table(
        "Commonest inconclusive reasons",
        ("Reason", "Checks", "Relations"),
        "|---|--:|---|",
        _reasons(summary),
    )
    lines += _table(
        "Rules",
        ("Rule", "Cases where it fired", "Cases where it was selected"),
        "|---|--:|--:|",
        ((code(rule), use.fired, use.selected) for rule, use in summary.rules.items()),
    )
    lines += _table("Generators", ("Generator", "Draws"), "|---|--:|", summary.draws.items())
    if summary.coverage:
        head = ("Package", "Taken", "Branches", "Share")
        lines += _table("Coverage", head, "|---|--:|--:|--:|", _packages(summary))
    return "\n".join(lines) + "\n"


def _packages(summary: Summary) -> list[tuple[str, ...]]:
    if not (coverage := summary.coverage):
        return []
    left_out = {f"{name} (not in the total)": count for name, count in coverage.left_out.items()}
    return [
        (name, f"{count.covered:,}", f"{count.branches:,}", count.share)
        for name, count in (coverage.packages | left_out).items()
    ]


def _verdict(summary: Summary) -> str:
    shards, unsure = summary.shards, sum(doubt.checks for doubt in summary.inconclusive)
    part = f", shard {', '.join(map(str, shards.held))} of {shards.count}" * (shards.count > 1)
    return (
        f"Seed {summary.seed}{part}: {counted(summary.cases, 'case')}, "
        f"{counted(summary.checks, 'check')} ({unsure / max(summary.checks, 1):.1%} inconclusive), "
        f"{counted(len(summary.findings), 'finding')}.{_ENDINGS[summary.ending]}"
    )


def _reach(summary: Summary) -> Iterator[str]:
    if compared := sum(results.compared for results in summary.results.values()):
        share = sum(results.nonempty for results in summary.results.values()) / compared
        yield f"Compared {counted(compared, 'result')}, {share:.0%} of them not empty."
    if ran := [use for use in summary.engines if not use.absent]:
        uses = (f"{use.engine} ({counted(use.checks, 'check')})" for use in ran)
        yield f"Engines that ran: {', '.join(uses)}."
    if absent := [use for use in summary.engines if use.absent]:
        causes = (f"{use.engine} ({one_line(use.absent, 100)})" for use in absent)
        yield f"Engines that were absent: {', '.join(causes)}."
    if coverage := summary.coverage:
        yield (
            f"Took {coverage.covered:,} of {coverage.branches:,} branches ({coverage.share}) "
            f"of planner, outside {', '.join(coverage.left_out)}."
        )


def _reasons(summary: Summary) -> Iterator[tuple[object, ...]]:
    checks: Counter[str] = Counter()
    relations = defaultdict(list)
    for doubt in summary.inconclusive:
        checks[doubt.reason] += doubt.checks
        relations[doubt.reason].append(doubt.relation)
    for reason, count in checks.most_common(_MAX_REASONS):
        yield code(reason), count, ", ".join(relations[reason])


def _table(
    title: str, head: Iterable[str], rule: str, rows: Iterable[Iterable[object]]
) -> list[str]:
    body = [row(*(f"{c:,}" if isinstance(c, int) else str(c) for c in cells)) for cells in rows]
    return ["", f"## {title}", "", *([row(*head), rule, *body] if body else ["None."])]

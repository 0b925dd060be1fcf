"""`planner init`."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli.running import emit, progress, tell
from planner.cli.workloads import SqlDialect, require_queries
from planner.regression.gate import WAIVERS
from planner.report.plain import counted, figure, printable

if TYPE_CHECKING:
    from planner.regression.scaffold.layout import Layout
    from planner.regression.scaffold.repository import SetUp
    from planner.regression.snapshot import StoredSummary


def init(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="Rule files, dashboards, files of facts, or folders of them."
        ),
    ],
    home: Annotated[
        Path | None,
        typer.Option(
            "--dir",
            metavar="DIR",
            help="Where corpus/ and snapshots/ go.",
            show_default="the root of the repository",
        ),
    ] = None,
    dialect: SqlDialect = None,
) -> None:
    """Set a repository up to show each pull request's cost. No file is overwritten."""
    from planner.importers import load_workload
    from planner.regression.scaffold.layout import choose_layout
    from planner.regression.scaffold.repository import set_up

    layout = choose_layout(home)
    with progress("Planning"):
        # Read first, so that a message about bad input names the user's file and not our case.
        require_queries(load_workload(files, dialect=dialect))
        done = set_up(layout, files, dialect)
    emit((f"{printable(line)}\n" for line in _report(layout, done)), None)
    for warning in done.warnings:
        tell(f"warning: {warning}")


def _report(layout: "Layout", done: "SetUp") -> Iterator[str]:
    from planner.regression.waivers import Waiver, as_yaml

    for path in done.created:
        note = " (this planner, for the workflow to install)" if path.suffix == ".whl" else ""
        yield f"created  {os.path.relpath(path)}{note}"
    yield from (f"kept     {os.path.relpath(path)} (already there)" for path in done.kept)
    yield ""
    if not done.created:
        yield "Nothing was changed."
        return
    if done.summary:
        yield from _figures(done.summary, _typed(layout.case))
    corpus = _typed(layout.corpus.folder)
    yield "Commit the new files, and each pull request will show its cost. After editing a query:"
    yield f"  pytest {corpus}                    # fails, and shows the change"
    yield f"  pytest {corpus} --snapshot-update  # accepts it"
    waivers = _typed(layout.home / WAIVERS / "NAME.yaml")
    yield f"A large rise fails the check. To accept one on purpose, write in {waivers}:"
    example = Waiver("rules/api.yml#group/rule", 2.5, "Why the rise is worth it.")
    yield from (f"  {line}" for line in as_yaml([example]))


def _figures(summary: "StoredSummary", case: str) -> Iterator[str]:
    statuses = Counter(query["status"] for query in summary["queries"].values())
    skipped = f", and skipped {statuses['skipped']:,}" if statuses["skipped"] else ""
    yield f"Planned {counted(statuses['planned'], 'query', 'queries')}{skipped}."
    yield (
        "Modelled cost, in CPU milliseconds per second: "
        f"{figure(summary['baseline_cost_per_second'])} today, "
        f"{figure(summary['cost_per_second'])} with recording rules."
    )
    yield f"For the details, and the facts that were assumed: planner plan {case}"
    yield ""


def _typed(path: Path) -> str:
    return shlex.quote(os.path.relpath(path))

"""`planner-fuzz compare`."""

from enum import StrEnum
from math import inf
from pathlib import Path
from typing import Annotated

import typer

from fuzz.case import Language
from fuzz.cli.common import read_tolerance, span
from planner.cli import workloads
from planner.cli.running import Exit, emit, progress, tell

_CASES = 200


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


def compare(
    base: Annotated[str, typer.Argument(metavar="BASE", help="A git ref.", show_default=False)],
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed, the same cases.")] = 1,
    cases: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help=f"Default: {_CASES}, or no limit with --time-budget."
        ),
    ] = None,
    time_budget: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Start no case after this long.")
    ] = None,
    language: Annotated[Language | None, typer.Option(help="Draw only this language.")] = None,
    tolerance: Annotated[
        str, typer.Option(metavar="PERCENT", help="Costs this close count as equal.")
    ] = "0.1%",
    shrink_time: Annotated[
        str, typer.Option(metavar="DURATION", help="For the smallest workload that got worse.")
    ] = "10s",
    output: Annotated[Format, typer.Option("--format", help="Of the table.")] = Format.TEXT,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the table here.")] = None,
) -> None:
    """Plan generated workloads with a git ref's planner and with the working tree's. Exit with 1
    if a plan is lost or worse."""
    from fuzz.comparing import table
    from fuzz.comparing.change import Kind
    from fuzz.comparing.comparison import compare_planners
    from fuzz.findings.record import json_text

    count = cases or (None if time_budget else _CASES)
    with progress("Comparing") as advance:
        comparison = compare_planners(
            base,
            seed=seed,
            count=count,
            time_budget=inf if time_budget is None else span("--time-budget", time_budget),
            language=language,
            tolerance=read_tolerance(tolerance),
            shrink_time=workloads.seconds("--shrink-time", shrink_time),
            progress=lambda row: advance(row.number + 1, count) if count else None,
        )
    match output:
        case Format.TEXT:
            emit([table.as_text(comparison)], out)
        case Format.MARKDOWN:
            emit([table.as_markdown(comparison)], out)
        case Format.JSON:
            emit([json_text(table.as_document(comparison))], out)
    if comparison.smallest:
        raise typer.Exit(Exit.CHECK_FAILED)
    if all(row.kind in (Kind.NO_PLAN, Kind.UNREAD, Kind.UNDECIDED) for row in comparison.rows):
        tell("error: no workload was planned on both sides. Allow more cases, or name a later ref")
        raise typer.Exit(Exit.BAD_INPUT)

"""`planner diff`."""

import re
from enum import StrEnum
from math import inf
from pathlib import Path
from typing import Annotated

import typer

from planner.cli.running import Exit, emit, protect, tell
from planner.errors import InputError
from planner.regression.gate import IGNORE_BELOW, WAIVERS, CostBasis, Gate


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    HTML = "html"


def diff(
    base: Annotated[
        str,
        typer.Argument(
            metavar="BASE", help="A snapshots folder, a git ref, a summary or a stage document."
        ),
    ],
    head: Annotated[
        str | None,
        typer.Argument(metavar="HEAD", help="The same.", show_default="the snapshots folder"),
    ] = None,
    output: Annotated[
        Format,
        typer.Option("--format", help="Markdown is for a pull request. HTML draws the plans."),
    ] = Format.TEXT,
    metric: Annotated[
        CostBasis,
        typer.Option(help="The cost that --fail-above judges. Prometheus pays the baseline's."),
    ] = CostBasis.PLAN,
    fail_above: Annotated[
        str,
        typer.Option(metavar="PERCENT|off", help="Fail if a snapshot's cost rises by more."),
    ] = "5%",
    fail_query_above: Annotated[
        str,
        typer.Option(metavar="PERCENT|off", help="Fail if one query's baseline rises by more."),
    ] = "50%",
    ignore_below: Annotated[
        float,
        typer.Option(metavar="COST", help="Pass a query's rise by less, whatever its percentage."),
    ] = IGNORE_BELOW,
    snapshots: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The snapshots folder, here and in a git ref.",
            show_default="the nearest snapshots/",
        ),
    ] = None,
    waivers: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="A folder or file of the rises that are accepted.",
            show_default=f"{WAIVERS}/, beside the snapshots",
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the table here.")] = None,
) -> None:
    """Show what changed in each plan and its cost.

    Exit 1 on a lost plan, too large a rise, invalid syntax, or a query that reads what no rule
    writes any more.
    """
    from planner.regression.judging import compare
    from planner.regression.sides import holds_snapshot, read_sides, same_inputs, waivers_of
    from planner.regression.table import as_markdown, as_text
    from planner.regression.table_json import as_json

    if not 0 <= ignore_below < inf:
        raise InputError("--ignore-below must be a cost of 0 or more, such as 0.01")
    limits = _share("--fail-above", fail_above), _share("--fail-query-above", fail_query_above)
    gate = Gate(metric, *limits, ignore_below)
    protect(map(Path, filter(None, (base, head))), out)
    if out and holds_snapshot(out):
        raise InputError("--out would overwrite this snapshot. Choose another name", str(out))
    before, after = read_sides(base, head, snapshots)
    accepted = waivers_of(head, snapshots, waivers)
    comparison = compare(before, after, gate, same_inputs=same_inputs(base, head), waivers=accepted)
    if output is Format.HTML:
        from planner.regression.page import as_html

        emit([as_html(comparison, before, after)], out)
    else:
        render = {Format.TEXT: as_text, Format.MARKDOWN: as_markdown, Format.JSON: as_json}[output]
        emit([render(comparison), "\n"], out)
    if comparison.failed:
        if out:
            tell(f"The cost check failed. {out} says why.")
        raise typer.Exit(Exit.CHECK_FAILED)


def _share(flag: str, text: str) -> float | None:
    """The sign is required, since a bare 0.5 could mean half or a two-hundredth."""
    if text == "off":
        return None
    if text != "0" and not re.fullmatch(r"(\d{1,9}(\.\d*)?|\.\d+)%", text):
        raise InputError(f"{flag}: {text!r} is not a percentage. Write it as 5%, or give off")
    return float(text.removesuffix("%")) / 100

"""`planner-fuzz replay`."""

from pathlib import Path
from typing import Annotated

import typer

from fuzz.cli.common import span
from planner.cli import workloads
from planner.cli.running import Exit, emit, tell
from planner.report.plain import printable


def replay(
    folder: Annotated[Path, typer.Argument(metavar="FINDING_DIR", show_default=False)],
    enable_rule: Annotated[
        list[str] | None,
        typer.Option(metavar="A", help="Switch on a rule that the campaign had off."),
    ] = None,
    case_timeout: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Default: the campaign's.")
    ] = None,
) -> None:
    """Check a finding's case again, as its campaign did. Exit with 1 if it still fails."""
    from fuzz.campaign.replay import account, replay_finding
    from fuzz.findings.folder import read_finding

    finding, enabled = read_finding(folder), workloads.names(enable_rule or ())
    timeout = None if case_timeout is None else span("--case-timeout", case_timeout)
    check = replay_finding(finding, folder, enabled, timeout)
    emit((printable(line) + "\n" for line in account(finding, check).split("\n")), None)
    if check.failure:
        if off := ",".join(r for r in finding.conditions.disabled_rules if r not in enabled):
            tell(f"The campaign had rules off. To switch them on, add --enable-rule {off}")
        raise typer.Exit(Exit.CHECK_FAILED)

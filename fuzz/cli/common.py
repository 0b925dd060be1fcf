"""What several subcommands share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from planner.cli import workloads
from planner.cli.running import Exit, emit, tell
from planner.errors import InputError

if TYPE_CHECKING:
    from fuzz.campaign.summary import Summary

INTERRUPTED = 130
"""The status that a shell gives a command ended by Ctrl-C."""


def conclude(summary: "Summary", out: Path) -> int:
    from fuzz.campaign.checks import Status
    from fuzz.campaign.report import as_text

    emit([as_text(summary, out)], None)
    if summary.findings:
        return Exit.CHECK_FAILED
    if not any(counts.get(Status.HOLDS) for counts in summary.relations.values()):
        tell("error: no check reached a verdict. Allow more cases, more time or other relations")
        return Exit.BAD_INPUT
    return 0


def span(flag: str, duration: str) -> float:
    if not (seconds := workloads.seconds(flag, duration)):
        raise InputError(f"{flag}: give a duration above zero, such as 60s")
    return seconds


def read_tolerance(text: str) -> float:
    if text != "0" and not re.fullmatch(r"(\d{1,2}(\.\d*)?|\.\d+)%", text):
        raise InputError(f"--tolerance: {text!r} is not a percentage below 100. Write it as 0.1%")
    return float(text.removesuffix("%")) / 100

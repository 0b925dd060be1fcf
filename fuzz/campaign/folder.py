"""A campaign as a folder: its summary, and a folder for each finding."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fuzz.campaign.coverage import Branches, Coverage
from fuzz.campaign.report import as_markdown
from fuzz.campaign.summary import Summary, ordered
from fuzz.campaign.tally import Tally
from fuzz.findings.folder import read_finding, write_finding
from fuzz.findings.record import json_text, read_versioned
from planner.cli.running import emit
from planner.errors import InputError

FORMAT = "planner-fuzz-campaign/v1"
SUMMARY, REPORT, FINDINGS = "summary.json", "summary.md", "findings"
BRANCHES, _BRANCHES_FORMAT = "coverage.json", "planner-fuzz-coverage/v1"


def unused_folder() -> Path:
    folders = (Path("campaigns", f"{number:03}") for number in itertools.count(1))
    return next(folder for folder in folders if not folder.exists())


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep other campaigns out of a folder. If nothing is written there, it is free again."""
    try:
        existed = folder.exists()
        taken = any((folder / name).exists() for name in (SUMMARY, REPORT, FINDINGS))
        if not taken:
            (folder / FINDINGS).mkdir(parents=True)
    except OSError as error:
        raise InputError(f"cannot write there: {error.strerror}", str(folder)) from error
    if taken:
        cause = "it already holds a campaign. Give another --out, or delete that one first"
        raise InputError(cause, str(folder))
    try:
        yield
    finally:
        if not (folder / SUMMARY).exists():
            with suppress(OSError):
                (folder / FINDINGS).rmdir()
                if not existed:
                    folder.rmdir()


def write_campaign(
    blank: Summary, tally: Tally, folder: Path, branches: Branches | None = None
) -> Summary:
    """`summary.json` comes last, so that all it lists is there."""
    summary = blank.counting(tally)
    if branches:
        branches = branches.reaching(tally.reached)
        summary = summary.model_copy(update={"coverage": Coverage.of(branches)})
        emit([json_text({"format": _BRANCHES_FORMAT} | branches.model_dump())], folder / BRANCHES)
    for listing, finding in zip(summary.findings, ordered(tally), strict=True):
        write_finding(finding, folder / listing.path)
    emit([as_markdown(summary)], folder / REPORT)
    document = summary.model_dump(exclude=None if branches else {"coverage"})
    emit([json_text({"format": FORMAT} | document)], folder / SUMMARY)
    return summary


def read_branches(folder: Path) -> Branches:
    file = folder / BRANCHES
    return Branches.from_document(read_versioned(file, _BRANCHES_FORMAT), file)


def read_campaign(folder: Path) -> tuple[Summary, Tally]:
    file = folder / SUMMARY
    if not file.is_file():
        raise InputError(f"it has no {SUMMARY}. Give the --out folder of a campaign", str(folder))
    summary = Summary.from_document(read_versioned(file, FORMAT), file)
    findings = {listing.path: read_finding(folder / listing.path) for listing in summary.findings}
    return summary, summary.tally(findings)

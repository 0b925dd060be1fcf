"""Running one corpus case: plan it, hold it to its `expect`, and compare its snapshot."""

import os
import shlex
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn

import pytest
from syrupy.assertion import SnapshotAssertion

from planner.errors import InputError, InvariantError
from planner.garbage import collecting_less_often
from planner.ir.options import Stage
from planner.regression.corpus import IGNORE_GUARANTEES, Corpus
from planner.regression.difference import account
from planner.regression.extension import extension_for
from planner.regression.folder import SUFFIX, Files, parse, read_folder, remove
from planner.regression.gate import CostBasis
from planner.regression.judging import compare
from planner.regression.ledger_files import is_part
from planner.regression.planned import plan_case
from planner.regression.snapshot import SUMMARY, Snapshot, comparable
from planner.regression.storing import files_for
from planner.regression.table import as_text
from planner.report.plain import figure, printable

_MAX_LINES = 8


class WorkloadWarning(UserWarning):
    """What `planner plan` would warn of, such as a file that was skipped."""


@collecting_less_often()
def run_case(
    corpus: Corpus, name: str, file: Path, assertion: SnapshotAssertion, cache: Path | None
) -> None:
    """Nothing is written until the whole case has planned, and done as its `expect` says."""
    shown = os.path.relpath(file)
    again = f"Reproduce: pytest {shlex.quote(shown)}"
    look = f"Inspect:   planner plan {shlex.quote(shown)}"
    if corpus.ignores_guarantees(file):
        look += f" --{IGNORE_GUARANTEES}"
    try:
        if len(namesakes := corpus.files(name)) > 1:
            both = " and ".join(namesake.name for namesake in namesakes)
            raise InputError(f"{both} would share one snapshot; rename one", shown)
        planned = plan_case(corpus, file, cache)
        for warning in planned.warnings:
            warnings.warn_explicit(printable(warning), WorkloadWarning, shown, 0)
    except (InputError, InvariantError, WorkloadWarning) as error:
        _fail([*str(error).split("\n"), again])
    snapshot, problems, known = planned.snapshot, planned.problems, planned.known
    if known and not problems:
        _fail([f"{name} now meets its `expect`. Delete `fails: {known}` from it.", again, look])
    if problems and not known:
        _fail([f"{name} does not meet its `expect`:", *_listed(problems), again, look])

    folder = corpus.snapshots / name
    stored = read_folder(folder, nested=False).get(".", {})
    assertion = assertion.use_extension(extension_for(folder))
    files = files_for(snapshot, stored, updating=assertion.update_snapshots)
    differing = [stage for stage, data in files.items() if assertion(name=stage) != data]
    stale = sorted(stored.keys() - files.keys())
    if assertion.update_snapshots:
        remove(corpus.snapshots, name, stale)
        stale = []
        for result in assertion.executions.values():
            if result.exception:
                _fail([f"cannot update {result.snapshot_location}: {result.exception}"])
    if differing or stale:
        if differing and differing[0] in set(Stage):
            look += f" --run-until {differing[0]}"
        accept = f"Accept:    pytest {shlex.quote(shown)} --snapshot-update"
        lines = _mismatch(name, stored, snapshot, differing, os.path.relpath(folder))
        unkept = [f"{name} no longer keeps {stage}{SUFFIX}." for stage in stale]
        _fail([*lines, *unkept, again, look, accept])
    if known:
        pytest.xfail(printable(f"{known} ({problems[0]})"))


def _mismatch(
    name: str, stored: Files, new: Snapshot, differing: list[str], folder: str
) -> Iterator[str]:
    if not differing:
        return
    if not stored:
        yield f"{name} has no snapshot yet."
        return
    try:
        old = parse(stored, folder)
    except InputError as error:
        yield str(error)
        return
    # Whoever pays the baseline asks which queries moved it, not which stage did.
    comparison = compare({name: old}, {name: new})
    if comparison.metric is CostBasis.BASELINE and any(
        change.queries for change in comparison.changes
    ):
        yield from as_text(comparison).split("\n")
        return
    first, *later = differing
    then = f", then at {', '.join(later)}" if later else ""
    yield f"{name} differs from its snapshot at {first}{then}."
    stage = SUMMARY if is_part(first) else first
    if stage in old.stages:
        yield from _listed(account(*comparable(stage, old.stages[stage], new.stages[stage])))
    else:
        yield f"  {first}{SUFFIX} is not stored yet"
    before, after = (each.stages[SUMMARY]["cost_per_second"] for each in (old, new))
    if before != after:
        yield f"Modelled cost per second: {figure(before)} → {figure(after)}"


def _listed(lines: Sequence[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:_MAX_LINES])
    if len(lines) > _MAX_LINES:
        yield f"  and {len(lines) - _MAX_LINES:,} more"


def _fail(lines: Iterable[str]) -> NoReturn:
    raise pytest.fail.Exception("\n".join(map(printable, lines)), pytrace=False) from None

"""Setting a repository up: a corpus case, its first snapshot, the pytest wiring and a workflow."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path, PurePosixPath

from planner.errors import InfeasibleError
from planner.importers.loader import load_with_files
from planner.regression import git
from planner.regression.folder import SUFFIX
from planner.regression.planned import plan_case
from planner.regression.scaffold.installation import NAME, git_requirement, pins_of, wheel_of
from planner.regression.scaffold.layout import CASE, Layout
from planner.regression.scaffold.texts import case_text, template, workflow_text
from planner.regression.scaffold.writing import Additions, all_or_none
from planner.regression.snapshot import StoredSummary
from planner.regression.storing import files_for
from planner.report.plain import some

_PYTEST_SETTINGS = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)


@dataclass(frozen=True, slots=True)
class SetUp:
    created: Sequence[Path]
    kept: Sequence[Path]
    summary: StoredSummary | None
    """Of the first snapshot, if this run wrote it."""
    warnings: Sequence[str]


def set_up(layout: Layout, paths: Sequence[Path], dialect: str | None) -> SetUp:
    given = list(dict.fromkeys(path.resolve() for path in paths))
    for path in given:
        layout.within(path)
    corpus, summary = layout.corpus, None
    with all_or_none() as additions:
        additions.add(layout.case, case_text([_from_case(layout, path) for path in given], dialect))
        additions.add(corpus.folder / "conftest.py", template("conftest.py"))
        additions.add(corpus.folder / "pytest.ini", template("pytest.ini"))
        additions.add(corpus.folder / ".gitignore", "__pycache__/\n")
        # A snapshot that is there is for its owner to update.
        if not (corpus.snapshots / CASE).exists():
            summary = _add_snapshot(layout, additions)
        _add_workflow(layout, additions)
        workload, read = load_with_files([layout.case], strict=False)
    warnings = [
        *workload.provenance.warnings,
        *_left_out(layout, given, read),
        *_ignored(layout, [*read, *additions.created]),
        *_narrowed_pytest(layout),
    ]
    return SetUp(additions.created, additions.kept, summary, warnings)


def _from_case(layout: Layout, path: Path) -> PurePosixPath:
    return PurePosixPath(Path(os.path.relpath(path, layout.corpus.folder)).as_posix())


def _add_snapshot(layout: Layout, additions: Additions) -> StoredSummary:
    snapshot = plan_case(layout.corpus, layout.case).snapshot
    assert snapshot.summary is not None
    queries = snapshot.summary["queries"].items()
    if lost := {name: q["reason"] or "" for name, q in queries if q["status"] == "infeasible"}:
        raise InfeasibleError(lost)
    for stage, data in files_for(snapshot, {}).items():
        additions.add(layout.corpus.snapshots / CASE / (stage + SUFFIX), data)
    return snapshot.summary


def _add_workflow(layout: Layout, additions: Additions) -> None:
    if os.path.lexists(layout.workflow):
        additions.kept.append(layout.workflow)
        return
    installed = distribution(NAME)
    if (requirement := git_requirement(installed)) is None:
        name, wheel = wheel_of(installed)
        requirement = f"./.github/planner/{name}"
        additions.add(layout.top / requirement, wheel)
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    text = workflow_text(layout.within(layout.home), requirement, pins_of(installed), python)
    additions.add(layout.workflow, text)


def _left_out(layout: Layout, given: Sequence[Path], read: Sequence[Path]) -> Iterator[str]:
    for path in given:
        if not any(file.is_relative_to(path) for file in read):
            yield (
                f"{os.path.relpath(layout.case)} reads nothing from {os.path.relpath(path)}. Its "
                f"`include` should list {_from_case(layout, path)}"
            )


def _ignored(layout: Layout, files: Sequence[Path]) -> Iterator[str]:
    inside = [file for file in dict.fromkeys(files) if file.is_relative_to(layout.top)]
    for found, why in (
        (git.ignored(inside), "git ignores {}. Add each with git add --force"),
        ([file for file in files if file not in inside], "links lead out of the repository to {}"),
    ):
        if found:
            named = some([os.path.relpath(file) for file in found])
            yield f"a pull request would lack files, since {why.format(named)}"


def _narrowed_pytest(layout: Layout) -> Iterator[str]:
    corpus = layout.within(layout.corpus.folder)
    for file in (layout.top / name for name in _PYTEST_SETTINGS):
        text = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
        if "testpaths" in text and str(corpus) not in text:
            yield (
                f"{os.path.relpath(file)} sets `testpaths`. Add {corpus} there for a bare `pytest` "
                "to check the costs too. The workflow does not need it"
            )

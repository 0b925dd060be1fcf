"""Where the files go in a repository, and whether they can go there."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from planner.errors import InputError
from planner.importers import load_case
from planner.regression import git
from planner.regression.corpus import CORPUS, SNAPSHOTS, Corpus
from planner.regression.folder import SUFFIX, read_folder
from planner.regression.scaffold.texts import workflow_slug
from planner.regression.snapshot import is_snapshot_file

CASE = "queries"


@dataclass(frozen=True, slots=True)
class Layout:
    top: Path
    """The root of the repository, where GitHub looks for workflows."""
    home: Path
    """The folder that holds the corpus and its snapshots."""

    @property
    def corpus(self) -> Corpus:
        return Corpus(self.home / CORPUS, self.home / SNAPSHOTS)

    @property
    def case(self) -> Path:
        return next(iter(self.corpus.files(CASE)), self.corpus.folder / f"{CASE}.yaml")

    @property
    def workflow(self) -> Path:
        return self.top / ".github" / "workflows" / f"{workflow_slug(self.within(self.home))}.yml"

    def within(self, path: Path) -> PurePosixPath:
        """The path from the root. Nothing outside the repository reaches a pull request."""
        if not path.is_relative_to(self.top):
            raise InputError(
                f"it is outside the repository ({self.top}), so a pull request would lack it. "
                "Run planner init in the repository that holds it",
                os.path.relpath(path),
            )
        return PurePosixPath(path.relative_to(self.top).as_posix())


def choose_layout(home: Path | None) -> Layout:
    """Outside git, the current folder is taken for the repository to be."""
    top = git.top_level() or Path.cwd()
    layout = Layout(top, Path(os.path.realpath(home)) if home else top)
    layout.within(layout.home)
    if stranger := _stranger(layout.corpus):
        raise InputError(
            f"this file is in the way, since the planner would take {CORPUS}/ and {SNAPSHOTS}/ for "
            "its own. Give them another place, as in --dir query-cost",
            os.path.relpath(stranger),
        )
    return layout


def _stranger(corpus: Corpus) -> Path | None:
    """Someone else's file that pytest would run as a case, or remove as an orphan."""
    conftest = corpus.folder / "conftest.py"
    if conftest.is_file():
        return None if b"planner.regression.plugin" in conftest.read_bytes() else conftest
    for file in sorted(corpus.folder.rglob("*")):
        if corpus.name(file) and not _is_case(file):
            return file
    for case, files in read_folder(corpus.snapshots).items():
        for stage, data in files.items():
            if not is_snapshot_file(data):
                return corpus.snapshots / case / (stage + SUFFIX)
    return None


def _is_case(file: Path) -> bool:
    try:
        return load_case(file).why is not None
    except InputError:
        return False

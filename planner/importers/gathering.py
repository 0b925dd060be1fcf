"""Every file of a workload: what kind it is, and what the files that include it pass down."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from planner.errors import InputError
from planner.frontend.sql.dialects import Dialect
from planner.importers.contents import Content, SqlText, read_content
from planner.importers.files import File, given_files, included_files
from planner.importers.notes import Notes
from planner.importers.options import QueryOptions
from planner.importers.workload_file import Bindings, Include, WorkloadFile

MAX_FILES = 20_000
MAX_INCLUDE_DEPTH = 20


@dataclass(frozen=True, slots=True)
class Inherited:
    defaults: QueryOptions = QueryOptions()  # noqa: RUF009 (it is frozen)
    variables: Bindings = ()
    every: int | None = None
    """The interval of an import that gives none. Only an `include` entry's defaults set it."""


@dataclass(frozen=True, slots=True)
class Input:
    file: File
    content: Content
    inherited: Inherited


def gather(paths: Sequence[Path], notes: Notes, dialect: Dialect | None = None) -> list[Input]:
    """Each file once, or once for each different way in which it is included.

    A file that is both given and included is read as it is included.
    """
    gatherer = _Gatherer(notes)
    trees: dict[Path, list[Input]] = {}
    reached: set[Path] = set()
    for path in paths:
        for file in given_files(path, notes):
            if file.path not in reached:
                tree = list(gatherer.expand(file, Inherited(QueryOptions(dialect=dialect)), ()))
                for each in tree:
                    reached.add(each.file.path)
                    trees.pop(each.file.path, None)
                trees[file.path] = tree
    inputs: dict[tuple[Path, Inherited], Input] = {}
    for tree in trees.values():
        for each in tree:
            inputs.setdefault((each.file.path, each.inherited), each)
    return list(inputs.values())


class _Gatherer:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._contents: dict[Path, Content | None] = {}
        self._visits = 0

    def expand(self, file: File, inherited: Inherited, chain: tuple[File, ...]) -> Iterator[Input]:
        self._visits += 1
        if self._visits > MAX_FILES:
            raise InputError(f"the workload is over the limit of {MAX_FILES:,} files", file.shown)
        # What a search left out is an error once it is asked for by name.
        if file.path not in self._contents or not (self._contents[file.path] or file.searched):
            self._contents[file.path] = read_content(file, self._notes)
        if (content := self._contents[file.path]) is None:
            return
        yield Input(file, content, inherited)
        if isinstance(content, WorkloadFile):
            yield from self._includes(content, inherited, (*chain, file))

    def _includes(
        self, workload: WorkloadFile, inherited: Inherited, chain: tuple[File, ...]
    ) -> Iterator[Input]:
        for include in workload.includes:
            if len(chain) > MAX_INCLUDE_DEPTH:
                raise include.path.error(f"includes nest past the limit of {MAX_INCLUDE_DEPTH}")
            passed = Inherited(
                include.defaults.over(workload.defaults.over(inherited.defaults)),
                tuple(sorted(dict(inherited.variables + include.variables).items())),
                include.defaults.every or inherited.every,
            )
            for file in included_files(include, chain[-1], self._notes):
                if all(file.path != each.path for each in chain):
                    for each in self.expand(file, passed, chain):
                        self._warn_of_ignored(include, each.content)
                        yield each
                elif not file.searched:
                    cycle = " → ".join(each.shown for each in (*chain, file))
                    raise include.path.error(f"the files include each other ({cycle})")

    def _warn_of_ignored(self, include: Include, content: Content) -> None:
        defaults = include.defaults
        if isinstance(content, SqlText):
            if defaults.range:
                self._notes.warn(include.path.error("`range` does not apply to .sql files"))
        elif not isinstance(content, WorkloadFile) and (
            defaults.range or defaults.group or ("every" in defaults.given and not defaults.every)
        ):
            cause = "`once`, `rate`, `range` and `group` do not apply to rule files or dashboards"
            self._notes.warn(include.path.error(cause))

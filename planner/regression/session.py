"""What a pytest run does once for the whole corpus: orphans, and the table after an update.

It works from what is on disk, so it needs nothing from xdist's workers, and a case that failed or
did not run is never taken for one that is gone.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import pytest

from planner.errors import InputError
from planner.garbage import collecting_less_often
from planner.regression import git
from planner.regression.corpus import Corpus
from planner.regression.folder import Files, parse, read_folder, remove
from planner.regression.judging import compare
from planner.regression.sides import same_inputs
from planner.regression.snapshot import Snapshot
from planner.regression.table import as_text
from planner.report.plain import counted, printable

_NARROWING = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise")
_NOT_RUNNING = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")
_FINISHED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class CorpusSession:
    def __init__(self, config: pytest.Config, corpus: Corpus) -> None:
        self._config, self._corpus = config, corpus
        self._updating = self._any_option("update_snapshots")
        # Not at the session's start, which a plugin that collection loads has missed.
        self._before = self._read() if self._updating else {}
        self._orphans: list[str] = []
        self._outcomes: set[str] = set()
        self._removed = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._corpus.name(self._config.rootpath / report.fspath):
            self._outcomes.add(report.outcome)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus not in _FINISHED or not self._judges_orphans():
            return
        stored = self._read()
        self._orphans = [case for case in stored if case != "." and not self._corpus.files(case)]
        if not self._orphans:
            return
        if self._updating and not self._any_option("no_cleanup"):
            for case in self._orphans:
                remove(self._corpus.snapshots, case, stored[case])
            self._removed = True
            if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
                session.exitstatus = pytest.ExitCode.OK
        elif not self._updating and not self._any_option("warn_unused_snapshots"):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._orphans and not self._removed:
            terminalreporter.write_sep("-", counted(len(self._orphans), "orphan"), red=True)
            for case in self._orphans:
                folder = os.path.relpath(self._corpus.snapshots / case)
                terminalreporter.write_line(printable(f"{folder} belongs to no case."))
            terminalreporter.write_line("Remove: pytest --snapshot-update")
        if self._updating and (self._outcomes or self._removed):
            terminalreporter.write_sep("-", "cost changes")
            with collecting_less_often():
                for line in self._table():
                    terminalreporter.write_line(line)

    def _table(self) -> Iterator[str]:
        (before, damaged), (after, still) = _parsed(self._before), _parsed(self._read())
        for case in sorted(damaged - still):
            yield printable(f"{case} could not be read before the update, so it counts as added.")
        if "failed" in self._outcomes:
            yield "Cases that failed keep their old snapshots, and count as unchanged."
        written = git.last_commit_of(self._corpus.snapshots)
        unedited = written is not None and same_inputs(written, None)
        yield from as_text(compare(before, after, same_inputs=unedited)).split("\n")

    def _read(self) -> Mapping[str, Files]:
        try:
            return read_folder(self._corpus.snapshots)
        except InputError as error:
            pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)

    def _judges_orphans(self) -> bool:
        """Only a run of the whole corpus does. Its folder may have gone with its last case."""
        config = self._config
        if self._any_option(*_NARROWING, *_NOT_RUNNING, "disable_unused_snapshots"):
            return False
        targets = list(config.args)
        if config.args_source is pytest.Config.ArgsSource.TESTPATHS:
            targets += config.getini("testpaths")
        here = config.invocation_params.dir
        paths = (Path(os.path.normpath(here / target)) for target in targets)
        return any(self._corpus.folder.is_relative_to(path) for path in paths)

    def _any_option(self, *names: str) -> bool:
        return any(self._config.getoption(name, None) for name in names)


def _parsed(cases: Mapping[str, Files]) -> tuple[dict[str, Snapshot], set[str]]:
    """The snapshots that can be read, and the names of the rest. An update must mend those."""
    snapshots, damaged = {}, set()
    for case, files in cases.items():
        try:
            snapshots[case] = parse(files, case)
        except InputError:
            damaged.add(case)
    return snapshots, damaged

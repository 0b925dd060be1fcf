"""The pytest plugin that makes each file of a corpus a test.

It has no entry point. A project asks for it with `pytest_plugins = ["planner.regression.plugin"]`
in its top-level `conftest.py`.
"""

import os
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import pytest
from syrupy.assertion import SnapshotAssertion

from planner.regression.corpus import Corpus
from planner.regression.session import CorpusSession

_CORPUS = pytest.StashKey[Corpus]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("planner_corpus", "The folder of workloads to plan.", default="corpus")
    parser.addini("planner_snapshots", "The folder of their snapshots.", default="snapshots")


def pytest_configure(config: pytest.Config) -> None:
    folder, snapshots = (
        Path(os.path.normpath(config.rootpath / config.getini(option)))
        for option in ("planner_corpus", "planner_snapshots")
    )
    if folder.is_relative_to(snapshots):
        raise pytest.UsageError("planner_snapshots must not hold planner_corpus; choose another")
    if not hasattr(config.option, "update_snapshots"):
        raise pytest.UsageError("the planner's plugin needs syrupy's, which is switched off")
    corpus = config.stash[_CORPUS] = Corpus(folder, snapshots)
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(CorpusSession(config, corpus))


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """pytest passes over folders with names such as `build`. In a corpus they hold cases."""
    passed_over = any(fnmatch(collection_path.name, p) for p in config.getini("norecursedirs"))
    narrowed = config.getoption("ignore") or config.getoption("ignore_glob")
    if passed_over and not narrowed and config.stash[_CORPUS].holds(collection_path):
        return False
    return None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if parent.config.stash[_CORPUS].name(file_path) is None:
        return None
    return CaseFile.from_parent(parent, path=file_path)


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        corpus = self.config.stash[_CORPUS]
        name = corpus.name(self.path)
        assert name is not None

        def case(snapshot: SnapshotAssertion) -> None:
            from planner.regression.case import run_case

            run_case(corpus, name, self.path, snapshot)

        yield CaseItem.from_parent(self, name=name, callobj=case)


class CaseItem(pytest.Function):
    """A function, because syrupy tracks no other kind of test."""

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

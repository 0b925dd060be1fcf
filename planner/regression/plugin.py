"""The pytest plugin that makes each file of a corpus a test.

It has no entry point. A project asks for it with `pytest_plugins = ["planner.regression.plugin"]`
in its top-level `conftest.py`, or by calling `add_corpus` from any.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

import pytest
from syrupy.assertion import SnapshotAssertion

from planner.regression.corpus import CORPUS, SNAPSHOTS, Corpus
from planner.regression.session import CorpusSession


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("planner_corpus", "The folder of workloads to plan.", default=CORPUS)
    parser.addini("planner_snapshots", "The folder of their snapshots.", default=SNAPSHOTS)


def pytest_configure(config: pytest.Config) -> None:
    folder, snapshots = (
        Path(os.path.normpath(config.rootpath / config.getini(option)))
        for option in ("planner_corpus", "planner_snapshots")
    )
    if folder.is_relative_to(snapshots):
        raise pytest.UsageError("planner_snapshots must not hold planner_corpus; choose another")
    _register(config, Corpus(folder, snapshots))


def add_corpus(config: pytest.Config, conftest: str) -> None:
    """Test the cases in the folder of this `conftest.py`, against the `snapshots` beside it.

    `planner init` writes this call into users' repositories.
    """
    folder = Path(conftest).parent
    _register(config, Corpus(folder, folder.with_name(SNAPSHOTS)))


def _register(config: pytest.Config, corpus: Corpus) -> None:
    if not hasattr(config.option, "update_snapshots"):
        raise pytest.UsageError("the planner's plugin needs syrupy's, which is switched off")
    name = f"planner corpus {corpus.folder}"
    if config.pluginmanager.has_plugin(name):
        return
    config.pluginmanager.register(CorpusCollection(corpus), name)
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(CorpusSession(config, corpus))


class CorpusCollection:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus

    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        """pytest passes over folders with names such as `build`. In a corpus they hold cases."""
        passed_over = any(fnmatch(collection_path.name, p) for p in config.getini("norecursedirs"))
        narrowed = config.getoption("ignore") or config.getoption("ignore_glob")
        if passed_over and not narrowed and self._corpus.holds(collection_path):
            return False
        return None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.File | None:
        if self._corpus.name(file_path) is None:
            return None
        file = CaseFile.from_parent(parent, path=file_path)
        file.corpus = self._corpus
        return file


class CaseFile(pytest.File):
    corpus: Corpus

    def collect(self) -> Iterator[pytest.Item]:
        name = self.corpus.name(self.path)
        assert name is not None

        def case(snapshot: SnapshotAssertion) -> None:
            from planner.regression.case import run_case

            run_case(self.corpus, name, self.path, snapshot, _cache_folder(self.config))

        yield CaseItem.from_parent(self, name=name, callobj=case)


def _cache_folder(config: pytest.Config) -> Path | None:
    """There is none under `-p no:cacheprovider`, or in a checkout that cannot be written."""
    with suppress(OSError):
        if config.pluginmanager.has_plugin("cacheprovider"):
            return config.cache.mkdir("planner")
    return None


class CaseItem(pytest.Function):
    """A function, because syrupy tracks no other kind of test."""

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

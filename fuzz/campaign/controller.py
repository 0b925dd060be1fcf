"""Running a campaign's jobs on pytest-xdist."""

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

import pytest

from fuzz.campaign.dispatch import Dispatcher
from fuzz.campaign.messages import RESULT, Result
from fuzz.campaign.settings import Settings
from planner.cli.running import tell
from planner.errors import InputError

# No argument is a path by itself: xdist would want to copy that to other machines.
_ARGUMENTS = (
    *("-p", "xdist.plugin", "-p", "fuzz.campaign.worker"),
    *("-p", "no:terminal", "-p", "no:cacheprovider", "-p", "no:faulthandler", "-p", "no:tmpdir"),
    *(f"--config-file={os.devnull}", "--rootdir=.", "--noconftest"),
    *("--capture=no", "--assert=plain", "--dist=each", "--max-worker-restart=0"),
)
_ENVIRONMENT = {"PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
_ON_WORKERS = "".join(f"//env:{name}={value}" for name, value in _ENVIRONMENT.items())


def run_jobs(
    dispatcher: Dispatcher, settings: Settings, gateways: Sequence[str], changed: Callable[[], None]
) -> None:
    """Return when no job is left. If every worker is lost, start them again."""
    arguments = [*_ARGUMENTS, *(f"--tx={spec}{_ON_WORKERS}" for spec in gateways)]
    while True:
        controller = _Controller(dispatcher, settings, changed)
        with mock.patch.dict(os.environ, _ENVIRONMENT):
            pytest.main(arguments, plugins=[controller])
        if controller.error:
            raise controller.error
        if controller.finished:
            return
        if not controller.heard:
            raise InputError(
                "no worker could start. Each needs a Python in which this version of "
                "workload-planner is installed; check --tx"
            )


@dataclass(eq=False)
class _Controller:
    """Jobs go out on a channel to each worker, and results come back in test reports.

    xdist's own schedulers cannot do this: they share out a list that is fixed at the start.
    """

    dispatcher: Dispatcher
    settings: Settings
    changed: Callable[[], None]
    heard: bool = False
    """Whether any worker has asked for a job."""
    finished: bool = False
    error: BaseException | None = None
    _channels: dict[str, Any] = field(default_factory=dict)
    _idle: list[str] = field(default_factory=list)

    def pytest_configure_node(self, node: Any) -> None:
        channel = self._channels[node.gateway.id] = node.gateway.newchannel()
        node.workerinput.update(jobs=channel, settings=self.settings.line())

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self, session: pytest.Session) -> Generator[None]:
        try:
            return (yield)
        except BaseException as error:
            self._dismiss()
            if nodes := session.config.pluginmanager.getplugin("dsession").nodemanager:
                nodes.teardown_nodes()
            said = f"{type(error).__name__}: {error}".replace(_ON_WORKERS, "")
            cause = f"cannot start a worker ({said}); check --tx"
            self.error = InputError(cause) if isinstance(error, Exception) else error
            raise KeyboardInterrupt from error  # The one exception that pytest takes quietly.

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        try:
            return (yield)
        except BaseException as error:
            self.error = error
            return True
        finally:
            self._dismiss()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        worker = report.node.gateway.id
        if report.failed:
            self._lose(worker, report.longreprtext)
        elif line := dict(report.user_properties).get(RESULT):
            self.heard = True
            result = Result.from_line(str(line))
            self.dispatcher.finish(worker, result)
            if not result.interim:
                self._idle.append(worker)
            self._hand_out()

    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error:
            self._lose(node.gateway.id, str(error).strip().rpartition("\n")[2])

    def _lose(self, worker: str, why: str) -> None:
        if self._channels.pop(worker, None) is not None:
            tell(f"warning: lost worker {worker}: {why}")
            self.dispatcher.take_back(worker)
            self._idle = [other for other in self._idle if other != worker]
            self._hand_out()

    def _hand_out(self) -> None:
        while self._idle and (job := self.dispatcher.assign(self._idle[-1])):
            with suppress(OSError):  # xdist is then about to report the worker lost.
                self._channels[self._idle.pop()].send(job.line())
        if self._idle and not self.dispatcher.running:
            self.finished = True
            self._dismiss()
        self.changed()

    def _dismiss(self) -> None:
        self._idle.clear()
        while self._channels:
            with suppress(OSError):
                self._channels.popitem()[1].close()

"""The pytest plugin of a campaign's workers. Their one test does jobs until none is left."""

import os
from queue import SimpleQueue
from typing import Any

import pytest

from fuzz.campaign.checks import CancelledError, Checker
from fuzz.campaign.messages import RESULT, Job, Result
from fuzz.campaign.settings import Settings, installed_versions
from planner.cli.signals import interrupt, on_stop


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> bool:
    """Nothing is collected from files, so a worker needs no checkout and reads none."""
    session.items = [Shift.from_parent(session, name="campaign")]
    session.testscollected = 1
    session.config.hook.pytest_collection_finish(session=session)
    return True


class Shift(pytest.Item):
    def runtest(self) -> None:
        given: dict[str, Any] = self.config.workerinput  # type: ignore[attr-defined]
        settings = Settings.from_line(given["settings"])
        if (here := installed_versions()) != settings.versions:
            problem = f"it has {here}, and the campaign {settings.versions}. Install the same"
            pytest.fail(problem, pytrace=False)
        on_stop(interrupt)  # A signal to the whole group must not leave the checker running.
        checker = Checker(probed=settings.probed)
        jobs: SimpleQueue[str | None] = SimpleQueue()

        def receive(job: str | None) -> None:
            jobs.put(job)
            if job is None:
                checker.cancel()

        try:
            given["jobs"].setcallback(receive, endmarker=None)
            self._work(settings, checker, jobs)
        except CancelledError:
            pass
        finally:
            checker.close()

    def _work(self, settings: Settings, checker: Checker, jobs: "SimpleQueue[str | None]") -> None:
        # These load while the checker starts, and never in the controller.
        from hypothesis.configuration import set_hypothesis_home_dir

        # Hypothesis does without a cache that it cannot write, and a killed worker leaves none.
        set_hypothesis_home_dir(os.devnull)
        from fuzz.campaign.jobs import Bench

        bench = Bench(settings, checker)
        checker.wait_until_ready()
        self._send(Result())
        for job in iter(jobs.get, None):
            for result in bench.do(Job.from_line(job)):
                self._send(result)

    def _send(self, result: Result) -> None:
        carried = [(RESULT, result.line())]
        report = pytest.TestReport(
            self.nodeid, self.location, {}, "passed", None, "call", user_properties=carried
        )
        self.ihook.pytest_runtest_logreport(report=report)

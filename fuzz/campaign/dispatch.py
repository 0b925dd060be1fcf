"""Which job comes next, and what the finished ones came to."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from time import monotonic
from typing import TYPE_CHECKING

from fuzz.campaign.messages import FATAL, Draw, Job, Result
from fuzz.campaign.tally import Tally, case_tally, earliest
from fuzz.findings.finding import Kind, Signature
from planner.errors import InvariantError

if TYPE_CHECKING:
    from fuzz.campaign.guide import Guide

_FIRST_SECONDS = 1
"""The first case gets at least this long, however long the workers took to start."""


@dataclass
class Dispatcher:
    case_numbers: Iterator[int]
    time_budget: float | None
    shrink_time: float
    guide: "Guide | None" = None
    tally: Tally = field(default_factory=Tally)
    """It is replaced whole, so that it is valid wherever Ctrl-C lands."""
    running: dict[str, Job] = field(default_factory=dict)
    """By worker."""
    out_of_time: bool = False
    started: float = field(default_factory=monotonic)
    _returned: list[Job] = field(default_factory=list)
    _shrunk: set[Signature] = field(default_factory=set)
    _origins: dict[tuple[Signature, int], Draw] = field(default_factory=dict)
    _begun: bool = False

    def assign(self, worker: str) -> Job | None:
        """None means that there is no job now. A running one may yet lead to another."""
        job = self._returned.pop() if self._returned else self._shrinking() or self._new_case()
        if job:
            self.running[worker] = job
        return job

    def finish(self, worker: str, result: Result) -> None:
        if (job := self.running.get(worker)) is None:
            return
        if not result.interim:
            del self.running[worker]
        if job.finding or result.interim:
            self.tally += Tally(findings=earliest(result.findings))
            return
        self.out_of_time |= self._seconds_left() <= 0
        self.tally += case_tally(result)
        for tried in result.tried:
            for signature in tried.failed:
                self._origins.setdefault((signature, job.case_number), tried.draw)
        if self.guide:
            self.guide.learn(job.case_number, result.tried)

    def take_back(self, worker: str) -> None:
        """A lost worker's case goes to another. A finding that it was shrinking stays as it is."""
        if (job := self.running.pop(worker, None)) is None or job.finding:
            return
        if job.workers_lost == FATAL:
            raise InvariantError("the fuzzer", f"no worker can draw case {job.case_number}")
        self._returned.append(job.model_copy(update={"workers_lost": job.workers_lost + 1}))

    def _shrinking(self) -> Job | None:
        """A finding waits for all earlier cases, since one of them may yet take its place."""
        trying = [job.case_number for job in self.running.values() if not job.finding]
        for signature, finding in self.tally.findings.items():
            # Each step in shrinking a hang would take the whole timeout.
            wanted = self.shrink_time and finding.failure.kind is not Kind.HUNG
            settled = all(number > finding.case_number for number in trying)
            if wanted and settled and signature not in self._shrunk:
                self._shrunk.add(signature)
                number = finding.case_number
                origin = self._origins.get((signature, number))
                draws = (origin,) if origin else ()
                return Job(
                    case_number=number, finding=finding, draws=draws, seconds=self.shrink_time
                )
        return None

    def _new_case(self) -> Job | None:
        if (number := next(self.case_numbers, None)) is None:
            return None
        left = self._seconds_left() if self._begun else max(self._seconds_left(), _FIRST_SECONDS)
        self._begun = True
        if left <= 0:
            self.out_of_time = True
            return None
        draws = self.guide.draws(number) if self.guide else None
        return Job(case_number=number, draws=draws, seconds=left)

    def _seconds_left(self) -> float:
        return inf if self.time_budget is None else self.started + self.time_budget - monotonic()

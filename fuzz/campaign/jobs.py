"""The two jobs of a worker: try a case, and shrink a finding."""

import json
from dataclasses import dataclass
from time import monotonic

from fuzz.campaign.checks import Check, Checker, Request, Status
from fuzz.campaign.drawing import StopShrinking, draw, shrink
from fuzz.campaign.messages import FATAL, Job, Result
from fuzz.campaign.parts import parts
from fuzz.campaign.settings import Settings
from fuzz.case import Case
from fuzz.findings.evidence import with_workload
from fuzz.findings.finding import Failure, Finding, Kind


@dataclass(frozen=True, slots=True)
class Bench:
    settings: Settings
    checker: Checker

    def do(self, job: Job) -> Result:
        if job.finding:
            return Result(findings=(self._shrunk(job.finding, job.seconds),))
        deadline, checks, findings = monotonic() + job.seconds, list[Check](), list[Finding]()
        for part in parts(self.settings, job.case_number):
            case = draw(part.strategy, self.settings.seed, part.number)
            request = Request(
                case=case.to_json(),
                relations=part.relations,
                conditions=self.settings.conditions,
                seconds=deadline - monotonic(),
            )
            made = [self._fatal()] if job.workers_lost == FATAL else self.checker.checks(request)
            checks += (check.model_copy(update={"failure": None}) for check in made)
            failures = (check.failure for check in made if check.failure)
            findings += (self._finding(job.case_number, case, f, shrunk=False) for f in failures)
            if job.workers_lost == FATAL or monotonic() >= deadline:
                break
        return Result(checks=tuple(checks), findings=tuple(findings))

    def _fatal(self) -> Check:
        failure = Failure(
            relation=self.settings.relations[0],
            kind=Kind.DIED,
            reason=f"{FATAL} workers were lost on one case",
            detail="A whole worker ended each time, as when a machine runs out of memory. Which "
            "relation was running is not known, so this is counted against the first. It may have "
            "been in a near-miss workload, which only the case's seed and number bring back.",
        )
        return Check(relation=failure.relation, status=Status.CRASHED, failure=failure)

    def _shrunk(self, finding: Finding, seconds: float) -> Finding:
        """The smallest case seen to fail with the same signature, or the finding as it was."""
        deadline = monotonic() + seconds
        seen: dict[str, bool] = {}
        failing: list[tuple[Case, Failure]] = []

        def still_fails(case: Case) -> bool:
            if (left := deadline - monotonic()) <= 0:
                raise StopShrinking
            if (key := json.dumps(case.to_json())) not in seen:
                failure = self._failure(finding, case, left)
                seen[key] = bool(failure and failure.signature == finding.failure.signature)
                if failure and seen[key]:
                    failing.append((case, failure))
            return seen[key]

        for part in parts(self.settings, finding.case_number):
            if draw(part.strategy, finding.seed, part.number) == Case.from_json(finding.case):
                shrink(part.strategy, finding.seed, part.number, still_fails)
                break
        if not failing:
            return finding
        case, failure = failing[-1]
        return self._finding(finding.case_number, case, failure, shrunk=True)

    def _failure(self, finding: Finding, case: Case, seconds: float) -> Failure | None:
        timeout = min(seconds + 1, finding.conditions.timeout)
        request = Request(
            case=case.to_json(),
            relations=(finding.failure.relation,),
            conditions=finding.conditions.model_copy(update={"timeout": timeout}),
        )
        return self.checker.checks(request)[0].failure

    def _finding(self, number: int, case: Case, failure: Failure, *, shrunk: bool) -> Finding:
        return Finding(
            seed=self.settings.seed,
            case_number=number,
            conditions=self.settings.conditions,
            failure=with_workload(failure, case),
            case=case.to_json(),
            shrunk=shrunk,
        )

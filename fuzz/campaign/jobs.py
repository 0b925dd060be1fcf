"""The two jobs of a worker: try a case, and shrink a finding."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from time import monotonic

from fuzz.campaign.checks import Check, Checker, Request, Status
from fuzz.campaign.drawing import StopShrinking, shrink
from fuzz.campaign.messages import FATAL, Draw, Job, Result, Tried
from fuzz.campaign.parts import Source, draws, sources
from fuzz.campaign.settings import Settings
from fuzz.case import UNDRAWN, Case
from fuzz.findings.evidence import with_workload
from fuzz.findings.finding import Failure, Finding, Kind
from fuzz.witnesses import WITNESSES

_TRIES = 8
"""At a case in which the rule in focus fires."""


class Bench:
    def __init__(self, settings: Settings, checker: Checker) -> None:
        self.settings, self.checker = settings, checker

    @cached_property
    def _sources(self) -> dict[str, Source]:
        return sources(self.settings)

    def do(self, job: Job) -> Iterator[Result]:
        """All but the last are interim."""
        if job.finding:
            yield Result(findings=(self._shrunk(job.finding, job.draws or (), job.seconds),))
            return
        number, deadline = job.case_number, monotonic() + job.seconds
        checks, findings, tried = list[Check](), list[Finding](), list[Tried]()
        for wanted in job.draws or draws(self._sources, number):
            started = monotonic()
            draw, case, relations = self._chosen(wanted)
            relations = relations[:1] if UNDRAWN in case.extra else relations
            request = self._request(case, relations, seconds=deadline - monotonic())
            made = [self._fatal()] if job.workers_lost == FATAL else self.checker.checks(request)
            checks += (check.model_copy(update={"failure": None, "reached": ()}) for check in made)
            failures = [check.failure for check in made if check.failure]
            if found := tuple(self._finding(number, case, f, shrunk=False) for f in failures):
                findings += found
                yield Result(findings=found, interim=True)
            last = job.workers_lost == FATAL or monotonic() >= deadline
            tried.append(
                Tried(
                    draw=draw,
                    seconds=monotonic() - started,
                    reached=tuple(feature for check in made for feature in check.reached),
                    failed=tuple(failure.signature for failure in failures),
                    whole=not last and len(made) == len(relations),
                )
            )
            if last:
                break
        yield Result(checks=tuple(checks), findings=tuple(findings), tried=tuple(tried))

    def _chosen(self, draw: Draw) -> tuple[Draw, Case, Sequence[str]]:
        """A case in which the rule in focus does not fire is drawn again. If it never does, the
        rule may be at fault, so its witnesses still get the last."""
        focus, source = self.settings.focus, self._sources[draw.generator]
        relations = source.relations
        if not (focus and focus.rule) or draw.topic or draw.prefix:
            return *source.case(draw), relations
        for turn in range(draw.turn * _TRIES, (draw.turn + 1) * _TRIES):
            chosen, case = source.case(draw.model_copy(update={"turn": turn}))
            if self.checker.fires(focus.rule, self._request(case, ())):
                return chosen, case, relations
        own = {witness.name for witness in WITNESSES if witness.rule == focus.rule}
        return chosen, case, [name for name in relations if name in own]

    def _request(self, case: Case, relations: Sequence[str], **more: float) -> Request:
        given = {"case": case.to_json(), "conditions": self.settings.conditions}
        return Request.model_validate(given | {"relations": relations} | more)

    def _fatal(self) -> Check:
        failure = Failure(
            relation=self.settings.relations[0],
            kind=Kind.DIED,
            reason=f"{FATAL} workers were lost on one case",
            detail="A whole worker ended each time, as when a machine runs out of memory. Which "
            "relation was running is not known, so this is counted against the first. It may have "
            "been in a later draw, which only the case's seed and number bring back.",
        )
        return Check(relation=failure.relation, status=Status.CRASHED, failure=failure)

    def _shrunk(self, finding: Finding, origins: Sequence[Draw], seconds: float) -> Finding:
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

        for draw in () if UNDRAWN in Case.from_json(finding.case).extra else origins[:1]:
            strategy = self._sources[draw.generator].strategy(draw)
            shrink(strategy, bytes.fromhex(draw.prefix), still_fails)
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

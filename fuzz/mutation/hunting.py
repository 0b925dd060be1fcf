"""One mutant's campaign, on one worker, up to its first finding.

Cases are drawn in this process, by the unmutated source, and only the checker runs the mutant.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path
from threading import Event
from time import monotonic

from fuzz.campaign.checks import CancelledError, Checker, NotStartedError, Request
from fuzz.campaign.corpus import Corpus, Entry
from fuzz.campaign.focus import focus_on
from fuzz.campaign.guide import Guide
from fuzz.campaign.jobs import Bench
from fuzz.campaign.messages import Job
from fuzz.campaign.settings import Focus, Settings
from fuzz.findings.finding import Conditions, Finding
from fuzz.mutation.mutants import Mutant
from fuzz.mutation.scores import Hunt, Method, Reach

CONDITIONS = Conditions(disabled_rules=(), tolerance=1e-3, timeout=30)
_UNMUTATED_TRIES = 2
"""Some sketches are random, so a failure may come and go."""


@dataclass
class Hunter:
    """Several threads may hunt at once."""

    method: Method
    unmutated: Path
    entries: Mapping[str, Entry]
    stop: Event = field(default_factory=Event)
    _running: set[Checker] = field(default_factory=set)

    def hunt(self, mutant: Mutant, root: Path) -> Hunt:
        """The mutant is already planted in `root`."""
        method, (stored_at, focus) = self.method, _focuses(mutant)
        settings = Settings(
            seed=method.seed,
            relations=method.relations,
            conditions=CONDITIONS,
            language=None,
            seed_queries=(),
            versions={},
            focus=focus if method.aimed else None,
        )
        guide = None
        if method.aimed or method.corpus:
            corpus = Corpus(entries=dict(self.entries))
            guide = Guide(settings, corpus, stored_at if method.aimed else None)
        started, checks, ignored = monotonic(), 0, 0
        reach = Reach.NEVER if focus.probes else Reach.ON_IMPORT

        def ended(finding: str | None, seconds: float) -> Hunt:
            found = Reach.REACHED if finding and reach is Reach.NEVER else reach
            return Hunt(
                finding=finding,
                seconds=round(seconds, 1),
                checks=checks,
                reach=found,
                ignored=ignored,
            )

        with ExitStack() as stack:
            bench = Bench(settings, stack.enter_context(self._checker(root, probed=True)))
            control: Checker | None = None
            try:
                bench.checker.wait_until_ready()
            except NotStartedError as error:
                stack.enter_context(self._checker(self.unmutated)).wait_until_ready()
                cause = error.problem.strip().rpartition("\n")[2]
                return ended(f"the planner does not import: {cause}", monotonic() - started)
            for number in islice(count(1), method.cases):
                if (left := started + method.time_budget - monotonic()) <= 0:
                    break
                draws = guide.draws(number) if guide else None
                for result in bench.do(Job(case_number=number, draws=draws, seconds=left)):
                    checks += sum(check.status is not None for check in result.checks)
                    if any(not set(focus.probes).isdisjoint(t.reached) for t in result.tried):
                        reach = Reach.REACHED
                    for finding in result.findings if result.interim else ():
                        spent = monotonic() - started
                        control = control or stack.enter_context(self._checker(self.unmutated))
                        if not _fails(control, finding):
                            return ended(finding.failure.headline, spent)
                        ignored, started = ignored + 1, monotonic() - spent
                if guide:
                    guide.learn(number, result.tried)
            return ended(None, monotonic() - started)

    def cancel(self) -> None:
        self.stop.set()
        for checker in self._running.copy():
            checker.cancel()

    @contextmanager
    def _checker(self, root: Path, *, probed: bool = False) -> Iterator[Checker]:
        with closing(Checker(probed=probed, root=root)) as checker:
            self._running.add(checker)
            try:
                if self.stop.is_set():
                    raise CancelledError
                yield checker
            finally:
                self._running.remove(checker)


def _focuses(mutant: Mutant) -> tuple[Focus, Focus]:
    """In the source as it was, and in the mutant."""
    paths = tuple(edit.path for edit in mutant.edits)
    before, after = zip(*(edit.probes() for edit in mutant.edits), strict=True)
    return focus_on("", paths, set().union(*before)), focus_on("", paths, set().union(*after))


def _fails(checker: Checker, finding: Finding) -> bool:
    relations = (finding.failure.relation,)
    request = Request(case=finding.case, relations=relations, conditions=finding.conditions)
    return any(checker.checks(request)[0].failure for _ in range(_UNMUTATED_TRIES))

"""One case under test, with the plans that its checks have needed so far."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from random import Random

from fuzz.case import Case, Chooser, Document
from fuzz.engines import Handle, RealEngine, started
from fuzz.relations.plan_shapes import plan_shapes
from planner.checking.engines import EngineUnavailableError
from planner.importers import load_document
from planner.importers.lowering import Lowered
from planner.ir.options import Stage
from planner.ir.plan import Plan
from planner.ir.workload import Workload
from planner.optimizer.memo.memo import AS_WRITTEN
from planner.optimizer.physical.space import Space
from planner.optimizer.pipeline import Planner, PlanResult
from planner.optimizer.selection.select import Selected

TIME_LIMIT = 5.0
"""For one solve, in seconds. A case that needs more is inconclusive, and does not hang."""
_LEVER = 100
_TIES = 1e-6
"""The search takes costs that are this close for a tie, whatever the tolerance."""


@dataclass(frozen=True, slots=True)
class Run:
    """A workload, planned."""

    document: Document
    planning: PlanResult

    @property
    def selected(self) -> Selected | None:
        assert self.planning.outcome
        return self.planning.outcome.selected

    @property
    def space(self) -> Space:
        assert self.planning.space
        return self.planning.space

    @property
    def plan(self) -> Plan | None:
        return self.selected.plan if self.selected else None

    @property
    def cost(self) -> float:
        """Having no plan is costlier than any plan."""
        return self.selected.cost if self.selected else inf

    @property
    def optimal(self) -> bool:
        return self.selected is None or self.selected.found.optimal

    @property
    def rules_fired(self) -> set[str]:
        memos = self.planning.memos
        return {candidate.origin for memo in memos for candidate in memo.candidates()} - {
            AS_WRITTEN
        }

    @property
    def rules_selected(self) -> set[str]:
        numbers = self.selected.found.selection.reached() if self.selected else []
        logical = [self.space.candidates[number].logical for number in numbers]
        # A fused heap is `fuse`'s candidate, and its family's work too.
        families = {
            candidate.computation.size.family for candidate in logical if candidate.computation.size
        }
        return ({candidate.origin for candidate in logical} | families) - {AS_WRITTEN}


class Trial:
    """Costs that differ by no more than `tolerance`, as a share, are equal."""

    def __init__(
        self, case: Case, disabled_rules: Sequence[str] = (), tolerance: float = 1e-3
    ) -> None:
        self.case = case
        self.disabled_rules = tuple(disabled_rules)
        self.tolerance = tolerance
        self._runs: dict[tuple[str, tuple[str, ...]], Run] = {}
        self._unsearched: list[Run] = []
        self._lowered: Lowered = {}
        self._fired: set[str] = set()
        self._selected: set[str] = set()
        self.unplannable: dict[Exception, Document] = {}
        """The workload on which the planner raised each. A relation may have derived it."""
        self.engines: dict[str, str] = {}
        """Each that was asked for, with why it is absent, or else nothing."""

    def engine(self, engine: RealEngine[Handle]) -> Handle | None:
        """None if it is absent. It still holds what earlier cases left in it."""
        handle = started(engine)
        if isinstance(handle, EngineUnavailableError):
            self.engines[engine.name] = str(handle)
            return None
        self.engines[engine.name] = ""
        return handle

    def load(self, document: Document) -> Workload:
        """The workloads of one case have most of their texts in common."""
        return load_document(document, lowered=self._lowered)

    def chooser(self) -> Chooser:
        return Chooser(self.case.choices)

    def chance(self) -> Random:
        """For a check that makes more choices than the case has. They follow from the case's."""
        return Random(repr(self.case.choices))

    @cached_property
    def workload(self) -> Workload:
        return self.load(self.case.workload)

    @cached_property
    def space(self) -> Space:
        """Stage 2 of the case's workload, with no search if none has been needed."""
        if (run := self._runs.get((json.dumps(self.case.workload), self.disabled_rules))) is None:
            planner = Planner(disabled_rules=self.disabled_rules)
            run = Run(self.case.workload, planner.run_stages(self.workload, Stage.STAGE2))
            self._unsearched.append(run)
            self._fired |= run.rules_fired
        return run.space

    @property
    def original(self) -> Run:
        return self.run(self.case.workload)

    def run(self, document: Document, also_disabled: Sequence[str] = ()) -> Run:
        disabled = (*self.disabled_rules, *also_disabled)
        key = json.dumps(document), disabled
        if key not in self._runs:
            planner = Planner(disabled_rules=disabled, time_limit=TIME_LIMIT)
            workload = self.workload if document is self.case.workload else self.load(document)
            if workload.facts == self.workload.facts:  # They then share one estimator.
                workload = replace(workload, facts=self.workload.facts)
            try:
                run = self._runs[key] = Run(document, planner.run_stages(workload))
            except Exception as error:
                self.unplannable[error] = document
                raise
            self._fired |= run.rules_fired
            self._selected |= run.rules_selected
        return self._runs[key]

    def exceeds(self, cost: float, limit: float, sunk: float = 0.0) -> bool:
        return cost > self.allowed(limit, sunk)

    def allowed(self, limit: float, sunk: float = 0.0) -> float:
        """The most that counts as equal to `limit`. A `sunk` part of it would hide a miss in the
        little that is added, so the excess is then held to 100 tolerances of that, or 1/100 of one
        of the whole if that is more."""
        share = min(limit, max(_LEVER * (limit - sunk), limit / _LEVER))
        return limit + max(self.tolerance * share, _TIES * limit)

    @property
    def shapes(self) -> set[str]:
        """Of the plans made and the reuse offered so far."""
        runs = (*self._runs.values(), *self._unsearched)
        return {shape for run in runs for shape in plan_shapes(run.planning)}

    @property
    def rules_fired(self) -> frozenset[str]:
        """The rules that added a candidate to any memo so far."""
        return frozenset(self._fired)

    @property
    def rules_selected(self) -> frozenset[str]:
        """The rules with a candidate in any plan selected so far."""
        return frozenset(self._selected)

"""What it takes to get a wrong answer again, so that a finding can say where it arose."""

from dataclasses import dataclass

from planner.checking.answers import check
from planner.compile.split import compile_plan
from planner.ir.plan import Plan
from planner.runtime.answer import Answer
from planner.runtime.samples import Samples
from planner.runtime.tables.database import Database


@dataclass(frozen=True, slots=True)
class WrongAnswer:
    """A plan, and a run in which it is wrong."""

    plan: Plan
    samples: Samples
    tables: Database | None
    start: int
    end: int
    expected: Answer | None = None
    """The right answer, where the oracle is not the baseline."""

    def query_unlike_baseline(self) -> str | None:
        """The first whose answers are not the baseline's, within the plan's guarantee."""
        checks = check(compile_plan(self.plan), self.samples, self.start, self.end, self.tables)
        return next((outcome.query for outcome in checks if outcome.breached), None)

"""What blame can say, with its evidence."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from fuzz.findings.record import Record
from planner.documents.logical import logical_properties, result_text
from planner.ir.plan import Computation
from planner.report.markdown import span

_WIDTH = 120


class Step(Record):
    """A candidate, or a plan's node."""

    group: str
    """What it computes."""
    operator: str
    """With any sketch size and window layout."""
    inputs: tuple[str, ...]

    @staticmethod
    def of(computation: Computation) -> "Step":
        properties = logical_properties(computation)
        marks = {"θ": properties["parameters"], "ω": properties["window_layout"]}
        shown = (f" {mark}={value}" for mark, value in marks.items() if value)
        return Step(
            group=result_text(computation.result),
            operator=computation.operator.describe() + "".join(shown),
            inputs=tuple(map(result_text, computation.operands)),
        )

    @property
    def how(self) -> str:
        inputs = " and ".join(span(group, _WIDTH) for group in self.inputs)
        return span(self.operator, _WIDTH) + (f" over {inputs}" if inputs else "")

    def __str__(self) -> str:
        return f"{self.how}, for the group {span(self.group, _WIDTH)}"


class NeverOffered(Record):
    verdict: Literal["never_offered"] = "never_offered"
    stage: str
    candidate: Step | None
    """None where the cheaper plan is of a workload with other names."""
    rule: str | None
    """The one that should have offered it, where that is known."""
    switched_off: bool = False

    def __str__(self) -> str:
        who = f"the rule {span(self.rule)}" if self.rule else self.stage
        what = self.candidate or "all that it offers the equal workload"
        return f"{who} {'is switched off, and ' * self.switched_off}did not offer {what}"


class Pruned(Record):
    verdict: Literal["pruned"] = "pruned"
    stage: str
    candidate: Step | None
    reason: str
    detail: str = ""
    dominated_by: Step | None = None

    def __str__(self) -> str:
        detail = f" ({span(self.detail)})" if self.detail else ""
        winner = self.dominated_by
        other = "a variant of itself" if winner == self.candidate else winner and winner.how
        what = self.candidate or "more than it does of the equal workload"
        by = f" by {other}" if winner else ""
        return f"{self.stage} dropped {what}, as {span(self.reason)}{by}{detail}"


class Outbid(Record):
    verdict: Literal["outbid"] = "outbid"
    stage: Literal["stage3"] = "stage3"
    selected_cost: float | None
    """None where no plan was selected."""
    witness_cost: float

    def __str__(self) -> str:
        cost = self.selected_cost
        found = "found no plan" if cost is None else f"selected a plan that costs {cost:.6g}"
        return f"stage3 {found}, though one on offer costs {self.witness_cost:.6g} (modelled)"


class WrongResult(Record):
    verdict: Literal["wrong_answer"] = "wrong_answer"
    rules: tuple[str, ...] = ()
    """The fewest that the wrong answer needs. That of `node` is the first."""
    node: Step | None = None
    """The first whose output differs, though its inputs are right."""
    note: str = ""
    """In place of the others, where no plan is wrong beside its baseline."""

    def __str__(self) -> str:
        if self.node is None:
            return span(self.note)
        first, *others = [*map(span, self.rules)] or ["no rule"]
        needed = f" (with {', '.join(others)})" if others else ""
        return f"caused by {first}{needed}; the first output that differs is of {self.node}"


Blame: TypeAlias = Annotated[
    NeverOffered | Pruned | Outbid | WrongResult, Field(discriminator="verdict")
]

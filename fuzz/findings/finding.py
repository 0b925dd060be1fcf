"""A failed check, and the case that shows it."""

from enum import StrEnum
from typing import Annotated, Any

from pydantic import Field

from fuzz.findings.blame.verdicts import Blame
from fuzz.findings.record import Record

RelationName = Annotated[str, Field(pattern=r"^[\w-]+$")]
"""It becomes part of a folder's name."""

Signature = tuple[str, ...]


class Kind(StrEnum):
    VIOLATED = "violated"
    RAISED = "raised"
    HUNG = "hung"
    DIED = "died"


class Conditions(Record):
    """What a check depends on, besides its case."""

    disabled_rules: tuple[str, ...]
    tolerance: float = Field(ge=0)
    timeout: float = Field(gt=0)
    """In seconds."""


class Failure(Record):
    relation: RelationName
    kind: Kind
    reason: str
    """Short, and the same for every case that shows this fault."""
    detail: str
    costs: dict[str, float | None] = Field(default_factory=dict)
    """Of each plan compared, by name. A plan that cannot be costed has None."""
    blame: Blame | None = None
    """A crash has none, unless it is the refusal of an unsound candidate."""
    attachments: dict[str, str] = Field(default_factory=dict)
    """The workloads, the plans, their page and the corpus case, by file name."""

    @property
    def signature(self) -> Signature:
        """One exception in the planner is one fault, whichever relations run into it."""
        reason = self.reason.replace(" is dearer", " is costlier")  # as older findings word it
        return (self.kind, reason, "" if self.kind is Kind.RAISED else self.relation)

    @property
    def headline(self) -> str:
        return f"{self.relation} {self.kind}: {self.reason}"


class Finding(Record):
    seed: int
    case_number: int
    """The first case of the campaign that failed in this way."""
    conditions: Conditions
    failure: Failure
    case: Any
    """As `Case.to_json` gives it."""
    shrunk: bool = False

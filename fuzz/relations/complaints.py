"""For a relation that checks many things in turn, and needs no plan as evidence."""

from collections.abc import Iterable
from typing import TypeAlias

from fuzz.relations.relation import HOLDS, Outcome, Verdict

Complaint: TypeAlias = tuple[str, str]
"""The reason and the detail of a violation."""


def first_complaint(complaints: Iterable[Complaint]) -> Outcome:
    for reason, detail in complaints:
        return Outcome(Verdict.VIOLATED, reason, detail)
    return HOLDS

"""A query and a reformatted copy lower to the same groups, whether or not they would share."""

from fuzz.relations.comparison import refuted
from fuzz.relations.editing import with_queries
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.respelled import reformatted
from fuzz.relations.trial import Trial
from planner.ir.expr import Expr, ValueType


def _check(trial: Trial) -> Outcome | None:
    document, workload = trial.case.workload, trial.workload
    pairs = zip(document["queries"], workload.queries, strict=True)
    others = trial.load(with_queries(document, (reformatted(*e, workload) for e in pairs)))
    for query, other in zip(workload.queries, others.queries, strict=True):
        if _groups(query.expr) != _groups(other.expr):
            detail = f"`{query.text}` and `{other.text}` do not lower alike."
            return refuted(trial, "two spellings are two groups", detail)
    return HOLDS


def _groups(root: Expr) -> set[Expr]:
    """What is left of a SQL query above its aggregates keeps its text."""
    return set(root.inputs) if root.type is ValueType.TABLE else {root}


SPELLED_ALIKE = Relation(
    "spelled-alike", "Formatting does not change a query's groups.", _check, searches=False
)

"""A workload is a set of queries."""

from fuzz.relations.comparison import scales
from fuzz.relations.editing import with_queries
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Trial


def _check(trial: Trial) -> Outcome | None:
    document = trial.case.workload
    if len(document["queries"]) < 2:
        return None
    return scales(trial, "reordered", with_queries(document, reversed(document["queries"])))


REORDERED = Relation("reordered", "The order of queries does not change the cost.", _check)

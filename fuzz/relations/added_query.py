"""A plan for more queries, less the nodes that only one of them reads, is a plan for the rest."""

from fuzz.relations.comparison import no_costlier
from fuzz.relations.editing import with_queries
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Trial


def _check(trial: Trial) -> Outcome | None:
    document = trial.case.workload
    if len(document["queries"]) < 2:
        return None
    _, *rest = trial.chooser().rotated(document["queries"])
    fewer = trial.run(with_queries(document, rest))
    return no_costlier(trial, "fewer-queries", fewer, {"original": trial.original})


ADDED_QUERY = Relation("added-query", "One more query never makes a workload cheaper.", _check)

"""Queries on different datasources can share nothing, however alike they are."""

from fuzz.relations.comparison import scales
from fuzz.relations.editing import with_queries
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Trial


def _check(trial: Trial) -> Outcome | None:
    document = trial.case.workload
    copies = [
        {**query, "id": f"{query['id']}-copy", "datasource": f"{query.get('datasource', '')}copy"}
        for query in document["queries"]
    ]
    return scales(trial, "doubled", with_queries(document, document["queries"] + copies), 2)


DISJOINT_COPY = Relation("disjoint-copy", "A copy on another datasource doubles the cost.", _check)

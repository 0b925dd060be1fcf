"""Some queries are written another way, and must still share with the rest.

That covers the order of matchers and labels, `{__name__="x"}`, parentheses, the place and case of
`by`, the units of durations, and a phase that is one interval later.
"""

from fuzz.relations.comparison import scales
from fuzz.relations.editing import with_queries
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Trial
from fuzz.witnesses.writing import UNUSUAL, query_keys


def _check(trial: Trial) -> Outcome | None:
    document = trial.case.workload
    pairs = zip(document["queries"], trial.original.planning.workload.queries, strict=True)
    first = trial.chooser()(range(len(document["queries"])))
    queries = (
        entry if (n - first) % 2 else query_keys(q.id, q.expr, q.schedule, q.target, UNUSUAL)
        for n, (entry, q) in enumerate(pairs)
    )
    return scales(trial, "respelled", with_queries(document, queries))


RESPELLED = Relation("respelled", "Spelling does not change the cost.", _check)

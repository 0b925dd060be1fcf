"""Two plans side by side are a plan for both workloads."""

from fuzz.relations.comparison import no_costlier
from fuzz.relations.editing import with_queries
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Trial


def _check(trial: Trial) -> Outcome | None:
    document, choose = trial.case.workload, trial.chooser()
    if len(document["queries"]) < 2:
        return None
    queries = choose.rotated(document["queries"])
    cut = choose(range(1, len(queries)))
    parts = {"first-part": queries[:cut], "second-part": queries[cut:]}
    runs = {name: trial.run(with_queries(document, part)) for name, part in parts.items()}
    return no_costlier(trial, "joint", trial.original, runs)


JOINT_VS_SEPARATE = Relation(
    "joint-vs-separate", "Planning queries together is never costlier than apart.", _check
)

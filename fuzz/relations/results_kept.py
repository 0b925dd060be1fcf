"""Letting query-time results outlive their evaluation only adds plans."""

from fuzz.relations.comparison import no_costlier
from fuzz.relations.editing import with_deployment
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Trial


def _check(trial: Trial) -> Outcome | None:
    kept, dropped = (
        trial.run(with_deployment(trial.case.workload, keep_results=keep)) for keep in (True, False)
    )
    return no_costlier(trial, "results-kept", kept, {"results-dropped": dropped})


RESULTS_KEPT = Relation(
    "results-kept", "A workload is never costlier where results may be kept.", _check
)

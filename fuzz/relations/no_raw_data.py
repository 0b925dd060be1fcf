"""Taking raw data away only removes plans."""

from fuzz.relations.comparison import no_costlier
from fuzz.relations.editing import with_deployment
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Trial


def _check(trial: Trial) -> Outcome | None:
    with_raw, without = (
        trial.run(with_deployment(trial.case.workload, raw_retained=retained))
        for retained in (True, False)
    )
    return no_costlier(trial, "with-raw-data", with_raw, {"without-raw-data": without})


NO_RAW_DATA = Relation("no-raw-data", "A workload is never cheaper without raw data.", _check)

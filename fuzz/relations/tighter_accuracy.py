"""A plan that meets a tighter target meets the looser one too."""

from dataclasses import replace

from fuzz.relations.comparison import no_costlier
from fuzz.relations.editing import with_queries
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Run, Trial
from fuzz.witnesses.writing import query_keys
from planner.ir.target import ErrorKind, Scope, Target


def _check(trial: Trial) -> Outcome | None:
    choose, original = trial.chooser(), trial.original
    query = choose(original.planning.workload.queries)

    def asking(target: Target | None) -> Run:
        queries = (
            query_keys(query.id, entry, query.schedule, target)
            if entry["id"] == query.id
            else entry
            for entry in original.document["queries"]
        )
        return trial.run(with_queries(original.document, queries))

    if (target := query.target) is None:
        looser = asking(Target(choose((0.01, 0.1)), metric=choose((None, ErrorKind.FREQUENCY))))
        return no_costlier(trial, "looser", looser, {"tighter": original})
    tighter = (
        replace(target, max_error=target.max_error / 2),
        None,
        replace(target, failure_probability=target.failure_probability / 100),
        replace(target, scope=Scope.WHOLE_RESULT),
        replace(
            target,
            metric=target.metric or choose([m for m in ErrorKind if m is not ErrorKind.FREQUENCY]),
        ),
    )
    return no_costlier(trial, "looser", original, {"tighter": asking(choose(tighter))})


TIGHTER_ACCURACY = Relation("tighter-accuracy", "A tighter target is never cheaper.", _check)

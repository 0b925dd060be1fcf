"""`planner serve` gives each request the reply that its upstream gives."""

from dataclasses import replace

from fuzz.relations.relation import HOLDS, Outcome, Relation, Verdict
from fuzz.relations.servers import PROMETHEUS, VICTORIA_METRICS
from fuzz.relations.trial import Trial
from planner.runtime.samples import Samples


def _check(trial: Trial) -> Outcome | None:
    engine = {"prometheus": PROMETHEUS, "victoria-metrics": VICTORIA_METRICS}
    if (shared := trial.engine(engine[trial.case.extra["server"]])) is None:
        return None
    from fuzz.relations.served_session import play  # It loads an HTTP server and a client.

    data = shared.load(Samples.empty())
    tally = play(trial.case, data.server, data.prefix)
    outcome = Outcome(Verdict.VIOLATED, *tally.fault) if tally.fault else HOLDS
    return replace(outcome, compared=tally.planned, nonempty=tally.nonempty)


SERVED = Relation(
    "served",
    "Through `planner serve`, requests at irregular times get the server's own replies.",
    _check,
    generators=("requests",),
)

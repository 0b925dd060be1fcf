"""A real VictoriaMetrics answers what only MetricsQL has.

Much of PromQL means something else there, so it takes only the cases that are drawn for it.
"""

from collections.abc import Iterator

import numpy as np

from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.running import Rehearsal
from fuzz.relations.second_opinion import Question, second_opinion
from fuzz.relations.servers import VICTORIA_METRICS
from fuzz.relations.trial import Trial
from planner.ir.selection import NAME_LABEL
from planner.runtime.answer import Result
from planner.runtime.values import Vector


def _check(trial: Trial) -> Outcome | None:
    if (server := trial.engine(VICTORIA_METRICS)) is None:
        return None
    from planner.checking.servers.replies import result_of

    data = Rehearsal(trial.workload, trial.case.data, evaluations=2)
    loaded = server.load(data.samples)

    def ask(question: Question) -> Iterator[Result]:
        reply = loaded.evaluate(question.query.text, question.frame)
        for series in reply.get("result", ()):
            series["metric"].pop(NAME_LABEL, None)  # It keeps names that Prometheus drops.
        yield result_of(reply, question.query.expr.type, question.frame)

    return second_opinion(trial, "VictoriaMetrics", trial.workload, data, ask, _difference)


def _difference(question: Question) -> str | None:
    ours = question.baseline.result
    if isinstance(ours, Vector) and np.isnan(ours.values[ours.present]).any():
        return "VictoriaMetrics has no NaN"
    return None


VICTORIAMETRICS_AGREES = Relation(
    "victoriametrics-agrees",
    "MetricsQL's own functions give what a real VictoriaMetrics gives.",
    _check,
    searches=False,
    generators=("metricsql",),
)

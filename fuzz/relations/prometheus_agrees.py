"""A real Prometheus answers each query's text, and the text that the planner prints for it."""

from collections.abc import Iterator

from fuzz.relations import prometheus2
from fuzz.relations.editing import with_deployment, with_queries
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.running import Rehearsal
from fuzz.relations.second_opinion import Question, second_opinion
from fuzz.relations.servers import PROMETHEUS
from fuzz.relations.trial import Trial
from planner.checking.answers.enclosure import Enclosure
from planner.frontend.promql.printing import promql
from planner.ir.reads import Read
from planner.runtime.answer import Result
from planner.runtime.samples import Samples
from planner.runtime.timeline import evaluation_frame, evaluation_times


def _check(trial: Trial) -> Outcome | None:
    entries = [entry for entry in trial.case.workload["queries"] if "promql" in entry]
    if not entries or (server := trial.engine(PROMETHEUS)) is None:
        return None
    from planner.checking.servers.replies import result_of

    document = with_queries(trial.case.workload, entries)
    workload = trial.load(with_deployment(document, lookback="5m", evaluation_interval="1m"))
    data, edges = Rehearsal(workload, trial.case.data, evaluations=2), set[int]()
    for query in workload.queries:
        frame = evaluation_frame(
            query.schedule, max(evaluation_times(query.schedule, data.start, data.end))
        )
        times = Enclosure(frame, data.start, lambda *_: Samples.empty())
        edges.update(prometheus2.far_edges(Read(query.expr, query.schedule.demand), times))
    data.samples = prometheus2.off_far_edges(data.samples, edges)
    loaded = server.load(data.samples)

    def ask(question: Question) -> Iterator[Result]:
        if not prometheus2.knows((query := question.query).expr):
            return
        for text in dict.fromkeys(map(prometheus2.in_version_2, (query.text, promql(query.expr)))):
            reply = loaded.evaluate(text, question.frame)
            if reply.get("errorType") == "bad_data":  # `refused-alike` judges that.
                return
            yield result_of(reply, query.expr.type, question.frame)

    return second_opinion(trial, "Prometheus", workload, data, ask, prometheus2.difference)


PROMETHEUS_AGREES = Relation(
    "prometheus-agrees",
    "A PromQL query's answers are those that a real Prometheus gives for its text.",
    _check,
    searches=False,
)

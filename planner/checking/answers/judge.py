"""Pairs a plan's answers with the baseline's, and has each query's checker judge them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial
from itertools import tee, zip_longest

from planner import operators as op
from planner.analysis.selections import selections_in
from planner.cardinality import Estimator
from planner.checking.answers.checker import AnswerChecker
from planner.checking.answers.outcome import QueryCheck
from planner.checking.answers.recorded import Recorded
from planner.checking.answers.tables import TableChecker
from planner.checking.answers.tolerance import contradictions, tolerance_of
from planner.compile.split import CompiledPlan
from planner.ir.expr import ValueType, walk
from planner.ir.plan import Plan
from planner.ir.selection import Selection
from planner.optimizer.accuracy.check import check_accuracy
from planner.runtime.answer import Answer
from planner.runtime.engine import Engine, compile_baseline, run
from planner.runtime.recording.order import RuleOrder
from planner.runtime.samples import Samples
from planner.runtime.tables.database import Database
from planner.runtime.tables.streams import Streams, labels_read


def check(
    compiled: CompiledPlan, samples: Samples, start: int, end: int, tables: Database | None = None
) -> list[QueryCheck]:
    """Run the plan and the baseline, and compare them, in the order of the workload's queries."""
    answers = run(compiled, samples, start, end, tables)
    return judge(compiled.plan, answers, samples, start, end, tables)


def judge(
    plan: Plan,
    answers: Iterable[Answer],
    samples: Samples,
    start: int,
    end: int,
    tables: Database | None = None,
) -> list[QueryCheck]:
    """As `check`, for answers that are said to be the plan's."""
    estimator, verdicts = Estimator.of(plan.workload.facts), check_accuracy(plan)

    baseline = compile_baseline(plan.workload)
    order = RuleOrder(plan.workload)
    answers, copy = tee(answers)
    recorded = Recorded(order, copy)
    expected = Engine(baseline, start, end, tables, written=recorded.written).over(samples)
    labels, streams = labels_read(baseline.plan), tables and Streams(tables)

    @cache
    def select(selection: Selection) -> Samples:
        if selection.rows and streams:
            return streams.samples(selection, labels[selection])
        return samples.selected(selection)

    def seen(query: str, time: int, selection: Selection, after: int, until: int) -> Samples:
        written = recorded.seen(query, time, selection, after, until)
        return Samples.overlay([*written, select(selection).between(after, until)])

    checkers: dict[str, AnswerChecker | TableChecker] = {}
    for query in plan.workload.queries:
        selected = {
            expr: select(expr.operator.selection)
            for expr in walk(query.expr)
            if isinstance(expr.operator, op.Scan)
        }
        verdict = verdicts[query.id]
        notes = list(dict.fromkeys(contradictions(selected, estimator)))
        if verdict.guarantee is None:
            notes.append(f"held to exact answers, as it has no guarantee: {verdict.problem}")
        read = (rule for own in selections_in(query.expr) for rule in order.writers(own))
        notes += [
            f"it reads what {rule} estimates, and its own error comes on top of that"
            for rule in dict.fromkeys(read)
            if (guarantee := verdicts[rule].guarantee) is None or guarantee.error
        ]
        root, sees = plan.roots[query.id], partial(seen, query.id)
        tolerance = partial(tolerance_of, plan, query=query, verdict=verdict, estimator=estimator)
        checker = partial(
            AnswerChecker, selected=sees, estimator=estimator, start=start, notes=notes
        )
        checkers[query.id] = whole = checker(query, tolerance(root))
        if query.expr.type is ValueType.TABLE:
            inputs = zip(query.expr.inputs, plan.nodes[root].inputs, strict=True)
            parts = [checker(replace(query, expr=expr), tolerance(node)) for expr, node in inputs]
            checkers[query.id] = TableChecker(whole, parts)

    # Both come in order of time, so few answers wait for their match.
    waiting: tuple[dict[tuple[str, int], Answer], ...] = ({}, {})
    for pair in zip_longest(answers, expected):
        for side, answer in enumerate(pair):
            if answer is None:
                continue
            recorded.catch_up(answer.time)
            key = answer.query, answer.time
            if key in waiting[side]:
                checkers[answer.query].breach(answer.time, "the plan answers twice")
            waiting[side][key] = answer
            if all(key in each for each in waiting):
                checkers[answer.query].judge(waiting[0].pop(key), waiting[1].pop(key))
    problems = "the plan answers, but the query is not due", "the plan gives no answer"
    for unmatched, problem in zip(waiting, problems, strict=True):
        for query_id, time in unmatched:
            checkers[query_id].breach(time, problem)
    return [each.outcome() for each in checkers.values()]

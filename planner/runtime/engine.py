"""Runs a compiled plan over data, in order of time."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

from planner.compile.split import CompiledPlan, ContextPlan, compile_plan
from planner.errors import InputError
from planner.frontend import QueryError
from planner.frontend.sql.dialects import Dialect
from planner.ir.expr import ValueType
from planner.ir.plan import Plan
from planner.ir.time import SECOND
from planner.ir.workload import Workload
from planner.optimizer.physical.baseline import with_baselines
from planner.runtime.answer import Answer, Result
from planner.runtime.errors import EvaluationError
from planner.runtime.executor import Executor, Output, Runs
from planner.runtime.frame import Frame
from planner.runtime.history import History
from planner.runtime.labels import format_time
from planner.runtime.limits import check_limits
from planner.runtime.maintenance import StoreMaintainer
from planner.runtime.metadata import refuse_unsettled
from planner.runtime.recording.order import RuleOrder
from planner.runtime.recording.waves import Waves, in_waves
from planner.runtime.recording.writer import RuleWriter
from planner.runtime.samples import Samples
from planner.runtime.series_index import SeriesIndex, renewed
from planner.runtime.stores import Store
from planner.runtime.tables.database import Database, connect
from planner.runtime.tables.faults import Faults, UnheldError
from planner.runtime.tables.streams import Streams
from planner.runtime.timeline import evaluation_frame, evaluation_times
from planner.runtime.values import Matrix, Scalar, Table, Tables, Text, Vector

_NEVER = 1 << 62


def run(
    compiled: CompiledPlan,
    data: Samples | Iterable[Samples],
    start: int,
    end: int,
    tables: Database | None = None,
) -> Iterator[Answer]:
    """Every evaluation from `start` to `end`, in order of time and then of the workload's queries.

    `data` is all the samples of metrics, or consecutive stretches of them. SQL needs `tables`.
    Queries also read what the workload's recording rules write from `start` on.
    """
    return Engine(compiled, start, end, tables).over(data)


def run_baseline(
    workload: Workload,
    data: Samples | Iterable[Samples],
    start: int,
    end: int,
    tables: Database | None = None,
) -> Iterator[Answer]:
    """As `run`, with each query by itself over raw data."""
    return run(compile_baseline(workload), data, start, end, tables)


def compile_baseline(workload: Workload) -> CompiledPlan:
    """Every query's baseline plan, side by side."""
    return compile_plan(with_baselines(Plan(workload, (), {}), workload.queries))


class _Evaluations:
    """Where one context has got to."""

    def __init__(self, plan: ContextPlan, waves: Waves, start: int, end: int) -> None:
        self.plan = plan
        self.nodes: dict[int, list[int]] = defaultdict(list)
        self.queries: dict[int, list[str]] = defaultdict(list)
        """Both by wave."""
        for index in plan.query:
            self.nodes[waves.of_node[index]].append(index)
        for query in plan.roots:
            self.queries[waves.of_query[query]].append(query)
        self._times = evaluation_times(plan.schedule, start, end)

    def step(self) -> bool:
        """Move to the next evaluation, if there is one."""
        if (time := next(self._times, None)) is None:
            return False
        frame = evaluation_frame(self.plan.schedule, time)
        self.next = Runs(frame.end, frame.end, time, frame)
        return True


class Engine:
    """Call `feed` with each stretch of data and `close` after the last, and take `answers` as
    they become ready."""

    def __init__(
        self,
        compiled: CompiledPlan,
        start: int,
        end: int,
        tables: Database | None = None,
        executor: type[Executor] = Executor,
        written: Callable[[str, int], Samples] | None = None,
    ) -> None:
        """`written` gives what a rule writes at a time, if that is not to be its own answer."""
        check_limits(compiled, start, end)
        order = RuleOrder(compiled.plan.workload)
        waves = in_waves(compiled, order)
        if waves.compiled is not compiled:
            check_limits(compiled := waves.compiled, start, end)
        self._waves = [
            {index for index, own in enumerate(waves.of_node) if own == wave}
            for wave in range(waves.count)
        ]
        sql = [each for each in compiled.plan.workload.queries if each.expr.type is ValueType.TABLE]
        self._tables = tables or (Database(connect()) if sql else None)
        streams = Streams(self._tables) if sql and self._tables else None
        self._over_rows = cache(partial(_over_rows, compiled.plan.workload))
        self._executor = executor(compiled, start, streams)
        self._faults = {query.id: Faults(query.expr, streams) for query in sql if streams}
        self._order = {query.id: n for n, query in enumerate(compiled.plan.workload.queries)}
        self._writers = {rule: RuleWriter(recording) for rule, recording in order.rules.items()}
        self._written = written
        self._readers: dict[str, list[History]] = defaultdict(list)
        for selection, history in self._executor.histories.items():
            for rule in order.writers(selection):
                self._readers[rule].append(history.recorded())
        contexts = (_Evaluations(each, waves, start, end) for each in compiled.contexts)
        self._contexts = [context for context in contexts if context.step()]
        first = {
            index: context.next.last for context in self._contexts for index in context.plan.query
        }
        self._maintainer = StoreMaintainer(self._executor, start, first)
        self._workload, self._series_index = compiled.plan.workload, SeriesIndex()
        self._complete = -_NEVER
        """Every sample up to this time has been fed."""
        self._forget()

    @property
    def nbytes(self) -> int:
        """The size of the raw samples, panes and kept steps that are held, without labels."""
        histories = self._executor.histories.values()
        return sum(each.nbytes for each in self.stores) + sum(
            history.nbytes for history in histories
        )

    @property
    def stores(self) -> Collection[Store[Any]]:
        return self._executor.stores.values()

    def over(self, data: Samples | Iterable[Samples]) -> Iterator[Answer]:
        """Feed all of the data, and give every answer."""
        for stretch in [data] if isinstance(data, Samples) else data:
            self.feed(stretch)
            yield from self.answers()
        self.close()
        yield from self.answers()

    def feed(self, stretch: Samples) -> None:
        """Take every sample from the end of the last stretch to the newest of this one."""
        if not len(stretch.times):
            return
        if (oldest := int(stretch.times.min())) <= self._complete:
            raise InputError(
                f"a stretch of data starts at {format_time(oldest)}, and the one before "
                f"it ends at {format_time(self._complete)}; each must start after the "
                "last has ended"
            )
        self._complete = int(stretch.times.max())
        if (series_index := renewed(self._series_index, stretch.labels)) is not self._series_index:
            refuse_unsettled(self._workload, series_index)
            self._series_index = series_index
        stretch = replace(stretch, labels=self._series_index)
        for selection, history in self._executor.histories.items():
            if not selection.rows:
                history.append(stretch)

    def close(self) -> None:
        """There is no more data."""
        self._complete = _NEVER

    def answers(self) -> Iterator[Answer]:
        """The evaluations whose data has all been fed, and that have not yet been given."""
        while self._contexts:
            now = min(context.next.now for context in self._contexts)
            due = [context for context in self._contexts if context.next.now == now]
            # Where a store may hold what a rule writes now, its last step waits for its wave.
            self._maintainer.advance(min(now - (len(self._waves) > 1), self._complete))
            if now > self._complete or any(
                until > self._complete for each in due for _, (_, until) in self._scans(each)
            ):
                break
            answers = list(self._evaluate(due, now))
            self._contexts = [
                context for context in self._contexts if context not in due or context.step()
            ]
            yield from sorted(answers, key=lambda answer: self._order[answer.query])
        self._forget()

    def _evaluate(self, due: list[_Evaluations], now: int) -> Iterator[Answer]:
        outputs: dict[int, Output] = {}
        for wave, nodes in enumerate(self._waves):
            if len(self._waves) > 1:
                self._maintainer.finish(now, nodes, outputs)
            answers = [answer for context in due for answer in self._answer(context, wave, outputs)]
            yield from map(self._record, answers)

    def _answer(
        self, context: _Evaluations, wave: int, outputs: dict[int, Output]
    ) -> Iterator[Answer]:
        runs = context.next
        self._executor.run(((index, runs) for index in context.nodes[wave]), outputs)
        for query in context.queries[wave]:
            root = outputs[context.plan.roots[query]]
            fault = self._faults[query].at(runs.evaluation) if query in self._faults else None
            plan = self._over_rows(query) if isinstance(fault, UnheldError) else None
            if query in self._faults and runs.now % SECOND:
                plan = self._over_rows(query, between_seconds=True) or plan
            if plan:
                (answer,) = run(plan, Samples.empty(), runs.now, runs.now, self._tables)
                yield _without_inputs(answer)
            else:
                yield Answer(query, runs.now, fault or _result(root, runs.evaluation))

    def _record(self, answer: Answer) -> Answer:
        if not (writer := self._writers.get(answer.query)):
            return answer
        answer, samples = writer.write(answer)
        for history in self._readers[answer.query]:
            history.append(self._written(answer.query, answer.time) if self._written else samples)
        return answer

    def _scans(self, context: _Evaluations) -> Iterator[tuple[History, tuple[int, int]]]:
        """The raw data that the context's next evaluation reads."""
        executor = self._executor
        for index in context.plan.query:
            if index in executor.scans:
                demand = executor.tasks[index].node.placement.demand
                yield executor.scans[index], context.next.stretch(demand)

    def _forget(self) -> None:
        """Drop the raw samples that no scan will read again."""
        executor = self._executor
        unread = dict.fromkeys(executor.histories.values(), _NEVER)
        for context in self._contexts:
            for history, (after, _) in self._scans(context):
                unread[history] = min(unread[history], after)
        for index, history in executor.scans.items():
            if self._contexts and index in self._maintainer.due:
                after = (
                    self._maintainer.due[index] - executor.tasks[index].node.placement.demand.far
                )
                unread[history] = min(unread[history], after)
        for history, until in unread.items():
            history.forget(until)


def _over_rows(
    workload: Workload, query_id: str, *, between_seconds: bool = False
) -> CompiledPlan | None:
    """A plan for one SQL query that leaves all of its aggregates to DuckDB. For a time
    `between_seconds` there is one only if the query reads ClickHouse's clock of whole seconds."""
    from planner.frontend.sql.lowering import lower_source

    query = next(query for query in workload.queries if query.id == query_id)
    if not query.sql or (between_seconds and query.sql.dialect != Dialect.CLICKHOUSE):
        return None
    lower = partial(lower_source, query.text, query.sql, workload.facts.tables, aggregates=False)
    try:
        expr = lower(between_seconds=between_seconds)
        if expr == query.expr or (between_seconds and expr == lower()):
            return None
    except QueryError:
        return None
    return compile_baseline(replace(workload, queries=(replace(query, expr=expr),)))


def _without_inputs(answer: Answer) -> Answer:
    """They are not those of the query's own residual query."""
    result = answer.result
    return (
        replace(answer, result=replace(result, inputs=())) if isinstance(result, Table) else answer
    )


def _result(root: Output, evaluation: Frame) -> Result:
    """A root may have more steps than the evaluation, where something else reads it too."""
    for time in evaluation.times.tolist() if root.failures else ():
        if time in root.failures:
            return root.failures[time]
    match root.value:
        case Vector() as vector:
            vector = vector.at(evaluation.times)
            return vector.where(vector.present)
        case Scalar() as scalar:
            return scalar.at(evaluation.times)
        case Matrix() as matrix if not evaluation.step:
            return matrix.at(evaluation.times).window(0)
        case Tables() as tables if not evaluation.step:
            return tables.at(evaluation.times).tables[0]
        case Text() as text if not evaluation.step:
            return text
        case _:
            return EvaluationError("a range evaluation needs a scalar or an instant vector")

"""What a plan takes in its steady state: warm, and fed one evaluation's data at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import lcm
from time import thread_time

from planner.checking.calibration.arrivals import Arrivals
from planner.compile.split import CompiledPlan
from planner.ir.schedule import Maintenance
from planner.ir.time import DAY, SECOND
from planner.ir.workload import Workload
from planner.optimizer.physical.baseline import baseline_plan
from planner.runtime.answer import Answer
from planner.runtime.chunks import CHUNK_PARTS
from planner.runtime.engine import Engine
from planner.runtime.executor import Executor, Output, Runs

START = 19_700 * DAY
"""The first evaluation. It is a midnight, so it lies on every usual grid."""


@dataclass(frozen=True, slots=True)
class Measured:
    """CPU is in milliseconds for each second of the workload, as cost is, in the best round."""

    cpu: float
    """All that the engine does, from taking in samples to giving answers."""
    nodes: Sequence[float]
    kept_bytes: float
    """The values and states in stores, on average."""
    label_bytes: int
    """What stores take besides, to know their series."""
    answers: Sequence[Answer]
    """Of the first evaluations, which are not timed."""


def period_of(compiled: CompiledPlan) -> int:
    """How long it takes for the plan's work to repeat. Every query must have an interval."""
    contexts = {node.placement.context for node in compiled.plan.nodes}
    return lcm(*(e.grid.step if isinstance(e, Maintenance) else e.every or 0 for e in contexts))


def history_of(workload: Workload) -> int:
    """How far before an evaluation the queries read."""
    return max(
        node.placement.demand.far + query.schedule.lag
        for query in workload.queries
        for node in baseline_plan(query, workload).nodes
    )


def measure(compiled: CompiledPlan, data: Arrivals, rounds: int, evaluations: int = 1) -> Measured:
    """Each round is a whole number of periods, with at least so many evaluations."""
    interval = min(each.schedule.every or 0 for each in compiled.contexts)
    period = period_of(compiled)
    length = period * -(-evaluations * interval // period)
    spent: dict[int, float] = defaultdict(float)
    engine = Engine(compiled, START, START + rounds * length + DAY, executor=_timed(spent))

    # An evaluation waits until data from after its time has come.
    fed = START + min(int(data.intervals.min()), interval - 1)
    # The past comes in stretches as long as the chunks that it would be in by now.
    stride = CHUNK_PARTS * interval
    answers: list[Answer] = []
    for after in range(START - history_of(compiled.plan.workload), fed, stride):
        engine.feed(data.between(after, min(after + stride, fed)))
        answers += engine.answers()
    while len({answer.query for answer in answers}) < len(compiled.plan.roots):
        engine.feed(data.between(fed, fed + interval))
        answers += engine.answers()
        fed += interval

    totals, by_node, held = [], [], []
    for _ in range(rounds):
        spent.clear()
        total = 0.0
        for after in range(fed, fed + length, interval):
            stretch = data.between(after, after + interval)
            began = thread_time()
            engine.feed(stretch)
            for _answer in engine.answers():
                pass
            total += thread_time() - began
            held.append(sum(each.nbytes for each in engine.stores))
        fed += length
        totals.append(total)
        by_node.append(spent.copy())
    scale = 1000 * SECOND / length
    nodes = [scale * min(each[n] for each in by_node) for n in range(len(compiled.plan.nodes))]
    labels = sum(each.label_bytes for each in engine.stores)
    return Measured(scale * min(totals), nodes, sum(held) / len(held), labels, answers)


def _timed(spent: dict[int, float]) -> type[Executor]:
    """An executor that adds up the CPU seconds of each node."""

    def timing(nodes: Iterable[tuple[int, Runs]]) -> Iterator[tuple[int, Runs]]:
        for index, runs in nodes:
            began = thread_time()
            yield index, runs
            spent[index] += thread_time() - began

    class Timed(Executor):
        def run(self, nodes: Iterable[tuple[int, Runs]], outputs: dict[int, Output]) -> None:
            super().run(timing(nodes), outputs)

    return Timed

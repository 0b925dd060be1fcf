"""The physical search space: candidates, and who may produce each of their inputs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from planner import operators as op
from planner.ir.expr import postorder
from planner.ir.plan import Computation, Placement, Plan, assemble
from planner.ir.reasons import PruneReason
from planner.ir.target import ErrorKind
from planner.ir.workload import Workload
from planner.optimizer.memo.memo import Candidate, Memo
from planner.optimizer.validation.edges import Rejection, physical_rejection, state_rejection
from planner.sketches import meets


@dataclass(frozen=True, slots=True)
class PhysicalCandidate:
    """A candidate in its place.

    `metric` is the kind of error that its output may have, or None if it is exact. A candidate
    has one variant for each, so a query that must be exact never forces another to be.
    """

    logical: Candidate
    placement: Placement
    metric: ErrorKind | None
    tolerates: tuple[ErrorKind | None, ...]
    """For each input, the kind of error that it may have."""
    computation: Computation = field(init=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "computation", self.logical.computation)


def logical_rejection(
    consumer: PhysicalCandidate, position: int, producer: PhysicalCandidate
) -> Rejection | None:
    floor, size = consumer.logical.floor, producer.computation.size
    if floor and size and not meets(size, floor):
        return Rejection.BELOW_FLOOR
    if producer.metric not in (None, consumer.tolerates[position]):
        return Rejection.METRIC_NOT_CARRIED
    return state_rejection(consumer.computation, producer.computation)


def placement_rejection(
    consumer: PhysicalCandidate, producer: PhysicalCandidate
) -> Rejection | None:
    reader, writer = consumer.computation, producer.computation
    if rejection := physical_rejection(reader, consumer.placement, writer, producer.placement):
        return rejection
    if isinstance(reader.operator, op.KeptSteps) and isinstance(writer.operator, op.ReadKept):
        return Rejection.CYCLE
    if isinstance(reader.operator, op.PanesFromStates) and not (
        isinstance(writer.operator, op.SummaryMerge) and writer.layout != reader.layout
    ):
        return Rejection.CYCLE  # Any other way to the state could lead back to these panes.
    return None


def reads_plainly(consumer: PhysicalCandidate) -> bool:
    """Whether, in its own timing and context, the two rejections above ask only for its demand
    and its kind of error, of a producer with no size and no clock."""
    reader = consumer.computation
    return not (
        reader.size
        or reader.layout
        or consumer.placement.clock
        or isinstance(reader.operator, op.SummaryEstimate)
    )


@dataclass(frozen=True, slots=True)
class Pruned:
    reason: PruneReason
    dominated_by: int | None = None


@dataclass(frozen=True, slots=True)
class Selection:
    """A root for each query, and a producer for each input of whatever those reach."""

    roots: Mapping[str, int]
    inputs: Mapping[int, Sequence[int]]

    def reached(self) -> list[int]:
        """The selected candidates, inputs first."""
        return list(postorder(sorted(self.roots.values()), self.inputs.__getitem__))


@dataclass(frozen=True, slots=True)
class Space:
    """Candidates go by their place in `candidates`.

    A producer comes before its consumers, except where candidates could read each other in a
    cycle, as `rate` and `increase` can.
    """

    memo: Memo
    candidates: Sequence[PhysicalCandidate]
    producers: Mapping[int, tuple[tuple[int, ...], ...]]
    """For each candidate that is not pruned, in order: the admissible producers of each input."""
    roots: Mapping[str, tuple[int, ...]]
    pruned: Mapping[int, Pruned]
    """What the stage that made this space removed."""

    def below(self, number: int) -> Iterator[int]:
        for producers in self.producers[number]:
            yield from producers

    def later_producers(self, numbers: Iterable[int]) -> set[int]:
        """The producers that close cycles among these candidates."""
        return {
            option
            for number in numbers
            for options in self.producers[number]
            if options and options[-1] >= number
            for option in options
            if option >= number
        }

    def reachable(self, roots: Iterable[int]) -> list[int]:
        reached = new = set(roots)
        while new:
            new = set().union(*[options for n in new for options in self.producers[n]]) - reached
            reached |= new
        return sorted(reached)

    def without(self, pruned: Mapping[int, Pruned]) -> Space:
        """The space less these, whatever needs them, and whatever only they needed."""
        grounded: set[int] = set()  # those that can be computed from data, through no cycle
        waiting = [number for number in self.producers if number not in pruned]
        while True:
            count = len(waiting)
            for number in waiting:
                if not any(map(grounded.isdisjoint, self.producers[number])):
                    grounded.add(number)
            waiting = [number for number in waiting if number not in grounded]
            if len(waiting) == count:
                break
        gone = {**pruned, **dict.fromkeys(waiting, Pruned(PruneReason.NO_PRODUCER))}

        def left(options: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(filter(grounded.__contains__, options))

        live = {
            number: inputs if all(map(grounded.issuperset, inputs)) else tuple(map(left, inputs))
            for number, inputs in self.producers.items()
            if number in grounded
        }
        roots = {query: left(options) for query, options in self.roots.items()}
        rest = Space(self.memo, self.candidates, live, roots, {})
        reached = rest.reachable(option for options in roots.values() for option in options)
        gone |= dict.fromkeys(live.keys() - set(reached), Pruned(PruneReason.UNREACHABLE))
        producers = {number: live[number] for number in reached}
        return Space(self.memo, self.candidates, producers, roots, dict(sorted(gone.items())))

    def plan(self, selection: Selection, workload: Workload) -> Plan:
        """The plan's nodes are in the order of `selection.reached()`."""
        nodes = {
            number: (each.computation, each.placement, selection.inputs[number])
            for number in selection.reached()
            for each in [self.candidates[number]]
        }
        return assemble(workload, nodes, selection.roots)

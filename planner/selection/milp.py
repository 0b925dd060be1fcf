"""Selection in one component, as a MILP.

A binary variable pays for each candidate, and one for each step up in a store's retention. Each
query sends one unit of flow from its root down through candidates that are paid for. Flow is
copied to every input of an operator with several, so each copy (a *strand*) follows one chain.

Strands keep the relaxation tight: alternatives on one strand add up on what they share beneath,
where plain "consumer implies producer" rows would let each pay half. They also carry the error
budget, since a strand knows exactly which estimate its query reads.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import fsum

from planner.accuracy.contracts import Contract, contract
from planner.accuracy.error import Error, sketch_error
from planner.accuracy.tolerance import failure_allowance
from planner.cardinality import Estimator
from planner.ir import operators as op
from planner.ir.expr import postorder
from planner.ir.plan import Computation
from planner.ir.target import Metric
from planner.ir.workload import Query
from planner.physical.space import Selection, Space
from planner.selection.prices import Prices
from planner.selection.program import Program

_FLOWING = 1e-4


@dataclass(eq=False)
class _Strand:
    query: Query
    estimates: list[tuple[int, Error]] = field(default_factory=list)
    """The flows that end in a sketch, and the error that each brings."""
    forks: dict[Computation, list["_Strand"]] = field(default_factory=dict)


class Formulation:
    """`weights` are the objective's coefficients. No candidate outside `allowed` is used."""

    def __init__(
        self, space: Space, queries: Sequence[Query], allowed: Sequence[int], weights: Prices
    ) -> None:
        self.space, self.weights = space, weights
        self.estimator = Estimator(space.memo.workload.facts)
        self.program = Program()
        self.paid = {
            number: self.program.variable(weights.node[number], binary=True)
            for number in allowed
            if space.candidates[number].computation.result.reads_data
        }
        self.levels = self._retention_levels()
        self.inflow: dict[int, dict[_Strand, list[int]]] = defaultdict(lambda: defaultdict(list))
        self.flows: dict[tuple[int, int], dict[int, list[int]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self.picked: dict[tuple[int, int], dict[int, int]] = {}
        self.allowance: dict[str, float] = {}
        self.needs: dict[int, float] = {}  # the retention that a flow into a store asks for

        strands = [_Strand(query) for query in queries]
        self.roots = {strand.query.id: self._start(strand) for strand in strands}
        for number in reversed(self.paid):
            for strand, arriving in self.inflow[number].items():
                self._pass_through(number, strand, arriving)
        for strand in strands:
            if any(space.candidates[each].metric for each in self.roots[strand.query.id]):
                self._budget(strand)

    def _retention_levels(self) -> dict[int, list[tuple[float, int]]]:
        """For each store, in order: a memory cost, and the variable that steps up to it."""
        costs = defaultdict(set)
        for reader in self.paid:
            for store in self.space.below(reader):
                if store in self.paid and (cost := self.weights.retention.get((reader, store))):
                    costs[store].add(cost)
        levels = {}
        for store, distinct in costs.items():
            ladder = sorted(distinct)
            levels[store] = [
                (cost, self.program.variable(cost - lower, binary=True))
                for lower, cost in zip([0.0, *ladder], ladder, strict=False)
            ]
        return levels

    def _start(self, strand: _Strand) -> dict[int, int]:
        roots = {}
        for number in self.space.roots[strand.query.id]:
            if number in self.paid:
                # An approximate root is all or nothing, so that it answers to its own budget.
                approximate = self.space.candidates[number].metric is not None
                roots[number] = self.program.variable(binary=approximate)
                self.inflow[number][strand].append(roots[number])
        self.program.equal.add(((flow, 1.0) for flow in roots.values()), 1.0)
        return roots

    def _pass_through(self, number: int, strand: _Strand, arriving: list[int]) -> None:
        program, each = self.program, self.space.candidates[number]
        computation = each.computation
        program.at_most.add([*((flow, 1.0) for flow in arriving), (self.paid[number], -1.0)])
        for level, kept in self.levels.get(number, ()):
            if needing := [flow for flow in arriving if self.needs[flow] >= level]:
                program.at_most.add([*((flow, 1.0) for flow in needing), (kept, -1.0)])

        onward = [strand]
        if len(computation.operands) > 1 or self._contract(computation).divisor is not None:
            fresh = [_Strand(strand.query) for _ in computation.operands]
            onward = strand.forks.setdefault(computation, fresh)
        for position, options in enumerate(self.space.producers[number]):
            if not computation.operands[position].reads_data:
                continue
            leaving = {n: program.variable() for n in options if n in self.paid}
            program.equal.add(
                [*((f, 1.0) for f in leaving.values()), *((f, -1.0) for f in arriving)]
            )
            for producer, flow in leaving.items():
                self.inflow[producer][onward[position]].append(flow)
                self.flows[number, position][producer].append(flow)
                self.needs[flow] = self.weights.retention.get((number, producer), 0.0)
            if each.metric is not None:
                self._commit(number, position, strand, leaving)

    def _commit(self, number: int, position: int, strand: _Strand, leaving: dict[int, int]) -> None:
        """Where the producer sets the error, every strand through a node must take the same one."""
        if (number, position) not in self.picked:
            picked = {producer: self.program.variable(binary=True) for producer in leaving}
            self.program.at_most.add(((each, 1.0) for each in picked.values()), 1.0)
            self.picked[number, position] = picked
        estimates = isinstance(
            self.space.candidates[number].computation.operator, op.SummaryEstimate
        )
        for producer, flow in leaving.items():
            self.program.at_most.add([(flow, 1.0), (self.picked[number, position][producer], -1.0)])
            if estimates and (size := self.space.candidates[producer].computation.size):
                query = strand.query
                if query.id not in self.allowance:
                    self.allowance[query.id] = failure_allowance(query, self.estimator)
                error = sketch_error(size, self.allowance[query.id])
                if query.target and error.within(query.target.max_error):
                    strand.estimates.append((flow, error))
                else:
                    self.program.at_most.add([(flow, 1.0)])  # It alone would break the budget.

    def _contract(self, computation: Computation) -> Contract:
        return contract(computation, self.estimator)

    def _budget(self, root: _Strand) -> None:
        """Two variables for each strand hold its error up and down, scaled by the budget.

        Only one metric is in use under any root, so the metrics can share those variables.
        """
        program, target = self.program, root.query.target
        assert target is not None
        unit = Error.of(Metric.RELATIVE, target.max_error).down  # the widest of any budget
        error: dict[_Strand, tuple[int, int]] = {}
        for strand in postorder([root], lambda s: [e for fork in s.forks.values() for e in fork]):
            error[strand] = up, down = program.variable(), program.variable()
            for side, total in enumerate((up, down)):
                own = [(f, (e.up, e.down)[side] / unit) for f, e in strand.estimates]
                program.at_most.add([*own, (total, -1.0)])
                for computation, fork in strand.forks.items():
                    terms = self._contract(computation)
                    parts = [
                        (error[each][side ^ (position == terms.divisor)], 1.0)
                        for position, each in enumerate(fork)
                    ]
                    for row in [parts] if terms.adds else [[part] for part in parts]:
                        program.at_most.add([*row, (total, -1.0)])
        for side, total in enumerate(error[root]):
            allowed = []
            for number, flow in self.roots[root.query.id].items():
                if metric := self.space.candidates[number].metric:
                    budget = Error.of(metric, target.max_error)
                    allowed.append((flow, -(budget.up, budget.down)[side] / unit))
            program.at_most.add([(total, 1.0), *allowed])

    def selection(self, values: Sequence[float], rest: Mapping[int, Sequence[int]]) -> Selection:
        """Read a solution. `rest` gives the inputs that carry no flow because they are free."""

        def first(flows: Mapping[int, Sequence[int]]) -> int | None:
            carrying = (n for n, of in flows.items() if sum(values[f] for f in of) > _FLOWING)
            return min(carrying, default=None)

        inputs = {number: list(each) for number, each in rest.items()}
        for (number, position), flows in self.flows.items():
            if (producer := first(flows)) is not None:
                inputs[number][position] = producer
        roots = {
            query: max(flows, key=lambda number: (round(values[flows[number]], 4), -number))
            for query, flows in self.roots.items()
        }
        return Selection(roots, inputs)

    def objective(self, values: Sequence[float], prices: Prices) -> float:
        """What the solver paid for, at true prices."""
        nodes = [prices.node[number] for number, paid in self.paid.items() if values[paid] > 0.5]
        true = {
            (store, self.weights.retention[reader, store]): prices.retention[reader, store]
            for reader in self.paid
            for store in self.space.below(reader)
            if store in self.levels
        }
        memory = [
            max((true[store, cost] for cost, kept in levels if values[kept] > 0.5), default=0.0)
            for store, levels in self.levels.items()
        ]
        return fsum(nodes + memory)

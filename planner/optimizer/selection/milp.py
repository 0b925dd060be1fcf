"""Selection in one component, as a MILP.

A binary variable pays for each candidate, and one for each step up in a store's retention. Each
query sends one unit of flow from its root down through candidates that are paid for. Flow is
copied to every input of an operator with several, so each copy (a *flow path*) follows one chain.

Flow paths keep the relaxation tight: alternatives on one path add up on what they share beneath,
where plain "consumer implies producer" rows would let each pay half. They rule out cycles, since
flow has to end in a scan. And they carry the error budget, since a flow path knows exactly which
estimate its query reads.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import fsum, inf

from planner import operators as op
from planner.cardinality import Estimator
from planner.ir.plan import Computation
from planner.ir.workload import Query
from planner.optimizer.accuracy.error import Error
from planner.optimizer.accuracy.tolerance import estimate_error, failure_allowance
from planner.optimizer.physical.space import Selection, Space
from planner.optimizer.selection.flow_paths import Flow, FlowPath
from planner.optimizer.selection.prices import Prices
from planner.optimizer.selection.program import Program
from planner.optimizer.selection.slots import Slot, slots_of
from planner.optimizer.selection.trees import cheapest_trees

MAX_UNIONS = 200
"""For one query. Unions and filters can nest in every order, which no solver could be given."""


class Formulation:
    """`weights` are the objective's coefficients. No candidate outside `allowed` is used."""

    def __init__(
        self, space: Space, queries: Iterable[Query], allowed: Sequence[int], weights: Prices
    ) -> None:
        self.space, self.weights = space, weights
        self.estimator = Estimator.of(space.memo.workload.facts)
        self.program = Program()
        self.complete = True
        """Whether every plan in the space is a solution."""
        numbers = [n for n in allowed if space.candidates[n].computation.result.reads_data]
        self.paid = {n: self.program.variable(weights.node[n], binary=True) for n in numbers}
        self.slots = slots_of(space, self.paid, numbers, weights)
        computations = ((n, space.candidates[n].computation) for n in numbers)
        self.forks = {n: each for n, each in computations if self._is_fork(each)}
        self.levels = self._retention_levels()
        self.picked: dict[Slot, dict[int, int]] = defaultdict(dict)
        self.roots = {query.id: self._add(query) for query in queries}
        for picked in self.picked.values():
            self.program.at_most.add(((each, 1.0) for each in picked.values()), 1.0)

    def _retention_levels(self) -> dict[int, list[tuple[float, int]]]:
        """For each store, in order: a memory cost, and the variable that steps up to it."""
        costs = defaultdict(set)
        for _, store, cost in self._reads():
            costs[store].add(cost)
        levels = {}
        for store, distinct in costs.items():
            ladder = sorted(distinct)
            levels[store] = [
                (cost, self.program.variable(cost - lower, binary=True))
                for lower, cost in zip([0.0, *ladder], ladder, strict=False)
            ]
        return levels

    def _reads(self) -> Iterator[tuple[int, int, float]]:
        """Each reader and store, with the weight of the retention that it asks for."""
        for reader in filter(self.weights.retention.__contains__, self.paid):
            for store, cost in self.weights.retention[reader].items():
                if cost and store in self.paid:
                    yield reader, store, cost

    def _add(self, query: Query) -> dict[int, int]:
        """Route a query, and return the flow into each of its roots."""
        flow_paths, roots = [FlowPath()], {}
        for number in filter(self.paid.__contains__, self.space.roots[query.id]):
            # An approximate root is all or nothing, so that it answers to its own budget.
            approximate = self.space.candidates[number].metric is not None
            roots[number] = self.program.variable(binary=approximate)
            flow_paths[0].entering[Slot({number: 0.0})].append(roots[number])
        self.program.equal.add(((flow, 1.0) for flow in roots.values()), 1.0)

        approximate = any(self.space.candidates[each].metric for each in roots)
        allowance = failure_allowance(query, self.estimator) if approximate else 0.0
        unions = 0
        for flow_path in flow_paths:  # The list grows as we go.
            self._route(flow_path, query, allowance, unions=unions < MAX_UNIONS)
            flow_path.hand_down()
            unions += sum(isinstance(each.operator, op.Union) for each in flow_path.forks)
            flow_paths += (each for fork in flow_path.forks.values() for each in fork)
        if approximate:
            self._budget(query, flow_paths, roots)
        return roots

    def _route(self, flow_path: FlowPath, query: Query, allowance: float, *, unions: bool) -> None:
        """Share out what enters a flow path. Only a real choice takes new variables."""
        program = self.program
        onward = self._reach(flow_path, unions=unions)
        inflow = flow_path.entering

        def send(slot: Slot, option: int, flow: Flow) -> None:
            flow_path.arriving[option] += flow
            if needs := slot.needs[option]:
                flow_path.keeping[option].append((needs, flow))
            if slot.reader is not None:
                self._decide(flow_path, slot, option, flow, query, allowance)

        outflow: dict[Slot, Flow] = {}
        forced: dict[int, list[Slot]] = defaultdict(list)
        for slot in inflow:
            if len(slot.needs) == 1 and not slot.closes_cycle:
                forced[next(iter(slot.needs))].append(slot)
                continue
            parts, options = slot.split(inflow)
            outflow[slot] = program.variables(len(parts) + len(options))
            for part, variable in zip(parts, outflow[slot], strict=False):
                inflow[part].append(variable)
            for option, variable in zip(options, outflow[slot][len(parts) :], strict=True):
                send(slot, option, [variable])

        # A forced slot's readers all come later than its option, so its flow is known by then.
        for number in sorted(onward, reverse=True):
            for slot in forced.get(number, ()):
                send(slot, number, inflow[slot])
            flow = flow_path.arriving[number]
            if (flow_paths := onward[number]) is None:
                program.equal.balance(flow, [])
                continue
            for below, to in zip(self.slots[number], flow_paths, strict=True):
                if below:
                    to.entering[below] += flow
        for slot, variables in outflow.items():
            program.equal.balance(inflow[slot], variables)

        others = flow_path.alternatives[1:]
        for number in onward:
            passing = flow_path.arriving[number]
            for other in others:
                if number in other.arriving:
                    passing = passing + other.arriving[number]
            program.at_most.balance(passing, [self.paid[number]])
            if levels := self.levels.get(number):
                keeping = [
                    kept for path in (flow_path, *others) for kept in path.keeping.get(number, ())
                ]
                for level, kept in levels:
                    if needing := [v for needs, flow in keeping if needs >= level for v in flow]:
                        program.at_most.balance(needing, [kept])

    def _reach(self, flow_path: FlowPath, *, unions: bool) -> dict[int, list[FlowPath] | None]:
        """The path's candidates, each with the path of each input, or None if it is barred."""
        onward: dict[int, list[FlowPath] | None] = {}
        slots = list(flow_path.entering)
        for slot in slots:  # The list grows as we go.
            for number in slot.needs:
                if number in onward:
                    continue
                if (fork := self.forks.get(number)) is None:
                    onward[number] = [flow_path] * len(self.slots[number])
                    for below in self.slots[number]:
                        if below and below not in flow_path.entering:
                            flow_path.entering[below] = []
                            slots.append(below)
                elif fork in flow_path.within:
                    onward[number] = None
                elif isinstance(fork.operator, op.Union) and not unions:
                    onward[number], self.complete = None, False
                else:
                    onward[number] = flow_path.fork(fork)
        return onward

    def _is_fork(self, computation: Computation) -> bool:
        """A divisor has a flow path of its own too, since its error turns over."""
        return len(computation.operands) > 1 or (
            isinstance(computation.operator, op.Binary)
            and computation.contract(self.estimator).divisor is not None
        )

    def _decide(
        self,
        flow_path: FlowPath,
        slot: Slot,
        option: int,
        flow: Flow,
        query: Query,
        allowance: float,
    ) -> None:
        """Where the producer sets the error, every path through a node must take the same one."""
        program, picked = self.program, self.picked[slot]
        if option not in picked:
            picked[option] = program.variable(binary=True)
        program.at_most.balance(flow, [picked[option]])
        assert slot.reader is not None
        estimate = self.space.candidates[slot.reader].computation
        if isinstance(estimate.operator, op.SummaryEstimate):
            size = self.space.candidates[option].computation.size
            assert size is not None
            error = estimate_error(size, estimate.result, allowance, self.estimator)
            if query.target and error.within(query.target.max_error):
                flow_path.estimates += ((variable, error) for variable in flow)
            else:
                program.at_most.balance(flow, [])  # It alone would break the budget.

    def _budget(self, query: Query, flow_paths: list[FlowPath], roots: Mapping[int, int]) -> None:
        """Two variables for each flow path hold its error up and down, scaled by the budget.

        Only one metric is in use under any root, so the metrics can share those variables.
        """
        program, target = self.program, query.target
        assert target is not None
        budgets = {
            flow: Error.of(metric, target.max_error)
            for number, flow in roots.items()
            if (metric := self.space.candidates[number].metric)
        }
        unit = max(max(each.up, each.down) for each in budgets.values())
        error = {flow_path: (program.variable(), program.variable()) for flow_path in flow_paths}
        for side in (0, 1):
            for flow_path, totals in error.items():
                own = [(flow, (e.up, e.down)[side] / unit) for flow, e in flow_path.estimates]
                program.at_most.add([*own, (totals[side], -1.0)])
                for computation, fork in flow_path.forks.items():
                    terms = computation.contract(self.estimator)
                    parts = [
                        (error[each][side ^ (position == terms.divisor)], 1.0)
                        for position, each in enumerate(fork)
                    ]
                    for row in [parts] if terms.adds else [[part] for part in parts]:
                        program.at_most.add([*row, (totals[side], -1.0)])
            allowed = [(flow, -(e.up, e.down)[side] / unit) for flow, e in budgets.items()]
            program.at_most.add([(error[flow_paths[0]][side], 1.0), *allowed])

    def selection(self, values: Sequence[float], numbers: Sequence[int]) -> Selection:
        """Read a solution over the component's candidates.

        An exact node may read any producer that is paid for and closes no cycle. An input that
        reads no data carries no flow, and is free.
        """
        kept = {(n, cost) for n, of in self.levels.items() for cost, v in of if values[v] > 0.5}

        def open_to(slot: Slot) -> tuple[int, ...]:
            chosen = self.paid if slot.reader is None else self.picked.get(slot, {})
            return tuple(
                option
                for option, needs in slot.needs.items()
                if option in chosen and values[chosen[option]] > 0.5
                if not needs or (option, needs) in kept
            )

        producers = {number: self.space.producers[number] for number in numbers}
        node = dict(self.weights.node)
        for number, paid in self.paid.items():
            node[number] = inf
            if values[paid] > 0.5:
                inputs = zip(self.slots[number], producers[number], strict=True)
                if all(opened := tuple(open_to(slot) if slot else free for slot, free in inputs)):
                    producers[number], node[number] = opened, self.weights.node[number]
        weights = replace(self.weights, node=node)
        trees = cheapest_trees(replace(self.space, producers=producers), numbers, weights)
        roots = {
            query: max(flows, key=lambda number: (round(values[flows[number]], 4), -number))
            for query, flows in self.roots.items()
        }
        return Selection(roots, trees.inputs)

    def objective(self, values: Sequence[float], prices: Prices) -> float:
        """What the solver paid for, at true prices."""
        nodes = [prices.node[number] for number, paid in self.paid.items() if values[paid] > 0.5]
        true = {(n, cost): prices.retention[reader][n] for reader, n, cost in self._reads()}
        memory = [
            max((true[store, cost] for cost, kept in levels if values[kept] > 0.5), default=0.0)
            for store, levels in self.levels.items()
        ]
        return fsum(nodes + memory)

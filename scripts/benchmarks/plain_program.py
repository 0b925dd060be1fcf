"""The textbook MILP for a space of exact candidates: a variable for each node and each edge."""

from collections import defaultdict

import networkx as nx

from planner.optimizer.physical.space import Space
from planner.optimizer.selection.prices import price
from planner.optimizer.selection.program import Program
from planner.optimizer.selection.search import SCALE


def plain_program(space: Space, known: float) -> Program:
    """A selected node picks one selected producer for each input. `known` is some plan's cost."""
    assert not any(space.candidates[number].metric for number in space.producers)
    prices = price(space).converted(space.producers, lambda cost: cost * SCALE / known)
    program = Program()
    node = {number: program.variable(cost, binary=True) for number, cost in prices.node.items()}
    for options in space.roots.values():
        program.at_most.add(((node[each], -1.0) for each in options), -1.0)

    edges: dict[tuple[int, int], list[int]] = defaultdict(list)
    for number, inputs in space.producers.items():
        for options in inputs:
            picks = [program.variable(binary=True) for _ in options]
            program.equal.balance(picks, [node[number]])
            for each, pick in zip(options, picks, strict=True):
                program.at_most.balance([pick], [node[each]])
                edges[number, each].append(pick)

    needs: dict[int, list[tuple[int, float]]] = defaultdict(list)
    for reader, stores in prices.retention.items():
        for store, cost in stores.items():
            needs[store] += [(pick, cost) for pick in edges[reader, store]]
    for asked in needs.values():
        most = max(cost for _, cost in asked)
        kept = program.variable(most)
        for pick, cost in asked:
            program.at_most.add([(pick, cost / most), (kept, -1.0)])

    # Where candidates could read each other, each lies a step deeper than its reader.
    for circle in nx.strongly_connected_components(nx.DiGraph(list(edges))):
        depth = {number: program.variable() for number in circle} if len(circle) > 1 else {}
        for number in depth:
            for each in filter(depth.__contains__, space.below(number)):
                for pick in edges[number, each]:
                    step = [(depth[number], 1.0), (depth[each], -1.0), (pick, 1 + 1 / len(circle))]
                    program.at_most.add(step, 1.0)
    return program

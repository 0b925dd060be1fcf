"""All of Stage 2 as one MILP, with none of the search's shortcuts. It is there to check them."""

from planner.ir.plan import Plan
from planner.optimizer.physical.space import Selection, Space
from planner.optimizer.selection.milp import Formulation
from planner.optimizer.selection.prices import price
from planner.optimizer.selection.program import Solution
from planner.optimizer.selection.search import SCALE

_CEILING = 4 * SCALE
"""Nothing that costs several known plans is in the optimum, whatever more it costs."""


class OneProgram:
    """Every query must have a plan. `known` is the cost of some plan for them all."""

    def __init__(self, space: Space, known: float) -> None:
        weights = price(space).converted(
            space.producers, lambda cost: min(_CEILING, cost * SCALE / known)
        )
        queries = [query for query in space.memo.workload.queries if query.expr.reads_data]
        self._space = space
        self._formulation = Formulation(space, queries, list(space.producers), weights)
        self.program = self._formulation.program

    def plan(self, solution: Solution) -> Plan | None:
        if solution.values is None:
            return None
        space = self._space
        found = self._formulation.selection(solution.values, list(space.producers))
        free = {query: options[0] for query, options in space.roots.items()}
        return space.plan(Selection(free | dict(found.roots), found.inputs), space.memo.workload)

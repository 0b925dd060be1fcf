"""Exhaustive search, as a check on everything else in this package.

It starts from the whole of Stage 2, and judges each plan by `plan_cost` and `check_accuracy`.
Its one shortcut is to drop a partial plan that already costs as much as the best whole one.
"""

from collections.abc import Iterator
from functools import cache
from math import inf

from planner.errors import InputError
from planner.ir.expr import postorder
from planner.ir.plan import reach
from planner.optimizer.accuracy.check import check_accuracy
from planner.optimizer.cost.model import CostModel
from planner.optimizer.cost.plan_cost import fixed_cost, plan_cost
from planner.optimizer.physical.space import Selection, Space

MAX_STEPS = 1_000_000
_STEPS_PER_NODE = 10
"""What costing a whole plan counts for, so that the limit bounds the time."""

_Slot = str | tuple[int, int]
"""A place that needs a producer: a query's root, or an input of a candidate."""
_Open = tuple[_Slot, "_Open"] | None
"""The slots that are still to fill, as a linked list."""


class TooLargeError(InputError):
    """The workload is past what exhaustive search can finish."""


def exhaustive(
    space: Space, *, ignore_accuracy: bool = False, max_steps: int = MAX_STEPS
) -> tuple[Selection | None, float, int]:
    """The cheapest selection that meets every target, its cost, and how many plans were costed."""
    workload = space.memo.workload
    model = CostModel(workload)
    filled: dict[_Slot, int] = {}
    memory: dict[int, float] = {}  # for each candidate in the partial plan

    @cache
    def cpu(number: int) -> float:
        return model.cpu(space.candidates[number].computation, space.candidates[number].placement)

    @cache
    def kept(slot: _Slot, number: int) -> float:
        store = space.candidates[number]
        if isinstance(slot, str) or not store.computation.is_store:
            return 0.0
        reader = space.candidates[slot[0]]
        needed = reach(reader.computation, reader.placement, store.computation)
        return model.memory(store.computation, store.placement, needed)

    cyclic = bool(space.later_producers(space.producers))

    def chosen(number: int) -> list[int]:
        slots = ((number, position) for position in range(len(space.producers[number])))
        return [filled[slot] for slot in slots if slot in filled]

    def fill(slot: _Slot, rest: _Open, spent: float) -> Iterator[tuple[_Open, float]]:
        """Put each producer in the slot in turn, and take it out again."""
        options = space.roots[slot] if isinstance(slot, str) else space.producers[slot[0]][slot[1]]
        for number in options:
            if cyclic and not isinstance(slot, str) and slot[0] in postorder([number], chosen):
                continue
            filled[slot], before = number, memory.get(number)
            memory[number] = max(before or 0.0, kept(slot, number))
            if before is None:
                inputs = rest
                for position in range(len(space.producers[number])):
                    inputs = ((number, position), inputs)
                yield inputs, spent + cpu(number) + memory[number]
                del memory[number]
            else:
                yield rest, spent + memory[number] - before
                memory[number] = before
            del filled[slot]

    roots: _Open = None
    for query in space.roots:
        roots = (query, roots)
    best, best_cost, tried, steps = None, inf, 0, 0
    stack: list[Iterator[tuple[_Open, float]]] = [iter([(roots, 0.0)])]
    fixed = fixed_cost(workload)
    while stack:
        if (steps := steps + 1) > max_steps:
            raise TooLargeError(
                f"exhaustive search gave up after {max_steps:,} steps. It is for a few queries at "
                "a time; use --search milp for more."
            )
        if (partial := next(stack[-1], None)) is None:
            stack.pop()
        elif partial[1] + fixed >= best_cost * (1 - 1e-12):
            continue
        elif partial[0] is not None:
            stack.append(fill(*partial[0], partial[1]))
        else:
            selection = Selection(
                {query: filled[query] for query in space.roots},
                {n: [filled[n, i] for i in range(len(space.producers[n]))] for n in memory},
            )
            plan = space.plan(selection, workload)
            tried, steps = tried + 1, steps + _STEPS_PER_NODE * len(plan.nodes)
            if ignore_accuracy or not any(each.problem for each in check_accuracy(plan).values()):
                best, best_cost = selection, plan_cost(plan)
    return best, best_cost, tried

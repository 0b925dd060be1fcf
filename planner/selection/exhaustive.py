"""Exhaustive search, as a check on everything else in this package.

It starts from the whole of Stage 2, and judges each plan by `plan_cost` and `check_accuracy`.
Its one shortcut is to drop a partial plan whose CPU alone costs more than the best whole one.
"""

from math import inf

from planner.accuracy.check import check_accuracy
from planner.cost.model import CostModel
from planner.cost.plan_cost import plan_cost
from planner.errors import InputError
from planner.physical.space import Selection, Space

MAX_STEPS = 1_000_000

_Slot = str | tuple[int, int]
"""A place that needs a producer: a query's root, or an input of a candidate."""


class TooLargeError(InputError):
    """The workload is past what exhaustive search can finish."""


def exhaustive(
    space: Space, *, ignore_accuracy: bool = False, max_steps: int = MAX_STEPS
) -> tuple[Selection | None, float, int]:
    """The cheapest selection that meets every target, its cost, and how many plans were costed."""
    workload = space.memo.workload
    model = CostModel(workload)
    cpu = {
        number: model.cpu(space.candidates[number].computation, space.candidates[number].placement)
        for number in space.producers
    }
    best, best_cost, tried = None, inf, 0
    stack: list[tuple[dict[_Slot, int], tuple[_Slot, ...], float]] = [({}, tuple(space.roots), 0.0)]
    for _ in range(max_steps):
        if not stack:
            return best, best_cost, tried
        filled, open_slots, spent = stack.pop()
        if spent >= best_cost:
            continue
        if open_slots:
            slot = open_slots[0]
            options = (
                space.roots[slot] if isinstance(slot, str) else space.producers[slot[0]][slot[1]]
            )
            for number in options:
                if number in filled.values():
                    stack.append(({**filled, slot: number}, open_slots[1:], spent))
                else:
                    own = tuple((number, each) for each in range(len(space.producers[number])))
                    stack.append(
                        ({**filled, slot: number}, own + open_slots[1:], spent + cpu[number])
                    )
            continue

        selection = Selection(
            {query: filled[query] for query in space.roots},
            {n: [filled[n, i] for i in range(len(space.producers[n]))] for n in filled.values()},
        )
        plan = space.plan(selection, workload)
        tried += 1
        if (cost := plan_cost(plan)) < best_cost and (
            ignore_accuracy or not any(each.problem for each in check_accuracy(plan).values())
        ):
            best, best_cost = selection, cost
    raise TooLargeError(
        f"exhaustive search gave up after {max_steps:,} steps. It is for a few queries at a time; "
        "use --search milp for more."
    )

"""Runs that are too large are refused before they start."""

from planner.compile.split import CompiledPlan
from planner.errors import InputError
from planner.ir.expr import ValueType
from planner.ir.time import format_duration
from planner.ir.workload import Workload
from planner.runtime.labels import format_time
from planner.runtime.timeline import evaluation_count

MAX_EVALUATIONS = 10_000_000
MAX_STEPS = 5_000_000
"""Of one node in one evaluation, and of one store at one time."""
MAX_UPKEEP_STEPS = 1_000_000_000
"""Of one store over the whole run."""


def check_evaluations(workload: Workload, start: int, end: int) -> int:
    """How many there are."""
    if end < start:
        raise InputError(
            f"the run ends at {format_time(end)}, before it starts at {format_time(start)}; "
            "give an earlier start or a later end"
        )
    count = sum(evaluation_count(query.schedule, start, end) for query in workload.queries)
    if count > MAX_EVALUATIONS:
        raise InputError(
            f"the run has {count:,} evaluations, and the limit is {MAX_EVALUATIONS:,}; "
            "run a shorter period or fewer queries"
        )
    return count


def check_limits(compiled: CompiledPlan, start: int, end: int) -> None:
    plan = compiled.plan
    check_evaluations(plan.workload, start, end)

    def refuse(index: int, problem: str) -> InputError:
        readers = plan.readers()[index]
        query = next(each for each in plan.workload.queries if each.id in readers)
        place = (query.origin.file, query.origin.line) if query.origin else ()
        return InputError(f"query {query.id} {problem}", *place)

    for index, node in enumerate(plan.nodes):
        demand, store = node.placement.demand, compiled.stores.get(index)
        if node.computation.result.type is ValueType.STREAM:
            continue
        step = format_duration(demand.grid.step)
        steps = store.retention // store.layout.step if store else demand.steps
        if steps > MAX_STEPS:
            raise refuse(
                index,
                f"needs {steps:,} steps of {step} at once, and the limit is {MAX_STEPS:,}; "
                "use a longer step or a shorter range",
            )
        if store and (steps := (end - start) // store.layout.step) > MAX_UPKEEP_STEPS:
            raise refuse(
                index,
                f"keeps {steps:,} steps of {step} over the run, and the limit is "
                f"{MAX_UPKEEP_STEPS:,}; run a shorter period",
            )

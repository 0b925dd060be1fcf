"""Runs that are too large are refused before they start."""

from collections.abc import Iterator
from contextlib import contextmanager
from operator import itemgetter

from planner import operators as op
from planner.compile.split import CompiledPlan
from planner.errors import InputError
from planner.ir.expr import ValueType, walk
from planner.ir.time import format_duration
from planner.ir.workload import Workload
from planner.runtime.labels import format_time
from planner.runtime.tables.limits import OverLimitError
from planner.runtime.tables.streams import matchers_of, named_by
from planner.runtime.timeline import evaluation_count

MAX_EVALUATIONS = 10_000_000
MAX_STEPS = 5_000_000
"""Of one node in one evaluation, and of one store at one time."""
MAX_MAINTENANCE_STEPS = 1_000_000_000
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
        if store and (steps := (end - start) // store.layout.step) > MAX_MAINTENANCE_STEPS:
            raise refuse(
                index,
                f"keeps {steps:,} steps of {step} over the run, and the limit is "
                f"{MAX_MAINTENANCE_STEPS:,}; run a shorter period",
            )


@contextmanager
def naming_the_query(workload: Workload) -> Iterator[None]:
    """Says whose statement passed a limit: the query with the longest piece of SQL in it."""
    try:
        yield
    except OverLimitError as error:
        pieces = (
            (len(piece), query)
            for query in workload.queries
            for expr in walk(query.expr)
            for piece in _sql_of(expr.operator)
            if piece in error.sql
        )
        _, query = max(pieces, key=itemgetter(0), default=(0, None))
        place = (query.origin.file, query.origin.line) if query and query.origin else ()
        raise InputError(
            f"{f'query {query.id}' if query else 'SQL'} {error.cause}", *place
        ) from None


def _sql_of(operator: op.Operator) -> Iterator[str]:
    yield from named_by(operator)
    if isinstance(operator, op.ResidualQuery):
        yield operator.sql
    elif isinstance(operator, op.Scan) and operator.selection.rows:
        yield operator.selection.rows.value
        yield from (matcher.label for matcher in matchers_of(operator.selection))

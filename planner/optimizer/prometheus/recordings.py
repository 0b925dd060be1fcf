"""Which results a recording rule can stand in for, and what can be read from one."""

import re

from planner import operators as op
from planner.analysis.labels import may_have, selects
from planner.analysis.panel_windows import is_count
from planner.analysis.selections import selections_in
from planner.ir.expr import Expr, ValueType, postorder, walk
from planner.ir.plan import Computation
from planner.ir.selection import NAME_LABEL
from planner.operators.windows import panel_windows

_VARIABLE = re.compile(r"\$\{?[a-zA-Z_]|\[\[\w+[]:]")
"""What Grafana may yet fill in, in a string where the loader knew no value for it."""


def recordable(result: Expr) -> bool:
    """Whether the metric that a rule writes gives the result back, once its name is dropped.

    A rule overwrites the names of series and forgets their order, and knows no dashboard's
    variables. A selector that names no metric could read the rule's own output.
    """
    if not (result.type is ValueType.VECTOR and result.settled and result.reads_data):
        return False
    selections = selections_in(result)
    arguments = (each for e in walk(result) for each in getattr(e.operator, "arguments", ()))
    return (
        all(
            selection.metric and not selection.any_of and not selection.rows
            for selection in selections
        )
        and not any(
            matcher.parameters for selection in selections for matcher in selection.matchers
        )
        and not any(
            isinstance(argument, str) and _VARIABLE.search(argument) for argument in arguments
        )
        and not may_have(result, NAME_LABEL)
        and not _ordered(result)
        and not panel_windows(result)
    )


def _ordered(result: Expr) -> bool:
    def keeps_order_of(expr: Expr) -> tuple[Expr, ...]:
        return () if isinstance(expr.operator, op.Aggregate | op.Steps) else expr.inputs

    calls = (expr.operator for expr in postorder([result], keeps_order_of))
    return any(isinstance(o, op.Call) and (o.definition.orders or selects(o)) for o in calls)


def comes_and_goes(result: Expr) -> bool:
    """Whether values decide which series it has, as in `count(up == 0)`.

    A backfill writes no stale markers, so a plain selector would show each of them for the whole
    look-back after it ended.
    """
    return any(map(_filters, postorder([result], lambda e: () if _has_default(e) else e.inputs)))


def recorded_with_default(result: Expr, root: Expr) -> bool:
    """Whether a query has it as `result or vector(0)`, and all of that can be recorded."""
    return any(_has_default(e) and e.inputs[0] is result and recordable(e) for e in walk(root))


def _has_default(expr: Expr) -> bool:
    match expr:
        case Expr(op.Binary("or"), (_, default)):
            return not default.reads_data
        case _:
            return False


def _filters(expr: Expr) -> bool:
    return isinstance(expr.operator, op.Call) and expr.operator.picks_series


def needs_tick(read: Computation) -> bool:
    """Whether the mean over a panel's step must count a series as zero while it does not exist.

    Its own mean would count a pod that failed for a minute as failing for the whole step. So its
    sum is divided by how often the rule ran, which a tick in its group tells. An average's divisor
    is the exception: a wide window counts a series in full, however briefly it lived.
    """
    return bool(panel_windows(read.result)) and not is_count(read.result)

"""Windows that Grafana widens with a panel's step, and what a recording rule can do for them."""

from collections.abc import Callable

from planner import operators as op
from planner.ir.expr import Expr, walk
from planner.ir.time import PanelWindow, Window


def map_windows(root: Expr, change: Callable[[Window], Window]) -> Expr:
    """The expression with each window on stored samples changed."""
    changed: dict[Expr, Expr] = {}
    for expr in walk(root):
        match expr:
            case Expr(op.Range(window), (Expr(op.Scan()),)):
                changed[expr] = Expr(op.Range(change(window)), expr.inputs)
            case _:
                changed[expr] = Expr(expr.operator, tuple(map(changed.__getitem__, expr.inputs)))
    return changed[root]


def as_recorded(result: Expr) -> Expr:
    """What a rule evaluates for a result. It knows no panel, so its windows are fixed."""

    def fixed(window: Window) -> Window:
        if isinstance(window, PanelWindow):
            return Window(window.recorded, window.offset, window.at)
        return window

    return map_windows(result, fixed)


def is_mean_of_steps(result: Expr) -> bool:
    """Whether a result over wide windows is the mean of itself over the narrow ones within them.

    That holds for a rate and whatever is linear in it. It fails for `max(rate(x[…]))`, since the
    greatest mean is not the mean of the greatest. A count of rates serves as an average's divisor.
    """
    return all(map(_is_linear, walk(*result.inputs) if is_count(result) else walk(result)))


def is_count(result: Expr) -> bool:
    return isinstance(result.operator, op.Aggregate) and result.operator.name == "count"


def _is_linear(expr: Expr) -> bool:
    match expr.operator:
        case op.Scan():
            return True
        case op.Range(window):
            return isinstance(window, PanelWindow)
        case op.Binary("*", (left, right)):
            return (left, right) != (None, None)
        case op.Binary("/", (_, right)):
            return right is not None
        case op.Call(definition=definition):
            return definition.linear
        case _:
            return False

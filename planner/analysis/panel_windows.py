"""Windows that Grafana widens with a panel's step, and what a recording rule can do for them."""

from collections.abc import Callable
from dataclasses import dataclass

from planner import operators as op
from planner.ir.expr import Expr, walk
from planner.ir.time import Window, format_duration
from planner.ir.wire import stored_as


@stored_as("PanelWindow")
@dataclass(frozen=True, slots=True)
class PanelWindow(Window):
    """`[$variable]`, whose `length` is its value at the panel's saved time range.

    Only a plan for Prometheus has these, since only there does a query outlive that range.
    """

    variable: str = ""
    recorded: int = 0
    """The length that a rule records in its place."""

    def __str__(self) -> str:
        return f"[{format_duration(self.length)} as ${self.variable}]{self.modifiers}"


def panel_windows(root: Expr) -> list[PanelWindow]:
    ranges = (expr.operator for expr in walk(root) if isinstance(expr.operator, op.Range))
    return [range_.window for range_ in ranges if isinstance(range_.window, PanelWindow)]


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
        case op.Scan() | op.Aggregate("sum" | "avg"):
            return True
        case op.Range(window):
            return isinstance(window, PanelWindow)
        case op.Function(name):
            return name in ("rate", op.NEGATE, "label_replace", "label_join")
        case op.Binary(sign, (left, right)):
            scales = (sign == "*" and (left, right) != (None, None)) or (
                sign == "/" and right is not None
            )
            return scales or sign in ("+", "-")
        case _:
            return False

"""Everything in a result is of one age.

A recorded value dates from its rule's last evaluation. Errors now, over requests a minute ago, is a
ratio that never held, and `time()` less a recorded time swings by a whole interval.
"""

from planner import operators as op
from planner.ir.expr import EVALUATION_FUNCTIONS, Expr, ValueType, walk
from planner.ir.plan import Computation

FRESH = ""
"""The clock of what is computed at its own step. Any other is the name of a rule group."""

_INFO_SUFFIXES = ("_info", "_labels", "_annotations", "_owner", "_metadata")
"""How metrics are named whose value is always 1."""


def input_clocks(computation: Computation, operand: Expr, clock: str) -> tuple[str, ...]:
    """The clocks that an input may be on, if the output is on `clock`. There may be none."""
    if clock == FRESH or operand.type is ValueType.STORE:
        return (FRESH,)
    if _sees_the_time(computation.operator):
        return ()
    if not operand.reads_data:
        return () if reads_clock(operand) else (FRESH,)
    return (FRESH,) if _gives_only_labels(computation, operand) else (clock,)


def reads_clock(root: Expr) -> bool:
    """Whether the time of the evaluation, or of a sample, goes into its value."""
    return any(_sees_the_time(expr.operator) for expr in walk(root))


def _sees_the_time(operator: op.Operator) -> bool:
    match operator:
        case op.Function(name, arguments):
            # A date function with no argument takes the evaluation's time.
            timed = name == "timestamp" or name.startswith("ts_of_")
            return timed or name in EVALUATION_FUNCTIONS or not arguments
        case op.Latest(timestamps=True):
            return True
        case _:
            return False


def _gives_only_labels(computation: Computation, operand: Expr) -> bool:
    """Whether it is a plain selector whose values the result does not depend on."""
    match computation.operator, operand:
        case op.Binary("and"), Expr(op.Latest(timestamps=False)):
            return operand is not computation.operands[0]
        case op.Binary("*"), Expr(op.Latest(timestamps=False), (Expr(op.Scan(selection)),)):
            return (selection.metric or "").endswith(_INFO_SUFFIXES)
        case _:
            return False

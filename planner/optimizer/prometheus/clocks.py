"""Everything in a result is of one age.

A recorded value dates from its rule's last evaluation. Errors now, over requests a minute ago, is a
ratio that never held, and `time()` less a recorded time swings by a whole interval.
"""

from planner import operators as op
from planner.ir.expr import Expr, ValueType, walk
from planner.ir.plan import Computation

FRESH = ""
"""The clock of what is computed at its own step. Any other is the name of a rule group."""

_INFO_SUFFIXES = ("_info", "_labels", "_annotations", "_owner", "_metadata")
"""How metrics are named whose value is always 1."""


def input_clocks(computation: Computation, operand: Expr, clock: str) -> tuple[str, ...]:
    """The clocks that an input may be on, if the output is on `clock`. There may be none."""
    if clock == FRESH or operand.type is ValueType.STORE:
        return (FRESH,)
    if computation.operator.reads_clock:
        return ()
    if not operand.reads_data:
        return () if reads_clock(operand) else (FRESH,)
    return (FRESH,) if _gives_only_labels(computation, operand) else (clock,)


def reads_clock(root: Expr) -> bool:
    """Whether the time of the evaluation, or of a sample, goes into its value."""
    return any(expr.operator.reads_clock for expr in walk(root))


def _gives_only_labels(computation: Computation, operand: Expr) -> bool:
    """Whether it is a plain selector whose values the result does not depend on."""
    match computation.operator, operand:
        case op.Binary("and"), Expr(op.Latest(timestamps=False)):
            return operand is not computation.operands[0]
        case op.Binary("*"), Expr(op.Latest(timestamps=False), (Expr(op.Scan(selection)),)):
            return (selection.metric or "").endswith(_INFO_SUFFIXES)
        case _:
            return False

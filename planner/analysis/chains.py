"""Chains: operators with one input each, over one selection of one metric.

Two chains that differ only in their selections are the same work on different series. That is
what lets one be filtered from another, or put together from several.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import lru_cache

from planner import operators as op
from planner.ir.expr import Expr, ValueType
from planner.ir.selection import (
    METADATA_LABELS,
    Rows,
    Selection,
)

MAX_LENGTH = 16
"""Longer chains are not looked into, which keeps the work on deep expressions linear."""


@dataclass(frozen=True, slots=True)
class Chain:
    operators: tuple[op.Operator, ...] = field(compare=False)
    """From the one that reads the scan, upwards."""
    selection: Selection = field(compare=False)
    skeleton: str
    """Equal for chains that differ at most in their matchers."""

    @lru_cache(maxsize=4096)  # noqa: B019 (a chain holds little)
    def over(self, selection: Selection) -> Expr:
        expr = Expr(op.Scan(selection))
        for operator in self.operators:
            expr = Expr(operator, (expr,))
        return expr

    def keeps(self, label: str) -> bool:
        """Whether series that differ in the label never meet, and the result still has it."""
        return label not in METADATA_LABELS and all(
            (keys := operator.series_key) is not None and keys.keeps(label)
            for operator in self.operators
        )


@lru_cache(maxsize=4096)
def chain_of(expr: Expr) -> Chain | None:
    operators: list[op.Operator] = []
    while len(expr.inputs) == 1 and len(operators) < MAX_LENGTH:
        if expr.type in (ValueType.SCALAR, ValueType.STORE) or expr.operator.series_key is None:
            return None
        operators.append(expr.operator)
        (expr,) = expr.inputs
    if not isinstance(expr.operator, op.Scan):
        return None
    selection = expr.operator.selection
    # Series of several metrics can collide once their names are dropped, and fail a wide query
    # where the narrow one has an answer.
    if selection.metric is None or selection.any_of:
        return None
    skeleton = ascii((operators, replace(selection, matchers=())))
    return Chain(tuple(reversed(operators)), selection, skeleton)


def rows_of(values: Expr) -> Rows | None:
    """How a range reads its table. A range on anything else has no rows."""
    match values:
        case Expr(op.Range(), (Expr(op.Scan(selection)),)):
            return selection.rows
        case _:
            return None

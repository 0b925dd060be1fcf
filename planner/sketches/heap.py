"""What the top-k families share: rows of counters, and a heap of the keys that look largest."""

from collections.abc import Callable
from math import ceil

from planner import operators as op
from planner.analysis.statistics import top_count
from planner.ir.target import ErrorKind
from planner.sketches.family import LISTED_ERRORS, Family

DEPTH = 7
"""Rows of counters. It is odd, so that they have a median."""
HEAP_ENTRY_BYTES = 16
"""An estimate and a reference to its labels."""
MAX_K = 10_000
_SIZED_AT = 1e-9
"""The δ of one key at which widths are listed: 0.001 over a million keys."""


def _answers(operator: op.Operator) -> bool:
    is_top = isinstance(operator, op.Aggregate) and operator.name == "topk"
    return is_top and 1 <= (top_count(operator) or 0) <= MAX_K


def heap_family(
    name: str,
    label: str,
    summary: str,
    error: Callable[[float, float], float],
    *,
    needs_non_negative: bool,
) -> Family:
    return Family(
        name=name,
        summary=summary,
        answers=_answers,
        parameters=tuple(ceil(error(1, _SIZED_AT) / each) for each in LISTED_ERRORS),
        spell=lambda size: f"{label}(width={size.parameter:g}, depth={DEPTH}, heap={size.heap})",
        metric=ErrorKind.FREQUENCY,
        error=error,
        bounds="each reported value, as a share of Σ|x| over all that its group adds up; "
        "not which series are reported",
        random=True,
        needs_non_negative=needs_non_negative,
        items=lambda width, seen: DEPTH * min(seen.values, width),
        item_bytes=12,
        update_cost=lambda units: DEPTH * units.counter_update,
        sorts_to_read=False,
        has_heap=True,
    )

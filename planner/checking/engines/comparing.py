"""Whether two answers to one query are the same."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, TypeAlias

Rows: TypeAlias = Sequence[Sequence[Any]]

RELATIVE_TOLERANCE = 1e-9
"""Engines add doubles in different orders, and round a decimal quotient at different digits."""
_NEAR_ZERO = 1e-3
"""A smaller number is allowed the error of one of this size."""


def difference(expected: Rows, found: Rows, *, ordered: bool) -> str | None:
    """The first way in which `found` is not `expected`, if there is one.

    >>> difference([(1, "a"), (2, None)], [(2.0, None), (1, "a")], ordered=False)
    >>> print(difference([(1,), (2,)], [(2,), (1,)], ordered=True))
    row 1 is (2,), and should be (1,)
    """
    if len(expected) != len(found):
        return f"it has {len(found):,} rows, and should have {len(expected):,}"
    if not ordered:
        expected, found = unmatched(expected, found)
    for number, (wanted, given) in enumerate(zip(expected, found, strict=True), 1):
        if not same_value(wanted, given):
            place = f"row {number:,}" if ordered else "a row"
            return f"{place} is {_shown(given)}, and should be {_shown(wanted)}"
    return None


def same_value(left: Any, right: Any, tolerance: float = RELATIVE_TOLERANCE) -> bool:
    """Numbers are compared by value, whatever their types, and two integers exactly."""
    match left, right:
        case int(), int():
            return left == right
        case int() | float() | Decimal(), int() | float() | Decimal():
            return (math.isnan(left) and math.isnan(right)) or math.isclose(
                left, right, rel_tol=tolerance, abs_tol=tolerance * _NEAR_ZERO
            )
        case list() | tuple(), list() | tuple():
            return len(left) == len(right) and all(
                same_value(one, other, tolerance) for one, other in zip(left, right, strict=True)
            )
        case dict(), dict():
            return left.keys() == right.keys() and all(
                same_value(left[k], right[k], tolerance) for k in left
            )
        case _:
            return bool(left == right)


def unmatched(
    expected: Rows, found: Rows, tolerance: float = RELATIVE_TOLERANCE
) -> tuple[Rows, Rows]:
    """An expected row that has no equal, and a row that is left over, or else no rows."""
    rest = sorted(found, key=_sort_key, reverse=True)
    for row in sorted(expected, key=_sort_key):
        # Rows that differ by rounding may sort apart, though seldom far.
        places = reversed(range(len(rest)))
        place = next((place for place in places if same_value(row, rest[place], tolerance)), None)
        if place is None:
            return [row], rest[-1:]
        del rest[place]
    return [], []


def _sort_key(cell: Any) -> str:
    match cell:
        case int() | float() | Decimal():
            return f"{float(cell) + 0.0:.6e}"
        case list() | tuple():
            return "\0".join(map(_sort_key, cell))
        case _:
            return str(cell)


def _shown(row: Sequence[Any]) -> str:
    cells = (repr(cell) if isinstance(cell, str) else str(cell) for cell in row)
    return f"({', '.join(cells)}{',' * (len(row) == 1)})"[:300]

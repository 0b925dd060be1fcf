"""Whether two of ClickHouse's answers hold the same rows."""

from decimal import Decimal
from typing import Any

from planner.backends.clickhouse.server import Answer

EXACT = 1e-9
"""Floats are added up in another order."""
SAMPLED = 0.05
"""For an estimate that differs from run to run of the original too."""
_SINGLE = 1e-5


def difference(original: Answer, new: Answer, tolerance: float = EXACT) -> str | None:
    """The order of the rows is not compared, since both come from one ORDER BY, or from none."""
    if original.types != new.types:
        return f"the types are {', '.join(new.types)}, and not {', '.join(original.types)}"
    if len(original.rows) != len(new.rows):
        return f"it gives {len(new.rows):,} rows, and the original {len(original.rows):,}"
    inexact = ["Float" in kind or (tolerance > EXACT and "Int" in kind) for kind in original.types]
    margins = [
        max(tolerance, _SINGLE * ("Float32" in kind))
        * max((abs(n) for row in original.rows for n in _numbers(row[place])), default=0)
        for place, kind in enumerate(original.types)
    ]

    def order(row: list[Any]) -> tuple[list[str], list[float], list[float]]:
        """Rounding keeps noise from deciding. Large keys, such as times, differ only beyond it."""
        cells = list(zip(row, inexact, strict=True))
        numbers = [number for cell, loose in cells if loose for number in _numbers(cell)]
        shapes = [repr(_shape(cell) if loose else cell) for cell, loose in cells]
        return shapes, [float(f"{number:.6g}") for number in numbers], numbers

    for old, row in zip(sorted(original.rows, key=order), sorted(new.rows, key=order), strict=True):
        for wanted, got, loose, margin in zip(old, row, inexact, margins, strict=True):
            if wanted != got and not (loose and _close(wanted, got, margin)):
                return f"it gives {_shown(row)} where the original gives {_shown(old)}"
    return None


def _close(wanted: Any, got: Any, margin: float) -> bool:
    pairs = zip(_numbers(wanted), _numbers(got), strict=False)
    return _shape(wanted) == _shape(got) and all(abs(a - b) <= margin for a, b in pairs)


def _parts(cell: Any) -> list[Any] | None:
    return (
        list(map(list, cell.items()))
        if isinstance(cell, dict)
        else cell
        if isinstance(cell, list)
        else None
    )


def _numbers(cell: Any) -> list[float]:
    if (parts := _parts(cell)) is not None:
        return [number for part in parts for number in _numbers(part)]
    return [float(cell)] if isinstance(cell, int | float | Decimal) else []


def _shape(cell: Any) -> Any:
    """All of it but its numbers."""
    if (parts := _parts(cell)) is not None:
        return list(map(_shape, parts))
    return 0 if _numbers(cell) else cell


def _shown(row: list[Any]) -> str:
    return f"({', '.join('NULL' if cell is None else str(cell) for cell in row)})"

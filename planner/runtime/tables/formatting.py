"""A table as strict JSON."""

import json
import math
from base64 import b64encode
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import count

from planner.runtime.labels import format_value
from planner.runtime.values import Table

_ENDLESS = {datetime.max: "infinity", datetime.min: "-infinity"}
"""How DuckDB hands over its infinite timestamps."""


def records(table: Table) -> list[dict[str, object]]:
    """A name that repeats gets a number, so that no column is lost.

    >>> records(Table(("n", "n", "n_1"), [(1, 2, 3)], ()))
    [{'n': 1, 'n_2': 2, 'n_1': 3}]
    """
    names: list[str] = []
    for name in table.columns:
        others = (f"{name}_{number}" for number in count(1))
        free = (each for each in others if each not in names and each not in table.columns)
        names.append(next(free) if name in names else name)
    return [dict(zip(names, row, strict=True)) for row in table.rows]


def spell_cell(cell: object) -> str:
    """Python's own encoder could not write a decimal's digits as a number.

    >>> print(spell_cell([Decimal("0.10"), math.inf, datetime(2024, 1, 31), timedelta(minutes=1)]))
    [0.10, "+Inf", "2024-01-31T00:00:00Z", "PT60S"]
    """
    match cell:
        case dict():
            pairs = (f"{spell_cell(_text(key))}: {spell_cell(each)}" for key, each in cell.items())
            return f"{{{', '.join(pairs)}}}"
        case list() | tuple():
            return f"[{', '.join(map(spell_cell, cell))}]"
        case Decimal():
            return f"{cell:f}"
        case None | int() | float() if not isinstance(cell, float) or math.isfinite(cell):
            return json.dumps(cell)
        case _:
            return json.dumps(_text(cell), ensure_ascii=False)


def _text(cell: object) -> str:
    match cell:
        case float():
            return format_value(cell)
        case datetime() if cell in _ENDLESS:
            return _ENDLESS[cell]
        case datetime():
            plain = cell.astimezone(UTC).replace(tzinfo=None) if cell.tzinfo else cell
            return f"{plain.isoformat()}Z"
        case date() | time():
            return cell.isoformat()
        case timedelta():
            return f"{'-' * (cell.days < 0)}PT{format_value(abs(cell).total_seconds())}S"
        case bytes():
            return b64encode(cell).decode()
        case _:
            return str(cell)

"""The rows of one table: on the edges of its windows, with NULLs, and with what filters name."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random
from uuid import UUID

from planner.checking.generated.columns import Wanted
from planner.checking.generated.period import Reach
from planner.data.tables.domains import Domain, domain_of
from planner.ir.facts import Column
from planner.ir.time import ALL_TIME, DAY, EPOCH, HOUR, MINUTE, SECOND

_GROUPS, _MOST_VALUES = 4, 20_000
_FIRST_TIME, _LAST_TIME = -700_000 * DAY, 2_900_000 * DAY
"""Within the years 1 to 9999."""
_NULLS, _AIMED, _ON_EDGE, _HOLLOW = 0.04, 0.8, 0.1, 0.01
"""Shares of cells, and of rows. A hollow row is in a rare group, which has nothing but NULLs."""


def draw_rows(
    random: Random, wanted: Wanted, reaches: Sequence[Reach], count: int
) -> Iterator[list[object]]:
    table = wanted.table
    # A window with no old end is given its last hour, and a few rows from long before.
    stretches = sorted(
        (until - span if until - after >= ALL_TIME else after, until)
        for reach in reaches
        for after, until in reach.whole
        for span in (HOUR, *[400 * DAY] * (until - after >= ALL_TIME))
    )
    domains = {name: domain_of(column) for name, column in table.columns.items()}
    first = min(after for after, _ in stretches)
    edges = sorted({e for reach in reaches for pair in reach.single for e in pair if e >= first})
    filters = [
        {
            name: _near(texts, table.columns[name])
            for name, texts in e.items()
            if name in table.columns
        }
        for e in [*wanted.named, {}]
    ]
    for _ in range(count):
        named, hollow = random.choice(filters), random.random() < _HOLLOW
        if edges and random.random() < _ON_EDGE:
            time = random.choice(edges) + random.choice((-1, 0, 0, 1))
        else:
            time = random.randint(*random.choice(stretches))
        time = min(max(time, _FIRST_TIME), _LAST_TIME)
        row: list[object] = []
        for name, column in table.columns.items():
            is_key, is_time = name in wanted.keys, name == table.time_column
            emptied = hollow and not (is_key or is_time)
            if column.nullable and (emptied or random.random() < _NULLS):
                row.append(None)
            elif named.get(name) and random.random() < (_AIMED / 2 if is_time else _AIMED):
                row.append(random.choice(named[name]))
            elif is_time:
                row.append(time)
            else:
                row.append(_cell(random, name, column, time, is_key, hollow))
        yield list(map(_fitted, row, domains.values()))


def _fitted(cell: object, domain: Domain) -> object:
    """Within what the column's own dialect lets it hold."""
    if isinstance(cell, int) and domain.years:
        return min(max(cell, _time(domain.years[0])), _time(domain.years[1]))
    if isinstance(cell, str) and domain.labels and cell not in domain.labels:
        labels = sorted(set(domain.labels.values()))
        return labels[sum(cell.encode()) % len(labels)]
    return cell[-domain.length :] if isinstance(cell, str) and domain.length else cell


def _cell(
    random: Random, name: str, column: Column, time: int, is_key: bool, hollow: bool
) -> object:
    kind = column.type
    distinct = int(min(column.distinct or (_GROUPS if is_key else 100), _MOST_VALUES))
    if is_key:
        distinct = distinct if distinct <= _GROUPS else _GROUPS if distinct <= 100 else 50
    # Low numbers are the common ones, so that a top-k has leaders and other groups come and go.
    number = distinct - 1 if hollow else int(max(1, distinct - is_key) ** random.random() - 0.5)
    sign = 1 if column.non_negative or kind.startswith("U") or random.random() < 0.8 else -1
    if kind.endswith("]"):
        element = replace(column, type=kind.rpartition("[")[0])
        is_plain = element.type == "VARCHAR" or element.type.endswith(("INT", "INTEGER", "DOUBLE"))
        cells = (_cell(random, name, element, time, is_key, hollow) for _ in range(number % 3))
        return json.dumps(list(cells) if is_plain else [])
    if column.declared and "IPv4" in column.declared.type:
        return f"192.0.2.{number % 256}"
    if kind == "VARCHAR":
        return "" if number == 2 else f"{name}-{number}"
    if kind.endswith(("INT", "INTEGER")):
        return (1 if is_key or column.distinct else sign) * (
            number % 128 if "TINY" in kind else number
        )
    if kind in ("FLOAT", "DOUBLE"):
        return number / 2 if is_key or column.distinct else sign * random.lognormvariate(2, 1)
    if kind.startswith("DECIMAL"):
        digits, scale = map(int, kind.removeprefix("DECIMAL(").rstrip(")").split(","))
        return Decimal(sign * (number * 37 % 10**digits)).scaleb(-scale)
    if kind.startswith(("TIMESTAMP", "DATE")):
        return time - time % SECOND - number * MINUTE
    others = {
        "BOOLEAN": number % 2 == 0,
        "UUID": UUID(int=number),
        "JSON": json.dumps({name: number}),
        "TIME": f"{number % 24}:00:00",
        "INTERVAL": f"{number} seconds",
        "BLOB": str(number),
        "MAP": "{}",
        "STRUCT": "{}",
    }
    return others.get(kind.partition("(")[0])


def _near(literals: Sequence[str], column: Column) -> list[object]:
    """Those that the column can hold, and their neighbours, which pass `<` and `>`."""
    kind, found = column.type, list[object]()
    for text in literals:
        with suppress(ValueError, ArithmeticError):
            if kind == "VARCHAR":
                found.append(text)
            elif kind.startswith(("TIMESTAMP", "DATE")):
                time = _time(text)
                found += [time + step for step in (-MINUTE, -1, 0, 1, SECOND, MINUTE)]
            elif kind.endswith(("INT", "INTEGER")) or kind.startswith(
                ("FLOAT", "DOUBLE", "DECIMAL")
            ):
                value = int(float(text)) if kind.endswith(("INT", "INTEGER")) else Decimal(text)
                near = (value + step for step in (-1, 0, 0, 1))
                found += [each for each in near if _holds(column, each)]
    return found


def _time(literal: str) -> int:
    """The lowering writes a fixed time in milliseconds. A small number is some interval's."""
    if literal.isdigit() and 1e11 < int(literal) < 1e13:
        return int(literal)
    moment = datetime.fromisoformat(literal).replace(tzinfo=None)
    return (moment - EPOCH) // timedelta(milliseconds=1)


def _holds(column: Column, value: int | Decimal) -> bool:
    kind = column.type
    limit = {"TINYINT": 2**7, "SMALLINT": 2**15, "INTEGER": 2**31}.get(
        kind.removeprefix("U"), 2**36
    )
    if kind.startswith("DECIMAL"):
        digits, scale = map(int, kind.removeprefix("DECIMAL(").rstrip(")").split(","))
        limit = 10 ** (digits - scale) - 1
    return -limit < value < limit and (
        value >= 0 or not (column.non_negative or kind.startswith("U"))
    )

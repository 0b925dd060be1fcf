"""The tables that cases and drawn queries read: NULLs, negatives, zone changes and non-ASCII text.

Floats are multiples of a quarter, so that a sum is the same in any order.
"""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache
from random import Random

from planner.frontend.sql.binding.values import literal
from planner.frontend.sql.dialects import Dialect

NOW = datetime(2024, 3, 11, 12)
"""A Monday, the day after New York's clocks went forward."""

EVENTS, USERS = "events", "users"

_EVENTS = {
    "id": ("UInt32", "integer PRIMARY KEY", "INTEGER NOT NULL"),
    "ts": ("DateTime", "timestamp NOT NULL", "TIMESTAMP NOT NULL"),
    "ts3": ("DateTime64(3)", "timestamp(3)", "TIMESTAMP"),
    "tz": ("DateTime('America/New_York')", "timestamptz", "TIMESTAMPTZ"),
    "d": ("Date", "date", "DATE"),
    "epoch": ("Int64", "bigint", "BIGINT"),
    "city": ("LowCardinality(String)", "text", "VARCHAR"),
    "status": ("UInt16", "smallint", "SMALLINT"),
    "level": ("UInt8", "smallint", "UTINYINT"),
    "path": ("String", "varchar(40)", "VARCHAR"),
    "url": ("String", "text", "VARCHAR"),
    "ip": ("String", "text", "VARCHAR"),
    "bytes": ("UInt64", "bigint", "BIGINT"),
    "delta": ("Int32", "integer", "INTEGER"),
    "latency": ("Float64", "double precision", "DOUBLE"),
    "price": ("Decimal(10, 2)", "numeric(10, 2)", "DECIMAL(10, 2)"),
    "ratio": ("Float32", "real", "FLOAT"),
    "user_id": ("Nullable(UInt32)", "integer", "INTEGER"),
    "note": ("Nullable(String)", "text", "VARCHAR"),
    "ok": ("Bool", "boolean", "BOOLEAN"),
    "severity": ("Enum8('debug' = 1, 'info' = 2, 'warn' = 3, 'error' = 5)", "severity", "severity"),
    "props": ("String", "jsonb", "JSON"),
    "tags": ("Array(String)", "text[]", "VARCHAR[]"),
    "nums": ("Array(Int32)", "integer[]", "INTEGER[]"),
    "attrs": ("Map(String, String)", "", "MAP(VARCHAR, VARCHAR)"),
}
_USERS = {
    "id": ("UInt32", "integer PRIMARY KEY", "INTEGER NOT NULL"),
    "name": ("String", "text", "VARCHAR"),
    "tier": ("Nullable(String)", "text", "VARCHAR"),
}
_TABLES = {EVENTS: _EVENTS, USERS: _USERS}
_PLACES = {Dialect.CLICKHOUSE: 0, Dialect.POSTGRES: 1, Dialect.DUCKDB: 2}

_TIMES = (
    *("2021-01-02 23:59:59", "2022-12-31 00:00:00", "2023-10-29 00:30:00", "2023-11-05 05:30:00"),
    *("2023-11-05 06:30:10", "2024-01-31 15:08:46", "2024-02-29 04:14:53", "2024-03-10 06:59:59"),
    *("2024-03-10 07:30:00", "2024-03-11 03:20:05", "2024-03-11 11:00:00", "2024-03-11 12:00:00"),
)
_PROPS = (
    '{"os":"ios","n":1,"t":true}',
    '{"os": "wéb", "n": -2.5, "a": [1, 2, 3]}',
    '{"n": "7", "a": ["x", null], "b": {"x": 10}}',
    '{"os": null, "b": {"x": "y\\"z"}, "t": false}',
    "[4, 5]",
    "{}",
)
_CHOICES: dict[str, tuple[object, ...]] = {
    "city": ("Oslo", "Lima", "Malmö", "Oslo", "東京", "Örebro", ""),
    "status": (200, 200, 404, 200, 500),
    "level": (0, 1, 2, 3, 255, 0, 1),
    "path": ("/", "/api/v1/user_list", "/API/v2/x", "/api/v2/orders/17", "/a b/100%", "health"),
    "url": (
        "https://www.example.com/a/b?q=1&a=x%20y#top",
        "http://user@api.example.org:8080/v1?a=",
        "example.net/path",
        "/only/path?q=é",
        "https://localhost",
        "",
    ),
    "ip": ("10.0.0.1", "192.0.2.200", "10.1.20.3", "9.255.0.10"),
    "delta": (-7, 0, 3, 0, -1, 12, 5, -250),
    "ratio": (0.1, 0.25, -1.5, 2.5, 0.0),
    "user_id": (1, None, 2, 9, 4, None, 1),
    "note": ("12", None, "", " retry ", "-3", "a\nb", None, "1.5", "Åsa's"),
    "ok": (True, False, True),
    "severity": ("warn", "debug", "error", "info", "error"),
    "props": _PROPS,
    "tags": (["a", "b"], [], ["b", "ö", "a", "b"], [""]),
    "nums": ([3, -1, 2], [7], [], [0, 2, 2, 5], [1]),
    "attrs": ({"os": "ios", "a": "1"}, {}, {"n": "é"}),
}


def columns(table: str, dialect: Dialect) -> dict[str, str]:
    """Each one's type."""
    listed = _TABLES[table].items()
    return {name: types[_PLACES[dialect]] for name, types in listed if types[_PLACES[dialect]]}


def ddl(dialect: Dialect) -> str:
    is_clickhouse = dialect is Dialect.CLICKHOUSE
    made = ["CREATE TYPE severity AS ENUM ('debug', 'info', 'warn', 'error');"] * (
        not is_clickhouse
    )
    for table in _TABLES:
        listed = ", ".join(map(" ".join, columns(table, dialect).items()))
        made.append(f"CREATE TABLE {table} ({listed}){' ENGINE = Memory' * is_clickhouse};")
    return "\n".join(made)


@cache
def literals(column: str) -> tuple[str, ...]:
    """Values that the column holds, as SQL. A column of times or of many values has none."""
    plain = (cell for cell in _CHOICES.get(column, ()) if isinstance(cell, int | float | str))
    return tuple(dict.fromkeys(literal(cell) for cell in plain if "\\" not in str(cell)))


def rows(dialect: Dialect) -> dict[str, list[list[object]]]:
    """The twelve events that cases are proved on, and the users."""
    return {
        table: [[row[name] for name in columns(table, dialect)] for row in own]
        for table, own in records([], Random(0)).items()
    }


def records(times: Sequence[datetime], random: Random) -> dict[str, list[dict[str, object]]]:
    """Each table's rows, with one more event at each of `times`."""
    every = sorted([*map(datetime.fromisoformat, _TIMES), *times])
    users = [(1, "Ada", "gold"), (2, "Björn", None), (3, "Chen", "free"), (4, "", "gold")]
    return {
        EVENTS: [_event(number, time, random) for number, time in enumerate(every)],
        USERS: [dict(zip(_USERS, user, strict=True)) for user in users],
    }


def _event(number: int, time: datetime, random: Random) -> dict[str, object]:
    chosen = {
        name: choices[number % len(choices)] if number < 9 else random.choice(choices)
        for name, choices in _CHOICES.items()
    }
    return {
        "id": number + 1,
        "ts": time,
        "ts3": time + timedelta(milliseconds=random.choice([0, 5, 250, 999]) * (time < NOW)),
        "tz": time,
        "d": time.date(),
        "epoch": (time - datetime(1970, 1, 1)) // timedelta(seconds=1),
        "bytes": random.choice([0, 1, 1023, 1024, 5_000_000_000, *random.sample(range(9000), 5)]),
        "latency": random.choice([2.5, -0.5, 0.0, *(random.randrange(4000) / 4 for _ in range(5))]),
        "price": Decimal(random.choice([0, 1250, -275, random.randrange(10_000), 3455])).scaleb(-2),
        **chosen,
    }


def as_loaded(cell: object) -> object:
    """A cell as our own tables read it."""
    if isinstance(cell, dict):
        return "{" + ", ".join(f"{key}={value}" for key, value in cell.items()) + "}"
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else cell

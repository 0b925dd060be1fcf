"""A rollup as a materialized view: its name, its columns and its SELECT."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

from planner.frontend.clickhouse.expiry import Expiry
from planner.frontend.clickhouse.printing import identifier
from planner.frontend.clickhouse.storage import StoredTable
from planner.ir.rollups import DAY_SECONDS, Key, Rollup, State, TimeColumn
from planner.ir.time import SECOND, format_duration

PANE = "_pane"
_GRANULE = 1024
"""A row of a rollup stands for many, so the default of 8,192 would read hours beside a window."""


@dataclass(frozen=True)
class View:
    rollup: Rollup
    table: StoredTable
    expiry: Expiry | None
    databases: tuple[tuple[str, ...], ...]
    """Those in which its readers look for it."""

    @cached_property
    def name(self) -> str:
        """It changes whenever the definition does, so that no old view passes for a new one."""
        rollup = self.rollup
        width = format_duration(rollup.width * SECOND) if rollup.time else "all"
        keys = "_".join(key.sql for key in rollup.keys if key.is_column)
        words = _slug(f"{self.table.name[-1]} {width} {keys and 'by'} {keys}", 60)
        return f"{words}_{_digest(self.select(identifier(*self.table.name)) + self.storage(''))}"

    def select(self, table: str, condition: str = "") -> str:
        rollup = self.rollup
        panes = [f"{_pane(rollup.time, rollup.width)} AS {PANE}"] if rollup.time else []
        keys = [key.sql + f" AS {key_column(key)}" * (not key.is_column) for key in rollup.keys]
        states = [f"{state.sql} AS {state_column(state)}" for state in rollup.states]
        lines = ["SELECT\n    " + ",\n    ".join((*panes, *keys, *states)), f"FROM {table}"]
        lines += [f"WHERE {condition}"] if condition else []
        lines += [f"GROUP BY {', '.join(self._keys)}"] if self._keys else []
        return "\n".join(lines)

    def storage(self, engine: str) -> str:
        """There is no PARTITION BY, as an insert that touched over 100 partitions would fail."""
        # GROUP BY tells 0 from -0, and a merge of parts would not.
        signs = [f"toString({key_column(key)})" for key in self.rollup.keys if key.may_be_float]
        order = ", ".join((*self._keys, *signs))
        lines = [f"ENGINE = {engine}", f"ORDER BY ({order})" if order else "ORDER BY tuple()"]
        lines += self._time_to_live()
        settings = [f"index_granularity = {_GRANULE}", "allow_nullable_key = 1"]
        return "\n".join((*lines, f"SETTINGS {', '.join(settings)}"))

    @property
    def _keys(self) -> list[str]:
        keys = sorted(self.rollup.keys, key=lambda key: (not key.is_date, key.distinct, key.sql))
        return [PANE] * bool(self.rollup.time) + [key_column(key) for key in keys]

    def _time_to_live(self) -> Iterator[str]:
        """A little longer than the table's. With none there, any past time may be asked for."""
        if not self.expiry:
            return
        (name,), time = self.expiry.columns, self.rollup.time
        start = identifier(name)
        if time and time.name == name:
            start = f"intDiv({PANE}, {time.ticks})" if time.ticks > 1 else PANE
        days = self.expiry.safe_age // DAY_SECONDS + 3
        yield f"TTL toDateTime({start}) + INTERVAL {days} DAY"


def key_column(key: Key) -> str:
    return key.sql if key.is_column else f"_{_slug(key.sql, 24)}_{_digest(key.sql)}"


def state_column(state: State) -> str:
    """
    >>> state_column(State("sumState(bytes)")), state_column(State("sumState(a * 8)"))[:-6]
    ('_sum_bytes', '_sum_a_8_')
    """
    words = f"_{_slug(state.sql.replace('State(', '(', 1), 32)}"
    is_plain = re.fullmatch(r"[A-Za-z]{1,15}\(([A-Za-z\d]{1,16})?\)", state.sql)
    return words if is_plain else f"{words}_{_digest(state.sql)}"


def start_of_pane(time: str, width: int) -> str:
    """Seconds are counted from the epoch in every zone, where hours would be from midnight."""
    return f"toStartOfInterval({time}, INTERVAL {width} SECOND)"


def _pane(time: TimeColumn, width: int) -> str:
    """It has the column's own type. A time that DateTime cannot hold is a pane by itself, since
    the functions that a query applies to it may wrap around."""
    name = identifier(time.name)
    if time.ticks:
        step = width * time.ticks
        start = f"intDiv({name}, {step}) * {step}"
        start = start if time.type.startswith("U") else f"if({name} < 0, {name}, {start})"
    elif time.in_seconds:
        return start_of_pane(name, width)
    else:
        in_range = f"toInt64({name}) BETWEEN {DAY_SECONDS} AND 4200000000"
        start = f"if({in_range}, {start_of_pane(name, width)}, {name})"
    return f"CAST({start}, toTypeName({name}))"


def _slug(text: str, longest: int) -> str:
    return re.sub(r"[^A-Za-z\d]+", "_", text)[:longest].strip("_")


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=3).hexdigest()

"""How the upstream evaluates, found by asking it queries that read no data.

A version would not do: Thanos and Mimir embed some Prometheus's engine, VictoriaMetrics gives none,
and flags change the answers too.
"""

import math
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from http import HTTPStatus
from typing import TypeAlias

from planner.backends.serve.errors import DeclinedError, Reason
from planner.backends.serve.replies import Rows, data_of, rows_of
from planner.backends.serve.requests import INSTANT, RANGE
from planner.backends.serve.upstream import Reply
from planner.ir.time import SECOND

Ask: TypeAlias = Callable[[str, Mapping[str, str]], Awaitable[Reply]]

_T = 1_200_000_000
"""In seconds. It is a multiple of each step below."""


class Rates(Enum):
    PROMETHEUS = auto()
    """A rate reaches half an interval beyond a series' start, and never below zero."""
    PROMETHEUS_2_42 = auto()
    """It reaches back to zero wherever that is nearer than 1.1 intervals."""
    VICTORIA = auto()
    """It starts from the sample before the window, as in 1.79 with its default look-back."""


@dataclass(frozen=True, slots=True)
class Dialect:
    victoria: bool
    behind: int
    """How far its clock is behind ours, if it is."""
    latency_offset: int = 0
    """VictoriaMetrics answers for times this recent from older data."""
    aligns: bool = False
    """Whether it moves a long range query's steps onto multiples of the step."""
    closed: bool | None = None
    """Whether a window holds a sample on its old edge. None if that is not known."""
    rates: Rates | None = None


async def probe(ask: Ask, clock: Callable[[], int]) -> Dialect:
    before = clock()
    reply = await ask(INSTANT, {"query": "time()", "nocache": ""})
    victoria = data_of(reply)["resultType"] == "vector"
    match rows_of(reply):
        case [{"value": [stamp, value]}]:
            now, evaluated = round(stamp * SECOND), round(float(value) * SECOND)
        case _:
            raise DeclinedError(Reason.UNMATCHED)
    # VictoriaMetrics rounds the present down to a second.
    dialect = Dialect(victoria, max(0, before - now - SECOND * victoria))

    async def value_of(query: str, time: int = _T) -> float | None:
        match _unless_refused(await ask(INSTANT, {"query": query, "time": str(time)})):
            case [{"value": [_, number]}]:
                return float(number)
            case _:
                return None

    steps = await value_of("count_over_time(vector(1)[1m:1m])")
    dialect = replace(dialect, closed={1.0: False, 2.0: True}.get(steps or 0.0))
    if not victoria:
        # The series starts at 45 and rises by 240 in four minutes, to the window's end.
        rise = await value_of(f"increase((vector(time() - {_T - 285}) > 0)[10m:1m])")
        known = {270: Rates.PROMETHEUS, 285: Rates.PROMETHEUS_2_42}
        rates = next((known[sum_] for sum_ in known if math.isclose(sum_, rise or 0)), None)
        return replace(dialect, rates=rates)

    # How long before its window a rate still sees a sample: 67.5s at a step of 1m, and 5s at 1s.
    # In each window there is one sample, which is enough only if the one before counts.
    far, near = [
        await value_of(
            f"rate((vector(time()) <= {_T} or vector(time()) == {_T + 3600})[1h:{step}])",
            _T + 3600 + age,
        )
        for step, age in (("1m", 67), ("1s", 6))
    ]
    times = {"start": str(_T + 1), "end": str(_T + 601), "step": "10"}
    (row,) = rows_of(await ask(RANGE, {"query": "time()", "nocache": "", **times}))
    return replace(
        dialect,
        latency_offset=now + SECOND - evaluated,
        aligns=row["values"][0][0] == _T,
        rates=Rates.VICTORIA if far and not near else None,
    )


def _unless_refused(reply: Reply) -> Rows:
    """A server with no subqueries can still have its steps kept."""
    refused = reply.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
    return [] if refused else rows_of(reply)

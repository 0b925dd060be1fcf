"""The test for the panes that a SELECT must read from its table.

One text serves the rollup and the table. It has one value throughout each pane, so between them
they give every row once, whatever the test says. It must only hold wherever a pane will not do.
"""

from collections.abc import Callable

from planner.backends.clickhouse.views import start_of_pane
from planner.frontend.clickhouse.blocks import Block
from planner.frontend.clickhouse.parsing import string
from planner.frontend.clickhouse.printing import identifier
from planner.frontend.clickhouse.syntax import Kind, Node
from planner.frontend.clickhouse.times import Edge
from planner.ir.rollups import TimeColumn

RAGGED = "_ragged"


def ragged_definitions(block: Block, width: int, sql: Callable[[Node], str]) -> list[str]:
    """What a WITH must define. It is nothing if the rollup has all that the SELECT reads."""
    use, expiry, starts, tests = block.use, block.expiry, list[str](), list[str]()
    oldest = f"now() - INTERVAL {expiry.safe_age} SECOND" if expiry else ""
    if use:
        time, name = use.time, identifier(use.time.name)
        length = str(width * time.ticks) if time.ticks else f"INTERVAL {width} SECOND"
        edges = (edge for edge in use.edges if not edge.aligned or edge.aligned % width)
        panes = dict.fromkeys(_pane_of(edge, sql(edge.bound), time, width) for edge in edges)
        for number, pane in enumerate(panes, 1):
            starts.append(f"{pane} AS _edge{number}")
            tests.append(f"({name} >= _edge{number} AND {name} < _edge{number} + {length})")
        for step in use.steps:
            count = sql(step.count) if step.count.kind is Kind.VARIABLE else f"({sql(step.count)})"
            factor = f" * {step.seconds.numerator}" if step.seconds.numerator > 1 else ""
            tests.append(f"{count}{factor} % {width * step.seconds.denominator} != 0")
        if expiry:
            tests.append(f"{name} < {_floor(oldest, time, width)} + {length}")
    elif expiry:
        tests.append(f"{identifier(*expiry.columns)} <= toDate({oldest})")
    return [*starts, f"{' OR '.join(tests)} AS {RAGGED}"] if tests else []


def _pane_of(edge: Edge, bound: str, time: TimeColumn, width: int) -> str:
    """The bound is read as the comparison reads it: text and dates in the other side's zone."""
    if ticks := edge.side.ticks:
        seconds = f"intDiv(toInt64({bound}), {ticks})" if ticks > 1 else f"toInt64({bound})"
        return _floor(seconds if time.ticks else f"toDateTime({seconds})", time, width)
    if not edge.is_time:
        zone = f", {string(edge.side.zone)}" if edge.side.zone else ""
        zone = zone or f", timezoneOf({identifier(time.name)})" * (not time.type)
        bound = (
            f"toDateTime({bound}{zone})" if time.in_seconds else f"toDateTime64({bound}, 3{zone})"
        )
    return _floor(bound, time, width)


def _floor(moment: str, time: TimeColumn, width: int) -> str:
    if time.ticks:
        return f"intDiv(toInt64({moment}), {width}) * {width * time.ticks}"
    return start_of_pane(moment, width)

"""A walk through a dialect's table: a few constructs at a time, packed into a few queries.

Each construct comes with its own cases, which its author aimed at its edges, and with calls that
are drawn. A query costs far more than one of its columns does.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

from fuzz.queries.changing import changed
from fuzz.queries.choices import Choices
from fuzz.queries.drawing import Drawer, NoFit
from fuzz.queries.proofs import cases_of
from fuzz.queries.shapes import OF_GROUPS, OF_ROWS, SHAPES
from planner.frontend.sql.binding.constructs import Construct, Role
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.languages import language_of

Stop: TypeAlias = Construct | str
"""A construct, or the shape of a whole query."""

_STOPS = 36
_COLUMNS = 12
"""Of one tour, and the expressions of one query."""
_OVER_GROUPS = (Role.AGGREGATE, Role.COMBINATOR)


@dataclass(frozen=True, slots=True)
class Asked:
    """A query, or some columns of one."""

    ours: str
    theirs: str
    """As the engine is asked it. It is `ours`, except for an extension."""
    within: tuple[str, ...] = ()
    """For columns, the queries that they may be packed into."""
    may_fail: bool = False
    is_case: bool = False
    """Whether the table lists it. Its refusal is then a finding, and no reason to drop it."""


@cache
def stops(dialect: Dialect) -> tuple[Stop, ...]:
    listed = language_of(dialect).constructs
    shapes = (s for s, needed in SHAPES.items() if all(listed.find(n, Role.CLAUSE) for n in needed))
    return (*listed.of(*Role), *shapes)


@cache
def tours() -> tuple[tuple[Dialect, tuple[Stop, ...]], ...]:
    """Together they make every stop. Each has some of every part of its table, and the dialects
    take turns, so that a short campaign is spread evenly."""
    found = [
        (number / count, dialect, stops(dialect)[number::count])
        for dialect in Dialect
        for count in [-(-len(stops(dialect)) // _STOPS)]
        for number in range(count)
    ]
    return tuple(tour[1:] for tour in sorted(found, key=lambda tour: tour[:2]))


def visit(stop: Stop, drawer: Drawer) -> Iterator[Asked]:
    if isinstance(stop, str):
        yield from _query(stop, drawer)
        return
    within = OF_GROUPS if stop.role in _OVER_GROUPS else OF_ROWS
    if stop.role in (Role.CLAUSE, Role.TABLE):
        yield from _query(drawer.choose(stop.drawn), drawer) if stop.drawn else ()
    elif stop.overloads and (stop.repeatable or stop.drawn):
        for _ in range(1 + len(stop.overloads) // 2):
            with suppress(NoFit):
                drawn = drawer.applied(stop)
                yield Asked(drawn.text, drawn.text, within, drawn.may_fail)
        if stop.role is Role.AGGREGATE and stop.repeatable and drawer.choose.one_in(3):
            with suppress(NoFit):
                text = drawer.typed(f"{drawer.call(stop)} {drawer.over()}").text
                yield Asked(text, text, OF_ROWS)
    for ours, theirs, is_query in cases_of(stop):
        call = f"{drawer.choose(stop.names)}("
        ours, theirs = ours.replace("$(", call), theirs.replace("$(", call)
        yield Asked(ours, theirs, () if is_query else within, is_case=True)
        if ours == theirs and stop.repeatable and not is_query and drawer.choose.one_in(4):
            with suppress(NoFit):
                copy = drawer.typed(changed(ours, drawer))
                yield Asked(copy.text, copy.text, within, copy.may_fail)


def _query(shape: str, drawer: Drawer) -> Iterator[Asked]:
    for _ in range(3):
        with suppress(NoFit):
            if drawer.accepts(text := drawer.filled(shape)):
                yield Asked(text, text)
                return


def packed(asked: Sequence[Asked], drawer: Drawer, choose: Choices) -> Iterator[Asked]:
    """Whole queries. What may fail stands apart, since a failure is all that its query shows."""
    kinds: dict[tuple[tuple[str, ...], bool], list[Asked]] = defaultdict(list)
    for part in dict.fromkeys(asked):
        kinds[part.within, part.may_fail].append(part)
    drawer.choose = choose
    for (within, may_fail), parts in kinds.items():
        size = 1 if not within else 1 if may_fail else _COLUMNS
        for start in range(0, len(parts), size):
            own = parts[start : start + size]
            yield from _together(own, within, drawer) if within else own


def _together(parts: Sequence[Asked], within: Sequence[str], drawer: Drawer) -> Iterator[Asked]:
    """Columns that are each accepted may be refused together, as two that unnest are."""
    shapes = [within[0]]
    with suppress(NoFit):
        shapes.insert(0, drawer.filled(drawer.choose(within).replace("@", "\0")))
    for shape in dict.fromkeys(shape.replace(", @ FROM", ", \0 FROM", 1) for shape in shapes):
        ours = shape.replace("\0", ", ".join(part.ours for part in parts))
        if drawer.accepts(ours):
            yield Asked(ours, shape.replace("\0", ", ".join(part.theirs for part in parts)))
            return
    for half in (parts[: len(parts) // 2], parts[len(parts) // 2 :]) if len(parts) > 1 else ():
        yield from _together(half, within, drawer)
    if len(parts) == 1 and parts[0].is_case:
        yield Asked(within[0].replace("@", parts[0].ours), within[0].replace("@", parts[0].theirs))

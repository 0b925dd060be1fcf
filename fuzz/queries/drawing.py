"""Draws typed expressions from a dialect's table, by its signatures alone.

An expression is a construct applied to arguments that its parameters take: their samples, columns,
literals, or other expressions. The binder gives its type, and what it refuses is drawn again.

A shape is SQL with holes. `{text}` is an argument for the parameter of that name, and
`{unit!word}` one without its quotes. The other holes are in `Drawer._holes`. A hole with a digit,
as in `{key1}`, is the same each time it stands.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from fuzz.queries import tables
from fuzz.queries.choices import Choices
from fuzz.queries.shapes import DIRECTIONS, FRAMES, LITERALS, RECENT, TESTS
from planner.frontend.refusal import QueryError
from planner.frontend.sql.binding.constructs import Construct, Role, Signature
from planner.frontend.sql.binding.forms import written
from planner.frontend.sql.binding.queries import bind
from planner.frontend.sql.binding.types import UNKNOWN, Kind
from planner.frontend.sql.binding.values import LIMIT, Value, operand
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.languages import language_of
from planner.frontend.sql.parsing import parse
from planner.frontend.sql.translation import translate
from planner.ir.facts import Table

_HOLE = re.compile(r"\{\{|\}\}|\{([a-z_]+|\*)(\d?)(!word)?\}")
_MAY_FAIL = re.compile(
    rf"SELECT|THEN '(?!{LIMIT}a time before)[^']*' ELSE 'true'| (//|%) (?![-\d]|nullif)"
)
_LONGEST = 120
"""Of an expression that is an argument of another."""
_DEEPEST = 3
_KEYS = (
    *(Kind.BOOL, Kind.INT, Kind.DECIMAL, Kind.TEXT, Kind.ENUM),
    *(Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT),
)
_LABELS = ("city", "status", "path", "user_id", "note", "level")
"""The columns that plain tests compare with their own values."""


class NoFit(Exception):
    """Nothing that the binder accepts came of these choices."""


@dataclass(frozen=True, slots=True)
class Drawn:
    text: str
    value: Value
    exact: bool = True
    """Whether both engines give the same last digits, so that it may decide something."""

    as_listed: bool = False
    """Whether other arguments could make its answer depend on the order of the rows."""

    @property
    def may_fail(self) -> bool:
        return bool(_MAY_FAIL.search(self.value.sql))

    @property
    def is_steady(self) -> bool:
        """Of an aggregate: whether no order of additions can change it."""
        adds = self.value.kind in (Kind.FLOAT, Kind.DECIMAL)
        plain = re.match(r"min|max|(sum|avg)\w*\((latency|delta|bytes|user_id)[,)]", self.text)
        return self.exact and not self.value.type.parts and (bool(plain) or not adds)


@cache
def drawable(dialect: Dialect, *roles: Role) -> tuple[Construct, ...]:
    listed = language_of(dialect).constructs.of(*roles)
    return tuple(construct for construct in listed if construct.repeatable or construct.drawn)


@cache
def _nestable(dialect: Dialect) -> tuple[Construct, ...]:
    """An operator has one name and many types, so it is there more often."""
    scalars = drawable(dialect, Role.FUNCTION) + 3 * drawable(dialect, Role.OPERATOR)
    return tuple(construct for construct in scalars if construct.exact)


@cache
def _constant(dialect: Dialect, text: str) -> Drawn:
    tree = parse(f"SELECT {text}", dialect)
    return Drawn(text, bind(tree, language_of(dialect), {}, {}).columns[0])


class Drawer:
    """Set `choose` before each thing that is drawn. Its methods may raise `NoFit`."""

    def __init__(self, dialect: Dialect, declared: Mapping[str, Table]) -> None:
        self.dialect, self.tables, self.choose = dialect, declared, Choices()
        self._language = language_of(dialect)
        self.constructs = self._language.constructs
        self.columns = {
            name: Drawn(name, self._language.stored(name, column))
            for name, column in declared[tables.EVENTS].columns.items()
        }
        self.favoured: Sequence[str] = ()
        """The columns that most arguments are, where one fits."""
        self._literals = [_constant(dialect, text) for text in LITERALS]
        self._earlier: list[Drawn] = []
        self._depth = 0
        self._holes: dict[str, Callable[[], str]] = {
            "key": lambda: operand(self.key().text),
            "condition": lambda: operand(self.condition().text),
            "recent": lambda: self.choose(RECENT),
            "aggregate": lambda: self.aggregate().text,
            "of_aggregate": self._of_aggregate,
            "steady": lambda: self._steady().text,
            "direction": lambda: self.choose(DIRECTIONS),
        }

    def typed(self, text: str, *, exact: bool = True) -> Drawn:
        try:
            tree = parse(f"SELECT {text} FROM {tables.EVENTS}", self.dialect)
            return Drawn(text, bind(tree, self._language, self.tables, {}).columns[0], exact)
        except QueryError:
            raise NoFit from None
        except Exception:  # A crash is a finding, which the check of the case will make.
            return Drawn(text, Value(text, UNKNOWN))

    def accepts(self, query: str, dialect: Dialect | None = None) -> bool:
        try:
            translate(query, dialect or self.dialect, self.tables, {})
        except QueryError:
            return False
        except Exception:  # As in `typed`.
            return True
        return True

    def filled(self, shape: str) -> str:
        same: dict[str, str] = {}

        def filled(hole: re.Match[str]) -> str:
            if not hole[1]:
                return hole[0][0]
            if not hole[2] or hole[0] not in same:
                own = self._holes.get(hole[1])
                same[hole[0]] = own() if own else operand_for(hole[1], self._argument(hole[1]))
            return same[hole[0]].strip("'") if hole[3] else same[hole[0]]

        def operand_for(parameter: str, text: str) -> str:
            return text if self.constructs.parameters[parameter].samples else operand(text)

        return _HOLE.sub(filled, shape)

    def applied(self, construct: Construct, first: Drawn | None = None) -> Drawn:
        """A few tries, so that a construct that is hard to fit is not drawn less."""
        for _ in range(4):
            with suppress(NoFit):
                drawn = self.typed(self._whole(construct, first), exact=construct.exact)
                drawn = replace(drawn, as_listed=not construct.repeatable)
                if construct.role in (Role.FUNCTION, Role.OPERATOR) and not first:
                    self._earlier += [drawn] if self._may_nest(drawn) else []
                return drawn
        raise NoFit

    def key(self) -> Drawn:
        return self._of_kind(*_KEYS)

    def condition(self) -> Drawn:
        return self._of_kind(Kind.BOOL) if self.choose.one_in(2) else self.test()

    def test(self, column: str = "") -> Drawn:
        """A column against some of its own values. Such tests can imply each other."""
        column = column or self.choose(_LABELS)
        values = [self.choose(tables.literals(column)) for _ in range(2)]
        return self.typed(self.choose(TESTS).format(column, *values))

    def aggregate(self) -> Drawn:
        listed = drawable(self.dialect, Role.AGGREGATE)
        usual = [c for c in listed if c.names[0] in ("count", "sum", "avg", "min", "max")]
        return self.applied(self.choose(listed if self.choose.one_in(2) else usual))

    def _whole(self, construct: Construct, first: Drawn | None) -> str:
        choose = self.choose
        if construct.role is Role.WINDOW:
            return f"{self.call(construct)} {self.over()}"
        if construct.role is not Role.AGGREGATE or not construct.repeatable:
            return self.call(construct, first)
        combinators = list(self.constructs.of(Role.COMBINATOR))
        while combinators and choose.one_in(4):
            name = construct.names[0] + combinators.pop(choose.below(len(combinators))).names[0]
            construct = self.constructs.find(name, Role.AGGREGATE) or construct
        text = self.call(construct)
        return f"{text} FILTER (WHERE {self.condition().text})" if choose.one_in(8) else text

    def over(self) -> str:
        partition = self.choose(["", "PARTITION BY city ", "PARTITION BY {key} "])
        order = self.choose(["id", "id DESC", "{key}{direction}, id"])
        return self.filled(f"OVER ({partition}ORDER BY {order}{self.choose(FRAMES)})")

    def call(self, construct: Construct, first: Drawn | None = None) -> str:
        """With `first`, that is the first argument, and any others are constants."""
        choose = self.choose
        if construct.drawn and not first and (not construct.repeatable or choose.one_in(3)):
            return self.filled(choose(construct.drawn))
        own = [s for s, _ in construct.overloads if not s.text.startswith(construct.extensions)]
        signature = choose(own)
        arguments: list[str] = []
        for place, name in enumerate(self.some(signature, levels=False)):
            among = None if first is None else self._literals if place else [first]
            text = self._argument(name, among, arguments[0] if arguments else "")
            is_bare = (
                construct.role is not Role.OPERATOR or self.constructs.parameters[name].samples
            )
            arguments.append(text if is_bare else operand(text))
        return self.spelled(construct, signature, arguments)

    def spelled(self, construct: Construct, signature: Signature, arguments: list[str]) -> str:
        choose = self.choose
        name = choose(construct.names)
        if construct.role is Role.OPERATOR:
            return written(name, arguments)
        levels = ", ".join(map(self._argument, self.some(signature, levels=True)))
        listed = "DISTINCT " * (construct.distinct and choose.one_in(6)) + ", ".join(arguments)
        if "|" not in signature.text:
            return f"{name}({listed})"
        if self.dialect is Dialect.CLICKHOUSE:
            return name + f"({levels})" * bool(levels) + f"({listed})"
        return f"{name}({levels}) WITHIN GROUP (ORDER BY {listed}{choose(['', ' DESC'])})"

    def some(self, signature: Signature, *, levels: bool) -> list[str]:
        counts = (signature.parameters(count, levels=levels) for count in range(7))
        return self.choose([names for names in counts if names is not None][:3])

    def _argument(self, name: str, among: Sequence[Drawn] | None = None, beside: str = "") -> str:
        parameter = self.constructs.parameters[name]
        if parameter.samples:
            return self.choose(parameter.samples)
        for pool in self._pools(beside) if among is None else [among]:
            start = self.choose.below(len(pool)) if pool else 0
            for found in (*pool[start:], *pool[:start]):
                if parameter.take(found.value):
                    return found.text
        raise NoFit

    def _pools(self, beside: str) -> Iterator[Sequence[Drawn]]:
        """Where to look for an argument, until one fits."""
        choose = self.choose
        if self.favoured and not choose.one_in(4):
            yield [self.columns[name] for name in self.favoured]
        if beside in self.columns and choose.one_in(2):
            yield [_constant(self.dialect, text) for text in tables.literals(beside)]
        match choose.below(10):
            case 5 | 6:
                yield self._earlier
            case 7 | 8:
                yield self._literals
            case 9:
                yield self._nested()
                yield self._earlier
            case _:
                pass
        yield list(self.columns.values())
        yield [*self._earlier, *self._literals]

    def _nested(self) -> list[Drawn]:
        """A new expression, if one comes. What may fail for a row mostly does, so few are kept."""
        if self._depth >= _DEEPEST:
            return []
        self._depth += 1
        try:
            drawn = self.applied(self.choose(_nestable(self.dialect)))
        except NoFit:
            return []
        finally:
            self._depth -= 1
        return [drawn] if self._may_nest(drawn) else []

    def _may_nest(self, drawn: Drawn) -> bool:
        fits = drawn.exact and len(drawn.text) <= _LONGEST and drawn.value.kind is not Kind.NULL
        return fits and (not drawn.may_fail or self.choose.one_in(8))

    def _of_kind(self, *kinds: Kind) -> Drawn:
        """One that depends on the row."""

        def fitting(pool: Sequence[Drawn]) -> list[Drawn]:
            return [d for d in pool if d.value.kind in kinds and not d.value.fixed]

        for _ in range(self.choose.below(5)):
            if found := fitting(self._earlier[-8:]) or fitting(self._nested()):
                self._earlier = [d for d in self._earlier if d is not found[-1]]
                return found[-1]
        return self.choose(fitting(list(self.columns.values())))

    def _steady(self) -> Drawn:
        for _ in range(4):
            with suppress(NoFit):
                if (drawn := self.aggregate()).is_steady:
                    return drawn
        return self.typed("sum(delta)")

    def _of_aggregate(self) -> str:
        first = self._steady()
        for _ in range(12):
            with suppress(NoFit):
                if (construct := self.choose(_nestable(self.dialect))).repeatable:
                    return self.typed(self.call(construct, first)).text
        return first.text

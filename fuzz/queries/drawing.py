"""Draws typed queries from a dialect's table, by its signatures alone.

An expression is a construct applied to arguments that its parameters take: their samples, or else
expressions that were drawn before. The binder gives its type, and what it refuses is dropped.

A shape is SQL with holes. `{text}` is an argument for the parameter of that name, and
`{unit!word}` one without its quotes. The other holes are the methods in `Drawer._holes`. A hole
with a digit, as in `{key1}`, is the same each time it stands.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

from fuzz.queries.shapes import FRAMES, LITERALS, RECENT, SHAPES
from planner.frontend.refusal import QueryError
from planner.frontend.sql.binding.constructs import Construct, Role, Signature
from planner.frontend.sql.binding.forms import written
from planner.frontend.sql.binding.language import Language
from planner.frontend.sql.binding.queries import bind
from planner.frontend.sql.binding.types import Kind
from planner.frontend.sql.binding.values import LIMIT, Value, operand
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.parsing import parse
from planner.ir.facts import Table

_HOLE = re.compile(r"\{\{|\}\}|\{([a-z_]+|\*)(\d?)(!word)?\}")
_MAY_FAIL = re.compile(
    rf"SELECT|THEN '(?!{LIMIT}a time before)[^']*' ELSE 'true'| (//|%) (?![-\d]|nullif)"
)
"""Engines differ in what they skip, so what may fail for a row is drawn only where it is shown."""
_KEPT = 400
_LONGEST = 120
"""How many expressions are kept as arguments for later ones, and how long each may be."""
_KEYS = (
    Kind.BOOL,
    Kind.INT,
    Kind.DECIMAL,
    Kind.TEXT,
    Kind.ENUM,
    Kind.DATE,
    Kind.TIMESTAMP,
    Kind.INSTANT,
)


class _NoFit(Exception):
    pass


@dataclass(frozen=True, slots=True)
class _Drawn:
    text: str
    value: Value


class Drawer:
    def __init__(self, language: Language, tables: dict[str, Table], random: Random) -> None:
        self._language, self._tables, self._random = language, tables, random
        self._constructs = language.constructs
        self.refused: Counter[str] = Counter()
        """How often the binder refused each construct."""
        self._columns = [self._typed(name) for name in tables["events"].columns]
        self._literals = [self._typed(text) for text in LITERALS]
        self._kept: list[_Drawn] = []
        self._scalars = self._drawable(Role.FUNCTION, Role.OPERATOR)
        # An operator has one name and many types, so it is drawn more often.
        self._scalars += 4 * self._drawable(Role.OPERATOR)
        own = (shape for c in self._constructs.of(Role.CLAUSE, Role.TABLE) for shape in c.drawn)
        self._shapes = [
            shape
            for shape, (weight, *needed) in SHAPES.items()
            if all(self._constructs.find(str(name), Role.CLAUSE) for name in needed)
            for _ in range(int(weight))
        ] + list(own)
        self._holes: dict[str, Callable[[], str]] = {
            "new": lambda: self._scalar().text,
            "key": self._key,
            "condition": lambda: operand(self._of_kind(Kind.BOOL).text),
            "recent": lambda: self._random.choice(RECENT),
            "aggregate": lambda: self._aggregate().text,
            "of_aggregate": self._of_aggregate,
            "steady": lambda: self._steady().text,
            "window": self._window,
            "direction": lambda: self._random.choice(
                ["", " DESC", " NULLS FIRST", " DESC NULLS LAST"]
            ),
        }

    def queries(self) -> Iterator[str]:
        """Without end. The binder may still refuse one as a whole."""
        while True:
            try:
                yield self._filled(self._random.choice(self._shapes))
            except _NoFit:
                continue

    def avoid(self, sql: str) -> None:
        """Build on no part of a query that failed, since all that has it would fail as well."""
        self._kept = [drawn for drawn in self._kept if drawn.text not in sql]

    def _drawable(self, *roles: Role) -> list[Construct]:
        return [c for c in self._constructs.of(*roles) if c.repeatable or c.drawn]

    def _typed(self, text: str) -> _Drawn:
        tree = parse(f"SELECT {text} FROM events", self._language.dialect)
        return _Drawn(text, bind(tree, self._language, self._tables, {}).columns[0])

    def _filled(self, shape: str) -> str:
        same: dict[str, str] = {}

        def filled(hole: re.Match[str]) -> str:
            if not hole[1]:
                return hole[0][0]
            if not hole[2] or hole[0] not in same:
                own = self._holes.get(hole[1])
                same[hole[0]] = own() if own else self._argument(hole[1], as_operand=True)
            return same[hole[0]].strip("'") if hole[3] else same[hole[0]]

        return _HOLE.sub(filled, shape)

    def _argument(self, name: str, *, as_operand: bool, among: Sequence[_Drawn] = ()) -> str:
        parameter, random = self._constructs.parameters[name], self._random
        if parameter.samples:
            return random.choice(parameter.samples)
        pools = [self._columns] * 5 + [self._kept] * 4 + [self._literals] * 2
        for _ in range(200):
            if (pool := among or random.choice(pools)) and parameter.take(
                (found := random.choice(pool)).value
            ):
                return operand(found.text) if as_operand else found.text
        raise _NoFit

    def _call(self, construct: Construct, first: _Drawn | None = None) -> str:
        """With `first`, that is the first argument, and any others are constants."""
        random = self._random
        if construct.drawn and not first and (not construct.repeatable or random.random() < 0.3):
            return self._filled(random.choice(construct.drawn))
        own = (s for s, _ in construct.overloads if not s.text.startswith(construct.extensions))
        signature, name = random.choice(list(own)), random.choice(construct.names)
        is_form = construct.role is Role.OPERATOR
        arguments = []
        for place, parameter in enumerate(self._some(signature, levels=False)):
            among = [] if first is None else self._literals if place else [first]
            arguments.append(self._argument(parameter, as_operand=is_form, among=among))
        if is_form:
            return written(name, arguments)
        levels = [self._argument(p, as_operand=False) for p in self._some(signature, levels=True)]
        listed = "DISTINCT " * (construct.distinct and random.random() < 0.15) + ", ".join(
            arguments
        )
        if "|" not in signature.text:
            return f"{name}({listed})"
        if self._language.dialect is Dialect.CLICKHOUSE:
            return name + f"({', '.join(levels)})" * bool(levels) + f"({listed})"
        return (
            f"{name}({', '.join(levels)}) WITHIN GROUP (ORDER BY "
            f"{listed}{random.choice(['', ' DESC'])})"
        )

    def _some(self, signature: Signature, *, levels: bool) -> list[str]:
        choices = (signature.parameters(count, levels=levels) for count in range(7))
        return self._random.choice([names for names in choices if names is not None][:3])

    def _tried(
        self, constructs: Sequence[Construct], write: Callable[[Construct], str]
    ) -> tuple[Construct, _Drawn]:
        """A few tries for each construct, so that one that is hard to fit is not drawn less."""
        for _ in range(20):
            construct = self._random.choice(constructs)
            for _ in range(6):
                try:
                    return construct, self._typed(write(construct))
                except QueryError:
                    self.refused[construct.names[0]] += 1
                except _NoFit:
                    break
        raise _NoFit

    def _scalar(self) -> _Drawn:
        return self._scalar_of(self._scalars)[1]

    def _scalar_of(self, constructs: Sequence[Construct]) -> tuple[Construct, _Drawn]:
        construct, drawn = self._tried(constructs, self._call)
        if (
            construct.exact
            and len(drawn.text) <= _LONGEST
            and not _MAY_FAIL.search(drawn.value.sql)
            and drawn.value.kind is not Kind.NULL
        ):
            self._kept.append(drawn)
            if len(self._kept) > _KEPT:
                del self._kept[self._random.randrange(_KEPT)]
        return construct, drawn

    def _of_kind(self, *kinds: Kind) -> _Drawn:
        """One that depends on the row."""
        self._scalar()
        found = [
            d
            for d in (*self._columns, *self._kept[-60:])
            if d.value.kind in kinds and not d.value.fixed
        ]
        return self._random.choice(found)

    def _key(self) -> str:
        return operand(self._of_kind(*_KEYS).text)

    def _combined(self, construct: Construct) -> str:
        random, combinators = self._random, list(self._constructs.of(Role.COMBINATOR))
        while combinators and construct.repeatable and random.random() < 0.3:
            name = construct.names[0] + combinators.pop(random.randrange(len(combinators))).names[0]
            construct = self._constructs.find(name, Role.AGGREGATE) or construct
        text = self._call(construct)
        if construct.repeatable and random.random() < 0.15:
            text += f" FILTER (WHERE {self._of_kind(Kind.BOOL).text})"
        return text

    def _aggregates(self) -> list[Construct]:
        listed = self._drawable(Role.AGGREGATE)
        return listed + 5 * [
            c for c in listed if c.names[0] in ("count", "sum", "avg", "min", "max")
        ]

    def _aggregate(self) -> _Drawn:
        return self._tried(self._aggregates(), self._combined)[1]

    def _steady(self) -> _Drawn:
        """An aggregate that no order of additions can change, so that it may decide something."""
        for _ in range(30):
            construct, drawn = self._tried(self._aggregates(), self._combined)
            of_column = re.match(r"(sum|avg)\w*\((latency|delta|bytes|user_id)[,)]", drawn.text)
            is_number = drawn.value.kind in (Kind.FLOAT, Kind.DECIMAL) and not construct.names[
                0
            ].startswith(("min", "max"))
            if construct.exact and not drawn.value.type.parts and (of_column or not is_number):
                return drawn
        raise _NoFit

    def _of_aggregate(self) -> str:
        first = self._steady()
        plain = [construct for construct in self._scalars if construct.repeatable]
        return self._tried(plain, lambda construct: self._call(construct, first))[1].text

    def _window(self) -> str:
        def call(construct: Construct) -> str:
            partition = self._random.choice(
                ["", "PARTITION BY city ", f"PARTITION BY {self._key()} "]
            )
            order = self._filled(self._random.choice(["id", "id DESC", "{key}{direction}, id"]))
            return (
                f"{self._call(construct)} OVER ({partition}ORDER BY "
                f"{order}{self._random.choice(FRAMES)})"
            )

        folds = [construct for construct in self._aggregates() if construct.repeatable]
        return self._tried(self._random.choice([self._drawable(Role.WINDOW), folds]), call)[1].text

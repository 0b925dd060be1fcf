"""SQL that is probably wrong: ill-typed, unlisted, in another dialect, or damaged."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TypedDict

from fuzz.queries.changing import WORD
from fuzz.queries.drawing import Drawer, NoFit
from fuzz.queries.proofs import cases_of
from fuzz.queries.shapes import LITERALS
from fuzz.queries.tours import stops
from planner.frontend.sql.binding.constructs import Construct, Role
from planner.frontend.sql.binding.values import operand
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.tokens import TokenKind, tokens

_CALLED = (Role.FUNCTION, Role.OPERATOR, Role.AGGREGATE, Role.WINDOW)
_STRAY = ("(", ")", ",", "'", "*", ";", "?", "DISTINCT", "NULL", "sum(id)", "rank() OVER ()", "$1")
_UNLISTED = (
    "SELECT {}(city) FROM events",
    "SELECT {} FROM events",
    "SELECT CAST(id AS {}) FROM events",
    "SELECT * FROM {}(3)",
    "SELECT {}.id FROM events",
    "SELECT id FROM events ORDER BY {}",
    "SELECT rank() OVER {} FROM events",
    "SELECT * FROM events JOIN users USING ({})",
)


class Mistake(TypedDict, total=False):
    sql: str
    named: str
    """It must be refused, with this word in the cause."""
    judged: bool
    """Whether it has one answer, which must be the engine's if it is accepted."""
    undeclared: bool
    """Whether it is planned with no table declared."""


def mistakes(construct: Construct, drawer: Drawer) -> Iterator[Mistake]:
    choose = drawer.choose
    if construct.role in _CALLED and construct.overloads:
        for _ in range(2):
            with suppress(NoFit, ValueError, IndexError):  # A form has no room for the operands.
                sql = f"SELECT {_ill_typed(construct, drawer)} FROM events"
                yield {"sql": sql, "judged": construct.repeatable and construct.exact}
    own = _case(construct, drawer)
    yield {"sql": own, "undeclared": choose.one_in(2)}
    yield {"sql": _damaged(own, drawer)}
    other = choose(stops(choose([d for d in Dialect if d is not drawer.dialect])))
    if isinstance(other, Construct):
        yield {"sql": _case(other, drawer)}
    if choose.one_in(6):
        yield {"sql": choose(_UNLISTED).format("no_such_name"), "named": "no_such_name"}


def _ill_typed(construct: Construct, drawer: Drawer) -> str:
    """Some arguments are anything at all, and there may be one too many or too few."""
    choose, parameters = drawer.choose, drawer.constructs.parameters
    signature = choose([s for s, _ in construct.overloads if s.text not in construct.extensions])
    names = drawer.some(signature, levels=False)
    if construct.role is not Role.OPERATOR and choose.one_in(6):
        names = choose((names[:-1], [*names, "any"]))
    anything = (*drawer.columns, *LITERALS)
    arguments = [
        operand(choose(anything))
        if name == "any" or (name not in ("type", "subquery") and choose.one_in(2))
        else drawer.filled(f"{{{name}}}" if name in parameters else name)
        for name in names
    ]
    text = drawer.spelled(construct, signature, arguments)
    return f"{text} OVER (ORDER BY id)" if construct.role is Role.WINDOW else text


def _case(construct: Construct, drawer: Drawer) -> str:
    ours, _, is_query = drawer.choose(list(cases_of(construct)))
    text = ours.replace("$(", f"{drawer.choose(construct.names)}(")
    return text if is_query else f"SELECT {text} FROM events"


def _damaged(sql: str, drawer: Drawer) -> str:
    choose = drawer.choose
    found = list(tokens(sql, drawer.dialect, WORD))
    words = [token.text for token in found]
    places = [n for n, token in enumerate(found) if token.kind is not TokenKind.SPACE]
    names = [n for n in places if words[n] in drawer.columns] or places
    place = choose(names if choose.one_in(2) else places)
    words[place] = choose(("", choose(_STRAY), words[choose(places)], choose(list(drawer.columns))))
    return "".join(words)

"""A dialect's closed table: each construct that it accepts, with its types, translation and
proof."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from typing import Any, TypeAlias

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import Kind, Type
from planner.frontend.sql.binding.values import Value

Rule: TypeAlias = Callable[[Call], Value]
Case: TypeAlias = str | tuple[str, str]
"""An expression or a query over the proving tables, where `$(` starts a call by each of the
construct's names. A pair is one of our extensions, and how the engine is asked the same."""


class Role(StrEnum):
    CLAUSE = "clause"
    TYPE = "type"
    OPERATOR = "operator"
    FUNCTION = "function"
    AGGREGATE = "aggregate"
    COMBINATOR = "combinator"
    WINDOW = "window function"
    TABLE = "table function"


@dataclass(frozen=True, slots=True)
class Parameter:
    """What a word in a signature stands for."""

    take: Callable[[Value], Value | None]
    """The argument, converted as the engine converts it, or None if it does not fit."""
    assumed: Type | None = None
    """The type that a column of an undeclared table is taken to have here."""
    samples: tuple[str, ...] = ()
    """Arguments as they are written, for the generator. Without any it draws one that fits."""
    polymorphic: bool = False
    """Whether a bare NULL fits only beside another argument that gives it a type."""


def of_kind(*kinds: Kind) -> Callable[[Value], Value | None]:
    return lambda value: value if value.kind in kinds else None


def written_count(least: int, most: int, *samples: int) -> Parameter:
    """A whole number that is written out."""

    def take(value: Value) -> Value | None:
        return value if type(value.constant) is int and least <= value.constant <= most else None

    return Parameter(take, samples=tuple(map(str, samples)))


IN_EVERY_DIALECT = {
    "subquery": Parameter(
        of_kind(Kind.ROWS),
        samples=(
            "SELECT id FROM users WHERE id < 4",
            "SELECT user_id FROM events WHERE id < 9",
            "SELECT max(city) FROM events",
            "SELECT max(severity) FROM events WHERE id < 3",
            "SELECT avg(latency) FROM events",
            "SELECT min(ts) FROM events WHERE status = 404",
            "SELECT min(tz) FROM events WHERE status = 404",
            "SELECT id FROM users WHERE id > 99",
        ),
    ),
    "*": Parameter(of_kind(Kind.STAR), samples=("*",)),
}


@dataclass(frozen=True, slots=True)
class Signature:
    """`text, int?` has an optional parameter. `any...` and `(bool, any)...` repeat once or more.

    Before a `|` stand those of `quantile(0.5)(x)` or `percentile_cont(0.5) WITHIN GROUP`.

    >>> Signature("(bool, any)..., any").parameters(5), Signature("a | b, c?").parameters(1)
    (['bool', 'any', 'bool', 'any', 'any'], ['b'])
    """

    text: str

    def parameters(self, count: int, *, levels: bool = False) -> list[str] | None:
        """Their names, for a call with that many arguments, or levels."""
        before, _, after = self.text.rpartition("|")
        return _expanded(before if levels else after, count)

    def __str__(self) -> str:
        before, bar, after = self.text.rpartition("|")
        return f"({before.strip()})" * bool(bar) + f"({after.strip()})"


@cache
def _expanded(listed: str, count: int) -> list[str] | None:
    terms = [
        (re.findall(r"\w+|\*", names), mark)
        for names, mark in re.findall(r"(\([^)]*\)|\w+|\*)(\?|\.\.\.)?", listed)
    ]
    spare = count - sum(len(names) for names, mark in terms if mark != "?")
    found: list[str] = []
    for names, mark in terms:
        more = max(spare, 0) // len(names) if mark else 0
        more = min(more, 1) if mark == "?" else more
        found += names * (more + (mark != "?"))
        spare -= more * len(names)
    return found if len(found) == count else None


@dataclass(frozen=True, slots=True)
class Construct:
    role: Role
    names: tuple[str, ...]
    cases: tuple[Case, ...]
    overloads: tuple[tuple[Signature, Rule], ...] = ()
    """The first whose signature fits is used."""
    strict: bool = True
    """Whether a scalar is NULL when any argument is. The translation must see to it."""
    distinct: bool = False
    ordered: bool = False
    """Whether an aggregate takes DISTINCT, and ORDER BY."""
    derive: Callable[[Construct], Construct | None] | None = None
    """What a combinator makes of an aggregate."""
    combined: tuple[str, ...] = ()
    """The combinators that an aggregate has been made with."""
    drawn: tuple[str, ...] = ()
    """What the generator writes in place of its signatures, or for a clause: SQL with holes such
    as `{text}`, each a parameter's name. See `fuzz.queries`."""
    repeatable: bool = True
    """Whether the engine's answer depends on the rows alone, and not on their order. If not, the
    generator draws only `drawn`."""
    extensions: tuple[str, ...] = ()
    """The signatures that are our own, and that the engine lacks."""
    exact: bool = True
    """Whether both engines give the same last digits. If not, the generator only shows it."""
    words: bool = False
    """Whether its first argument may be a bare word, as the unit in `dateAdd(HOUR, 1, ts)`."""
    remark: str = ""
    """For the manual."""
    module: str = ""
    """The one that lists it, so that a campaign can dwell on a source file."""


def _importing() -> str:
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return str(frame.f_globals["__name__"]) if frame else ""


@dataclass(frozen=True, slots=True)
class Constructs:
    parameters: Mapping[str, Parameter]
    result_type: Callable[[str], Type]
    """Reads what follows `->` in a signature."""
    _listed: dict[tuple[Role, str], Construct] = field(default_factory=dict)

    def add(
        self, role: Role, names: str, templates: Mapping[str, str | Rule], *cases: Case, **more: Any
    ) -> None:
        """`names` are separated by commas, and `more` are fields of `Construct`.

        A template is for `Call.fill`, and its key is `signature -> type`, where the type `$0` is
        that of the first argument. A rule's key is just a signature, or several with `;` between.
        """
        overloads = tuple(
            (Signature(text.strip()), how if callable(how) else self._rule(how, result.strip()))
            for key, how in templates.items()
            for texts, _, result in [key.partition("->")]
            for text in texts.split(";")
        )
        for signature, _ in overloads:
            if missing := set(re.findall(r"\w+|\*", signature.text)) - self.parameters.keys():
                raise KeyError(f"{names} has the unknown parameters {missing}")
        construct = Construct(
            role, tuple(names.split(", ")), cases, overloads, module=_importing(), **more
        )
        for name in construct.names:
            if self._listed.setdefault((role, name.lower()), construct) is not construct:
                raise KeyError(f"{name} is listed twice")

    def rule(
        self, role: Role, names: str, signatures: str, *cases: Case, **more: Any
    ) -> Callable[[Rule], Rule]:
        """`add`, as a decorator of the one rule."""

        def listed(rule: Rule) -> Rule:
            self.add(role, names, {signatures: rule}, *cases, **more)
            return rule

        return listed

    def _rule(self, template: str, result: str) -> Rule:
        if result.startswith("$"):
            return lambda call: call.gives(call[int(result[1:])].type, template)
        type_ = self.result_type(result)
        return lambda call: call.gives(type_, template)

    def find(self, name: str, *roles: Role) -> Construct | None:
        """By its name in any case. A name may be an aggregate's, with combinators after it."""
        for role in roles:
            if found := self._listed.get((role, name.lower())):
                return found
        for combinator in self.of(Role.COMBINATOR) if Role.AGGREGATE in roles else ():
            (suffix,), derive = combinator.names, combinator.derive
            stem = name.endswith(suffix) and self.find(name.removesuffix(suffix), Role.AGGREGATE)
            if stem and suffix not in stem.combined and derive and (found := derive(stem)):
                names = tuple(name + suffix for name in stem.names)
                return replace(found, names=names, combined=(*stem.combined, suffix))
        return None

    def of(self, *roles: Role) -> Iterator[Construct]:
        return (
            construct
            for (role, name), construct in self._listed.items()
            if role in roles and name == construct.names[0].lower()
        )

    def taken(
        self,
        signature: Signature,
        arguments: Sequence[Value],
        *,
        strict: bool,
        levels: bool = False,
    ) -> tuple[Value, ...] | None:
        """The arguments as the signature takes them, if it does."""
        if (names := signature.parameters(len(arguments), levels=levels)) is None:
            return None
        found = []
        for name, argument in zip(names, arguments, strict=True):
            parameter = self.parameters[name]
            if argument.kind is Kind.UNKNOWN and parameter.assumed:
                argument = replace(argument, type=parameter.assumed)
            value = parameter.take(argument)
            if value is None and not (strict and argument.kind is Kind.NULL):
                return None
            if value is None and parameter.polymorphic and not any(map(parameter.take, arguments)):
                return None
            found.append(value or argument)
        return tuple(found)

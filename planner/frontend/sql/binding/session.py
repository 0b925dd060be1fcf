"""What the binding of one query shares: its dialect, its tables, its limits and its refusals."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from sqlglot import exp

from planner.frontend.refusal import QueryError, Refusal
from planner.frontend.sql.binding.constructs import Construct, Role
from planner.frontend.sql.binding.language import Language
from planner.frontend.sql.binding.scopes import Bound, Context, Field, Source
from planner.frontend.sql.binding.types import Kind, Type
from planner.frontend.sql.binding.values import Refuse, Value
from planner.frontend.sql.syntax import Node, clauses, within_size
from planner.ir.facts import Table
from planner.ir.tables import column_label


@dataclass(slots=True)
class Session:
    language: Language
    tables: Mapping[str, Table]
    views: Mapping[str, str]
    variables: Collection[str]
    query: Callable[[Session, Node, Context], Bound]
    used: set[tuple[Role, str]] = field(default_factory=set)
    """Each construct that the query has, by the listed name that it is called by."""
    read: set[str] = field(default_factory=set)
    """The stored tables."""
    _terms: int = 0
    _aliases: int = 0

    @property
    def assumes_types(self) -> bool:
        """Whether a table that has been read so far is not declared."""
        return not all(self.tables.get(name, Table()).columns for name in self.read)

    def count(self) -> None:
        self._terms = within_size(self._terms + 1)

    def alias(self, stem: str = "t") -> str:
        self._aliases += 1
        return f"{stem}{self._aliases}"

    def folded(self, name: Node) -> str:
        return self.language.folded(name.name, quoted=bool(name.args.get("quoted")))

    def listed(self, name: str, node: Node, *roles: Role) -> tuple[Construct, str]:
        """The construct, and the name as it is listed."""
        constructs = self.language.constructs
        if (found := constructs.find(name, *roles)) and self.language.is_named(found, name):
            alike = (other for other in found.names if other.lower() == name.lower())
            spelled = name if name in found.names else next(alike)
            self.used.add((found.role, spelled))
            self.used |= {(Role.COMBINATOR, suffix) for suffix in found.combined}
            return found, spelled
        cause = f"it is not a listed {roles[0]} of {self.language.dialect}"
        if roles[0] in (Role.CLAUSE, Role.OPERATOR):
            raise refusal(name, node, cause)
        names = [other for construct in constructs.of(*roles) for other in construct.names]
        cause += did_you_mean(name, found.names if found else names)
        raise refusal(name, node, cause)

    def allow(self, clause: str, node: Node) -> None:
        self.listed(clause, node, Role.CLAUSE)

    def has(self, clause: str) -> bool:
        return self.language.constructs.find(clause, Role.CLAUSE) is not None

    def type_text(self, node: Node) -> str:
        """As it was written, but an enum that some column has is written out."""
        written: str = node.meta["written"]
        name = written.lower().replace('"', "").split(".")[-1]
        columns = (column for table in self.tables.values() for column in table.columns.values())
        enums = {c.declared.enum.split(".")[-1]: c.declared.type for c in columns if c.declared}
        return enums.get(name, written)

    def derived(self, query: Bound) -> tuple[str, Source]:
        """A query as an item of FROM, which nothing names yet."""
        alias, names = self.alias(), distinct_names(query)
        fields = tuple(
            replace(
                column, value=Value(f"{alias}.{column_label(name)}", _resolved(column.value.type))
            )
            for column, name in zip(query.fields, names, strict=True)
        )
        return f"({query.sql(names)}) AS {alias}", Source((), alias, fields, bool(query.stars))

    def field(self, name: Node, value: Value) -> Field:
        shown = self.language.shown_name(name.name, quoted=bool(name.args.get("quoted")))
        return Field(shown, value, self.folded(name))


def _resolved(type_: Type) -> Type:
    """Quoted text takes no type from beyond its own query."""
    return replace(type_, kind=Kind.TEXT) if type_.kind is Kind.LITERAL else type_


def distinct_names(query: Bound) -> list[str]:
    """Names for its columns that DuckDB, for which case does not count, can tell apart."""
    names: dict[str, None] = {}
    for column in query.fields:
        name = column.name.lower() or "_"
        while name in names:
            name += f"_{len(names)}"
        names[name] = None
    return list(names)


def did_you_mean(name: str, names: Collection[str]) -> str:
    lowered = {other.lower(): other for other in names}
    near = get_close_matches(name.lower(), lowered, 1, 0.75)
    return f"; did you mean {lowered[near[0]]}?" if near else ""


def refusal(name: str, node: Node, cause: str, code: Refusal = Refusal.UNSUPPORTED) -> QueryError:
    return QueryError(code, f"`{name:.80}`{_place(node)} is refused: {cause}")


def _place(node: Node | None) -> str:
    """Where the node starts, or else the nearest thing around it that has a place."""
    while node is not None:
        if found := [part.meta for part in node.walk() if "col" in part.meta]:
            at = min(found, key=lambda meta: meta["start"])
            column = max(1, at["col"] - (at["end"] - at["start"]))
            return f" at line {at['line']}, column {column} of the query"
        node = node.parent
    return ""


@contextmanager
def naming(name: str, node: Node) -> Iterator[None]:
    """Say which construct a rule refuses, and where."""
    try:
        yield
    except Refuse as refused:
        raise refusal(name, node, refused.cause, refused.code) from None


def only(node: Node, *parts: str) -> None:
    """Refuse a node that has any other part, so that nothing a user wrote is passed over."""
    for name in sorted(clauses(node) - set(parts)):
        part = node.args[name]
        part = part[0] if isinstance(part, list) else part
        word = name.strip("_").replace("_", " ").upper()
        raise refusal(word, part if isinstance(part, exp.Expr) else node, "it is not listed")

"""What a name means: a column, an alias, or a column of a query further out."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from planner.frontend.refusal import QueryError, Refusal
from planner.frontend.sql.binding.language import Aliases
from planner.frontend.sql.binding.scopes import Read, Scope, Source
from planner.frontend.sql.binding.session import Session, did_you_mean, refusal
from planner.frontend.sql.binding.types import UNKNOWN
from planner.frontend.sql.binding.values import Value
from planner.frontend.sql.syntax import Node
from planner.ir.tables import column_label


def meaning(session: Session, scope: Scope, column: exp.Column) -> Value | Node | None:
    """A value, or the expression that an alias stands for."""
    key, mode = session.folded(column.this), session.language.aliases
    alias = None if column.table or mode is Aliases.AS_WHOLE_KEYS else scope.aliases.get(key)
    if key in scope.within[-1:]:
        alias = None
    elif alias and key in scope.within and mode is Aliases.BEFORE_COLUMNS:
        raise refusal(
            column.name, column, "aliases are defined by each other", Refusal.UNKNOWN_NAME
        )
    elif key in scope.within:
        alias = None
    if alias and mode is Aliases.BEFORE_COLUMNS:
        return alias
    if found := declared_column(session, scope, column):
        return found
    if alias and not (_is_open(scope) and reads_name(alias, column.name)):
        return alias
    # A name that an undeclared table may have is its own, unless it is sure to be further out.
    if not column.table or not any(sources_named(session, scope, column)):
        for outer in _outer(scope):
            if _is_open(scope) and not column.table:
                break
            if found := declared_column(session, outer, column) or _assumed(session, outer, column):
                is_listed = scope.context.in_exists and session.has("correlated EXISTS")
                session.allow("correlated EXISTS" if is_listed else "correlated subquery", column)
                return found
    return _assumed(session, scope, column)


def reads_name(node: Node, name: str) -> bool:
    return any(column.name.lower() == name.lower() for column in node.find_all(exp.Column))


def _outer(scope: Scope) -> Iterator[Scope]:
    while scope.context.outer:
        yield (scope := scope.context.outer)


def _is_open(scope: Scope) -> bool:
    return any(source.is_open for source in scope.sources)


def sources_named(session: Session, scope: Scope, column: exp.Column) -> Iterator[Source]:
    qualifier = ".".join(session.folded(part) for part in column.parts[:-1])
    return (source for source in scope.sources if not qualifier or qualifier in source.names)


def declared_column(session: Session, scope: Scope, column: exp.Column) -> Value | None:
    key = session.folded(column.this)
    found = [
        (source, field.value)
        for source in sources_named(session, scope, column)
        for field in source.fields
        if field.is_named(key) and (column.table or not field.hidden)
    ]
    if not found:
        return None
    if len(found) > 1 and not (len(scope.sources) <= 2 and session.has("leftmost column")):
        cause = "several columns have that name; say which table's it is"
        raise refusal(column.name, column, cause, Refusal.UNKNOWN_NAME)
    if len(found) > 1:
        session.allow("leftmost column", column)
    source, value = found[0]
    scope.uses.append(Read(column, value.sql, source))
    return replace(value, fixed=False)


def _assumed(session: Session, scope: Scope, column: exp.Column) -> Value | None:
    sources = [source for source in sources_named(session, scope, column) if source.is_open]
    if not sources:
        return None
    qualifier = f"{sources[0].alias}." if len(sources) == 1 else ""
    value = Value(qualifier + column_label(column.name.lower()), UNKNOWN)
    scope.uses.append(Read(column, value.sql, None))
    return value


def unknown(scope: Scope, column: exp.Column) -> QueryError:
    names = [field.name for source in scope.sources for field in source.fields]
    tables = [source.table for source in scope.sources]
    owner = f"the table {tables[0]}" if len(tables) == 1 and tables[0] else "its FROM"
    written = ".".join(part.name for part in column.parts)
    fix = did_you_mean(column.name, [*names, *scope.aliases])
    if not fix and owner != "its FROM":
        fix = "; add it to the table's columns"
    return refusal(written, column, f"{owner} has no column {written}{fix}", Refusal.UNKNOWN_NAME)

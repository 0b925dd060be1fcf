"""The columns that a `*` stands for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from planner.frontend.refusal import Refusal
from planner.frontend.sql.binding.names import sources_named
from planner.frontend.sql.binding.scopes import Field, Scope, Source
from planner.frontend.sql.binding.session import Session, only, refusal
from planner.frontend.sql.syntax import Node

_IN_PLACE = "* over USING in the left side's order"


def star_columns(
    session: Session, scope: Scope, star: Node
) -> tuple[Sequence[Node | Field], list[tuple[int, str]]]:
    """Those that are known, and each open source's `alias.*` with how many stand before it."""
    stars: list[tuple[int, str]] = []
    inner = star.this if isinstance(star, exp.Column) else star
    only(inner, "except_", "replace")
    sources = (
        list(sources_named(session, scope, star)) if isinstance(star, exp.Column) else scope.sources
    )
    if not sources:
        raise refusal("*", star, "no item of FROM gives its columns", Refusal.UNKNOWN_NAME)
    listed = inner.args.get("except_") or ()
    if not all(isinstance(name, exp.Column) and not name.table for name in listed):
        raise refusal("* EXCEPT", star, "it lists only plain names")
    left_out = [session.folded(name.this) for name in listed]
    if left_out:
        session.allow("* EXCEPT", star)
    if any(source.names == ("",) and not source.alias for source in sources):
        in_place = session.has(_IN_PLACE) and not any(source.is_open for source in sources)
        session.allow(_IN_PLACE if in_place else "* over USING", star)
        sources = _merged_in_place(sources) if in_place else sources
    found: list[Field] = []
    for source in sources:
        found += (
            replace(field, hidden=False)
            for field in source.fields
            if (inner is not star or not field.hidden) and not any(map(field.is_named, left_out))
        )
        if source.is_open and source.fields and not source.table:
            del found[len(found) - len(source.fields) :]
        if source.is_open:
            names = ", ".join(name.this.sql("duckdb") for name in inner.args.get("except_") or ())
            whole = f"{source.alias}.*" + f" EXCLUDE ({names})" * bool(names)
            stars.append((len(found), whole))
    if inner.args.get("replace"):
        return _replaced(session, [] if stars else found, inner), stars
    return found, stars


def _replaced(session: Session, fields: list[Field], star: Node) -> list[Node | Field]:
    session.allow("* REPLACE", star)
    shown: list[Node | Field] = list(fields)
    for alias in star.args["replace"]:
        key = session.folded(alias.args["alias"]) if alias.alias else ""
        places = [n for n, field in enumerate(fields) if field.is_named(key)]
        if len(places) != 1 or shown[places[0]] is not fields[places[0]]:
            raise refusal("REPLACE", alias, "it must name one declared column, once")
        shown[places[0]] = alias
    return shown


def _merged_in_place(sources: Sequence[Source]) -> list[Source]:
    """Each column of USING where the left side has it, and not first."""
    merged = [field for s in sources if not s.alias for field in s.fields if not field.hidden]

    def placed(field: Field) -> Field:
        found = next((m for m in merged if field.hidden and field.is_named(m.key or "")), None)
        return merged.pop(merged.index(found)) if found else field

    return [replace(s, fields=tuple(map(placed, s.fields))) for s in sources if s.alias]

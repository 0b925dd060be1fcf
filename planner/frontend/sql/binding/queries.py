"""Binds a whole query: its CTEs, settings and set operations."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sqlglot import exp

from planner.frontend.refusal import Refusal
from planner.frontend.sql.binding.constructs import Role
from planner.frontend.sql.binding.expressions import Expressions
from planner.frontend.sql.binding.language import Language
from planner.frontend.sql.binding.scopes import Bound, Context, Field, Scope, Use
from planner.frontend.sql.binding.selects import Select
from planner.frontend.sql.binding.session import Session, distinct_names, naming, only, refusal
from planner.frontend.sql.binding.types import BOOL, Type, held
from planner.frontend.sql.binding.values import Value
from planner.frontend.sql.parsing import RECURSIVE
from planner.frontend.sql.syntax import Node, clauses
from planner.ir.facts import Table
from planner.ir.tables import column_label

_AFTER = ("order", "limit", "offset")
_AROUND = (*_AFTER, "with_", "settings", "format", "alias", "joins")


@dataclass(frozen=True, slots=True)
class Translation:
    sql: str
    columns: tuple[Value, ...]
    used: frozenset[tuple[Role, str]]
    tables: frozenset[str]


def bind(
    tree: Node,
    language: Language,
    tables: Mapping[str, Table],
    views: Mapping[str, str],
    variables: Collection[str] = (),
) -> Translation:
    """Raises `QueryError` for anything that the language does not list."""
    session = Session(language, tables, views, variables, _query)
    query = _query(session, tree, Context())
    with naming("SELECT", tree):
        shown = query.converted([language.shown(field.value) for field in query.fields])
    sql = shown.sql([field.name or "_" for field in query.fields])
    columns = tuple(field.value for field in query.fields)
    return Translation(sql, columns, frozenset(session.used), frozenset(session.read))


def _query(session: Session, node: Node, context: Context) -> Bound:
    session.count()
    for setting in node.args.get("settings") or ():
        session.allow("SETTINGS", setting)
        name, given = setting.this.name, setting.expression
        constant = Expressions(session, Scope(Context())).value(given).constant if given else None
        with naming(name, setting):
            session.language.setting(name, constant)
        context = replace(context, settings={**context.settings, name: constant})
    if block := node.args.get("with_"):
        context = _with(session, block, context)
    match node:
        case exp.Select():
            return Select(session, node, context).bind()
        case exp.Subquery() | exp.Paren():
            only(node, "this", *_AROUND)
            query = _query(session, node.this, context)
        case exp.Values():
            query = _values(session, node, context)
        case exp.SetOperation():
            query = _combined(
                session, node, *(_query(session, n, context) for n in (node.this, node.expression))
            )
        case _:
            raise refusal(node.key.upper(), node, "it is not listed as a query")
    if not clauses(node) & set(_AFTER):
        return query
    session.allow("ORDER BY after a set operation", node)
    return Select(session, node, context).after(*session.derived(query))


def _with(session: Session, block: Node, context: Context) -> Context:
    only(block, "expressions", "recursive")
    for cte in block.expressions:
        only(cte, "this", "alias", "scalar", "materialized")
        name = session.folded(cte.args["alias"].this)
        if cte.args.get("scalar"):
            session.allow("WITH expression", cte)
            context = replace(context, constants={**context.constants, name: cte.this})
            continue
        session.allow("WITH", cte)
        own = any(
            session.folded(table.this) == name
            for table in cte.this.find_all(exp.Table)
            if table.this
        )
        how = _recursive if own and block.args.get("recursive") else _common
        context = replace(
            context, tables={**context.tables, name: partial(how, session, cte, context)}
        )
    return context


def _common(session: Session, cte: Node, context: Context, body: Node | None = None) -> Bound:
    """A CTE is bound at each use, so that the planner sees through it."""
    query, names = _query(session, body or cte.this, context), cte.args["alias"].columns
    if names:
        session.allow("column list", cte)
    if names and (query.stars or len(names) > len(query.fields)):
        raise refusal(cte.alias, cte, "it names more columns than are known")
    named = tuple(session.field(n, old.value) for n, old in zip(names, query.fields, strict=False))
    return replace(query, fields=named + query.fields[len(named) :])


def _recursive(session: Session, cte: Node, context: Context) -> Bound:
    session.allow("WITH RECURSIVE", cte)
    union = cte.this.unnest()
    if not isinstance(union, exp.Union):
        raise refusal(cte.alias, cte, "a recursive CTE must be a UNION")
    only(union, "this", "expression", "distinct")
    first, table = _common(session, cte, context, union.this), session.alias(RECURSIVE)
    names = distinct_names(first)
    with naming(cte.alias, cte):
        first = first.converted([session.language.unify([f.value])[0] for f in first.fields])

    def so_far() -> Bound:
        alias = session.alias()
        fields = (
            replace(
                field,
                value=Value(
                    f"{alias}.{column_label(name)}", replace(field.value.type, bounds=None)
                ),
            )
            for field, name in zip(first.fields, names, strict=True)
        )
        return Bound(tuple(fields), "SELECT", f"FROM {table} AS {alias}")

    inside = replace(
        context, tables={**context.tables, session.folded(cte.args["alias"].this): so_far}
    )
    start, step = _unified(
        session, "UNION", union, [first, _query(session, union.expression, inside)]
    )
    if [f.value.type.or_null() for f in start.fields] != [
        f.value.type.or_null() for f in first.fields
    ]:
        raise refusal(
            cte.alias,
            cte,
            "its step changes a column's type; cast the first rows",
            Refusal.WRONG_TYPE,
        )
    start = start.converted(
        [replace(f.value, sql=f"CAST({f.value.sql} AS {held(f.value.type)})") for f in start.fields]
    )
    word = "UNION" if union.args.get("distinct") else "UNION ALL"
    body = f"({start.sql(names)}) {word} ({step.sql(names)})"
    return replace(so_far(), head=f"WITH RECURSIVE {table} AS ({body}) SELECT")


def _values(session: Session, node: Node, context: Context) -> Bound:
    session.allow("VALUES", node)
    only(node, "expressions", *_AROUND)
    expressions = Expressions(session, Scope(context))
    with expressions.barring("VALUES", node, *Use):
        rows = [list(map(expressions.value, row.expressions)) for row in node.expressions]
    if len(set(map(len, rows))) > 1:
        raise refusal("VALUES", node, "its rows differ in length")
    with naming("VALUES", node):
        columns = [session.language.unify(column) for column in zip(*rows, strict=True)]
    alias = session.alias()
    listed = ", ".join(f"({', '.join(v.sql for v in row)})" for row in zip(*columns, strict=True))
    fields = tuple(
        Field(session.language.values_column(n), Value(f"{alias}.c{n}", _widest(column)))
        for n, column in enumerate(columns)
    )
    names = ", ".join(f"c{n}" for n in range(len(fields)))
    return Bound(fields, "SELECT", f"FROM (VALUES {listed}) AS {alias}({names})")


def _widest(values: Sequence[Value]) -> Type:
    """Of values that are unified."""
    types = [value.type for value in values]
    nullable, finite = any(t.nullable for t in types), max(t.finite for t in types)
    return replace(types[0], nullable=nullable, finite=finite, bounds=None)


def _unified(session: Session, name: str, node: Node, sides: Sequence[Bound]) -> Sequence[Bound]:
    if any(side.stars for side in sides):
        return sides
    if len({len(side.fields) for side in sides}) > 1:
        raise refusal(name, node, "its sides differ in their number of columns")
    with naming(name, node):
        pairs = zip(*(side.fields for side in sides), strict=True)
        columns = [session.language.unify([field.value for field in pair]) for pair in pairs]
        if name != "UNION ALL":
            for column in columns:
                session.language.key(column[0])
    return [
        side.converted(values)
        for side, values in zip(sides, zip(*columns, strict=True), strict=True)
    ]


def _combined(session: Session, node: Node, left: Bound, right: Bound) -> Bound:
    only(node, "this", "expression", "distinct", *_AROUND)
    distinct = node.args.get("distinct")
    name = node.key.upper() + {True: " DISTINCT", False: " ALL", None: ""}[distinct]
    session.allow(name, node)
    left, right = _unified(session, name, node, [left, right])
    width = len(left.fields)
    if name != "UNION ALL" and not (left.stars or right.stars):
        left, right = _told_apart(session, left), _told_apart(session, right)
    names, alias = distinct_names(left), session.alias()
    word = node.key.upper() + " ALL" * (not distinct)

    def direct(given: Sequence[str]) -> str:
        return f"({left.sql(given)}) {word} ({right.sql(distinct_names(right))})"

    others = left.fields if left.stars or right.stars else right.fields
    fields = tuple(
        replace(
            one, value=Value(f"{alias}.{column_label(label)}", _widest([one.value, other.value]))
        )
        for one, other, label in zip(left.fields, others, names, strict=True)
    )
    stars = ((len(fields), f"{alias}.*"),) * bool(left.stars)
    tail = f"FROM ({direct(names)}) AS {alias}"
    return Bound(fields[:width], "SELECT", tail, stars, direct if len(fields) == width else None)


def _told_apart(session: Session, side: Bound) -> Bound:
    """With more columns, where the engine tells apart rows that DuckDB takes for one."""
    more = [sql for field in side.fields for sql in session.language.also_by(field.value)]
    added = tuple(Field("also", Value(sql, BOOL)) for sql in more)
    return replace(side, fields=side.fields + added, direct=None) if added else side

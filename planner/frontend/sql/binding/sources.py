"""Binds a FROM: tables, CTEs, views, subqueries and table functions, and the joins between them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from sqlglot import exp

from planner.frontend.refusal import QueryError, Refusal
from planner.frontend.sql.binding.expressions import Expressions
from planner.frontend.sql.binding.language import Language
from planner.frontend.sql.binding.scopes import Bound, Context, Field, Source, Use
from planner.frontend.sql.binding.session import naming, only, refusal
from planner.frontend.sql.binding.types import UNKNOWN, Kind
from planner.frontend.sql.binding.values import Value, failing, fill
from planner.frontend.sql.parsing import parse, table_name
from planner.frontend.sql.syntax import Node, clauses
from planner.ir.facts import Column, Declaration, Table
from planner.ir.tables import column_label

_PLAIN_KINDS = ("", "INNER", "OUTER", "ALL", "CROSS")


class Sources:
    """Fills in the scope's sources."""

    def __init__(self, expressions: Expressions) -> None:
        self._expressions, self._scope = expressions, expressions.scope
        self._session, self._language = expressions.session, expressions.session.language

    def bind(self, first: Node, joins: Sequence[exp.Join]) -> str:
        """Gives DuckDB's FROM."""
        while (
            isinstance(first, exp.Subquery)
            and isinstance(first.this, exp.Table | exp.Subquery)
            and not first.alias
        ):
            only(first, "this", "joins")
            first, joins = first.this, [*(first.args.get("joins") or ()), *joins]
        joins = [*(first.args.get("joins") or ()), *joins]
        sql, source = self._item(first)
        self._scope.sources.append(source)
        has_comma = False
        for join in joins:
            if has_comma and join.side in ("RIGHT", "FULL"):
                cause = "a comma before it joins last; write CROSS JOIN, or put the comma after it"
                raise refusal(f"{join.side} JOIN", join, cause)
            has_comma |= not (join.kind or join.method or {"on", "using"} & clauses(join))
            if join.kind == "ARRAY":
                sql += self._array_join(join)
                continue
            is_bare = isinstance(join.this, exp.Table | exp.Subquery) and not join.this.alias
            if join.this.args.get("joins") or (is_bare and isinstance(join.this.this, exp.Table)):
                raise refusal("JOIN", join, "a join on the right of another is not listed")
            sql += self._join(join)
        if (
            len(self._scope.sources) == 2
            and not all(source.names for source in self._scope.sources)
            and any(join.kind != "ARRAY" and not join.args.get("using") for join in joins)
        ):
            self._session.allow("joined subquery with no alias", first)
        return sql

    def _item(self, node: Node) -> tuple[str, Source]:
        alias, beside = node.args.get("alias"), replace(self._scope.context, outer=self._scope)
        name: Node | None = None
        if isinstance(node, exp.Lateral):
            only(node, "this", "alias", "ordinality")
            self._session.allow("LATERAL", node)
        inner = node.this if isinstance(node, exp.Lateral | exp.Table) else node
        if isinstance(node, exp.Table):
            only(node, "this", "db", "catalog", "alias", "joins", "ordinality")
        if isinstance(inner, exp.Identifier):
            (sql, source), name = self._named(node), inner
        elif isinstance(inner, exp.Anonymous | exp.Unnest):
            sql, source = self._function(inner, node)
        elif isinstance(inner, exp.Subquery | exp.Values):
            self._session.allow("subquery in FROM", inner)
            context = beside if inner is not node else self._scope.context
            sql, source = self._session.derived(self._session.query(self._session, inner, context))
            sql = "LATERAL " * (inner is not node) + sql
        else:
            only(node, "alias")
            raise refusal(inner.key.upper(), node, "it is not listed as an item of FROM")
        if alias and alias.this:
            source = replace(source, names=(self._session.folded(alias.this),))
        elif name:
            parts = [self._session.folded(part) for part in node.parts]  # type: ignore[attr-defined]
            source = replace(source, names=tuple(".".join(parts[n:]) for n in range(len(parts))))
        if any(set(source.names[:1]) & set(other.names) for other in self._scope.sources):
            raise refusal(source.names[0], node, "two items of FROM have that name")
        return sql, self._renamed(source, alias)

    def _renamed(self, source: Source, alias: exp.TableAlias | None) -> Source:
        if not alias or not alias.columns:
            return source
        self._session.allow("column list", alias)
        if source.is_open:
            raise refusal(alias.name, alias, "to rename a table's columns, declare them")
        if len(alias.columns) > len(source.fields):
            raise refusal(alias.name, alias, "it names more columns than there are")
        pairs = zip(alias.columns, source.fields, strict=False)
        named = tuple(self._session.field(name, old.value) for name, old in pairs)
        return replace(source, fields=named + source.fields[len(named) :])

    def _named(self, node: Node) -> tuple[str, Source]:
        assert isinstance(node, exp.Table)
        session, context = self._session, self._scope.context
        if not node.db and (cte := context.tables.get(session.folded(node.this))):
            return session.derived(cte())
        if (view := table_name(node, session.views)) in session.views:
            return session.derived(self._view(view))
        name, alias = table_name(node, session.tables), session.alias()
        session.read.add(name)
        columns = tuple(session.tables.get(name, Table()).columns.items())
        fields, keys = _stored(
            self._language, alias, columns, tuple(c.declared for _, c in columns)
        )
        return f"{column_label(name)} AS {alias}", Source((), alias, fields, not fields, name, keys)

    def _view(self, name: str) -> Bound:
        session, within = self._session, self._scope.context.views
        if name in within:
            raise QueryError(Refusal.UNSUPPORTED, f"the view {name} reads itself")
        try:
            tree = parse(session.views[name], self._language.dialect)
            return session.query(session, tree, Context(views=(*within, name)))
        except QueryError as error:
            raise QueryError(error.code, f"in the view {name}, {error.cause}") from None

    def _function(self, call: Node, node: Node) -> tuple[str, Source]:
        name = call.name if isinstance(call, exp.Anonymous) else "unnest"
        with self._expressions.barring(name, call, *Use):
            rows = self._expressions.table(call, name, call.expressions)
        alias, given = self._session.alias(), node.args.get("alias")
        # A function that gives one column with no name of its own lends it its alias.
        lent = given.this if given and given.this else exp.to_identifier(name)
        fields = [
            Field(own, value) if own else self._session.field(lent, value)
            for n, (own, type_) in enumerate(zip(rows.type.names, rows.type.parts, strict=True))
            for value in [Value(f"{alias}.c{n}", type_)]
        ]
        if len(fields) == 1 and self._session.has("function's alias as its column"):
            self._session.allow("function's alias as its column", node)
            fields = [replace(fields[0], other_key=self._session.folded(lent))]
        sql, ordinal = rows.sql, node.args.get("ordinality") or node.args.get("offset")
        if ordinal:
            self._session.allow("WITH ORDINALITY", node)
            sql = f"SELECT *, row_number() OVER () FROM ({sql})"
            value = Value(f"{alias}.c{len(fields)}", self._language.number(str(2**62)).type)
            fields.append(
                Field(ordinal.name if isinstance(ordinal, exp.Expr) else "ordinality", value)
            )
        columns = ", ".join(f"c{n}" for n in range(len(fields)))
        return f"({sql}) AS {alias}({columns})", Source((name.lower(),), alias, tuple(fields))

    def _join(self, join: exp.Join) -> str:
        only(join, "this", "on", "using", "side", "kind", "method", "global_")
        side, kind, scope = join.side, join.kind, self._scope
        using = join.args.get("using") or []
        is_cross = not (join.args.get("on") or using or join.method)
        words = [join.method, side, kind * (kind not in _PLAIN_KINDS), "JOIN"]
        self._session.allow(
            "CROSS JOIN" if is_cross and not side else " ".join(filter(None, words)), join
        )
        if is_cross != (kind == "CROSS") and (side or kind):
            raise refusal("JOIN", join, "a CROSS JOIN has no ON or USING, and any other needs one")
        sql, right = self._item(join.this)
        lefts = list(scope.sources)
        scope.sources.append(right)
        if join.method == "NATURAL":
            shown = [field for source in lefts for field in source.fields if not field.hidden]
            if right.is_open or any(source.is_open for source in lefts):
                raise refusal("NATURAL JOIN", join, "declare its tables, or write USING")
            common = (
                f.key or f.name
                for f in shown
                if any(o.is_named(f.key or f.name) for o in right.fields)
            )
            using = [exp.to_identifier(name, quoted=True) for name in common]
        elif using:
            self._session.allow("USING", join)
        pairs = [self._shared(name, lefts, right) for name in using]
        test = " AND ".join(self._equal(*pair) for pair in pairs) or "TRUE"
        if on := join.args.get("on"):
            with self._expressions.barring("ON", on, *Use):
                test = self._expressions.condition(on, "ON")
        if kind in ("SEMI", "ANTI"):
            scope.sources.pop()
            return f" {kind} JOIN {sql} ON {test}"
        with naming("JOIN", join):
            lefts = (
                [self._unmatched(source) for source in lefts]
                if side in ("RIGHT", "FULL")
                else lefts
            )
            right = self._unmatched(right) if side in ("LEFT", "FULL") else right
            scope.sources[:] = [*lefts, right]
            if using:
                self._merge(using, pairs, side)
        if kind == "ANY":
            first = f"(SELECT * FROM {sql} WHERE {test} LIMIT 1) AS {right.alias}"
            return f" LEFT JOIN LATERAL {first} ON TRUE"
        if "ASOF" in (kind, join.method) and using:
            raise refusal("ASOF JOIN", join, "write its condition with ON")
        side = "ASOF " * ("ASOF" in (kind, join.method)) + side
        return f" CROSS JOIN {sql}" if is_cross else f" {side} JOIN {sql} ON {test}"

    def _equal(self, left: Value, right: Value) -> str:
        matched = self._language.matched(left, right)
        return matched.sql if matched else fill("{0} = {1}", left, right)

    def _unmatched(self, source: Source) -> Source:
        settings = self._scope.context.settings
        fields = (
            replace(field, value=self._language.absent(field.value, settings, in_join=True))
            for field in source.fields
        )
        return replace(source, fields=tuple(fields))

    def _shared(self, name: Node, lefts: Sequence[Source], right: Source) -> list[Value]:
        """The two sides of a column of USING, in their common type."""
        name = name.this if isinstance(name, exp.Column) else name
        if not isinstance(name, exp.Identifier):
            raise refusal("USING", name, "it lists only names")
        key, values = self._session.folded(name), []
        for side in (lefts, [right]):
            found = [f.value for s in side for f in s.fields if f.is_named(key) and not f.hidden]
            label = column_label(name.name.lower())
            found = found or [Value(f"{s.alias}.{label}", UNKNOWN) for s in side if s.is_open][:1]
            if len(found) != 1:
                cause = "USING needs one column of that name on each side"
                raise refusal(name.name, name, cause, Refusal.UNKNOWN_NAME)
            values += found
        with naming("USING", name):
            return self._language.unify(values)

    def _merge(self, using: Sequence[Node], pairs: Sequence[Sequence[Value]], side: str) -> None:
        """Each column of USING stands once: first, or else where the left side has it."""
        merged = []
        for name, (left, right) in zip(using, pairs, strict=True):
            both = Value(
                fill("coalesce({0}, {1})", left, right),
                left.type.or_null(left.type.nullable or right.type.nullable),
            )
            value = {"RIGHT": right, "FULL": both}.get(side, left)
            merged.append(
                self._session.field(name.this if isinstance(name, exp.Column) else name, value)
            )
        sources = self._scope.sources
        for n, source in enumerate(sources):
            fields = (
                replace(field, hidden=True)
                if any(field.is_named(m.key or "") for m in merged)
                else field
                for field in source.fields
            )
            sources[n] = replace(source, fields=tuple(fields))
        sources.insert(0, Source(("",), "", tuple(merged)))

    def _array_join(self, join: exp.Join) -> str:
        only(join, "this", "side", "kind", "expressions")
        self._session.allow(f"{join.side} ARRAY JOIN".strip(), join)
        scope, alias = self._scope, self._session.alias()
        names, arrays = zip(*map(self._joined_array, [join.this, *join.expressions]), strict=True)
        first, *others = (array.sql for array in arrays)
        for other in others:
            first = failing(f"len({first}) <> len({other})", "arrays differ in size", first)
        fields = []
        for n, (name, array) in enumerate(zip(names, arrays, strict=True)):
            element = Value(f"{alias}.element{n or ''}", (*array.type.parts, UNKNOWN)[0])
            with naming("ARRAY JOIN", join):
                element = self._language.absent(element, {}, in_join=True) if join.side else element
            fields.append(self._session.field(name, element))
        for n, source in enumerate(scope.sources):
            kept = (
                f for f in source.fields if not any(f.is_named(new.key or "") for new in fields)
            )
            scope.sources[n] = replace(source, fields=tuple(kept))
        scope.sources.append(Source(("",), alias, tuple(fields)))
        return joined_elements(alias, first, *others, outer=bool(join.side))

    def _joined_array(self, node: Node) -> tuple[Node, Value]:
        """The name of its elements, and the array."""
        name = node.args["alias"] if isinstance(node, exp.Alias) else node.this
        if not isinstance(name, exp.Identifier):
            raise refusal("ARRAY JOIN", node, "an expression needs an alias there")
        with self._expressions.barring("ARRAY JOIN", node, *Use):
            array = self._expressions.value(node.unalias())
        if array.kind not in (Kind.ARRAY, Kind.UNKNOWN):
            raise refusal("ARRAY JOIN", node, "it needs an array", Refusal.WRONG_TYPE)
        return name, array


@lru_cache(maxsize=256)
def _stored(
    language: Language,
    alias: str,
    columns: tuple[tuple[str, Column], ...],
    declarations: tuple[Declaration | None, ...],
) -> tuple[tuple[Field, ...], frozenset[str]]:
    """A table's columns, and the SQL of its primary key. Equal columns may be declared
    otherwise."""
    fields, keys = [], set()
    for (label, column), declared in zip(columns, declarations, strict=True):
        value = language.stored(f"{alias}.{column_label(label)}", column)
        own = declared if declared and declared.dialect == language.dialect else None
        fields.append(Field(label, value, own.name if own and own.name else None))
        keys |= {value.sql} if own and own.key else set()
    return tuple(fields), frozenset(keys)


def joined_elements(alias: str, *arrays: str, outer: bool = False) -> str:
    listed = ", ".join(f"unnest({sql}) AS element{n or ''}" for n, sql in enumerate(arrays))
    elements = f"LATERAL (SELECT {listed}) AS {alias}"
    return f" LEFT JOIN {elements} ON TRUE" if outer else f" CROSS JOIN {elements}"

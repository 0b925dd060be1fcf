"""Binds one SELECT."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from planner.frontend.refusal import Refusal
from planner.frontend.sql.binding.calls import SortKey, order_by
from planner.frontend.sql.binding.constructs import Role
from planner.frontend.sql.binding.expressions import Expressions
from planner.frontend.sql.binding.filling import filled
from planner.frontend.sql.binding.language import Aliases
from planner.frontend.sql.binding.limits import limit_of
from planner.frontend.sql.binding.names import declared_column, reads_name
from planner.frontend.sql.binding.scopes import Bound, Context, Field, Read, Scope, Source, Use
from planner.frontend.sql.binding.session import Session, naming, only, refusal
from planner.frontend.sql.binding.sources import Sources, joined_elements
from planner.frontend.sql.binding.stars import star_columns
from planner.frontend.sql.binding.values import Value, operand
from planner.frontend.sql.syntax import Node, bare, clauses, in_scope
from planner.ir.tables import column_label

_CLAUSES = {
    "where": "WHERE",
    "prewhere": "PREWHERE",
    "group": "GROUP BY",
    "having": "HAVING",
    "qualify": "QUALIFY",
    "windows": "WINDOW",
    "order": "ORDER BY",
    "limit_by": "LIMIT BY",
    "offset": "OFFSET",
    "format": "FORMAT",
    "locks": "FOR UPDATE",
}
_SETS: dict[type[Node], str] = {
    exp.Rollup: "ROLLUP",
    exp.Cube: "CUBE",
    exp.GroupingSets: "GROUPING SETS",
}
_CONSTANT_KEY = "CAST(NULL AS INTEGER)"
"""DuckDB would read a number as a place."""


class Select:
    def __init__(self, session: Session, node: Node, context: Context) -> None:
        self._session, self._node, self._language = session, node, session.language
        self._scope = Scope(context)
        self._expressions = Expressions(session, self._scope)
        self._shown: list[Node | Field] = []
        self._stars: list[tuple[int, str]] = []
        self._fields: list[Field] = []

    def bind(self) -> Bound:
        node = self._node
        only(
            node,
            *_CLAUSES,
            "expressions",
            "from_",
            "joins",
            "distinct",
            "limit",
            "with_",
            "settings",
        )
        self._session.allow("SELECT", node)
        with naming("SELECT", node):
            self._language.check(node)
        self._declare()
        first = node.args.get("from_")
        if not first and node.args.get("joins"):
            raise refusal("JOIN", node.args["joins"][0], "it needs a FROM")
        source = (
            Sources(self._expressions).bind(first.this, node.args.get("joins") or ())
            if first
            else ""
        )
        for shown in node.expressions:
            if not (shown.is_star and isinstance(shown, exp.Star | exp.Column)):
                self._shown.append(shown)
                continue
            columns, stars = star_columns(self._session, self._scope, shown)
            self._stars += [(len(self._shown) + place, sql) for place, sql in stars]
            self._shown += columns
        return self._over(source)

    def after(self, sql: str, source: Source) -> Bound:
        """The ORDER BY and LIMIT of a set operation, or of a query in parentheses."""
        self._scope.sources.append(source)
        self._shown += source.fields
        self._stars += [(len(source.fields), f"{source.alias}.*")] * source.is_open
        return self._over(sql)

    def _declare(self) -> None:
        node, scope, folded = self._node, self._scope, self._session.folded
        scope.aliases |= scope.context.constants
        named = [shown for shown in node.expressions if isinstance(shown, exp.Alias)]
        if self._language.aliases is Aliases.BEFORE_COLUMNS:
            parts = (
                p for p in node.iter_expressions() if p.arg_key not in ("from_", "joins", "with_")
            )
            named = [n for part in parts for n in in_scope(part) if isinstance(n, exp.Alias)]
        own: dict[str, Node] = {}
        for alias in named:
            same = own.setdefault(folded(alias.args["alias"]), alias.this) == alias.this
            if not same and self._language.aliases is Aliases.BEFORE_COLUMNS:
                raise refusal(alias.alias, alias, "two expressions have that alias")
        scope.aliases |= own
        scope.windows = {folded(window.this): window for window in node.args.get("windows") or ()}

    def _over(self, source: str) -> Bound:
        node, scope, expressions = self._node, self._scope, self._expressions
        for name in sorted(clauses(node) & _CLAUSES.keys()):
            part = node.args[name]
            self._session.allow(_CLAUSES[name], part if isinstance(part, exp.Expr) else node)
        tests = []
        for name in sorted(clauses(node) & {"prewhere", "where"}):
            with expressions.barring(name.upper(), node.args[name], *Use):
                tests.append(expressions.condition(node.args[name].this, name.upper()))
        keys = self._group(node.args["group"]) if node.args.get("group") else []
        self._fields = list(map(self._field, self._shown))
        having, qualify = "", []
        if test := node.args.get("having"):
            with expressions.barring("HAVING", test, Use.WINDOW):
                having = expressions.condition(self._with_aliases(test.this), "HAVING")
        if test := node.args.get("qualify"):
            qualify.append(expressions.condition(test.this, "QUALIFY"))
        order = self._order()
        head = self._head(order)
        limit = limit_of(expressions.of_constants(), node, order, qualify, self._keys)
        if (
            having
            and not keys
            and Use.AGGREGATE not in scope.uses
            and self._session.has("HAVING with no group")
        ):
            self._session.allow("HAVING with no group", node)
            tests, having = [*tests, having], ""
        if keys or having or Use.AGGREGATE in scope.uses:
            keys += self._dependent_keys()
        if scope.expanded:
            joins = (joined_elements(alias, sql) for sql, alias in scope.expanded.items())
            source = (source or "(SELECT 1)") + "".join(joins)
        parts = {
            "FROM": source,
            "WHERE": _all(tests),
            "GROUP BY": ", ".join(keys),
            "HAVING": having,
            "QUALIFY": _all(qualify),
        }
        tail = " ".join(f"{word} {sql}" for word, sql in parts.items() if sql)
        bound = Bound(tuple(self._fields), head, tail, tuple(self._stars))
        terms = node.args["order"].expressions if order else []
        if any(term.args.get("with_fill") for term in terms):
            if qualify or head != "SELECT":
                raise refusal("WITH FILL", node, "beside DISTINCT or LIMIT BY it needs a subquery")
            bound, order = filled(expressions.of_constants(), bound, terms, order), ()
        return replace(bound, tail=" ".join(filter(None, (bound.tail, order_by(order), limit))))

    def _with_aliases(self, test: Node) -> Node:
        """In HAVING, a name that is outside any aggregate and is no key may be an alias first."""
        if not self._session.has("alias in HAVING"):
            return test
        scope, constructs = self._scope, self._language.constructs

        def written_out(node: Node) -> Node:
            is_call = isinstance(node, exp.Anonymous) and constructs.find(node.name, Role.AGGREGATE)
            if is_call or isinstance(node, exp.Query | exp.Filter | exp.WithinGroup):
                return node.copy()
            is_name = isinstance(node, exp.Column) and not node.table and not node.is_star
            alias = scope.aliases.get(self._session.folded(node.this)) if is_name else None
            if alias is None or self._is_key(node):
                return node
            self._session.allow("alias in HAVING", node)
            return exp.Paren(this=alias.copy())

        return test.transform(written_out)

    def _is_key(self, name: Node) -> bool:
        assert isinstance(name, exp.Column)
        uses, start = self._scope.uses, len(self._scope.uses)
        column = declared_column(self._session, self._scope, name)
        del uses[start:]
        label = f".{column_label(name.name.lower())}"
        keys = self._scope.keys
        return column.sql in keys if column else any(f".{key}".endswith(label) for key in keys)

    def _field(self, shown: Node | Field) -> Field:
        session, scope = self._session, self._scope
        if isinstance(shown, Field):
            if shown.value.sql in scope.keys:
                return replace(shown, value=scope.keys[shown.value.sql])
            owner = next((s for s in scope.sources if shown in s.fields), None)
            scope.uses.append(Read(exp.column(shown.name), shown.value.sql, owner))
            return shown
        if isinstance(shown, exp.Alias):
            with self._expressions.writing_out(session.folded(shown.args["alias"])):
                return session.field(shown.args["alias"], self._expressions.value(shown.this))
        value = self._expressions.value(shown)
        if isinstance(column := bare(shown), exp.Column):
            return session.field(column.this, value)
        name = self._language.column_name(shown)
        return Field(name, value, name)

    def _at_place(self, node: Node) -> int | None:
        if not isinstance(node, exp.Literal) or not node.is_int:
            return None
        self._session.allow("key by position", node)
        if self._stars:
            raise refusal(node.name, node, "to count the columns of `*`, declare its table")
        if not 1 <= int(node.name) <= len(self._shown):
            raise refusal(node.name, node, "the SELECT has no column at that position")
        return int(node.name) - 1

    def _group_key(self, node: Node) -> Value:
        scope, place = self._scope, self._at_place(node)
        with self._expressions.barring("GROUP BY", node, *Use):
            is_name = isinstance(node, exp.Column) and not node.table
            alias = scope.aliases.get(self._session.folded(node.this)) if is_name else None
            if place is not None:
                value = self._field(self._shown[place]).value
            elif (
                alias
                and self._language.aliases is Aliases.AS_WHOLE_KEYS
                and not self._is_column(node, alias)
            ):
                value = self._expressions.value(alias)
            else:
                value = self._expressions.value(node)
        with naming("GROUP BY", node):
            return self._language.key(value)

    def _is_column(self, name: Node, alias: Node) -> bool:
        assert isinstance(name, exp.Column)
        is_open = any(source.is_open for source in self._scope.sources)
        found = declared_column(self._session, self._scope, name)
        return bool(found) or (is_open and reads_name(alias, name.name))

    def _group(self, group: Node) -> list[str]:
        only(group, "expressions", "all", "rollup", "cube", "grouping_sets")
        scope, found = self._scope, dict[str, Value]()

        def key(node: Node) -> str:
            if kind := _SETS.get(type(node)):
                self._session.allow(kind, node)
                scope.has_subtotals = True
                return f"{kind} ({', '.join(map(keys, node.expressions))})"
            value = self._group_key(node)
            found.setdefault(value.sql, value)
            return _CONSTANT_KEY if value.fixed else value.sql

        def keys(node: Node) -> str:
            listed = node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]
            return f"({', '.join(map(key, listed))})"

        nodes = list(group.expressions)
        for whole in (
            n for name in ("rollup", "cube", "grouping_sets") for n in group.args.get(name) or ()
        ):
            if not whole.expressions:
                self._session.allow(f"WITH {_SETS[type(whole)]}", group)
            nodes = (
                [*nodes, whole]
                if whole.expressions
                else [type(whole)(expressions=[n.copy() for n in nodes])]
            )
        if group.args.get("all"):
            self._session.allow("GROUP BY ALL", group)
            nodes = [exp.Literal.number(place + 1) for place in self._plain_places()]
        parts = (
            n
            for node in nodes
            for n in (node.expressions if isinstance(node, exp.Tuple) else [node])
        )
        written = list(dict.fromkeys(map(key, parts)))
        if len(written) > 1 and _CONSTANT_KEY in written:
            written.remove(_CONSTANT_KEY)
        more = [
            sql
            for value in found.values()
            if not value.fixed
            for sql in self._language.also_by(value)
        ]
        if more and scope.has_subtotals:
            raise refusal("GROUP BY", group, "such a key is not listed for subtotals")
        written += more
        scope.has_rows = bool(written) and not scope.has_subtotals
        if scope.has_subtotals:
            if any(value.fixed for value in found.values()):
                raise refusal("GROUP BY", group, "a constant cannot be a key of subtotals")
            with naming("GROUP BY", group):
                settings = scope.context.settings
                found = {
                    k: self._language.absent(v, settings, in_join=False) for k, v in found.items()
                }
        scope.keys = found
        return written

    def _plain_places(self) -> Iterator[int]:
        """Of the columns that have no aggregate."""
        uses = self._scope.uses
        for place, shown in enumerate(self._shown):
            value = self._field(shown).value
            if not value.fixed and not any(isinstance(use, Use) for use in uses):
                yield place
            uses.clear()

    def _dependent_keys(self) -> list[str]:
        """The columns that stand outside any aggregate, and that a key must therefore decide."""
        found = []
        for use in self._scope.uses:
            # A subquery reads a key by itself, where nothing has accounted for it.
            if isinstance(use, Read) and use.sql not in self._scope.keys:
                decided = (
                    use.source
                    and use.source.primary_key
                    and use.source.primary_key <= self._scope.keys.keys()
                )
                if (
                    not decided
                    or not self._session.has("GROUP BY a primary key")
                    or self._scope.has_subtotals
                ):
                    cause = "it is neither a key of GROUP BY nor inside an aggregate"
                    raise refusal(use.node.name, use.node, cause)
                self._session.allow("GROUP BY a primary key", use.node)
                found.append(use.sql)
        return list(dict.fromkeys(found))

    def _output(self, node: Node) -> Value:
        """A key that may be a column of the answer, by its position or its name."""
        if (place := self._at_place(node)) is not None:
            return self._fields[place].value
        if isinstance(node, exp.Column) and not node.table and not node.is_star:
            key = self._session.folded(node.this)
            found = {field.value.sql: field.value for field in self._fields if field.is_named(key)}
            if len(found) > 1:
                raise refusal(node.name, node, "several columns of the answer have that name")
            if found and not (
                self._language.aliases is Aliases.BEFORE_COLUMNS and key in self._scope.aliases
            ):
                return next(iter(found.values()))
        return self._expressions.value(node)

    def _order(self) -> tuple[SortKey, ...]:
        if not (order := self._node.args.get("order")):
            return ()
        only(order, "expressions")
        (first, *rest), sort_key = order.expressions, self._expressions.sort_key
        if (
            not rest
            and isinstance(first.this, exp.Var | exp.Column)
            and first.this.sql().upper() == "ALL"
        ):
            self._session.allow("ORDER BY ALL", order)
            return tuple(sort_key(first, field.value) for field in self._fields)
        return tuple(sort_key(term, self._output(term.this)) for term in order.expressions)

    def _head(self, order: Sequence[SortKey]) -> str:
        if not isinstance(distinct := self._node.args.get("distinct"), exp.Distinct):
            return "SELECT"  # A set operation has a flag of that name.
        only(distinct, "on")
        if on := distinct.args.get("on"):
            self._session.allow("DISTINCT ON", distinct)
            keys = self._keys(on.expressions if isinstance(on, exp.Tuple) else [on], "DISTINCT ON")
            if {key.value.sql for key in order[: len(keys)]} - set(keys):
                self._session.allow("DISTINCT ON in any order", distinct)
            return f"SELECT DISTINCT ON ({', '.join(keys)})"
        self._session.allow("DISTINCT", distinct)
        with naming("DISTINCT", self._node):
            shown = {self._language.key(field.value).sql for field in self._fields}
        if not self._stars and {key.value.sql for key in order if key.sql} - shown:
            self._session.allow("DISTINCT ordered by another column", self._node)
        more = [
            sql
            for field in self._fields
            if not field.value.fixed
            for sql in self._language.also_by(field.value)
        ]
        keys = [field.value.sql for field in self._fields if not field.value.fixed]
        return (
            f"SELECT DISTINCT ON ({', '.join(keys + more)})"
            if more and not self._stars
            else "SELECT DISTINCT"
        )

    def _keys(self, nodes: Sequence[Node], clause: str) -> list[str]:
        if not nodes:
            raise refusal(clause, self._node, "it lists nothing", Refusal.SYNTAX)
        with naming(clause, nodes[0]):
            values = [self._language.key(self._output(node)) for node in nodes]
        more = (sql for value in values if not value.fixed for sql in self._language.also_by(value))
        return [*(_CONSTANT_KEY if value.fixed else value.sql for value in values), *more]


def _all(tests: Sequence[str]) -> str:
    return tests[0] if len(tests) == 1 else " AND ".join(map(operand, tests))

"""Which table a SELECT reads, and what each of its names stands for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from planner.frontend.clickhouse.declining import Cause, Declined
from planner.frontend.clickhouse.functions import CLOCKS, is_aggregate, require_known
from planner.frontend.clickhouse.parsing import parse_expression
from planner.frontend.clickhouse.printing import sql
from planner.frontend.clickhouse.storable import require_alias
from planner.frontend.clickhouse.storage import StoredTable, stored_table
from planner.frontend.clickhouse.syntax import Kind, Node, Select, call, column, conjuncts
from planner.ir.facts import Table
from planner.ir.template import Template

_MAX_TERMS = 20_000
_MAX_ALIASES = 20
_HARMLESS_SETTING = re.compile(
    r"max_(threads|execution_time|memory_usage|bytes_before_external_\w+|result_\w+|block_size)"
    r"|use_query_cache|query_cache_\w+|priority|log_comment|output_format_\w+|join_algorithm"
)
_MEMBERSHIP = ("in", "notIn", "globalIn", "globalNotIn")


@dataclass(frozen=True, slots=True)
class Scope:
    """What a SELECT sees of the files, and of the query around it."""

    tables: Mapping[str, Table]
    template: Template | None = None
    subqueries: Mapping[str, tuple[Node, Scope]] = field(default_factory=dict)
    definitions: Mapping[str, Node] = field(default_factory=dict)
    settings: tuple[str, ...] = ()

    def within(self, select: Select) -> Scope:
        scope = replace(
            self,
            definitions={**self.definitions, **{node.alias: node for node in select.definitions}},
            settings=(*self.settings, *select.settings),
        )
        for name, query in select.tables.items():
            scope = replace(scope, subqueries={**scope.subqueries, name: (query, scope)})
        return scope

    def subquery(self, source: Node) -> tuple[Node, Scope] | None:
        if source.kind is Kind.SUBQUERY:
            return source, self
        is_name = source.kind is Kind.NAME and not source.qualifier
        return self.subqueries.get(source.name) if is_name else None


def selects_in(query: Node, around: Scope) -> Iterator[tuple[Select, Scope]]:
    """Each SELECT with its own scope, after those within it."""
    around = replace(around, settings=(*around.settings, *query.selects[-1].settings))
    for select in query.selects:
        scope = around.within(select)
        for name in select.tables:
            yield from selects_in(*scope.subqueries[name])
        sources = [select.source.node] if select.source else []
        for node in (*sources, *select.joined, *select.expressions):
            for part in node.walk():
                if part.selects:
                    yield from selects_in(part, scope)
        yield select, scope
        if select is query.selects[0]:
            # The first one's WITH holds for the rest of a UNION.
            around = replace(scope, settings=around.settings)


def makes_groups(select: Select) -> bool:
    parts = (part for node in select.expressions for part in node.walk())
    return select.grouped or select.distinct or any(map(is_aggregate, parts))


def reads_groups(select: Select, scope: Scope) -> bool:
    """Whether its rows are another SELECT's groups, or no table's."""
    if select.source is None:
        return True
    query, around = scope.subquery(select.source.node) or (None, scope)
    return query is not None and all(
        makes_groups(inner) or reads_groups(inner, around.within(inner)) for inner in query.selects
    )


class Rows:
    """The rows of one table that a SELECT reads, seen through subqueries that filter and rename."""

    def __init__(self, select: Select, scope: Scope) -> None:
        assert select.source
        self.scope, source = scope, select.source
        if select.joined:
            raise Declined(Cause.JOIN)
        if source.modifier:
            raise Declined(Cause.FINAL)
        for setting in scope.settings:
            if not _HARMLESS_SETTING.fullmatch(setting):
                raise Declined(Cause.SETTING, setting)
        self.table: StoredTable
        self.table_text: str
        self._names: tuple[str, ...]
        self.filters: list[Node] = []
        self._outputs: dict[str, Node] = {}
        self._has_every_column, self._terms = True, 0
        if subquery := scope.subquery(source.node):
            self._look_through(*subquery)
            self._names = (source.node.name,) if source.node.kind is Kind.NAME else ()
        else:
            self.table = stored_table(self._table_name(source.node), scope.tables)
            self.table_text, self._names = sql(source.node), self.table.written
        self.alias = source.alias or (self._names[-1] if self._names else "_rows")
        self._aliases = {
            part.alias: part for node in select.expressions for part in node.walk() if part.alias
        }
        for name in scope.definitions:
            if self.table.column(name) or name in self._outputs:
                raise Declined(
                    Cause.SYNTAX, f"WITH gives a column's name, {name}, to another value"
                )
        for node in select.filters:
            refuse_aliases_within(node, itself=True)
            self.filters.append(self.resolved(node))

    def _table_name(self, node: Node) -> tuple[str, ...]:
        if node.kind is Kind.MACRO and self.scope.template:
            node = parse_expression(self.scope.template.macros[node.name], ())
        if node.kind is Kind.VARIABLE:
            raise Declined(Cause.VARIABLE, f"{node.name} names its table")
        if node.kind is not Kind.NAME:
            raise Declined(Cause.ENGINE, f"it reads {node.name:.40}(…)")
        return (*node.qualifier, node.name)

    def _look_through(self, query: Node, around: Scope) -> None:
        inner, *others = query.selects
        is_windowed = any(p.kind is Kind.WINDOW for node in inner.items for p in node.walk())
        if others or inner.limit or is_windowed or not inner.source or makes_groups(inner):
            raise Declined(Cause.SYNTAX, "it aggregates a subquery that does more than filter rows")
        rows = Rows(inner, around.within(inner))
        for node in (*inner.items, *inner.rest):
            require_known(node)
        if inner.rest:
            raise Declined(Cause.SYNTAX, "it aggregates a subquery with HAVING or ORDER BY")
        self.table, self.table_text, self.filters = rows.table, rows.table_text, rows.filters
        if self.table_text in self.scope.subqueries:
            raise Declined(Cause.SYNTAX, f"a CTE has the name of its table, {self.table_text}")
        self._has_every_column = False
        for item in inner.items:
            if item.kind is Kind.STAR:
                self._has_every_column = rows._has_every_column
                self._outputs = rows._outputs | self._outputs
            elif item.alias or item.kind is Kind.NAME:
                self._outputs[item.alias or item.name] = rows.resolved(item)

    def is_alias(self, node: Node, within: tuple[str, ...]) -> bool:
        """An alias hides a column of its name, everywhere but in its own definition."""
        is_plain = node.kind is Kind.NAME and not node.qualifier
        return is_plain and node.name in self._aliases and node.name not in within

    def is_direct(self, name: Node) -> bool:
        """Whether it would mean the same over a subquery that has the table's columns."""
        is_own = name.name not in self._outputs and name.qualifier in ((), (self.alias,))
        return is_own and self.table.column(name.name) is not None

    def resolved(self, node: Node) -> Node:
        """In terms of the table's columns."""
        self._terms = 0
        return self._resolved(node, (), frozenset())

    def _resolved(self, node: Node, within: tuple[str, ...], bound: frozenset[str]) -> Node:
        """`within` are the aliases being defined around it, and `bound` a lambda's parameters."""
        self._terms += 1
        if self._terms > _MAX_TERMS or len(within) > _MAX_ALIASES:
            raise Declined(Cause.SYNTAX, "it is too large once its aliases are written out")
        within = (*within, node.alias) if node.alias else within
        if node.kind is Kind.NAME:
            if node.name in bound and not node.qualifier:
                return node
            return self._named(node, within)
        if node.kind is Kind.STAR:
            raise Declined(Cause.SYNTAX, "it selects *")
        if node.kind is Kind.SUBQUERY:
            self._refuse_correlation(node)
        if node.calls("lambda"):
            bound |= {name.name for name in node.args[0].walk()}
        names_a_set = node.calls(*_MEMBERSHIP) and node.args[-1].kind is Kind.NAME
        names_a_set = names_a_set and node.args[-1].name in self.scope.subqueries
        args = tuple(
            argument
            if names_a_set and argument is node.args[-1]
            else self._resolved(argument, within, bound)
            for argument in node.args
        )
        parameters = tuple(self._resolved(value, within, bound) for value in node.parameters)
        node = replace(node, args=args, parameters=parameters, alias="")
        return self._with_meaning(node, within) if node.kind is Kind.MACRO else node

    def _named(self, node: Node, within: tuple[str, ...]) -> Node:
        name, qualifier = node.name, node.qualifier
        if self.is_alias(node, within):
            return self._resolved(self._aliases[name], within, frozenset())
        if qualifier and qualifier not in ((self.alias,), self._names[-len(qualifier) :]):
            name = ".".join((*qualifier, name))
        if name in self._outputs:
            self._terms += sum(1 for _ in self._outputs[name].walk())
            self._refuse_hidden_columns(self._outputs[name])
            return self._outputs[name]
        if self._has_every_column and self.table.column(name):
            return self._column(name)
        if name in self.scope.definitions and name not in within:
            return self._resolved(self.scope.definitions[name], within, frozenset())
        if CLOCKS.fullmatch(name):
            return call("today" if "date" in name.lower() else "now")
        raise Declined(Cause.SYNTAX, f"{name} is no declared column of {self.table_text}")

    def _refuse_hidden_columns(self, output: Node) -> None:
        """It moves out of its subquery, and the columns that a macro names cannot be qualified."""
        for macro in (part for part in output.walk() if part.bare):
            for name in sorted(macro.columns):
                if name in self._aliases or self._outputs.get(name, column(name)) != column(name):
                    raise Declined(Cause.SYNTAX, f"an alias hides {name}, which {macro.name} names")

    def _column(self, name: str, seen: tuple[str, ...] = ()) -> Node:
        definition = self.table.definition
        if name in definition.expiring:
            raise Declined(Cause.TTL, f"the column {name} has one")
        if name in definition.aliases and name not in seen:

            def stored(node: Node) -> Node | None:
                is_column = node.kind is Kind.NAME and self.table.column(node.name)
                return self._column(node.name, (*seen, name)) if is_column else None

            require_alias(name, definition.defaults[name].replaced(stored), self.table)
        return column(name)

    def _with_meaning(self, macro: Node, within: tuple[str, ...]) -> Node:
        template = self.scope.template
        assert template
        if not (text := template.macros[macro.name]):
            if len(macro.args) != 2 or any(test.calls("or") for test in conjuncts(macro.args[0])):
                raise Declined(Cause.SYNTAX, f"{macro.name} holds more than a test and a variable")
            test = macro.args[0]
            return replace(macro, args=(replace(test, bracketed=False), macro.args[1]))
        places = {f"_argument{n}": argument for n, argument in enumerate(macro.args)}
        if f"{{{len(places)}}}" in text:
            raise Declined(Cause.SYNTAX, f"{macro.name} lacks an argument")

        def filled(node: Node) -> Node | None:
            if node.kind is not Kind.NAME:
                return None
            if node.name not in places and self._named(node, within) != column(node.name):
                raise Declined(
                    Cause.SYNTAX, f"an alias hides {node.name}, which {macro.name} names"
                )
            return places.get(node.name) or column(node.name)

        meaning = parse_expression(text.format(*places), ()).replaced(filled)
        args = tuple(map(column, sorted(meaning.columns))) if macro.bare else macro.args
        return replace(macro, args=args, meaning=meaning)

    def _refuse_correlation(self, subquery: Node) -> None:
        for select in subquery.selects:
            own = select.source and (select.source.alias or select.source.node.name)
            names = (part for node in select.expressions for part in node.walk())
            if own != self.alias and any(name.qualifier == (self.alias,) for name in names):
                raise Declined(Cause.JOIN, "it has a correlated subquery")


def refuse_aliases_within(node: Node, *, itself: bool = False) -> None:
    """Other parts of the query may use one, and the edit would remove it."""
    for part in node.walk():
        if part.alias and (itself or part is not node):
            raise Declined(
                Cause.SYNTAX, f"the alias {part.alias} is inside an aggregate or a filter"
            )

"""The rows that a SELECT reads, where they are those of one table, renamed and filtered."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from sqlglot import exp
from sqlglot.optimizer.annotate_types import annotate_types

from planner.frontend.sql.catalog import Unbound, column_types
from planner.frontend.sql.parsing import is_recursive, table_name
from planner.frontend.sql.syntax import (
    LOOSE,
    Node,
    aggregates,
    bare,
    called,
    clauses,
    column,
    in_scope,
    operands,
    sql,
    substituted,
    varies,
)
from planner.ir.facts import Table

_NOT_OF_A_ROW = (
    *(exp.Query, exp.Window, exp.Star, exp.Explode, exp.Unnest, exp.Columns),
    *(exp.Any, exp.All),  # DuckDB runs these as subqueries, even of a list.
    exp.Collate,  # Labels are equal only where their text is.
)
_RENAMES_AND_FILTERS = {"expressions", "from_", "where", "order"}


class OtherShape(Exception):
    """This part of a query is not what was hoped, and is left to DuckDB."""


@dataclass(frozen=True, slots=True)
class TableRows:
    """Expressions here are resolved: over the table's own columns, unqualified, in lower case."""

    name: str
    table: Table
    alias: str
    renamed: Mapping[str, Node] = field(default_factory=dict)
    shows_all: bool = True
    """Whether the table's own columns can be seen, besides the renamed ones."""
    conjuncts: tuple[Node, ...] = ()
    aliases: Mapping[str, Node] = field(default_factory=dict)
    """The names that the reading SELECT gives, which its other clauses may use. Not resolved.
    Each reads only earlier ones."""
    _meanings: dict[str, Node] = field(default_factory=dict, init=False, compare=False)
    """The aliases that have been resolved. One that is read twice by the next doubles a query."""

    def has(self, reference: exp.Column) -> bool:
        """Whether a name is a column's. Where the schema is unknown, any but an alias is."""
        name = reference.name.lower()
        if reference.table and reference.table.lower() != self.alias:
            return False
        if name in self.renamed or not self.shows_all:
            return name in self.renamed
        if self.table.columns:
            return name in self.table.columns
        return bool(reference.table) or name not in self.aliases

    def resolve(self, node: Node, *, timed: bool = False) -> Node:
        """A copy over the table's columns. Unless `timed`, it must not depend on when it is run."""
        for each in in_scope(node):
            if (
                isinstance(each, _NOT_OF_A_ROW)
                or aggregates(each)
                or called(each) in ("all", "unnest")
            ):
                raise OtherShape
        resolved = bare(substituted(bare(node), self._reference))
        if not timed and any(map(varies, resolved.walk())):
            raise OtherShape
        for each in list(resolved.find_all(exp.Paren)):
            if not isinstance(each.this, (*LOOSE, exp.Neg)):
                each.replace(each.this)
        return resolved

    def _reference(self, node: Node) -> Node:
        if not isinstance(node, exp.Column):
            return node
        name = node.name.lower()
        if self.has(node):
            return exp.Paren(this=self.renamed.get(name, column(name)).copy())
        if not node.table and name in self.aliases:
            if name not in self._meanings:
                self._meanings[name] = self.resolve(self.aliases[name], timed=True)
            return exp.Paren(this=self._meanings[name].copy())
        raise OtherShape

    def read_by(self, select: exp.Select) -> TableRows:
        """The same rows, with the SELECT's aliases in sight."""
        aliases, used = {}, set[str]()
        for each in select.expressions:
            used |= {found.name.lower() for found in each.find_all(exp.Column)}
            # A name that is read before it is given is a column's, and a column wins.
            if isinstance(each, exp.Alias) and each.alias.lower() not in used:
                aliases[each.alias.lower()] = each.this
        return replace(self, aliases=aliases)

    def filtered(self, where: Node | None) -> TableRows:
        tests = (self.resolve(each, timed=True) for each in operands(where))
        return replace(self, conjuncts=(*self.conjuncts, *(t for e in tests for t in operands(e))))

    def type_of(self, resolved: Node) -> exp.DType:
        if self.table.columns and not isinstance(resolved, exp.Column):
            try:
                (name,) = column_types(f"SELECT {sql(resolved)} FROM t", {"t": self.table})
                return exp.DType(exp.DataType.build(name, "duckdb", udt=True).this)
            except Unbound:
                return exp.DType.UNKNOWN
        typed = resolved.copy()
        for each in typed.find_all(exp.Column):
            known = self.table.columns.get(each.name)
            each.type = exp.DataType.build(known.type if known else "UNKNOWN", "duckdb", udt=True)
        found = annotate_types(typed, dialect="duckdb", overwrite_types=False).type
        return found.this if found else exp.DType.UNKNOWN

    def nullable(self, resolved: Node) -> bool:
        if isinstance(resolved, exp.Column) and resolved.name in self.table.columns:
            return self.table.columns[resolved.name].nullable
        return not isinstance(resolved, exp.Literal)


def is_stored(node: Node) -> bool:
    """Whether the node names a table of the user's."""
    return (
        isinstance(node, exp.Table)
        and isinstance(node.this, exp.Identifier)
        and not is_recursive(node)
        and "input" not in node.meta
    )


def rows_of_table(source: exp.Table, tables: Mapping[str, Table]) -> TableRows:
    name = table_name(source, tables)
    rows = TableRows(name, tables.get(name, Table()), source.alias_or_name.lower())
    if not (names := source.alias_column_names):
        return rows
    if not rows.table.columns:
        raise OtherShape
    own = list(rows.table.columns)
    shown = [each.lower() for each in names] + own[len(names) :]
    return replace(rows, renamed=dict(zip(shown, map(column, own), strict=False)), shows_all=False)


def rows_read(select: exp.Select, tables: Mapping[str, Table]) -> TableRows:
    """What a SELECT reads after its WHERE, through any subqueries that only rename and filter."""
    if "from_" not in clauses(select) or clauses(select) & {"joins", "laterals", "pivots"}:
        raise OtherShape
    source = select.args["from_"].this
    if clauses(source) - {"this", "db", "catalog", "alias"}:
        raise OtherShape
    rows = rows_of_table(source, tables) if is_stored(source) else _derived(source, tables)
    return rows.read_by(select).filtered(select.args.get("where"))


def _derived(source: Node, tables: Mapping[str, Table]) -> TableRows:
    inner = source.unnest() if isinstance(source, exp.Subquery) else None
    if not isinstance(inner, exp.Select) or clauses(inner) - _RENAMES_AND_FILTERS:
        raise OtherShape
    rows, names = rows_read(inner, tables), iter(source.alias_column_names)
    renamed: dict[str, Node] = {}
    shows_all = False
    for each in inner.expressions:
        if each.is_star:
            if source.alias_column_names or any(map(clauses, each.find_all(exp.Star))):
                raise OtherShape
            renamed, shows_all = {**rows.renamed, **renamed}, rows.shows_all
            continue
        name = next(names, each.alias_or_name).lower()
        if shows_all and (name in rows.table.columns or name in _names_in(each)):
            raise OtherShape  # Two columns have the name.
        renamed.setdefault(name, rows.resolve(each, timed=True))
    return TableRows(
        rows.name, rows.table, source.alias.lower(), renamed, shows_all, rows.conjuncts
    )


def _names_in(node: Node) -> set[str]:
    return {each.name.lower() for each in node.find_all(exp.Column)}

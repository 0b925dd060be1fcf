"""What a workload's SQL says of each table's columns: their names, types and notable values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from planner import operators as op
from planner.data.tables.domains import proper_type
from planner.ir.expr import Expr
from planner.ir.facts import Column, Table
from planner.ir.implication import values_of
from planner.ir.selection import Reading, Selection
from planner.ir.tables import bucket_width, cell_text, is_condition
from planner.ir.workload import Workload
from planner.runtime.labels import NUMBER
from planner.runtime.tables.faults import row_reads
from planner.runtime.tables.streams import matchers_of, named_by

if TYPE_CHECKING:
    from sqlglot import exp


@dataclass(slots=True)
class Wanted:
    """What a workload wants of one table."""

    table: Table = field(default_factory=Table)
    """With columns guessed from their use, where none are declared."""
    selections: dict[Selection, None] = field(default_factory=dict)
    named: list[dict[str, list[str]]] = field(default_factory=list)
    """For each filter, the literals that it holds each column against."""
    keys: set[str] = field(default_factory=set)
    """The columns that rows are grouped by."""


def wanted_tables(workload: Workload) -> dict[str, Wanted]:
    wanted: dict[str, Wanted] = defaultdict(Wanted)
    guesses: dict[str, dict[str, str]] = defaultdict(dict)
    for query in workload.queries:
        for reader, _, selection in row_reads(query.expr):
            assert selection.metric is not None
            assert selection.rows
            own, rows, types = wanted[selection.metric], selection.rows, guesses[selection.metric]
            keys = [column for label in named_by(reader) for column in _columns(label)]
            own.keys.update(keys)
            named = _named(selection, reader)
            if named not in own.named:
                own.named.append(named)
            own.selections[selection] = None
            types |= dict.fromkeys(_columns(rows.time), "TIMESTAMP")
            for label in filter(bucket_width, named_by(reader)):
                types |= dict.fromkeys(_columns(label), "TIMESTAMP")
            measures = _columns(rows.value) if rows.reading is Reading.NUMBER else []
            for column in measures:
                types.setdefault(column, "DOUBLE")
            for column, literals in named.items():
                numeric = all(map(NUMBER.fullmatch, literals))
                types.setdefault(column, "DOUBLE" if numeric else "VARCHAR")
    for query in workload.queries:
        for name, column in _other_columns(query.expr):
            guesses[name].setdefault(column, "BIGINT")
    for name, own in wanted.items():
        own.table = workload.facts.tables.get(name, Table())
        if not own.table.columns:
            times = [column for column, kind in guesses[name].items() if kind == "TIMESTAMP"]
            columns = {column: Column(kind) for column, kind in guesses[name].items()}
            own.table = replace(
                own.table,
                columns=columns or {"n": Column("BIGINT")},
                time_column=next(iter(times), ""),
            )
        typed = {k: replace(v, type=proper_type(v.type)) for k, v in own.table.columns.items()}
        own.table = replace(own.table, columns=typed)
    return dict(sorted(wanted.items()))


def _named(selection: Selection, reader: op.Operator) -> dict[str, list[str]]:
    from sqlglot import exp

    named: dict[str, list[str]] = defaultdict(list)
    texts = [reader.sql] if isinstance(reader, op.ResidualQuery) else []
    for matcher in matchers_of(selection):
        texts.append(matcher.label)
        if not is_condition(matcher.label):
            values = values_of(matcher)
            listed = [matcher.value] if matcher.parameters else values.listed if values else ()
            cells = [cell for each in sorted(listed) if (cell := cell_text(each)) is not None]
            for column in _columns(matcher.label) if cells else ():
                named[column] += cells
    for test in (node for text in texts for node in _parsed(text).find_all(exp.Predicate)):
        literals = [
            "-" * isinstance(node.parent, exp.Neg) + node.name
            for node in test.find_all(exp.Literal)
        ]
        if isinstance(test, exp.Like | exp.ILike):
            literals = [literal.replace("%", "") for literal in literals]
        for each in test.find_all(exp.Column) if literals else ():
            named[each.name.lower()] += literals
    return dict(named)


def _other_columns(query: Expr) -> Iterator[tuple[str, str]]:
    """Whole numbers suit nearly any use. A residual query's columns may be of any of its tables."""
    from sqlglot import exp

    for reader, _, selection in row_reads(query):
        assert selection.metric is not None
        assert selection.rows
        texts = [selection.rows.value, *named_by(reader)]
        texts += [each.label for each in matchers_of(selection)]
        columns = [column for text in texts for column in _columns(text)]
        if isinstance(reader, op.ResidualQuery):
            aliases = {
                node.alias.lower()
                for node in _parsed(reader.sql).find_all(exp.Alias)
                if node.alias.lower() not in _columns(node.this.sql("duckdb"))
            }
            columns += [each for each in _columns(reader.sql) if each not in aliases]
        yield from ((selection.metric, column) for column in columns)


def _columns(sql: str) -> list[str]:
    from sqlglot import exp

    return [node.name.lower() for node in _parsed(sql).find_all(exp.Column) if not node.is_star]


@lru_cache(maxsize=1024)
def _parsed(sql: str) -> exp.Expr:
    """What cannot be parsed names nothing. It is for DuckDB to say what is wrong with it."""
    import sqlglot

    try:
        return sqlglot.parse_one(sql, dialect="duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError):
        return sqlglot.exp.Null()

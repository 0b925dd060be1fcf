"""What a table's CREATE statement says of how ClickHouse stores it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

from planner.frontend.clickhouse.declining import Cause, Declined
from planner.frontend.clickhouse.parsing import Parser
from planner.frontend.clickhouse.printing import identifier
from planner.frontend.clickhouse.syntax import Kind, Node
from planner.frontend.sql.parsing import declared_name
from planner.ir.facts import Column, Table

APPEND_ONLY = ("MergeTree", "ReplicatedMergeTree", "SharedMergeTree")
_CLAUSES = ("ENGINE", "ORDER BY", "PRIMARY KEY", "PARTITION BY", "TTL")
_NOT_COLUMNS = ("INDEX", "PROJECTION", "CONSTRAINT", "PRIMARY")


@dataclass(frozen=True, slots=True)
class Definition:
    name: tuple[str, ...] = ()
    engine: str = ""
    """It is empty for a table that only `sources` lists."""
    arguments: tuple[Node, ...] = ()
    sort_key: tuple[Node, ...] = ()
    partition_key: tuple[Node, ...] = ()
    expiries: tuple[Node, ...] = ()
    """When a row is deleted, or merged with others."""
    has_ttl: bool = False
    """Even one that only moves rows."""
    defaults: Mapping[str, Node] = field(default_factory=dict)
    aliases: frozenset[str] = frozenset()
    """The columns that are computed from `defaults` each time that they are read."""
    expiring: frozenset[str] = frozenset()
    """The columns with a TTL of their own."""


@dataclass(frozen=True, slots=True)
class StoredTable:
    """A table as one query names it."""

    written: tuple[str, ...]
    name: tuple[str, ...]
    """The table that takes the inserts: under a `Distributed` one, each shard's."""
    key: str
    """Of its facts."""
    facts: Table
    definition: Definition
    cluster: str = ""
    """Of a `Distributed` table."""
    database: tuple[str, ...] = ()
    """That of the table that the query reads, if the query or the DDL names it."""

    def column(self, name: str) -> Column | None:
        found = self.facts.columns.get(name.lower())
        is_exact = found and found.declared and self.definition.engine
        return (
            None if is_exact and found and found.declared and found.declared.name != name else found
        )

    def type_of(self, name: str) -> str:
        """As it was declared, or in DuckDB's words for a column that only `sources` lists."""
        found = self.facts.columns[name.lower()]
        if not found.declared:
            return found.type
        is_marked = found.nullable and self.definition.engine  # As in `ts DateTime NULL`
        written = found.declared.type
        return f"Nullable({written})" if is_marked and "Nullable" not in written else written


def stored_table(written: tuple[str, ...], tables: Mapping[str, Table]) -> StoredTable:
    """The table, if all that ever happens to it is inserts that a view can see."""
    if written[:-1] == ("system",):
        raise Declined(Cause.ENGINE, "the server replaces its system tables when it is upgraded")
    key, facts, definition = _declared(written, tables)
    name, cluster = max(written, definition.name, key=len), ""
    database = name[:-1]
    if definition.engine == "Distributed":
        cluster, *local = (_word(argument) for argument in definition.arguments[:3])
        if len(local) != 2 or not cluster or not local[1]:
            raise Declined(Cause.ENGINE, f"the arguments of {identifier(*name)} are not plain")
        name = (*((local[0],) if local[0] else name[:-1]), local[1])
        _, local_facts, definition = _declared(name, tables)
        facts = _with_facts_of(local_facts, facts)
    engine = definition.engine
    if engine and engine not in APPEND_ONLY:
        cause = Cause.COLLAPSING if engine.endswith("MergeTree") else Cause.ENGINE
        raise Declined(cause, f"{identifier(*name)} is a {engine}")
    return StoredTable(written, name, key, facts, definition, cluster, database)


def _with_facts_of(local: Table, distributed: Table) -> Table:
    """Facts may be given for either table."""
    unknown = Table()
    sizes = distributed if distributed.rows_per_second != unknown.rows_per_second else local
    columns = {
        name: replace(column, distinct=distributed.columns[name].distinct or column.distinct)
        for name, column in local.columns.items()
        if name in distributed.columns
    }
    return replace(sizes, columns=columns)


def _declared(name: tuple[str, ...], tables: Mapping[str, Table]) -> tuple[str, Table, Definition]:
    key = declared_name(".".join(name).lower(), tables)
    facts = tables.get(key, Table())
    definition = read_definition(facts.definition) if facts.definition else Definition()
    if not facts.columns or definition.name[-1:] not in ((), name[-1:]):
        raise Declined(Cause.UNDECLARED, identifier(*name))
    return key, facts, definition


def _word(argument: Node) -> str:
    """`currentDatabase()` gives the empty text."""
    return argument.name if argument.kind is Kind.NAME else argument.text or ""


@lru_cache(maxsize=256)
def read_definition(statement: str) -> Definition:
    """
    >>> found = read_definition("CREATE TABLE d.t (a Date) ENGINE = MergeTree ORDER BY (b, a)")
    >>> found.name, found.engine, [key.name for key in found.sort_key]
    (('d', 't'), 'MergeTree', ['b', 'a'])
    """
    try:
        return _read(Parser(statement))
    except Declined as error:
        raise Declined(Cause.SYNTAX, f"in its table's CREATE statement, {error.detail}") from None


def define_alike(first: str, second: str) -> bool:
    try:
        return first == second or read_definition(first) == read_definition(second)
    except Declined:
        return False


def _read(parser: Parser) -> Definition:
    while not parser.take("TABLE") and not parser.take("VIEW"):
        parser.skip_brackets()
    engine = "MaterializedView" if parser.word(-1) == "VIEW" else ""
    parser.take("IF NOT EXISTS")
    found = Definition(tuple(parser.dotted_name()), engine)
    while parser.word() and not engine:
        clause = next(filter(parser.take, _CLAUSES), "")
        if clause == "ENGINE":
            parser.take("=")
            node = parser.expression()
            found = replace(found, engine=node.name, arguments=node.args)
        elif clause == "TTL":
            found = replace(found, expiries=tuple(_expiries(parser)), has_ttl=True)
        elif clause == "PARTITION BY":
            found = replace(found, partition_key=_key(parser))
        elif clause:
            found = replace(found, sort_key=max(found.sort_key, _key(parser), key=len))
        elif not found.engine and parser.take("("):
            found = _with_columns(found, parser)
        elif parser.take("AS") and not found.engine and "ENGINE" not in parser.text.upper():
            return replace(found, engine="copy of another table, with no ENGINE of its own")
        elif parser.word() in ("SELECT", "WITH"):
            break
        else:
            parser.skip_brackets()
    return replace(found, engine=found.engine or "MergeTree")


def _key(parser: Parser) -> tuple[Node, ...]:
    rest = parser.tokens[parser.at :]
    parser.tokens[parser.at :] = [
        token for token in rest if token.text.upper() not in ("ASC", "DESC")
    ]
    node = parser.expression()
    return node.args if node.calls("tuple") else (node,)


def _expiries(parser: Parser) -> list[Node]:
    found, more = [], True
    while more:
        expiry = parser.expression()
        if parser.word() not in ("TO", "RECOMPRESS"):
            found.append(expiry)
        regroups = False
        while parser.word() not in ("", "SETTINGS", "COMMENT", "ORDER", "PARTITION", "PRIMARY"):
            regroups = regroups or parser.word() == "GROUP"
            if parser.word() == "," and not regroups:
                break
            parser.skip_brackets()
        more = parser.take(",")
    return found


def _with_columns(table: Definition, parser: Parser) -> Definition:
    defaults, aliases, expiring = {}, set(), set()
    while not parser.take(")"):
        name = "" if parser.word() in _NOT_COLUMNS else parser.name()
        while parser.word() != ")" and not parser.take(","):
            word = parser.word() if name else ""
            parser.skip_brackets()
            if word in ("DEFAULT", "MATERIALIZED", "ALIAS"):
                defaults[name] = parser.expression()
            if word == "ALIAS":
                aliases.add(name)
            if word == "TTL":
                expiring.add(name)
    return replace(
        table, defaults=defaults, aliases=frozenset(aliases), expiring=frozenset(expiring)
    )

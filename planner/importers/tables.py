"""The tables of a workload: what `CREATE TABLE` says of each, with `sources` laid over it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace

from planner import operators as op
from planner.errors import InputError
from planner.importers.node import hint
from planner.importers.notes import Notes
from planner.importers.settings import METRIC, Declared, Setting
from planner.importers.sql_file import Scripts, full_name
from planner.ir.expr import Expr, walk
from planner.ir.facts import Column, Source, Table
from planner.ir.selection import Selection
from planner.ir.time import DAY, SECOND

_ASSUMED_HISTORY = 30 * DAY
"""Long enough that reading a whole table is costlier than reading any usual window of it."""


def with_scripts(declared: Declared, scripts: Scripts) -> Declared:
    """The settings, with each created table as if `sources` had listed it, and the views."""
    sources = dict(declared.get("sources", {}))
    # `sources` may leave a table's schema out, as queries do.
    listed_as = {full_name(name, scripts.tables): name for name in sources}
    for created_as, created in sorted(scripts.tables.items()):
        name = created_as if created_as in sources else listed_as.get(created_as, created_as)
        given = sources.get(name, {})
        columns = {
            column: {
                key: value
                for key, value in asdict(replace(facts, declared=None)).items()
                if value is not None
            }
            for column, facts in created.items()
        }
        for column, facts in given.get("columns", {}).items():
            if "type" in facts:
                columns.get(column, {}).pop("non_negative", None)
            columns[column] = {**columns.get(column, {}), **facts}
        sources[name] = {"type": "table", **given, "columns": columns}
    views = {name: view.text for name, view in sorted(scripts.views.items())}
    added = {"sources": sources, "views": views}
    return {**declared, **{key: value for key, value in added.items() if value}}


def tables_of(
    declared: Declared, settings: Sequence[Setting], scripts: Scripts
) -> dict[str, Table]:
    """Each table. `settings` give the places for messages."""
    places = {each.path[1:n]: each.node for each in settings for n in (2, 3, 4)}
    tables = {}
    for name, given in declared.get("sources", {}).items():
        if given.get("type") != "table" and "columns" not in given:
            continue
        for key in (each for each in given if each in METRIC and each != "type"):
            raise places[name, key].error(f"`{key}` is for metrics, and `{name}` is a table")
        if given["type"] != "table":
            raise places[name, "type"].error(f"`{name}` is created as a table; remove `type`")
        listed = given.get("columns", {})
        for column in (each for each in listed if "type" not in listed[each]):
            fix = hint(column, [each for each in listed if "type" in listed[each]])
            cause = f"the column `{column}` of `{name}` needs a `type`{fix}"
            raise places[name, "columns", column].error(cause)
        created = scripts.tables.get(full_name(name, scripts.tables), {})
        written = {
            setting.path[3]: setting.node.text()
            for setting in settings
            if setting.path[1:3] == (name, "columns") and setting.path[4:] == ("type",)
        }
        own = {column: facts for column, facts in created.items() if column not in written}
        own |= _in_clickhouse(written)
        columns = {column: _column(facts, own.get(column)) for column, facts in listed.items()}
        sizes = {key: float(given[key]) for key in ("rows_per_second", "rows") if key in given}
        try:
            time = _time_column(given.get("time_column"), columns)
        except InputError as error:
            raise places[name, "time_column"].error(error.cause) from None
        if time and "rows_per_second" in sizes:
            sizes.setdefault("rows", sizes["rows_per_second"] * _ASSUMED_HISTORY / SECOND)
        table = Table(columns, time, time_assumed=bool(time) and "time_column" not in given)
        tables[name] = replace(table, **sizes)  # type: ignore[arg-type]
    return tables


def with_definitions(
    tables: Mapping[str, Table], declared: Declared, scripts: Scripts
) -> dict[str, Table]:
    """The tables, with what only a plan for ClickHouse needs."""
    from planner.frontend.clickhouse.storage import define_alike

    statements: dict[str, str] = {}
    for table, origin in scripts.statements:
        if not define_alike(statements.setdefault(table.name, table.statement), table.statement):
            cause = f"`{table.name}` is also created with another engine, key or TTL; leave one out"
            raise InputError(cause, origin.file, origin.line)
    return {
        name: replace(
            table,
            definition=statements.get(full_name(name, scripts.tables), ""),
            expressions=declared["sources"][name].get("expressions", {}),
            rows=declared["sources"][name].get("rows")
            or table.rows_per_second * _ASSUMED_HISTORY / SECOND,
        )
        for name, table in tables.items()
    }


def _in_clickhouse(types: Mapping[str, str]) -> dict[str, Column]:
    if not types:
        return {}
    from planner.frontend.sql.schema import clickhouse_columns

    return clickhouse_columns(types)


def _column(given: Declared, own: Column | None) -> Column:
    """`own` is the column as it was declared for an engine."""
    from planner.frontend.sql.schema import is_unsigned

    return Column(
        given["type"],
        float(given["distinct"]) if "distinct" in given else None,
        given.get("non_negative", is_unsigned(given["type"])),
        given.get("nullable", own.nullable if own else True),
        own.declared if own else None,
    )


def _timestamps(columns: Mapping[str, Column]) -> list[str]:
    return [name for name, column in columns.items() if column.type in ("TIMESTAMP", "TIMESTAMPTZ")]


def _time_column(given: str | None, columns: Mapping[str, Column]) -> str:
    if given is None:
        return next(iter(_timestamps(columns)), "")
    if columns and given not in columns:
        raise InputError(f"`time_column` is `{given}`, which `columns` lacks{hint(given, columns)}")
    if columns and given not in _timestamps(columns) and columns[given].type != "DATE":
        raise InputError(
            f"`time_column` must be a timestamp, and `{given}` is {columns[given].type}. "
            "Leave it out, and each query is costed as reading all of `rows`"
        )
    return given


def note_table_assumptions(
    selections: Iterable[Selection], tables: Mapping[str, Table], declared: Declared, notes: Notes
) -> None:
    """Report what no file says of the tables that queries read."""
    assumed = Table()
    read = sorted(
        {selection.metric for selection in selections if selection.rows and selection.metric}
    )
    notes.warn_of_unread([n for n in tables if not tables[n].columns and n not in read], read)
    for name in read:
        table = tables.get(name, assumed)
        given = declared["sources"][name] if name in tables else {}
        phrases = {
            f"{assumed.rows_per_second:,.0f} rows a second": "rows_per_second" in given,
            f"{table.rows:,.0f} rows in all": "rows" in given,
            f"{Source().other_labels:.0f} values per column without `distinct`": table.columns
            and all(c.distinct for n, c in table.columns.items() if n != table.time_column),
        }
        if missing := [phrase for phrase, known in phrases.items() if not known]:
            notes.assume(", ".join(missing), name)
        if not table.columns:
            notes.assume("a table with whatever columns its queries name", name)
        elif table.time_assumed and len(_timestamps(table.columns)) > 1:
            notes.assume(f"`{table.time_column}` is the time column, as the first timestamp", name)
        if name in declared.get("views", {}):
            notes.warnings.append(
                f"the view `{name}` is in another dialect, so it is read as a table"
            )
        elif name not in tables and (fix := hint(name, tables, cutoff=0.85)):
            notes.warnings.append(f"no file declares the table `{name}`{fix}")


def note_rollup_assumptions(
    roots: Iterable[Expr], tables: Mapping[str, Table], declared: Declared, notes: Notes
) -> None:
    """Report what no file says of the tables that ClickHouse could keep rollups of."""
    for select in (e.operator for e in walk(*roots) if isinstance(e.operator, op.AggregateTable)):
        size = select.reading.table
        name = full_name(".".join(size.name).lower(), tables)
        if size.rows_per_second == Table().rows_per_second and "rows_per_second" not in (
            declared["sources"].get(name, {})
        ):
            notes.assume(f"{size.rows_per_second:,.0f} rows a second", name)
        if any(dimension.whole.is_guessed for dimension in select.reading.dimensions):
            notes.assume("distinct values as each column's type and name suggest", name)

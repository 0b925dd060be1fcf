"""The columns of a table that is not declared, as its rows show them."""

from planner.ir.facts import Column, Declaration
from planner.runtime.tables.database import Database, quoted, stored


def describe(database: Database, table: str) -> dict[str, Column]:
    """One is nullable if it has a NULL. To ClickHouse, times in whole seconds are a DateTime."""
    from planner.frontend.sql.schema import is_unsigned, type_named

    everything = f"FROM {stored(table)} LIMIT 0"
    columns = {}
    for name, kind in zip(database.rows(everything)[0], database.types(everything), strict=True):
        spelled, cell = type_named(str(kind)) or "TEXT", quoted(name)
        in_seconds = f"bool_and({cell} = date_trunc('second', {cell}))"
        tests = f"count({cell}) < count(*), {in_seconds if spelled == 'TIMESTAMP' else 'FALSE'}"
        ((has_null, is_whole),) = database.rows(f"SELECT {tests} FROM {stored(table)}")[1]
        declared = Declaration("clickhouse", "DateTime") if is_whole else None
        columns[name] = Column(spelled, None, is_unsigned(spelled), has_null, declared)
    return columns

"""A query in its own dialect, as SQL that gives the same answer in DuckDB."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from planner.frontend.refusal import QueryError, Refusal
from planner.frontend.sql.binding.queries import Translation, bind
from planner.frontend.sql.binding.values import WHOLE_NOW
from planner.frontend.sql.catalog import Unbound, column_types
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.languages import language_of
from planner.frontend.sql.parsing import parse
from planner.frontend.sql.statistics import typed_as
from planner.ir.facts import Table


def translate(
    text: str,
    dialect: Dialect,
    tables: Mapping[str, Table],
    views: Mapping[str, str],
    variables: Collection[str] = (),
    *,
    between_seconds: bool = False,
) -> Translation:
    """Raises `QueryError` for what is not listed, and for what DuckDB could not run.

    A clock of whole seconds is taken for `now()`, so that its windows can be planned. That is right
    unless the query is evaluated `between_seconds`.
    """
    language = language_of(dialect)
    found = bind(parse(text, dialect), language, tables, views, variables)
    clock = "date_trunc('second', now())" if between_seconds else "now()"
    found = replace(found, sql=found.sql.replace(WHOLE_NOW, clock))
    read = {name: tables.get(name, Table()) for name in found.tables}
    if all(table.columns for table in read.values()) and not any(
        f"${{{name}}}" in found.sql for name in variables
    ):
        try:
            column_types(re.sub(r"\bnow\(\)", "epoch_ms(0)", typed_as(found.sql)), read)
        except Unbound as error:
            cause = f"DuckDB cannot run its translation: {error}"
            raise QueryError(Refusal.UNSUPPORTED, cause) from None
    return found

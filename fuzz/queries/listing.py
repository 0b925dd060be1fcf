"""The part of docs/sql.md that lists each dialect's table."""

import textwrap
from collections.abc import Iterator

from planner.frontend.sql.binding.constructs import Role
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.languages import language_of

MARK = "<!-- From here on, scripts/list_sql.py writes this page. -->\n"

_ENGINES = {
    Dialect.CLICKHOUSE: "ClickHouse",
    Dialect.DUCKDB: "DuckDB",
    Dialect.POSTGRES: "PostgreSQL",
}


def with_lists(page: str) -> str:
    written, mark, _ = page.partition(MARK)
    parts = (part for dialect in Dialect for part in _paragraphs(dialect))
    return written + mark + "".join(f"\n{part}\n" for part in parts)


def _paragraphs(dialect: Dialect) -> Iterator[str]:
    yield f"### {_ENGINES[dialect]}"
    for role in Role:
        constructs = list(language_of(dialect).constructs.of(role))
        names = [name for construct in constructs for name in construct.names]
        names = names if role in (Role.CLAUSE, Role.TYPE) else sorted(names, key=str.lower)
        if names:
            yield _wrapped(f"**{role.capitalize()}s:** {_listed(names)}.")
        remarks: dict[str, list[str]] = {}
        for construct in constructs:
            remarks.setdefault(construct.remark, []).extend(construct.names)
        lines = [f"- {_listed(own)}: {remark}." for remark, own in remarks.items() if remark]
        if lines:
            yield "\n".join(_wrapped(line, "  ") for line in lines)


def _listed(names: list[str]) -> str:
    # A name is never broken across lines.
    return ", ".join(f"`{name}`".replace(" ", "\0") for name in names)


def _wrapped(text: str, indent: str = "") -> str:
    lines = textwrap.fill(text, 100, subsequent_indent=indent, break_on_hyphens=False)
    return lines.replace("\0", " ")

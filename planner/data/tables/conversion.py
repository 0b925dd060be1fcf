"""Gives a file's column its declared type. What the type cannot hold is refused, with its row."""

from planner.data.tables.dates import EXAMPLE, timestamps
from planner.data.tables.domains import Domain
from planner.data.tables.given import Given
from planner.runtime.tables.database import literal

_BEFORE_COLON = r"""((?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^'":])*):"""


def converted(given: Given, domain: Domain) -> str:
    """SQL for the column's values."""
    cell = _as_text(given, domain) if domain.type == "VARCHAR" else _as_value(given, domain)
    if not domain.nullable:
        given.refuse(
            f"{cell} IS NULL", "which cannot be NULL. Write a value, or declare it nullable"
        )
    return _as_jsonb(given, cell) if domain.is_jsonb else cell


def _as_jsonb(given: Given, cell: str) -> str:
    from planner.frontend.sql.postgres.literals import jsonb_text, parse_json

    def printed(text: str) -> str | None:
        try:
            return jsonb_text(parse_json(text))
        except (ValueError, RecursionError):
            return None

    given.rewrite(cell, printed, "which is no jsonb")
    return f"CAST({given.sql} AS JSON)"


def _as_text(given: Given, domain: Domain) -> str:
    text = f"CAST({given.sql} AS VARCHAR)"
    if given.type == "BLOB":
        text = f"TRY(decode({given.sql}))"
        given.refuse(f"{given.sql} IS NOT NULL AND {text} IS NULL", "which is not UTF-8")
    if domain.empty_is_text:
        text = f"coalesce({text}, '')"
    if domain.length:
        cause = f"which has more than its type's {domain.length:,} characters"
        given.refuse(f"length(rtrim({text}, ' ')) > {domain.length}", cause)
    if not domain.labels:
        return text
    whens = (f"WHEN {literal(key)} THEN {literal(label)}" for key, label in domain.labels.items())
    label = f"CASE {text} {' '.join(whens)} END"
    listed = ", ".join(dict.fromkeys(domain.labels.values()))
    given.refuse(
        f"{text} <> '' AND {label} IS NULL", f"which is not one of its labels: {listed:.200}"
    )
    return label


def _as_value(given: Given, domain: Domain) -> str:
    target, example = domain.type, ""
    is_time = target == "DATE" or (target.startswith("TIMESTAMP") and not target.endswith("]"))
    value = given.text if given.type == "VARCHAR" else given.sql
    if is_time:
        known = given.type.startswith(("TIMESTAMP", "DATE"))
        cell = _rounded(given.sql if known else timestamps(given, domain.zone), domain)
        example = f", such as {EXAMPLE}"
    elif target.startswith("DECIMAL") and domain.truncates and not target.endswith("]"):
        scale = target.rstrip(")").split(",")[1]
        cell = rf"regexp_replace({given.text}, '(\.\d{{{scale}}})\d+$', '\1')"
    else:
        cell = _nested(value, target) if given.type == "VARCHAR" else value
    # TRY_CAST would turn a list's bad elements into NULL.
    cell = f"TRY(CAST({cell} AS {target}))"
    wrong = f"{cell} IS NULL"
    if target.endswith(("INT", "INTEGER")):
        wrong += f" OR TRY_CAST({value} AS DOUBLE) % 1 <> 0"
    if given.type != target or domain.years:
        given.refuse(
            f"{value} IS NOT NULL AND ({wrong})",
            f"which is not of the type {target}. Write a value of that type{example}, or nothing "
            "for NULL",
        )
    if domain.years:
        first, last = domain.years
        cause = f"which is outside of its type's range, {first} to {last}"
        given.refuse(f"{cell} NOT BETWEEN '{first}' AND '{last}'", cause)
    return cell


def _rounded(time: str, domain: Domain) -> str:
    if domain.digits is None or domain.digits >= 6:
        return time
    width = 10 ** (6 - domain.digits)
    moved = f"CAST({time} AS TIMESTAMP) + to_microseconds({0 if domain.truncates else width // 2})"
    return f"time_bucket(to_microseconds({width}), {moved})"


def _nested(text: str, target: str) -> str:
    """PostgreSQL's `{1,2}` and ClickHouse's `{'a':1}`, as DuckDB spells them."""
    if target.endswith("[]"):
        return rf"regexp_replace({text}, '(?s)^\{{(.*)\}}$', '[\1]')"
    if target.startswith("MAP("):
        # With a colon at the end, no search starts again inside a string.
        return rf"regexp_replace({text} || ':', {literal(_BEFORE_COLON)}, '\1=', 'g')[:-2]"
    return text

"""A bound expression, and the templates that make one from others."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

from planner.frontend.refusal import QueryError, Refusal
from planner.frontend.sql.binding.types import NULL, TEXT, Kind, Type, held

MAX_WRITTEN = 400_000
"""Characters of DuckDB's SQL. A translation may repeat an argument, so nesting can multiply it."""

_MOST_REPEATED = 200
_HOLE = re.compile(r"\{(\d*\*|\d+|[a-z_]+)(?::([A-Z][^{}]*))?\}")
_STRUCTURE = re.compile(r"""'[^']*'|"[^"]*"|[][(){} ]""")
_BEFORE_WHOLE = re.compile(r"(?:^|[(\[]|, |\b(?:WHEN|THEN|ELSE|WHERE|BY) |\})$")
_AFTER_WHOLE = re.compile(r"$|[)\],{]| (?:AS|WHEN|THEN|ELSE|END)\b")
_EPOCH = datetime(1970, 1, 1)


class Refuse(Exception):
    """A construct cannot be translated as it is used. The binder adds its name and place."""

    def __init__(self, cause: str, code: Refusal = Refusal.UNSUPPORTED) -> None:
        super().__init__(cause)
        self.cause, self.code = cause, code


@dataclass(frozen=True, slots=True)
class Value:
    sql: str
    """In DuckDB's dialect. For `Kind.ROWS` it is a FROM item, whose columns are `items`."""
    type: Type
    constant: object = None
    """Its value where that is known. For `Kind.TYPE` it is the type, as it was written, and for
    `Kind.ROWS` the query, in parentheses."""
    items: tuple[Value, ...] | None = None
    """The parts of an array or a tuple that is written out."""
    fixed: bool = False
    """Whether it is the same for every row. The binder sets it."""
    variable: bool = False
    """Whether it is a dashboard variable, whose text is given later. Leave its SQL as it is."""
    keyword: str = ""
    """The name that it is passed by, as in `hours => 2`."""
    apply: Callable[..., Value] | None = None
    """Binds a lambda to its parameters' values, and gives its body."""
    note: object = None
    """Whatever else a dialect's rules tell each other."""

    @property
    def kind(self) -> Kind:
        return self.type.kind


BARE_WORD = "a word that has no quotes"
"""The note of a unit, as in `INTERVAL 1 HOUR`."""
LIMIT = "past a limit: "
"""Starts the cause of a failure where the engine would go on, with a value that we cannot match."""
WHOLE_NOW = "now()\0"
"""The clock of an engine that gives whole seconds. No literal has that mark, and `translate` takes
it off."""
NOTHING = Value("NULL", NULL, fixed=True)


def literal(constant: object) -> str:
    """A constant as DuckDB's SQL.

    >>> print(*map(literal, ["it's", 2, 0.5, -math.inf, Decimal("0.50"), date(2024, 1, 31)]))
    'it''s' 2 0.5e0 CAST('-inf' AS DOUBLE) 0.50 CAST('2024-01-31' AS DATE)
    """
    match constant:
        case None:
            return "NULL"
        case bool():
            return str(constant).upper()
        case int():
            return str(constant)
        case float() if math.isfinite(constant) and repr(constant) != "-0.0":
            return repr(constant) + "e0" * ("e" not in repr(constant))
        case float():
            return f"CAST('{constant}' AS DOUBLE)"
        case Decimal():
            return f"{constant:f}"
        case str():
            parts = ("'" + part.replace("'", "''") + "'" for part in constant.split("\0"))
            return " || chr(0) || ".join(parts)
        case datetime() if not constant.microsecond % 1000:
            return f"epoch_ms({(constant - _EPOCH) // timedelta(milliseconds=1)})"
        case datetime():
            return f"CAST('{constant}' AS TIMESTAMP)"
        case date():
            return f"CAST('{constant}' AS DATE)"
        case list() | tuple():
            return f"[{', '.join(map(literal, constant))}]"
        case _:
            raise TypeError(constant)


def known(constant: object, type_: Type = TEXT) -> Value:
    return Value(literal(constant), type_, constant, fixed=True)


def fill(template: str, *arguments: Value | str, **named: Value | str) -> str:
    """SQL with its holes filled, each in parentheses where it needs them.

    `{0}` and `{name}` are arguments, `{*}` is all of them and `{1*}` all from the second on.
    `{0:BIGINT}` casts one. A `str` is SQL, so pass a user's text through `literal`.

    >>> fill("{0} * f({0}, {n:BIGINT})", "a + 1", n="b")
    '(a + 1) * f(a + 1, CAST(b AS BIGINT))'
    """

    def filled(hole: re.Match[str]) -> str:
        name, cast = hole[1], hole[2]
        if name.endswith("*"):
            return ", ".join(_cast(part, cast) for part in arguments[int(name[:-1] or 0) :])
        sql = _cast(arguments[int(name)] if name.isdigit() else named[name], cast)
        before = _BEFORE_WHOLE.search(template[: hole.start()])
        is_clause = name in ("distinct", "order", "over")
        return (
            sql
            if is_clause or (before and _AFTER_WHOLE.match(template, hole.end()))
            else operand(sql)
        )

    return within_limit(_HOLE.sub(filled, template))


def once(template: str, *arguments: Value | str, depth: int = 0) -> str:
    """As `fill`, but a long argument that the template repeats is written only once.

    The template must not read the row. Where it has itself come from `once`, give a `depth`.

    >>> once("{0} * {0}", "a + 1"), once("{0} * {0}", "f(" + "x" * 200 + ")").count("xxx)")
    ('(a + 1) * (a + 1)', 1)
    """
    sqls = [part if isinstance(part, str) else part.sql for part in arguments]
    repeated = sum(len(sql) * (template.count(f"{{{n}}}") - 1) for n, sql in enumerate(sqls))
    if repeated <= _MOST_REPEATED:
        return fill(template, *arguments)
    return bound(template, *arguments, depth=depth)


def bound(template: str, *arguments: Value | str, depth: int = 0) -> str:
    """As `fill`, but each argument stays outside the template, which may then put it in a lambda.
    An aggregate or a subquery cannot stand in one."""
    sqls = [part if isinstance(part, str) else part.sql for part in arguments]
    fields = ", ".join(f"f{n} := {sql}" for n, sql in enumerate(sqls))
    name = f"once{depth}"
    whole, parts = (
        (sqls[0], [name])
        if len(sqls) == 1
        else (
            f"struct_pack({fields})",
            [f"struct_extract({name}, 'f{n}')" for n in range(len(sqls))],
        )
    )
    return within_limit(
        f"list_extract(list_transform([{whole}], lambda {name}: {fill(template, *parts)}), 1)"
    )


def within_limit(sql: str) -> str:
    if len(sql) > MAX_WRITTEN:
        cause = f"written out, the query is over the limit of {MAX_WRITTEN:,} characters"
        raise QueryError(Refusal.LIMIT, cause)
    return sql


def _cast(part: Value | str, to: str | None) -> str:
    sql = part if isinstance(part, str) else part.sql
    if to is None or (to in ("BIGINT", "INTEGER") and re.fullmatch(r"-?\d{1,9}", sql)):
        return sql
    if isinstance(part, Value) and part.kind in (
        Kind.FLOAT,
        Kind.DATE,
        Kind.TIMESTAMP,
        Kind.INSTANT,
    ):
        return sql if held(part.type) == to else f"CAST({sql} AS {to})"
    return f"CAST({sql} AS {to})"


def operand(sql: str) -> str:
    """The SQL, safe to stand beside any operator."""
    depth = 0
    for mark in _STRUCTURE.findall(sql):
        depth += (mark in "([{") - (mark in ")]}")
        if mark == " " and not depth:
            return f"({sql})"
    return f"({sql})" if sql.startswith(("-", "~")) else sql


def failing(when: str, cause: str, otherwise: str) -> str:
    """SQL that fails for a row, as the engine would. DuckDB's `error` cannot be tried row by
    row."""
    test = fill("CAST(CASE WHEN {0} THEN {1} ELSE 'true' END AS BOOLEAN)", when, literal(cause))
    return fill("CASE WHEN {0} THEN {1} END", test, otherwise)

"""Casts. DuckDB finds out that one is impossible only at the first row, so the pairs are listed."""

from dataclasses import replace
from datetime import date, datetime
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.types import Kind, Type
from planner.frontend.sql.binding.values import Refuse, Value, known
from planner.frontend.sql.catalog import Unbound, column_types
from planner.frontend.sql.duckdb.identity import computed, evaluated, holding, native
from planner.frontend.sql.duckdb.table import operator, unbounded
from planner.frontend.sql.duckdb.types import (
    NUMBERS,
    OPEN,
    STAMPS,
    TIMES,
    as_held,
    has,
    is_literal,
    read_type,
    type_name,
    wrong_type,
)


def converts(source: Type, target: Type) -> bool:
    kinds = {source.kind, target.kind}
    if source.kind in (*OPEN, Kind.ENUM) or kinds & {Kind.TEXT, Kind.JSON}:
        return True
    if source.parts or target.parts:
        alike = len(kinds) == 1 and len(source.parts) == len(target.parts)
        return alike and all(map(converts, source.parts, target.parts))
    is_time_of_day = source.kind is Kind.TIMESTAMP and target.kind is Kind.TIME
    return len(kinds) == 1 or is_time_of_day or kinds <= {*NUMBERS, Kind.BOOL} or kinds <= {*TIMES}


def read_as(text: Value, type_: Type) -> Value:
    """A literal as another type, where a time is given the planner's spelling."""
    value = holding(f"CAST({text.sql} AS {type_name(type_)})", type_)
    if type_.kind not in TIMES:
        evaluated(f"{value.sql} IS NULL")
    elif evaluated(f"year({value.sql}) BETWEEN 1 AND 9998"):
        time: date | datetime = evaluated(value.sql)
        return known(time, type_)
    return replace(value, fixed=True)


def _written(name: str) -> Type:
    try:
        (spelled,) = column_types(f"SELECT CAST(NULL AS {name})", {})
    except Unbound:
        raise Refuse(f"DuckDB has no type {name}") from None
    if has(type_ := read_type(spelled), Kind.OTHER):
        raise Refuse(f"{spelled} is not a listed type")
    return computed(type_)


def _cast(word: str, call: Call) -> Value:
    value, target = call[0], _written(call.constant(1))
    if not converts(value.type, target):
        raise wrong_type(value, Value("", target))
    if value.variable:
        return Value(f"{word}({value.sql} AS {type_name(as_held(target))})", target)
    if is_literal(value) and word == "CAST":
        found = read_as(value, target)
    elif value.kind in STAMPS and target.kind in STAMPS:
        found = Value(value.sql, target)
    elif value.kind in TIMES and target.kind in TIMES:
        found = Value(f"{word}({value.sql} AS {type_name(as_held(target))})", target)
    else:
        found = holding(f"{word}({native(value).sql} AS {type_name(target)})", target)
    from_text = has(value.type, Kind.TEXT, Kind.JSON) and has(target, Kind.FLOAT)
    return unbounded(found) if from_text else found


operator(
    "CAST",
    {"any, type": partial(_cast, "CAST")},
    "latency::INTEGER, price::FLOAT, ok::TINYINT, delta::DECIMAL(9, 1), nums::DOUBLE[]",
    "tz::VARCHAR, ts::TEXT, tz::DATE, d::TIMESTAMPTZ::TEXT, ts::TIME, severity::VARCHAR",
    "TIMESTAMPTZ '2024-03-10 07:00+05:30', TIMESTAMP '2024-03-10 07:00:00', DATE '2024-02-29'",
    "'infinity'::DATE > d, '1 hour'::INTERVAL, tags::JSON, (props ->> 'n')::DOUBLE",
)
operator("TRY_CAST", {"any, type": partial(_cast, "TRY_CAST")}, "TRY_CAST(note AS INTEGER)")

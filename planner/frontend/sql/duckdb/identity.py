"""A call as it was written, with the type that DuckDB's own binder gives it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from planner.frontend.refusal import Refusal
from planner.frontend.sql.binding.calls import Call, Window
from planner.frontend.sql.binding.types import UNKNOWN, Finite, Kind, Type
from planner.frontend.sql.binding.values import Refuse, Value
from planner.frontend.sql.catalog import Unbound, column_types, constant_value
from planner.frontend.sql.duckdb.types import as_held, has, read_type, type_name

_SAMPLES = {
    **dict.fromkeys((Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT), "'2001-02-03'"),
    Kind.TIME: "'04:05:06'",
    Kind.INTERVAL: "'1 day'",
}


def native(value: Value) -> Value:
    """The value in its own type."""
    if not has(value.type, Kind.INSTANT, Kind.ENUM):
        return value
    return replace(value, sql=f"CAST({value.sql} AS {type_name(value.type)})")


def identity(call: Call, template: str = "", *, tried: bool = False) -> Value:
    """`template` is the call by its own name, if none is given."""
    template = template or own_call(call)
    type_ = type_of(call, template, tried=tried)
    return holding(call.on(*map(native, call)).fill(template), type_)


def own_call(call: Call) -> str:
    return f"{call.name}({{*}})"


def holding(sql: str, type_: Type) -> Value:
    """SQL that gives a value in its own type, as that is held."""
    if has(type_, Kind.INSTANT, Kind.ENUM):
        if has(type_, Kind.NULL):
            raise Refuse("beside an enum or a time with a zone, a NULL needs a cast")
        sql = f"CAST({sql} AS {type_name(as_held(type_))})"
    return Value(sql, type_)


def type_of(call: Call, template: str, *, tried: bool = False) -> Type:
    """With `tried` it is also evaluated once, since DuckDB checks a unit or a zone no sooner."""
    if any(has(value.type, Kind.UNKNOWN) for value in call):
        return UNKNOWN
    columns, arguments = ["1"], []
    for place, value in enumerate(call):
        if value.fixed or value.kind in (Kind.NULL, Kind.STAR):
            arguments.append(native(value) if value.fixed else replace(value, sql=_blank(value)))
        else:
            sample = _SAMPLES.get(value.kind, "NULL")
            columns.append(f"CAST({sample} AS {type_name(value.type)}) AS p{place}")
            arguments.append(Value(f"p{place}", value.type))
    alone = replace(call, conditions=(), order=(), window=call.window and Window("", (), ""))
    query = f"SELECT {alone.on(*arguments).fill(template)} FROM (SELECT {', '.join(columns)})"
    # Here `now()` is held as every time is, and DuckDB's own has a zone.
    query = query.replace("now()", "epoch_ms(0)")
    try:
        (name,) = column_types(query, {})
    except Unbound as error:
        raise Refuse(f"DuckDB rejects it: {_cause(error)}", Refusal.WRONG_TYPE) from None
    if tried:
        evaluated(f"({query}) IS NULL")
    type_ = read_type(name)
    if has(type_, Kind.OTHER) and not any(has(value.type, Kind.OTHER) for value in call):
        raise Refuse(f"it gives {name}, which is not a listed type")
    return computed(type_)


def _blank(value: Value) -> str:
    return "*" if value.kind is Kind.STAR else "NULL"


def computed(type_: Type) -> Type:
    """Nothing here depends on whether a value can be NULL, so each is taken to be able to."""
    return replace(type_, nullable=True, finite=Finite.ALWAYS)


def evaluated(sql: str) -> Any:
    """The value of an expression that reads no row."""
    try:
        return constant_value(sql)
    except Unbound as error:
        raise Refuse(f"DuckDB rejects it: {_cause(error)}", Refusal.WRONG_TYPE) from None


def _cause(error: Unbound) -> str:
    return str(error).partition(" Error: ")[2].partition(" You might need")[0] or str(error)


def cast(value: Value, type_: Type) -> Value:
    if type_name(value.type) == type_name(type_):
        return replace(value, type=replace(type_, finite=value.type.finite))
    converted = holding(f"CAST({native(value).sql} AS {type_name(type_)})", type_)
    return replace(converted, type=replace(type_, finite=value.type.finite), fixed=value.fixed)


def in_common(values: Sequence[Value]) -> list[Value]:
    """As columns of a set operation, where a literal has no more freedom than any other value."""
    call = Call("coalesce", tuple(replace(value, fixed=False) for value in values), str)
    kinds = {type_name(value.type): value for value in call}
    type_ = type_of(call.on(*kinds.values()), "coalesce({*})")
    if type_.kind is Kind.UNKNOWN:
        return [replace(native(value), type=UNKNOWN) for value in values]
    return [cast(value, type_) for value in values]

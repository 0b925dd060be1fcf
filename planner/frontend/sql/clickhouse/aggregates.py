"""Aggregates and their combinators.

Over no rows ClickHouse gives a default, such as 0 or NaN, unless an argument is Nullable. A row
with a NULL in any argument is passed over.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Case, Role, Rule
from planner.frontend.sql.binding.types import DOUBLE, Finite, Kind, Type
from planner.frontend.sql.binding.values import LIMIT, Refuse, Value, failing, fill, literal
from planner.frontend.sql.clickhouse.arithmetic import Movable, of_default
from planner.frontend.sql.clickhouse.coercion import as_float, wrong_type
from planner.frontend.sql.clickhouse.comparisons import may_be_nan, ranked
from planner.frontend.sql.clickhouse.table import TABLE
from planner.frontend.sql.clickhouse.types import (
    COUNT,
    REAL,
    array,
    bounds_of,
    decimal,
    default,
    integer,
)
from planner.frontend.sql.statistics import FINITE, UNPLANNED

NAN = literal(float("nan"))


@dataclass(frozen=True, slots=True)
class Bare:
    """Notes an aggregate without what it gives for no rows, for -OrNull."""

    value: Value


def aggregate(names: str, rules: dict[str, Rule], *cases: Case, **more: Any) -> None:
    TABLE.add(Role.AGGREGATE, names, rules, *cases, **more)


def folded(call: Call, name: str, *more: str) -> str:
    """DuckDB's aggregate of the first argument. The planner takes it only if a double holds it."""
    is_fine = call[0].kind is Kind.DECIMAL and call[0].type.scale > 4
    prefix = UNPLANNED * (is_fine or call[0].type.finite is Finite.NOT_ALWAYS)
    argument = f"{FINITE}({{0}})" if call[0].type.finite is Finite.IF_STORED_SO else "{0}"
    return call.fill(f"@{prefix}{name}({', '.join([argument, *more])})")


def given(call: Call) -> Call:
    """The aggregate over the rows where no argument is NULL."""
    for value in call:
        call = call.only(fill("{0} IS NOT NULL", value)) if value.type.nullable else call
    return call


def finished(call: Call, sql: str, type_: Type, empty: str | None = None) -> Value:
    """`sql` is NULL over no rows. `empty` is what it should be, if not the type's default."""
    if any(value.kind is Kind.NULL for value in call):
        raise wrong_type(*call)
    stays_finite = max(value.type.finite for value in call) < Finite.NOT_ALWAYS
    finite = type_.finite if stays_finite else Finite.NOT_ALWAYS
    finite = Finite.ALWAYS if finite is Finite.IF_STORED_SO else finite
    bare = Value(sql, replace(type_, finite=finite, nullable=not type_.parts))
    if any(value.type.nullable for value in call) and not type_.parts:
        return replace(bare, note=Bare(bare))
    type_ = bare.type.or_null(False)
    if call.has_rows and not call.conditions:
        return Value(sql, type_, note=Bare(bare))
    empty = empty or default(type_)
    type_ = replace(
        type_,
        finite=Finite.NOT_ALWAYS if NAN in empty else finite,
        bounds=type_.bounds and (min(type_.bounds[0], 0), max(type_.bounds[1], 0)),
    )
    return Value(
        sql if empty == "NULL" else fill("coalesce({0}, {1})", sql, empty), type_, note=Bare(bare)
    )


def _counted(call: Call, sql: str) -> Value:
    is_positive = call.has_rows and not call.conditions and not any(v.type.nullable for v in call)
    type_ = replace(COUNT, bounds=(int(is_positive), bounds_of(COUNT)[1]))
    return Value(sql, type_, note=Bare(Value(f"nullif({sql}, 0)", COUNT.or_null())))


def _count(call: Call) -> Value:
    if len(call) > 1 and not (call.distinct and call.name == "count" and not call.conditions):
        raise Refuse("it counts one value; use uniqExact")
    if call.distinct:
        return _distinct(call)
    skips = len(call) and (call[0].type.nullable or call[0].kind is Kind.UNKNOWN)
    return _counted(call, call.fill("@count({0})" if skips else "@count(*)"))


def by_bits(call: Call) -> Call:
    """-0 is a value of its own, and its text says so."""
    return call.on(
        *(replace(v, sql=fill("{0:TEXT}", v)) if v.kind is Kind.FLOAT else v for v in call)
    )


def _distinct(call: Call) -> Value:
    if not len(call) or call[0].kind is Kind.STAR:
        raise Refuse("it needs something to count")
    call = replace(by_bits(call), distinct=True)
    return _counted(
        call, call.fill("@count({0})") if len(call) == 1 else given(call).fill("@count(row({*}))")
    )


aggregate(
    "count",
    {"; *; any...": _count},
    "$(), $(*), $(note), $(DISTINCT note), $(DISTINCT city, user_id)",
    distinct=True,
)
aggregate("uniqExact", {"any...": _distinct}, "$(note), $(city, user_id)")
aggregate(
    "uniq, uniqHLL12",
    {"any...": _distinct},
    "$(city), $(user_id)",
    remark="the exact count",
    drawn=("uniq({scalar})",),
    repeatable=False,
)


def _distinct_or_null(call: Call) -> Value:
    found = _distinct(call)
    assert isinstance(found.note, Bare)
    return (
        replace(found.note.value, note=found.note) if any(v.type.nullable for v in call) else found
    )


aggregate(
    "uniqCombined, uniqCombined64",
    {"any...": _distinct_or_null},
    "$(city), $(user_id)",
    remark="the exact count",
    drawn=("uniqCombined({scalar})",),
    repeatable=False,
)


def _wrapping(name: str, type_: Type) -> str:
    """The aggregate's name for integers, whose sum wraps around at 64 bits."""
    low, high = bounds_of(type_)
    return name if max(-low, high) <= 2**32 else f"{name}_{'u' * (not type_.signed)}int64"


def _sum(call: Call) -> Value:
    type_ = call[0].type
    if type_.kind is Kind.FLOAT:
        call = call.on(as_float(call[0]) or call[0])
        return finished(call, folded(call, "sum"), DOUBLE)
    if type_.kind is Kind.DECIMAL:
        return finished(call, folded(call, "sum"), decimal(38, type_.scale))
    total, (low, _) = integer(64, signed=type_.signed), bounds_of(type_)
    if type_.finite is not Finite.NOT_ALWAYS:
        # A plan's sum fails past 2^53, and DuckDB's arithmetic past 2^63, so neither is wrong.
        total = replace(total, bounds=(-(2**53) * (low < 0), 2**53))
    return finished(call, folded(call, _wrapping("sum", type_)), total)


def _average(call: Call) -> Value:
    call = call.on(as_float(call[0]) or call[0]) if call[0].kind is Kind.FLOAT else call
    if call[0].kind is Kind.INT and call[0].type.finite is Finite.NOT_ALWAYS:
        raise Refuse("its sum may overflow; convert the argument with toFloat64")
    # Arithmetic with a constant is moved out of it, so that its sum does not wrap around.
    wraps = call[0].kind is Kind.INT and not isinstance(call[0].note, Movable)
    sql = folded(call, _wrapping("avg", call[0].type) if wraps else "avg")
    if call.distinct and call[0].kind is Kind.FLOAT:
        sql = fill("{0} / {1}", folded(call, "sum"), by_bits(call).fill("@count({0})"))
    return finished(call, sql, DOUBLE, NAN)


aggregate(
    "sum",
    {"number": _sum},
    "$(bytes), $(delta), $(ratio), $(price), $(user_id), $(ok), $(DISTINCT level), "
    "$(delta / level), $(toUInt64(delta))",
    distinct=True,
)
aggregate(
    "avg",
    {"number": _average},
    "$(bytes), $(price), $(user_id), $(status = 200)",
    "$(epoch * (5000000000 + ok)), $(epoch * 5000000000)",
    "$(DISTINCT if(id = 1, 3, (id - 5) * 0.0))",
    distinct=True,
)


def _extreme(name: str, call: Call) -> Value:
    """NaN is passed over, unless there is nothing else."""
    value = call[0]
    if (rank := ranked(value)) is not value:
        sql = replace(call, distinct=False).fill(f"@arg_{name}({{0}}, {{rank}})", rank=rank)
    elif name == "max" and value.kind is Kind.FLOAT and value.type.finite is Finite.NOT_ALWAYS:
        sql = "-" + folded(call.on(replace(value, sql=fill("-{0}", value))), "min")
    else:
        sql = folded(call, name)
    is_moved = (
        isinstance(value.note, Movable)
        and not call.name.endswith(("OrNull", "OrDefault"))
        and not call.conditions
        and not call.window
        and not call.distinct
    )
    if not is_moved or call.has_rows or value.type.nullable:
        return finished(call, sql, value.type)
    return finished(call, sql, replace(value.type, bounds=None), of_default(value).sql)


def _at_extreme(name: str, call: Call) -> Value:
    key = ranked(call[1])
    if name == "max" and may_be_nan(key):
        name, key = "min", replace(key, sql=fill("-{0}", key))
    return finished(call, call.fill(f"@arg_{name}({{0}}, {{key}})", key=key), call[0].type)


for _name in ("min", "max"):
    aggregate(
        f"{_name}, {'bool_and' if _name == 'min' else 'bool_or'}",
        {"any": partial(_extreme, _name)},
        "$(delta), $(note), $(severity), $(tz), $(d), $(delta / level), $(ok), $(price)",
        "$((delta + 1) * 2), $(latency - 2), $(ts + 1), $(price + 1), $(delta + id)",
        distinct=True,
    )
    aggregate(
        f"arg{_name.title()}, {_name}_by",
        {"any, any": partial(_at_extreme, _name)},
        "$(note, id), $(city, (status, id)), $(id, latency + id / 1000)",
        drawn=(f"arg{_name.title()}({{any}}, id)",),
        repeatable=False,
    )


def _one(own: str, call: Call) -> Value:
    template = f"@{own}({{0}})"
    if call.window and given(call).conditions:
        # There DuckDB takes the name for a window function, which has no FILTER.
        template = f"list_extract(@list({{0}}), {1 if own == 'first' else -1})"
    return finished(call, given(call).fill(template), call[0].type)


_SAME_IN_GROUP = (
    "SELECT id, $(n) OVER (ORDER BY id), $(id) OVER (ORDER BY id) FROM (SELECT id, "
    "$(nullIf(note, '12')) AS n FROM events GROUP BY id)"
)
aggregate(
    "any, any_value, first_value", {"any": partial(_one, "first")}, _SAME_IN_GROUP, repeatable=False
)
aggregate("anyLast, last_value", {"any": partial(_one, "last")}, _SAME_IN_GROUP, repeatable=False)


def _spread(own: str, call: Call) -> Value:
    type_ = REAL if all(value.type.or_null(False) == REAL for value in call) else DOUBLE
    if type_ is REAL:
        raise Refuse("ClickHouse adds a Float32 in single precision; convert it with toFloat64")
    call = call.on(*(v if v.kind is Kind.INT else as_float(v) or v for v in call))
    sql = folded(call, own) if len(call) == 1 else call.fill(f"@{own}({{0}}, {{1}})")
    if any(v.type.finite is Finite.NOT_ALWAYS and v.kind is Kind.FLOAT for v in call):
        # DuckDB fails on what is not finite, where ClickHouse gives NaN.
        finite = " AND ".join(fill("isfinite({0})", value) for value in call)
        of_finite = call.only(finite).fill(f"@{UNPLANNED * (len(call) == 1)}{own}({{*}})")
        all_finite = given(call).fill("@bool_and({finite})", finite=finite)
        sql = f"CASE WHEN NOT {all_finite} THEN {NAN} ELSE {of_finite} END"
    if own.endswith("pop"):
        return finished(call, sql, DOUBLE, NAN)
    # One row is too few, and gives NaN even where no rows give NULL.
    type_ = replace(DOUBLE, finite=Finite.NOT_ALWAYS)
    some = given(call).fill("@count(*)") + " > 0"
    bare = Value(fill("coalesce({0}, CASE WHEN {1} THEN {2} END)", sql, some, NAN), type_.or_null())
    if any(value.type.nullable for value in call):
        return replace(bare, note=Bare(bare))
    return Value(fill("coalesce({0}, {1})", sql, NAN), type_, note=Bare(bare))


for _names, _own in {
    "varPop, VAR_POP": "var_pop",
    "varSamp, VAR_SAMP": "var_samp",
    "stddevPop, STDDEV_POP, STD": "stddev_pop",
    "stddevSamp, STDDEV_SAMP, STDDEV": "stddev_samp",
}.items():
    aggregate(
        _names,
        {"number": partial(_spread, _own)},
        "$(latency), $(user_id), $(price), $(delta / level)",
        drawn=tuple(
            f"{_names.split(',')[0]}({column})" for column in ("delta", "user_id", "latency")
        ),
        repeatable=False,
    )
for _names, _own in {
    "covarPop, COVAR_POP": "covar_pop",
    "covarSamp, COVAR_SAMP": "covar_samp",
    "corr": "corr",
}.items():
    aggregate(
        _names,
        {"number, number": partial(_spread, _own)},
        "$(latency, bytes), $(user_id, delta)",
        drawn=(f"{_names.split(',')[0]}(delta, user_id)",),
        repeatable=False,
    )


def _weighted(call: Call) -> Value:
    if Kind.DECIMAL in (call[0].kind, call[1].kind) or (
        call[1].kind is Kind.INT
        and (call[0].kind is Kind.FLOAT or call[0].type.signed > call[1].type.signed)
    ):
        raise Refuse("ClickHouse would convert the value to the weight's type; use toFloat64")
    total, weight = map(given(call).fill, ("@sum({0:DOUBLE} * {1:DOUBLE})", "@sum({1:DOUBLE})"))
    if call[1].kind is Kind.INT:
        overflows = f"greatest(abs({total}), abs({weight})) >= {2**63}"
        total = failing(overflows, f"{LIMIT}avgWeighted overflows", total)
    sql = fill("{0} / {1}", total, weight)
    return finished(call, sql, replace(DOUBLE, finite=Finite.NOT_ALWAYS), NAN)


aggregate("avgWeighted", {"number, number": _weighted}, "$(latency, level / 2), $(level, user_id)")


def _entropy(call: Call) -> Value:
    call = by_bits(call)
    sql = call.fill("@entropy({0})")
    bare = Value(
        fill("CASE WHEN {0} > 0 THEN {1} END", call.fill("@count({0})"), sql), DOUBLE.or_null()
    )
    return replace(bare if call[0].type.nullable else Value(sql, DOUBLE), note=Bare(bare))


aggregate("entropy", {"scalar": _entropy}, "$(status), $(note)", exact=False)
for _name, _own in (("groupBitOr", "bit_or"), ("groupBitXor", "bit_xor")):
    aggregate(
        _name,
        {
            "int": partial(
                lambda own, call: finished(
                    call, call.fill(f"@{own}({{0}})"), replace(call[0].type, bounds=None)
                ),
                _own,
            )
        },
        "$(status)",
    )


aggregate(
    "sumKahan",
    {"native": lambda call: _sum(call)},
    "$(latency)",
    drawn=("sumKahan(latency)",),
    repeatable=False,
)
aggregate(
    "uniqUpTo",
    {
        "k | scalar": lambda call: Value(
            f"least({_distinct(call).sql}, {call.levels[0].sql} + 1)", COUNT
        )
    },
    "$(1)(status)",
    drawn=("uniqUpTo(2)(status)",),
    repeatable=False,
)


def _retention(call: Call) -> Value:
    met = [call.on(test).fill("coalesce(@bool_or({0}), FALSE)") for test in call]
    if any(test.type.nullable for test in call):
        raise wrong_type(*call)
    both = [met[0], *(f"{met[0]} AND {other}" for other in met[1:])]
    return Value(fill("[{*:INTEGER}]", *both), array(integer(8, signed=False)))


aggregate("retention", {"test, test...": _retention}, "$(status = 200, level > 1, delta < 0)")


def _grouping(call: Call) -> Value:
    """The binder takes it for an aggregate, since it has one value for each group."""
    if call.conditions or call.window or call.name != "grouping":
        raise Refuse("it is no aggregate")
    return call.gives(COUNT, "GROUPING({*})")


aggregate(
    "grouping",
    {"any...": _grouping},
    "SELECT city, ok, $(city, ok) FROM events GROUP BY ROLLUP(city, ok)",
    repeatable=False,
)

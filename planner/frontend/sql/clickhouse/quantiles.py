"""Quantiles. One that only approximates is the exact statistic that it equals on few rows."""

from dataclasses import replace
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Case, Rule
from planner.frontend.sql.binding.types import DOUBLE, Finite, Kind, Type
from planner.frontend.sql.binding.values import Refuse, Value, failing, fill, once
from planner.frontend.sql.clickhouse.aggregates import NAN, aggregate, finished, folded, given
from planner.frontend.sql.clickhouse.arithmetic import from_units, units
from planner.frontend.sql.clickhouse.coercion import OF_BOOL, as_float, wrong_type
from planner.frontend.sql.clickhouse.types import DATE32, REAL, array
from planner.frontend.sql.statistics import NOT_FINITE


def _of_numbers(call: Call) -> Call:
    """NaN is passed over."""
    if call[0].kind is Kind.FLOAT and call[0].type.finite is Finite.NOT_ALWAYS:
        return call.only(call.fill("NOT isnan({0})"))
    return call


def _level(call: Call) -> str:
    return repr(float(call.levels[0].constant)) if call.levels else "0.5"  # type: ignore[arg-type]


def _place(call: Call) -> str:
    """Where the level lies in a sorted list `{0}`, counted from 0."""
    return f"CAST({_level(call)} AS DOUBLE) * (len({{0}}) - 1)"


def _low(call: Call) -> str:
    return f"CAST(floor({_place(call)}) AS BIGINT)"


def _interpolated(call: Call) -> Value:
    value = call[0]
    if value.kind is Kind.DECIMAL:
        # It interpolates exactly, and then drops what the scale cannot hold.
        into = f"CAST(({_place(call)} - {_low(call)}) * {2**62} AS HUGEINT)"
        here, above = (f"{{0}}[least({_low(call)} + {n}, len({{0}}))]" for n in (1, 2))
        values = given(call).fill("list_sort(@list({units}))", units=units(value, value.type.scale))
        whole = once(f"({here} * {2**62} + ({above} - {here}) * {into}) // {2**62}", values)
        return finished(call, from_units(whole, value.type).sql, value.type)
    if value.type.finite is Finite.NOT_ALWAYS and value.kind is Kind.FLOAT:
        # Between two infinities ClickHouse gives what its own arithmetic does.
        low, into = _low(call), f"({_place(call)} - {_low(call)})"
        mixed = f"{{0}}[{low} + 1] * (1 - {into}) + {{0}}[{low} + 2] * {into}"
        values = _of_numbers(given(call)).fill("list_sort(@list({0:DOUBLE}))")
        sql = once(f"CASE WHEN {low} + 1 = len({{0}}) THEN {{0}}[-1] ELSE {mixed} END", values)
        return _finished(call, sql, DOUBLE, NAN)
    call = call.on(as_float(value) or value) if value.kind is Kind.FLOAT else call
    return finished(call, folded(call, "quantile_cont", _level(call)), DOUBLE, NAN)


def _finished(call: Call, sql: str, type_: Type, empty: str | None) -> Value:
    if _of_numbers(call) is not call and call[0].type.nullable:
        sql = fill(
            "coalesce({0}, CASE WHEN {1} > 0 THEN {2} END)", sql, call.fill("@count({0})"), NAN
        )
    return finished(_of_numbers(call), sql, type_, empty)


def _none_picked(call: Call) -> str | None:
    if call[0].note is OF_BOOL:
        raise Refuse("it would pick a Bool; convert it with toUInt8")
    return NAN if call[0].kind is Kind.FLOAT and not call.name.startswith("quantiles") else None


def _picked(call: Call) -> Value:
    type_ = call[0].type
    if type_.name == DATE32.name:
        raise wrong_type(call[0])
    sql = folded(_of_numbers(call), "quantile_exact", _level(call))
    return _finished(call, sql, type_, _none_picked(call))


def _middle(upper: bool, call: Call) -> Value:
    """These differ from `quantileExact` only at the median of an even number of rows."""
    if upper or _level(call) != "0.5":
        return _picked(call)
    sql = folded(_of_numbers(call), "quantile_disc", "0.5")
    return _finished(call, sql, call[0].type, _none_picked(call))


def _digest(call: Call) -> Value:
    if call[0].kind is Kind.DECIMAL:
        raise wrong_type(call[0])
    sql = fill("{0:REAL}", folded(_of_numbers(call), "quantile_disc", _level(call)))
    return _finished(call, sql, REAL, f"CAST({NAN} AS REAL)")


def _finite(call: Call) -> Value:
    """For an aggregate that is given something else than its argument, and so cannot check it."""
    if call[0].type.finite is not Finite.IF_STORED_SO:
        return call[0]
    sql = failing(call.fill("NOT isfinite({0})"), NOT_FINITE, call[0].sql)
    return Value(sql, replace(call[0].type, finite=Finite.ALWAYS))


def _timing(call: Call) -> Value:
    """It counts whole milliseconds from 0 to 30,000, and passes over what is negative."""
    if call[0].kind is Kind.DECIMAL or call[0].type.finite is Finite.NOT_ALWAYS:
        raise wrong_type(call[0])
    clamp = "CASE WHEN {0} > 30000 THEN 30000 WHEN {0} >= 0 THEN trunc({0}) END"
    whole = Value(once(clamp, number := _finite(call)), number.type)
    sql = fill("{0:REAL}", folded(call.on(whole), "quantile_exact", _level(call)))
    nan = f"CAST({NAN} AS REAL)"
    if call[0].type.nullable:
        sql = fill(
            "coalesce({0}, CASE WHEN {1} > 0 THEN {2} END)", sql, call.fill("@count({0})"), nan
        )
    return finished(
        replace(call, has_rows=False), sql, replace(REAL, finite=Finite.NOT_ALWAYS), nan
    )


def _bfloat16(call: Call) -> Value:
    """It keeps eight bits of each number."""
    if call[0].type.finite is Finite.NOT_ALWAYS:
        raise wrong_type(call[0])
    unit = "pow(2, floor(log2(abs({0}))) - 7)"
    cut = once(
        f"CASE WHEN {{0}} = 0 THEN 0 ELSE trunc({{0}} / {unit}) * {unit} END",
        fill("CAST({0:REAL} AS DOUBLE)", _finite(call)),
    )
    return finished(
        call, folded(call.on(Value(cut, DOUBLE)), "quantile_disc", _level(call)), DOUBLE, NAN
    )


def _several(how: Rule, call: Call) -> Value:
    call = replace(call, has_rows=call.has_rows and not call[0].type.nullable)
    call = call.on(replace(call[0], type=call[0].type.or_null(False)))
    found = [how(replace(call, levels=(level,))) for level in call.levels]
    return Value(fill("[{*}]", *found), array(found[0].type))


def _with_level_first(call: Call) -> Value:
    if not call.name.startswith("quantile"):
        raise Refuse("write its level in parentheses of its own")
    return _interpolated(replace(call.on(call[1]), levels=(call[0],)))


_NUMBERS = "$(0.9)(latency), $(0.5)(delta), $(0.25)(user_id), $(0.1)(ratio)"
_KINDS: dict[str, tuple[Rule, str, str]] = {
    "": (_interpolated, "number", "the exact quantile, interpolated"),
    "Exact": (_picked, "number; day", ""),
    "ExactLow": (partial(_middle, False), "number", ""),
    "ExactHigh": (partial(_middle, True), "number", ""),
    "ExactInclusive": (_interpolated, "native", ""),
    "TDigest": (_digest, "number", "the exact quantile, picked"),
    "BFloat16": (_bfloat16, "native", ""),
    "Timing": (_timing, "number", "the exact quantile of whole milliseconds"),
}
for _kind, (_how, _takes, _remark) in _KINDS.items():
    _rules = {"; ".join(f"level? | {takes}" for takes in _takes.split("; ")): _how}
    _cases: list[Case] = [_NUMBERS]
    if not _kind:
        _rules["level, number"] = _with_level_first
        _cases += [
            "$(0.3)(price), $(0.5)(delta / level)",
            ("QUANTILE(0.9, bytes)", "quantile(0.9)(bytes)"),
        ]
        _remark += ". `QUANTILE(level, x)` is our extension"
    aggregate(
        f"quantile{_kind}" + f", median{_kind}" * (_kind != "ExactInclusive"),
        _rules,
        *_cases,
        remark=_remark,
        extensions=("level, number",),
    )
    aggregate(
        f"quantiles{_kind}",
        {f"level... | {_takes.split(';')[0]}": partial(_several, _how)},
        "$(0.1, 0.5, 0.9)(latency), $(0.5)(user_id)",
        remark=_remark,
    )


aggregate(
    "quantileDeterministic, medianDeterministic",
    {"level? | native, int": lambda call: _interpolated(given(call).on(call[0]))},
    "$(0.9)(latency, id)",
    drawn=("quantileDeterministic({level})(latency, id)",),
    repeatable=False,
    remark=_KINDS[""][2],
)

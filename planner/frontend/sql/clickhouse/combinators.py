"""The suffixes that make one aggregate of another, such as -If."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from planner.frontend.sql.binding.calls import Call
from planner.frontend.sql.binding.constructs import Construct, Role, Rule, Signature
from planner.frontend.sql.binding.values import Refuse, Value, fill
from planner.frontend.sql.clickhouse.aggregates import Bare
from planner.frontend.sql.clickhouse.table import TABLE
from planner.frontend.sql.clickhouse.types import (
    default,
)


def _derived(change: Callable[[Rule, Call], Value], base: Construct, more: str = "") -> Construct:
    overloads = tuple(
        (
            Signature(f"{signature.text}, {more}".strip(", ")) if more else signature,
            partial(change, how),
        )
        for signature, how in base.overloads
    )
    return replace(base, overloads=overloads, distinct=base.distinct and bool(more))


def _if(how: Rule, call: Call) -> Value:
    *arguments, test = call
    if call.conditions:
        raise Refuse("it has both -If and FILTER")
    return how(call.on(*arguments).only(test.sql))


def _or_null(how: Rule, call: Call) -> Value:
    if "IfOrDefault" in call.name or (
        "IfOr" in call.name and not call.name.startswith(("sum", "avg", "min", "max"))
    ):
        raise Refuse("write -If last, as in sumOrNullIf")
    if not isinstance(bare := how(call).note, Bare) or bare.value.type.parts:
        raise Refuse("-OrNull is not listed for it")
    return replace(bare.value, note=bare)


def _or_default(how: Rule, call: Call) -> Value:
    if "OrNull" in call.name or "Timing" in call.name:
        raise Refuse("-OrDefault is not listed for it")
    value = _or_null(how, call)
    if any(argument.type.nullable for argument in call):
        raise Refuse("-OrDefault is not listed for a Nullable argument")
    type_ = replace(value.type, nullable=False, bounds=None)
    return Value(fill("coalesce({0}, {1})", value, default(type_)), type_)


def _distinctly(how: Rule, call: Call) -> Value:
    if call.distinct:
        raise Refuse("it has both -Distinct and DISTINCT")
    return how(replace(call, distinct=True))


def _combinator(suffix: str, derive: Callable[[Construct], Construct | None], case: str) -> None:
    TABLE.add(Role.COMBINATOR, suffix, {}, case, derive=derive)


_combinator(
    "If",
    lambda base: _derived(_if, base, "test"),
    "countIf(ok), sumIf(bytes, status = 404), avgIf(latency, user_id > 2), maxIf(note, "
    "level), uniqIf(city, ok), quantileIf(0.9)(latency, ok)",
)
_combinator(
    "OrNull",
    partial(_derived, _or_null),
    "sumOrNull(bytes), countOrNull(), maxOrNullIf(ts, status = 404), avgIfOrNull(delta, "
    "status = 404)",
)
_combinator(
    "OrDefault",
    partial(_derived, _or_default),
    "avgOrDefault(latency), avgOrDefaultIf(delta, status = 404)",
)
_combinator(
    "Distinct",
    lambda base: _derived(_distinctly, base) if base.distinct and not base.combined else None,
    "countDistinct(city), sumDistinct(level), countDistinctIf(note, ok)",
)

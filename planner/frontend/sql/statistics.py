"""The aggregates that the planner knows, as the binder spells them.

Each is `name(arguments)`, perhaps with a FILTER. A function that only approximates, such as `uniq`,
is bound to the exact one: whether an estimate will do is for the query's accuracy target to say.
"""

import re

from sqlglot import exp

from planner.frontend.sql.binding.values import LIMIT
from planner.frontend.sql.syntax import STAND_IN, Node, call, called, number

STATISTICS = {
    "sum": "sum",
    "count": "count",
    "avg": "avg",
    "min": "min",
    "max": "max",
    "var_pop": "stdvar",
    "var_samp": "stdvar_samp",
    "stddev_pop": "stddev",
    "stddev_samp": "stddev_samp",
    "quantile_cont": "quantile",
    "quantile_disc": "quantile_disc",
    "quantile_exact": "quantile_exact",
    "entropy": "entropy",
    "sum_int64": "sum",
    "sum_uint64": "sum",
    "avg_int64": "avg",
    "avg_uint64": "avg",
}
"""The name of each as an `Aggregate`. Some stand in for what DuckDB lacks: `quantile_exact` picks
as ClickHouse does, and the sums in the last four wrap around at 64 bits."""
UNPLANNED = "unplanned_"
"""Before a name, it leaves the aggregate to DuckDB. A plan's aggregates take only finite
doubles."""
FINITE = "only_finite"
"""Around an aggregate's argument, it fails for a stored NaN or infinity. What reads the aggregate
then need not allow for one."""
NOT_FINITE = f"{LIMIT}a stored NaN or infinity is aggregated"
_STOOD_FOR = {"quantile_exact": "quantile_disc"} | {
    name: statistic for name, statistic in STATISTICS.items() if name.endswith("int64")
}


def typed_as(sql: str) -> str:
    """The SQL with each stand-in as an aggregate of DuckDB's that has its type."""
    return re.sub(
        rf"\b(?:{STAND_IN.pattern})(?=\()",
        lambda name: _STOOD_FOR.get(plain := name[0].removeprefix(UNPLANNED), plain),
        sql.replace(f"{FINITE}(", "("),
    )


def runnable(node: Node) -> Node | None:
    """A stand-in that no plan has taken, with its FILTER and OVER, in DuckDB's own terms."""
    if called(node) == FINITE:
        (value,) = node.expressions
        cause = exp.Literal.string(NOT_FINITE)
        odd = exp.case().when(exp.Not(this=call("isfinite", value.copy())), cause).else_("'true'")
        return exp.case().when(exp.cast(odd, exp.DType.BOOLEAN), value)
    inner = node
    while isinstance(inner, exp.Filter | exp.Window):
        inner = inner.this
    is_part = isinstance(node.parent, exp.Filter | exp.Window) and node.arg_key == "this"
    if is_part or not STAND_IN.fullmatch(name := called(inner)):
        return None

    def instead(other: str, *arguments: Node) -> Node:
        new = call(other, *(argument.copy() for argument in arguments))
        if inner is node:
            return new
        whole = part = node.copy()
        while isinstance(part.this, exp.Filter):
            part = part.this
        part.set("this", new)
        return whole

    if name.startswith(UNPLANNED):
        return runnable(plain := instead(name.removeprefix(UNPLANNED), *inner.expressions)) or plain
    if name == "quantile_exact":
        value, level = inner.expressions
        count = instead("count", value)
        below = exp.cast(call("floor", exp.Mul(this=level, expression=count)), exp.DType.BIGINT)
        place = call("least", exp.Add(this=below, expression=number(1)), count.copy())
        return call("list_extract", call("list_sort", instead("list", value)), place)
    total, half = instead("sum", *inner.expressions), 2**63 * name.endswith("_int64")
    low = exp.BitwiseAnd(this=exp.Paren(this=total + half), expression=number(2**64 - 1))
    wrapped = exp.Paren(this=exp.Paren(this=low) - half)
    if name.startswith("sum"):
        return wrapped
    count = instead("count", *inner.expressions)
    return exp.Paren(this=exp.Div(this=exp.cast(wrapped, exp.DType.DOUBLE), expression=count))

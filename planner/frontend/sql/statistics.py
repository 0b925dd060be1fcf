"""SQL's aggregate functions: each dialect's spellings, and the one that they all become.

That one is `name(arguments)`, perhaps with a FILTER, where the name is a key of `STATISTICS`. A
function that only approximates, such as `uniq`, becomes the exact one: whether an estimate will do
is for the query's accuracy target to say.
"""

import re

from sqlglot import exp

from planner.frontend.sql.syntax import STAND_IN, Node, call, called, grouped, number, numeric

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
}
"""The name of each as an `Aggregate`. Three stand in for what DuckDB lacks: `quantile_exact` picks
as ClickHouse does, and the two sums wrap around at 64 bits."""
UNPLANNED = "unplanned_"
"""Before a name, it leaves the aggregate to DuckDB. A plan's aggregates take only finite
doubles."""
_STOOD_FOR = {"quantile_exact": "quantile_disc", "sum_int64": "sum", "sum_uint64": "sum"}

_CLASSES: dict[type[Node], str] = {
    exp.Sum: "sum",
    exp.Avg: "avg",
    exp.Min: "min",
    exp.Max: "max",
    exp.VariancePop: "var_pop",
    exp.Variance: "var_samp",
    exp.StddevPop: "stddev_pop",
    exp.Stddev: "stddev_samp",
    exp.StddevSamp: "stddev_samp",
}
_NAMES = {name.replace("_", ""): name for name in STATISTICS if "quantile" not in name} | {
    "mean": "avg",
    "countstar": "count",
}
_DISTINCT = re.compile("uniq(exact|combined(64)?|hll12|theta)?|countdistinct")
_QUANTILE = re.compile(
    "(?P<head>quantiles?|median)(?P<kind>|exact|exactinclusive|tdigest|timing|bfloat16)"
)


def portable_aggregate(node: Node, *, clickhouse: bool) -> Node | None:
    """The node in the one spelling, given that its inputs are."""
    match node:
        case exp.Filter(this=exp.Array() as several):
            tests = (_only(each, node.expression.this.copy()) for each in several.expressions)
            return exp.Array(expressions=list(tests))
        case exp.Filter(this=exp.Filter() as inner):
            return _only(inner, node.expression.this)
        case exp.WithinGroup(this=exp.PercentileCont() | exp.PercentileDisc() as percentile):
            return _ordered_set(percentile, node.expression.expressions)
        case _ if isinstance(node.parent, exp.WithinGroup):
            return None
        case exp.Count() if not node.expressions:
            return _count(node.this)
        case exp.CountIf():
            return _count_if(node, clickhouse)
        case exp.ApproxDistinct():
            return _count(exp.Distinct(expressions=list(node.iter_expressions())))
        case exp.ApproxQuantile():
            return _quantiles("quantile_cont", node.this, node.args["quantile"])
        case exp.Quantile():
            name = "quantile_exact" if clickhouse else "quantile_disc"
            return _quantiles(name, node.this, node.args["quantile"])
        case exp.Median():
            return call("quantile_cont", node.this, number(0.5))
        case exp.PercentileCont() | exp.PercentileDisc() if node.expression:
            return _quantiles(_percentile_name(node), node.this, node.expression)
        case _ if type(node) in _CLASSES and not node.expressions:
            return call(_CLASSES[type(node)], node.this)
        case _:
            return _by_name(node) if called(node) else None


def _by_name(node: Node) -> Node | None:
    """ClickHouse gives levels in a list of their own, and adds `If` to a name for a filter."""
    name = called(node).replace("_", "")
    levels, values = [], list(node.expressions)
    if isinstance(node, exp.ParameterizedAgg):
        levels, values = values, list(node.args["params"])
    test = values.pop() if name.endswith("if") and values else None
    name = name.removesuffix("if")
    found: Node
    if name in _NAMES and len(values) <= 1 and (values or _NAMES[name] == "count"):
        found = call(_NAMES[name], *values or [exp.Star()])
    elif _DISTINCT.fullmatch(name) and values:
        found = _count(exp.Distinct(expressions=values))
    elif (quantile := _QUANTILE.fullmatch(name)) and len(values) == 1:
        kind = "quantile_exact" if quantile["kind"] == "exact" else "quantile_cont"
        several = exp.Array(expressions=levels) if quantile["head"] == "quantiles" else None
        found = _quantiles(kind, values[0], several or next(iter(levels), number(0.5)))
    else:
        return None
    if test and isinstance(found, exp.Array):
        return exp.Array(expressions=[_only(each, test.copy()) for each in found.expressions])
    return _only(found, test) if test else found


def _count(counted: Node | None) -> Node:
    if counted is None or isinstance(counted, exp.Literal):
        return call("count", exp.Star())
    return call("count", counted)


def _count_if(node: Node, clickhouse: bool) -> Node:
    """DuckDB's `count_if` is a sum, so it is NULL where it has nothing to count."""
    if clickhouse:
        return _only(_count(None), node.this)
    return call("sum", exp.cast(node.this, exp.DType.INT))


def _only(aggregate: Node, test: Node) -> Node:
    if isinstance(aggregate, exp.Filter):
        aggregate, test = aggregate.this, exp.and_(aggregate.expression.this, grouped(test))
    return exp.Filter(this=aggregate, expression=exp.Where(this=test))


def _percentile_name(node: Node) -> str:
    return "quantile_cont" if isinstance(node, exp.PercentileCont) else "quantile_disc"


def _ordered_set(percentile: Node, order: list[Node]) -> Node | None:
    (first, *rest), name, level = order, _percentile_name(percentile), percentile.this
    if not first.args.get("desc"):
        return None if rest else _quantiles(name, first.this, level)
    if name == "quantile_cont" and (phi := numeric(level)) is not None:
        return call(name, first.this, number(round(1 - phi, 15)))
    return None


def _quantiles(name: str, value: Node, levels: Node) -> Node:
    if isinstance(levels, exp.Array):
        return exp.Array(
            expressions=[call(name, value.copy(), each) for each in levels.expressions]
        )
    return call(name, value, levels)


def typed_as(sql: str) -> str:
    """The SQL with each stand-in as an aggregate of DuckDB's that has its type."""
    return re.sub(
        rf"\b(?:{STAND_IN.pattern})(?=\()",
        lambda name: _STOOD_FOR.get(plain := name[0].removeprefix(UNPLANNED), plain),
        sql,
    )


def runnable(node: Node) -> Node | None:
    """A stand-in that no plan has taken, with its FILTER and OVER, in DuckDB's own terms."""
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
    total, half = instead("sum", *inner.expressions), 2**63 * (name == "sum_int64")
    low = exp.BitwiseAnd(this=exp.Paren(this=total + half), expression=number(2**64 - 1))
    return exp.Paren(this=exp.Paren(this=low) - half)

"""Statistics that SQL spells as an aggregate over counts.

    SELECT sqrt(sum(c * c)) FROM (SELECT count(*) AS c FROM t GROUP BY u)  =>  the L2 norm of u

The L2 norm and entropy have many spellings, so they are known by what they compute. The expression
is worked out on a few lists of counts, by arithmetic and logarithms alone. Two such functions that
agree on those are the same, short of one that was built to differ.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from math import isclose, log, sqrt

import numpy as np
from sqlglot import exp

from planner.frontend.sql.aggregates import OVER_COUNTS
from planner.frontend.sql.blocks import by_place
from planner.frontend.sql.counts import COUNT, EVERY_ROW, Counts, counts_read
from planner.frontend.sql.rows import OtherShape
from planner.frontend.sql.statistics import STATISTICS, UNPLANNED
from planner.frontend.sql.syntax import (
    Node,
    aggregates,
    bare,
    call,
    called,
    clauses,
    grouped,
    has_aggregate,
    number,
    numeric,
)
from planner.functions.frequency import Frequency
from planner.ir.facts import Table

_SAMPLES = ([3, 14, 159], [2, 71, 8, 28, 1], [1, 1, 5, 1009, 37, 6, 12, 441], [7, 90])
_STATISTICS: Mapping[Frequency, Callable[[list[int]], float]] = {
    Frequency.L2: lambda counts: sqrt(sum(each * each for each in counts)),
    Frequency.ENTROPY: lambda counts: (
        sum(c * log(sum(counts) / c, 2) for c in counts) / sum(counts)
    ),
}
_UNITS = (1.0, log(2), log(2, 10))
"""Entropy in bits, nats and decimal digits."""
_TABLE = "counted"
_REALS = exp.DataType.REAL_TYPES
_ARITHMETIC: Mapping[type[Node], Callable[..., np.ndarray]] = {
    exp.Add: np.add,
    exp.Sub: np.subtract,
    exp.Mul: np.multiply,
    exp.Div: np.true_divide,
    exp.IntDiv: lambda a, b: a // b if a.dtype.kind == b.dtype.kind == "i" else a / b,
    exp.Neg: np.negative,
    exp.Paren: lambda a: a,
}
_CALLS: Mapping[str, Callable[..., np.ndarray]] = {
    "pow": np.float_power,
    "power": np.float_power,
    "sqrt": np.sqrt,
    "ln": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log": lambda a, b=None: np.log10(a) if b is None else np.log(b) / np.log(a),
}
_WIDE_INTEGERS = (exp.DType.BIGINT, exp.DType.INT128)


def without_counts(select: exp.Select, tables: Mapping[str, Table]) -> exp.Select:
    """The same result from a SELECT that aggregates the rows themselves."""
    if clauses(select) - {"expressions", "from_", "joins", "group", "having", "order", "limit"}:
        raise OtherShape
    counts = counts_read(select, tables)
    group = select.args.get("group") or exp.Group()
    if clauses(group) - {"expressions"}:
        raise OtherShape
    keys = [bare(counts.filled(by_place(each, select.expressions))) for each in group.expressions]
    counted = [each for each in counts.keys if each not in keys]
    if len(counted) != 1 or any(each not in counts.keys for each in keys):
        raise OtherShape

    result, recogniser = select.copy(), _Recogniser(counts, keys, counted[0])
    result.set("expressions", [e if e.alias else exp.alias_(e, e.name) for e in result.expressions])
    for part in [*result.expressions, *filter(None, map(result.args.get, ("having", "order")))]:
        part.transform(recogniser.rewrite, copy=False)
    if not recogniser.found:
        raise OtherShape
    table = exp.Table(this=exp.Identifier(this=counts.rows.name), alias=exp.to_identifier(_TABLE))
    tests = list(map(_of_table, counts.rows.conjuncts))
    result.set("joins", None)
    result.set("from_", exp.From(this=table))
    result.set("where", exp.Where(this=exp.and_(*tests)) if tests else None)
    result.set("group", exp.Group(expressions=list(map(_of_table, keys))) if keys else None)
    return result


def _of_table(resolved: Node) -> Node:
    """Qualified, so that no alias of the outer SELECT can hide a column."""
    return resolved.transform(
        lambda each: exp.column(each.this, _TABLE) if isinstance(each, exp.Column) else each
    )


def _unguarded(node: Node) -> Node | None:
    """What a translation keeps to 15 digits, or fails for where it is not defined."""
    if called(node) == "printf" and node.expressions[0].name == "%.15g":
        return node.expressions[1]  # type: ignore[no-any-return]
    match node.args if isinstance(node, exp.Case) else {}:
        case {"ifs": [exp.If(this=exp.Cast(this=exp.Case() as test)) as only]}:
            fails = test.args.get("default") == exp.Literal.string("true")
            return only.args["true"] if fails and all(map(_is_cause, test.args["ifs"])) else None
        case _:
            return None


def _is_cause(when: Node) -> bool:
    return bool(when.args["true"].is_string) and " " in when.args["true"].name


class _Recogniser:
    def __init__(self, counts: Counts, keys: list[Node], value: Node) -> None:
        self._counts, self._keys, self._value = counts, keys, value
        self.found = False

    def rewrite(self, node: Node) -> Node:
        if isinstance(node, exp.Window | exp.Query | exp.Filter):
            raise OtherShape
        if isinstance(node, exp.Column):
            may_be_alias = node.find_ancestor(exp.Order, exp.Having)
            if may_be_alias and node.name.lower() not in self._counts.columns:
                return node
            if (key := bare(self._counts.filled(node))) not in self._keys:
                raise OtherShape
            return grouped(_of_table(key))
        if isinstance(node, exp.Condition) and has_aggregate(node):
            with suppress(OtherShape):
                statistic, self.found = self._statistic(node), True
                return statistic
        if aggregates(node):
            raise OtherShape
        return node

    def _statistic(self, node: Node) -> Node:
        value, filled = _of_table(self._value), self._counts.filled(node)
        folded = called(node), list(map(bare, filled.expressions))
        if node == EVERY_ROW:
            return call(OVER_COUNTS + Frequency.DISTINCT, value)
        if folded == ("count", [self._value]):
            return call("count", exp.Distinct(expressions=[value]))
        if folded == ("sum", [COUNT]):
            return call(OVER_COUNTS + "count", exp.Star())
        with np.errstate(all="ignore"):
            results = [self._work_out(filled, np.array(each)) for each in _SAMPLES]
        for name, statistic in _STATISTICS.items():
            for unit in _UNITS if name is Frequency.ENTROPY else _UNITS[:1]:
                if all(
                    not got.shape and isclose(got, unit * statistic(counts), rel_tol=1e-11)
                    for got, counts in zip(results, _SAMPLES, strict=True)
                ):
                    found = call(OVER_COUNTS + name, value)
                    found = found if unit == 1 else exp.Paren(this=found * number(unit))
                    return self._or_of_none(found, node, filled)
        raise OtherShape

    def _or_of_none(self, found: Node, node: Node, filled: Node) -> Node:
        """Where each sum is 0 over no rows, as in ClickHouse, the statistic is a number there."""
        sums = [
            n
            for n in node.walk(prune=lambda n: aggregates(n) or isinstance(n, exp.Query))
            if aggregates(n)
        ]
        if not all(n.parent and called(n.parent) == "coalesce" for n in sums):
            return found
        with np.errstate(all="ignore"):
            empty = float(self._work_out(filled, np.array([], dtype=int)))
        return call("coalesce", found, exp.cast(exp.Literal.string(empty), exp.DType.DOUBLE))

    def _work_out(self, node: Node, counts: np.ndarray) -> np.ndarray:
        if (literal := numeric(node)) is not None and abs(literal) < 2**31:
            return np.array(int(literal) if node.is_int else literal)
        if node == COUNT:
            return counts
        if isinstance(node, exp.Subquery) and not self._keys:
            return self._work_out(self._counts.total(node.unnest()), counts)
        if isinstance(node, exp.Window) and not clauses(node) - {"this", "partition_by", "over"}:
            if set(map(bare, node.args.get("partition_by") or ())) != set(self._keys):
                raise OtherShape
            return self._work_out(node.this, counts)
        if called(node) == "coalesce" and list(map(numeric, node.expressions[1:])) == [0]:
            return self._work_out(node.expressions[0], counts)
        if (
            STATISTICS.get(called(node).removeprefix(UNPLANNED)) == "sum"
            and len(node.expressions) == 1
        ):
            terms = self._work_out(node.expressions[0], counts)
            return np.array(np.broadcast_to(terms, counts.shape).sum())
        if isinstance(node, exp.Cast) and node.to.this in _REALS and not node.to.expressions:
            return self._work_out(node.this, counts).astype(float)
        if isinstance(node, exp.Cast) and node.to.this in _WIDE_INTEGERS:
            whole = self._work_out(node.this, counts)
            return whole if whole.dtype.kind == "i" else np.array(np.nan)
        if isinstance(node, exp.Cast) and node.to.this is exp.DType.DECIMAL:
            exact = self._work_out(node.this, counts).astype(float)
            return exact if (exact % 1 == 0).all() else np.array(np.nan)
        if inner := _unguarded(node):
            return self._work_out(inner, counts)
        if (name := called(node)) in _CALLS:
            return np.array(_CALLS[name](*(self._work_out(n, counts) for n in node.expressions)))
        if type(node) not in _ARITHMETIC:
            raise OtherShape
        parts = filter(None, (node.this, node.args.get("expression")))
        return np.array(_ARITHMETIC[type(node)](*(self._work_out(each, counts) for each in parts)))

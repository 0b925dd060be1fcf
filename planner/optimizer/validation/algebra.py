"""Aggregates in a normal form, by which to tell whether two ways to compute a result agree.

A rule works backwards, from a result to what it could be made of. This works forwards, from an
operator and its operands to what they give, and by tables of its own. A mistake in a rule is then
not repeated here.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf, isclose, isfinite

from planner import operators as op
from planner.analysis.chains import chain_of, rows_of
from planner.ir.expr import Expr
from planner.ir.selection import EVERY_LABEL, METADATA_LABELS, NAME_LABEL, Grouping, Rows
from planner.ir.time import SECOND

_MERGES = {
    ("sum", "sum"): "sum",
    ("sum", "count"): "count",
    ("min", "min"): "min",
    ("max", "max"): "max",
    ("group", "group"): "group",
}
"""What an outer aggregation of an inner one amounts to."""
_PASS_FACTORS = frozenset({"sum", "avg", "min", "max"})
_RANKS = frozenset({"topk", "bottomk"})
_KNOWN = _PASS_FACTORS | _RANKS | {"count", "group", "stddev", "stdvar", "quantile"}
_OVER_TIME = {f"{name}_over_time": name for name in ("sum", "count", "min", "max", "avg")}


@dataclass(frozen=True, slots=True)
class Fold:
    name: str
    grouping: Grouping
    arguments: tuple[op.Argument, ...] = (None,)


@dataclass(frozen=True, slots=True)
class Form:
    """`factor` times the `folds` of `values`, from the innermost out."""

    values: Expr
    folds: tuple[Fold, ...] = ()
    factor: float = 1.0

    def equals(self, other: Form) -> bool:
        alike = (self.values, self.folds) == (other.values, other.folds)
        return alike and isclose(self.factor, other.factor, rel_tol=1e-12)

    def folded(self, name: str, grouping: Grouping, *arguments: op.Argument) -> Form:
        fold, inner = Fold(name, _plain(grouping), arguments or (None,)), self.folds
        if name not in _PASS_FACTORS and self.factor != 1:
            factor = Fold("times", EVERY_LABEL, (self.factor,))
            return Form(self.values, (*inner, factor, fold))
        if name == "count" and not inner and _is_ones(self.values):
            fold = replace(fold, name="sum")
        while inner and (merged := _merged(fold, inner[-1])):
            fold, inner = merged, inner[:-1]
        return replace(self, folds=(*inner, fold))


def form_of(expr: Expr) -> Form:
    above = []
    while len(expr.inputs) == 1 and _is_step(expr):
        above.append(expr.operator)
        (expr,) = expr.inputs
    form = Form(expr)
    for operator in reversed(above):
        form = _applied(operator, form)
    return form


def merges(outer: str, inner: str) -> bool:
    """Whether `outer` of the `inner` of some parts may be the `inner` of the whole."""
    return _MERGES.get((outer, inner)) == inner or inner not in _KNOWN


def narrows_to(fine: Grouping, coarse: Grouping) -> bool:
    """Whether each fine group lies in one coarse group."""
    return _plain(fine.then(coarse)) == _plain(coarse)


def _is_step(expr: Expr) -> bool:
    match expr.operator:
        case op.Aggregate(name):
            return name in _KNOWN
        case op.Binary("*" | "/", (None, float(number))):
            return 0 < number < inf
        case op.Function(name, (None,)):
            # Series of several metrics may collide once a function has dropped their names.
            return name in ("rate", "increase") or (
                name in _OVER_TIME and bool(chain_of(*expr.inputs))
            )
        case _:
            return False


def _applied(operator: op.Operator, form: Form) -> Form:
    match operator, form.values.operator:
        case op.Aggregate(name, grouping, arguments), _:
            return form.folded(name, grouping, *arguments)
        case op.Binary(sign, (None, float(number))), _:
            factor = form.factor * number if sign == "*" else form.factor / number
            # Arithmetic drops a metric's name, which is a step of its own where there may be one.
            folds = form.folds or (Fold("unnamed", EVERY_LABEL),)
            return Form(form.values, folds, factor)
        case op.Function("rate" | "increase" as name), op.Range(window):
            seconds = window.length / SECOND if name == "increase" else 1.0
            return Form(form.values, (Fold("rate", EVERY_LABEL),), seconds)
        case op.Function(name), op.Range():
            return form.folded(_OVER_TIME[name], EVERY_LABEL)
        case _:
            raise AssertionError(f"{operator} is no step of a normal form")


def _merged(outer: Fold, inner: Fold) -> Fold | None:
    if name := _MERGES.get((outer.name, inner.name)):
        return Fold(name, _plain(inner.grouping.then(outer.grouping)))
    match outer, inner:
        case Fold(name, keys), Fold("unnamed") if name not in _RANKS:
            return None if any(map(keys.keeps, METADATA_LABELS)) else outer
        case Fold(name, coarse, (float(k), None)), Fold(other, fine, (float(more), None)):
            fewer = isfinite(k) and int(k) <= more
            best = name == other and name in _RANKS and fewer and narrows_to(fine, coarse)
            return outer if best else None
        case _:
            return None


def _plain(grouping: Grouping) -> Grouping:
    """`without` drops the name whether it lists it or not."""
    if grouping.without and NAME_LABEL in grouping.labels:
        return Grouping(tuple(set(grouping.labels) - {NAME_LABEL}), without=True)
    return grouping


def _is_ones(values: Expr) -> bool:
    rows = rows_of(values)
    return rows is not None and rows == Rows(rows.time)

"""Estimated sizes follow from the case's facts, at sizes that no run could reach."""

from collections.abc import Iterator
from math import prod

from fuzz.case import LABELS
from fuzz.relations.comparison import refuted
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.trial import Trial
from planner import operators as op
from planner.cardinality import Estimator
from planner.ir.expr import Expr, ValueType
from planner.ir.facts import Facts
from planner.ir.selection import Grouping, Reading
from planner.ir.time import SECOND

_FACTOR = 1.5


def _check(trial: Trial) -> Outcome | None:
    facts, checked = trial.workload.facts, False
    estimator = Estimator.of(facts)
    results = list(trial.space.memo.groups)
    vectors = (result for result in results if result.type is ValueType.VECTOR)
    for expr in results + [Expr(op.Aggregate("sum", Grouping(LABELS)), (e,)) for e in vectors]:
        for what, estimated, counted in _claims(expr, facts, estimator):
            checked = True
            if not counted / _FACTOR <= estimated <= counted * _FACTOR:
                detail = f"Of {expr.text}, that is taken to be {estimated:g}, and is {counted:g}."
                return refuted(trial, f"the {what} is misjudged", detail)
    return HOLDS if checked else None


def _claims(expr: Expr, facts: Facts, estimator: Estimator) -> Iterator[tuple[str, float, float]]:
    shape = estimator.shape(expr)
    match expr:
        case Expr(op.Scan(selection)) if selection.rows:
            column = facts.table(selection).columns.get(selection.rows.value)
            if column and selection.rows.reading is Reading.NUMBER:
                yield "sign of the values", shape.non_negative, column.non_negative
        case Expr(op.Scan(selection)) if not (selection.matchers or selection.any_of):
            source, *others = facts.sources(selection)
            if not others:
                yield "number of series", shape.series, max(1, source.series)
                yield "sample rate", shape.samples_per_second, SECOND / source.sample_interval
                yield "sign of the values", shape.non_negative, source.non_negative
        case Expr(op.Range(window), (Expr(op.Scan(selection)),)) if selection.rows:
            table = facts.table(selection)
            rows = table.rows_per_second * max(1, window.up_to_now().length) / SECOND
            if not selection.matchers:
                expected = rows if window.has_old_end else table.rows
                yield "number of rows", shape.series, max(1, expected)
        case Expr(op.Aggregate(_, keys, picks_series=False), (*_, values)):
            if not keys.without and values.type is not ValueType.SCALAR:
                given = estimator.shape(values)
                possible = prod(map(given.distinct, keys.labels))
                yield "number of groups", shape.series, min(given.series, possible)
        case _:
            pass


SERIES_COUNTED = Relation(
    "series-counted",
    "Estimated series, groups, rows and signs are those that the facts give.",
    _check,
    searches=False,
)

"""What the planner believes of each subexpression is what the runtime finds on such data.

The data has every combination of the labels' values once, as the estimates assume, and no negative
value. A filter or a match may give fewer series than estimated, but nothing may give many more.
"""

from dataclasses import replace
from itertools import product
from math import prod

import numpy as np

from fuzz.case import LABELS
from fuzz.relations.comparison import refuted
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.samples import sample_times
from fuzz.relations.trial import Trial
from planner import operators as op
from planner.analysis.chains import chain_of
from planner.analysis.labels import selects
from planner.analysis.selections import selections_in
from planner.cardinality import Estimator
from planner.ir.expr import Expr, ValueType, walk
from planner.ir.facts import Facts, Source
from planner.ir.implication import values_of
from planner.ir.schedule import Schedule
from planner.ir.selection import NAME_LABEL, Matcher
from planner.ir.workload import Query, Workload
from planner.runtime.engine import run_baseline
from planner.runtime.labels import label_set
from planner.runtime.samples import Samples
from planner.runtime.values import Vector

_VALUES = dict(zip(LABELS, ("abcdef", "abcd", "abc"), strict=True))
_SOURCE = Source(
    series=prod(map(len, _VALUES.values())),
    non_negative=True,
    labels={label: len(values) for label, values in _VALUES.items()},
    other_labels=1,
)
_FACTOR = 3


def _check(trial: Trial) -> Outcome | None:
    exprs = [e for e in walk(*(query.expr for query in trial.workload.queries)) if _is_known(e)]
    if not exprs:
        return None
    queries = tuple(Query(str(n), expr.text, expr, Schedule()) for n, expr in enumerate(exprs))
    workload = replace(trial.workload, queries=queries, facts=Facts(default=_SOURCE))
    estimator, now, outcome = Estimator(workload.facts), trial.case.data.start, None
    for answer in run_baseline(workload, _samples(workload, trial), now, now):
        expr, result = exprs[int(answer.query)], answer.result
        if not isinstance(result, Vector) or not (found := int(result.present.sum())):
            continue
        shape, least = estimator.shape(expr), np.nanmin([0, *result.values[result.present]])
        if shape.non_negative and least < 0:
            detail = f"{expr.text} is taken to be non-negative, and gives {least:g}."
            return refuted(trial, "a result has a sign that it is said to lack", detail)
        if found > shape.series * _FACTOR or (_passes_all(expr) and found < shape.series / _FACTOR):
            detail = f"{expr.text} is taken to have {shape.series:g} series, and has {found}."
            return refuted(trial, "a result's size is misjudged", detail)
        outcome = HOLDS
    return outcome


def _is_known(expr: Expr) -> bool:
    """A vector over named metrics, whose size does not depend on their values. That of a top-k
    does in a subquery, where each step may pick other series."""
    selections = selections_in(expr)
    subqueries = (step for step in walk(expr) if isinstance(step.operator, op.Steps))
    return (
        expr.type is ValueType.VECTOR
        and all(selection.metric and not selection.rows for selection in selections)
        and all(
            _is_on_the_data(matcher) for selection in selections for matcher in selection.matchers
        )
        and _guesses(expr) <= 1
        and "count_values" not in _names(expr)
        and not any(selects(expr.operator) for expr in walk(*subqueries))
    )


def _is_on_the_data(matcher: Matcher) -> bool:
    """Estimates take the values that a matcher lists to exist."""
    values = values_of(matcher)
    return values is None or values.listed <= {"", *_VALUES.get(matcher.label, "")}


def _guesses(expr: Expr) -> int:
    """The share of a pattern whose values cannot be listed is a guess, too low by at most half."""
    matchers = (matcher for selection in selections_in(expr) for matcher in selection.matchers)
    return sum(values_of(matcher) is None for matcher in matchers)


def _names(*roots: Expr) -> set[str]:
    return {getattr(expr.operator, "name", "") for expr in walk(*roots)}


def _passes_all(expr: Expr) -> bool:
    chain = chain_of(expr)
    if chain is None or _guesses(expr):
        return False
    return not any(isinstance(operator, op.Binary) for operator in chain.operators)


def _samples(workload: Workload, trial: Trial) -> Samples:
    recipe, roots = trial.case.data, (query.expr for query in workload.queries)
    metrics = sorted({str(selection.metric) for selection in selections_in(*roots)})
    series = [
        label_set(dict(zip((NAME_LABEL, *_VALUES), values, strict=True)))
        for values in product(metrics, *_VALUES.values())
    ]
    times = np.array(sample_times(workload, recipe, recipe.start))
    rows, columns = np.indices((len(series), len(times))).reshape(2, -1)
    return Samples.gather(series, rows, times[columns], (rows + 3 * columns) % 11 / 4)


SHAPES_OBSERVED = Relation(
    "shapes-observed",
    "Each subexpression has about the series, and the sign, that it is estimated to have.",
    _check,
    searches=False,
)

"""Traces each value of an answer to the sketch that estimated it, and to the truth there."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from planner import operators as op
from planner.analysis.statistics import quantile_of
from planner.cardinality import Estimator
from planner.checking.answers.bounded import Bounded, Cells
from planner.checking.answers.enclosure import Enclosure
from planner.checking.answers.operators import bound, is_exact
from planner.checking.answers.ranks import Population, populations
from planner.checking.answers.weights import Weight, weights
from planner.errors import InvariantError
from planner.functions.definition import Clock
from planner.ir.expr import Expr, postorder
from planner.ir.plan import Computation
from planner.ir.reads import Read, below
from planner.ir.target import ErrorKind

Truth: TypeAlias = Population | Weight


def trace(
    root: Read,
    enclosure: Enclosure,
    estimated: Mapping[Expr, frozenset[Expr]],
    estimator: Estimator,
) -> tuple[Bounded, list[Truth]]:
    """The answer with, for each value, the index of its truth, or NaN if it is exact.

    These errors pass only through operators that hand values on, so they hand on the indices.
    """

    def carried(read: Read) -> list[bool]:
        terms = Computation.direct(read.result).contract(estimator)
        operator = read.result.operator
        # `ts_of_last_over_time` takes estimates, and gives the exact time of one.
        gives_times = isinstance(operator, op.Function) and operator.definition.clock is Clock.STEP
        hands_on = read.result not in estimated and not gives_times
        return [hands_on and ErrorKind.RANK in carry for carry in terms.carries]

    def inputs(read: Read) -> list[Read]:
        return [each for each, on in zip(below(read), carried(read), strict=True) if on]

    truths: list[Truth] = []
    traced: dict[Read, Bounded] = {}
    for read in postorder([root], inputs):
        if read.result in estimated:
            own, found = (
                populations(read, enclosure)
                if quantile_of(read.result.operator) is not None
                else weights(read, enclosure, estimated[read.result])
            )
            table = replace(own.table, center=own.table.center + len(truths))
            traced[read] = Bounded(own.places, table)
            truths += found
        elif inputs(read):
            operands = [
                traced[each] if on else enclosure.of(each)
                for each, on in zip(below(read), carried(read), strict=True)
            ]
            traced[read] = bound(read.result.operator, operands, enclosure.frame(read))
            if all(map(is_exact, operands)) and traced[read].cells.loose.any():
                where = read.result.operator.describe()
                raise InvariantError("check", f"{where} computes with a rank or frequency estimate")
        else:
            exact = enclosure.of(read)
            nothing = Cells.exact(np.full(len(exact.table.center), np.nan))
            traced[read] = Bounded(exact.places, replace(nothing, doubt=exact.table.doubt))
    return traced[root], truths

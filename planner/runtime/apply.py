"""One operator over its inputs."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from planner import operators as op
from planner.analysis.statistics import top_count
from planner.errors import InvariantError
from planner.ir.spelling import describe
from planner.runtime.frame import Frame
from planner.runtime.kernels import panes, summarize
from planner.runtime.kernels.aggregate import aggregate, combine
from planner.runtime.kernels.binary import binary
from planner.runtime.kernels.estimate import estimate
from planner.runtime.kernels.filtering import key_filter
from planner.runtime.kernels.finalize import Span, finalize
from planner.runtime.kernels.functions import call
from planner.runtime.kernels.merging import regroup, unite
from planner.runtime.kernels.relabel import union
from planner.runtime.kernels.rows import aggregate_rows
from planner.runtime.kernels.top import leaders
from planner.runtime.samples import Samples
from planner.runtime.segments import stretch
from planner.runtime.values import Matrix, Scalar, States, Text, Value, Vector


def apply(operator: op.Operator, inputs: Sequence[Value], frame: Frame) -> Value:
    """The operator's value at the frame's steps. An input may hold more than is needed.

    `Steps` ignores the frame: its stream has every step of its input that lies on its grid.
    A store's operator gives the steps to append, and its reader takes what was read from it.
    Raises `EvaluationError` where Prometheus would fail the evaluation.
    """
    # NaN and the infinities are ordinary values in PromQL.
    with np.errstate(all="ignore"):
        match operator, inputs:
            case op.Steps(step), [Vector() as vector]:
                return vector.at(vector.times[vector.times % step == 0]).stream()
            case op.SummaryMerge(window), [States() as held]:
                return panes.merge(held, window, frame)
            case op.InnerMerge() as inner, [States() as held]:
                return panes.merge_inner(held, inner, frame)
            case _:
                narrowed = [
                    each if isinstance(each, Samples) else each.at(frame.times) for each in inputs
                ]
                return _at_steps(operator, narrowed, frame)


def _at_steps(operator: op.Operator, inputs: Sequence[Value], frame: Frame) -> Value:
    match operator, inputs:
        case op.Constant(value), []:
            return _literal(value, frame)
        case op.Range(window), [Samples() as samples]:
            ends = frame.ends(window)
            return Matrix(frame.times, stretch(samples, ends, window.length), ends, window.length)
        case op.Latest(window) as latest, [Samples() as samples]:
            matrix = Matrix(frame.times, samples, frame.ends(window), window.length)
            return finalize(latest, summarize.over_time(op.Accumulator.LATEST, matrix, frame), None)
        case op.Function(_, arguments) as function, _:
            return call(function, _fill(arguments, inputs, frame), frame)
        case op.Aggregate(_, _, arguments) as aggregation, [*_, Vector() as vector]:
            parameter = _fill(arguments, inputs, frame)[0] if len(arguments) > 1 else None
            return aggregate(aggregation, parameter, vector, frame)
        case op.Aggregate() as aggregation, [Matrix() as rows]:
            return aggregate_rows(aggregation, rows, frame)
        case op.Binary(_, arguments) as operation, _:
            return binary(operation, *_fill(arguments, inputs, frame))
        case op.SummaryAgg(summary, grouping), [Matrix() as matrix]:
            return summarize.over_time(summary, matrix, frame, grouping)
        case op.SummaryAgg(summary, grouping), [Vector() as vector] if grouping:
            return summarize.across_series(summary, vector, grouping, frame)
        case op.Panes() as store, [Samples() as samples]:
            return panes.fill(store, samples, frame)
        case op.PanesFromStates(), [States() as states]:
            return states
        case op.RaggedMerge() as ragged, [States() as inner, Matrix() as old, Matrix() as new]:
            return panes.merge_ragged(ragged, inner, old, new, frame)
        case op.KeyFilter(matchers), [Samples() | Vector() | States() as source]:
            return key_filter(matchers, source)
        case op.Regroup(grouping), [States() as states]:
            return regroup(states, grouping)
        case op.Union(), [States(), *_]:
            return unite(cast("Sequence[States]", inputs))
        case op.Union(name), [Vector(), *_]:
            vectors = cast("Sequence[Vector]", inputs)
            return combine(name, vectors, frame) if name else union(vectors)
        case op.FinalizeExactAccumulator(statistic, over), [States() as states]:
            span = Span(frame.ends(over), over.length) if over else None
            return finalize(statistic, states, span)
        case op.SummaryEstimate(op.Aggregate() as top), [States() as states] if k := top_count(top):
            return aggregate(top, _literal(k, frame), leaders(states, k), frame)
        case op.SummaryEstimate(statistic), [States() as states]:
            return estimate(statistic, states)
        case op.KeptSteps() | op.ReadKept(), [Vector() | Scalar() as steps]:
            return steps
        case _:
            given = ", ".join(type(each).__name__ for each in inputs)
            raise InvariantError("runtime", f"{describe(operator)} cannot be applied to ({given})")


def _literal(value: float | str, frame: Frame) -> Scalar | Text:
    if isinstance(value, str):
        return Text(value)
    return Scalar(frame.times, np.full(len(frame.times), value, dtype=np.float64))


def _fill(arguments: Sequence[op.Argument], inputs: Sequence[Value], frame: Frame) -> list[Value]:
    rest = iter(inputs)
    return [next(rest) if each is None else _literal(each, frame) for each in arguments]

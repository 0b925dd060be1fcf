"""A query evaluated straight from its expression, with no plan, to test the kernels alone."""

from dataclasses import replace
from math import gcd

import numpy as np

from planner.frontend.promql import lower
from planner.ir import operators as op
from planner.ir.expr import ValueType
from planner.ir.plan import Computation, input_demand
from planner.ir.statistics import accumulator_for, window_of
from planner.ir.time import ANY_TIME, MINUTE, Demand, Grid
from planner.runtime.apply import apply
from planner.runtime.frame import Frame
from planner.runtime.labels import label_set
from planner.runtime.samples import Samples
from planner.runtime.stores import Store
from planner.runtime.values import Matrix

STALE = object()


def samples_of(series):
    """From `{selector: {seconds: value}}`, where a selector is `name` or `name a=1 b=2`."""
    points = [(row, *point) for row, each in enumerate(series.values()) for point in each.items()]
    return Samples.gather(
        [labels_of(selector) for selector in series],
        np.array([row for row, _, _ in points], dtype=np.int64),
        np.array([round(time * 1000) for _, time, _ in points], dtype=np.int64),
        np.array([np.nan if value is STALE else value for _, _, value in points], dtype=float),
        np.array([value is STALE for _, _, value in points], dtype=bool),
    )


def labels_of(selector):
    words = [word if "=" in word else f"__name__={word}" for word in selector.split()]
    return label_set(dict(word.split("=", 1) for word in words))


def cells(vector, step=0):
    """One step as `{selector: value}`, in the vector's order."""
    return {
        " ".join(f"{name}={value}".removeprefix("__name__=") for name, value in labels): value
        for labels, value, present in zip(
            vector.labels, vector.values[:, step].tolist(), vector.present[:, step], strict=True
        )
        if present
    }


def over_raw(query, samples, start, end, step):
    return _evaluate(query, samples, start, end, step, panes=False)


def over_panes(query, samples, start, end, step):
    """As `over_raw`, but every statistic that has an accumulator is read from stored panes."""
    return _evaluate(query, samples, start, end, step, panes=True)


def _evaluate(query, samples, start, end, step, panes):
    evaluation = Frame(np.empty(0, dtype=np.int64), start, end, step)

    def frame_for(demand):
        last = end if demand.at is None else evaluation.resolve(demand.at)
        first = last - demand.far + 1
        first += (demand.grid.offset - first) % demand.grid.step
        return replace(evaluation, times=np.arange(first, last - demand.near + 1, demand.grid.step))

    def value(expr, demand):
        if isinstance(expr.operator, op.Scan):
            return samples.select(expr.operator.selection)
        if panes and accumulator_for(expr.operator) and window_of(expr):
            return from_panes(expr, demand)
        needed = input_demand(Computation.direct(expr), demand)
        frame = evaluation if expr.type is ValueType.STREAM else frame_for(demand)
        return apply(expr.operator, [value(each, needed) for each in expr.inputs], frame)

    def from_panes(statistic, demand):
        window, frame = window_of(statistic), frame_for(demand)
        (source,) = statistic.inputs
        stream = source.inputs[0] if source.type is ValueType.MATRIX else source
        stream = value(stream, demand.through(window))
        ends = frame.ends(window).tolist() or [0]
        width = gcd(window.length, *(each - ends[0] for each in ends))
        # Several panes to a window, even where one would do.
        width //= next(parts for parts in (10, 4, 2, 1) if width % parts == 0)
        frame = replace(frame, layout=Grid(width, ends[0]))
        closes = np.arange(ends[0] - window.length + width, ends[-1] + 1, width)
        build = op.Panes(accumulator_for(statistic.operator))
        first, *later = (
            apply(build, [stream], replace(frame, times=times))
            for times in np.array_split(closes, 3)
        )
        store = Store(first)
        for each in later:
            store.append(each)
        held = store.read(ends[0] - window.length, ends[-1])
        merged = apply(op.SummaryMerge(window), [held], frame)
        return apply(op.FinalizeExactAccumulator(statistic.operator, window), [merged], frame)

    root = lower(query, lookback=5 * MINUTE, evaluation_interval=MINUTE)
    last = end - (end - start) % step if step else end
    grid = Grid(step, start) if step else ANY_TIME
    result = value(root, Demand(grid, end - last, end - start + 1))
    return result.window(0) if isinstance(result, Matrix) else result

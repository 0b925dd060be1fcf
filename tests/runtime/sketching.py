"""Sketches of rows of numbers, made as a plan would make them."""

import numpy as np

from planner import operators as op
from planner.ir.time import Grid, Window
from planner.runtime.apply import apply
from planner.runtime.frame import Frame
from planner.runtime.samples import Samples


def stream(rows):
    """A series for each row, with a sample at 1, 2, 3... ms."""
    count, length = rows.shape
    labels = [(("i", str(row)),) for row in range(count)]
    times = np.tile(np.arange(1, length + 1), count)
    return Samples.gather(labels, np.repeat(np.arange(count), length), times, rows.ravel())


def sketches_of(rows, size, panes, key=None, grouping=None):
    """One state for each row or group: built at once, or merged from that many panes."""
    length, summary = rows.shape[1], op.Sketch(size.family, key)
    width, window = length // panes, Window(length)
    frame = Frame(np.array([length]), length, length, size=size, layout=Grid(width))
    if panes == 1:
        matrix = apply(op.Range(window), [stream(rows)], frame)
        return apply(op.SummaryAgg(summary, grouping), [matrix], frame)
    closes = Frame(np.arange(width, length + 1, width), 0, 0, size=size, layout=frame.layout)
    held = apply(op.Panes(summary, grouping), [stream(rows)], closes)
    return apply(op.SummaryMerge(window), [held], frame)

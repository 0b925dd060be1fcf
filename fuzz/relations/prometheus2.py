"""Where Prometheus 2, which is what Debian packages, differs from Prometheus 3.

Most differences are removed by asking it another way. Each of the rest is a test on the values
that an operator really reads, and excuses only an evaluation in which that test is true.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from fuzz.relations.second_opinion import Question
from fuzz.relations.servers import joined, lexemes, milliseconds
from planner import operators as op
from planner.arrays import Floats, Ints
from planner.checking.answers.bounded import UndecidableError
from planner.checking.answers.choices import CHOICES
from planner.checking.answers.enclosure import Enclosure
from planner.functions.times import DEFINITIONS as OF_TIME
from planner.ir.expr import Expr, postorder, walk
from planner.ir.reads import Read, below
from planner.ir.selection import NAME_LABEL
from planner.runtime.errors import EvaluationError
from planner.runtime.labels import value_of
from planner.runtime.samples import Samples
from planner.runtime.values import Matrix, Scalar, Vector

_EXTRAPOLATING = ("rate", "increase", "delta")
"""Their values depend on the length of the range, so it cannot be shortened."""
_OLD_NAMES = {"double_exponential_smoothing": "holt_winters"}
_DATES = {function.name for function in OF_TIME if function.variadic}
_RANGE = re.compile(r"\[(\w+)(:\w*)?\]")


def in_version_2(text: str) -> str:
    """Its ranges are closed, so each is made 1 ms shorter. Its `.` matches no newline.

    >>> print(in_version_2('max_over_time(rate(x{a=~"."}[1m])[1h:1m])'))
    max_over_time ( rate ( x { a =~ "(?s)." } [1m] ) [3599999ms:1m] )
    """
    words, calls, written = ["", *lexemes(text)], [("", 0)], []
    for before, word in pairwise(words):
        name, commas = calls[-1]
        if word in "({":
            calls.append((before if word == "(" and before.isidentifier() else name, 0))
        elif word in ")}":
            calls.pop()
        elif word == ",":
            calls[-1] = name, commas + 1
        window = _RANGE.fullmatch(word)
        if window and (length := milliseconds(window[1])) and name not in _EXTRAPOLATING:
            written.append(f"[{length - 1}ms{window[2] or ''}]")
        elif word[0] in "\"'`" and (before in ("=~", "!~") or calls[-1] == ("label_replace", 4)):
            written.append(f"{word[0]}(?s){word[1:]}")
        else:
            written.append(_OLD_NAMES.get(word, word))
    return joined(written)


def knows(root: Expr) -> bool:
    """It refuses the rest of what it lacks, but takes this one for native histograms alone."""
    return all(getattr(expr.operator, "name", "") != "histogram_fraction" for expr in walk(root))


def off_far_edges(samples: Samples, edges: set[int]) -> Samples:
    """Without the samples at those times."""
    kept = ~np.isin(samples.times, list(edges))
    rows = np.repeat(np.arange(len(samples.labels)), samples.counts)[kept]
    columns = samples.times[kept], samples.values[kept], samples.stale[kept]
    return Samples.gather(samples.labels, rows, *columns)


def far_edges(root: Read, enclosure: Enclosure) -> Iterator[int]:
    """Of the ranges that cannot be shortened."""
    for read in postorder([root], below):
        if getattr(read.result.operator, "name", "") in _EXTRAPOLATING:
            yield from _far_edges(read, enclosure)


def difference(question: Question) -> str | None:
    """One that occurs in this evaluation, if any does."""
    enclosure = question.enclosure()
    for read in postorder([Read(question.query.expr, question.query.schedule.demand)], below):
        try:
            with np.errstate(all="ignore"):
                found = _at(read, enclosure)
        except (UndecidableError, EvaluationError):
            continue
        if found:
            return f"Prometheus 2 {found}"
    return None


def _at(read: Read, enclosure: Enclosure) -> str | None:
    operator = read.result.operator
    name = operator.name if isinstance(operator, op.Call) else ""
    match operator, [enclosure.of(operand).centers for operand in below(read)]:
        case op.Function(), [Matrix() as windows] if name in _EXTRAPOLATING:
            starts = _far_edges(read, enclosure)
            stream = read.result.inputs[0].inputs[0].operator
            if isinstance(stream, op.Steps) and any(start % stream.step == 0 for start in starts):
                return "extrapolates from a subquery's step on the far edge"
            if name != "delta" and any(_starts_near_zero(*own) for own in _each(windows, starts)):
                return "extrapolates a counter to zero across a gap"
        case op.Function("predict_linear"), [Matrix() as windows, *_]:
            steps, range_ = enclosure.frame(read).times.tolist(), read.result.inputs[0].operator
            if steps[1:] and isinstance(range_, op.Range) and range_.window.at is not None:
                return "moves a window that has @ along with the steps of predict_linear"
            for now, times, _ in _each(windows, steps):
                if abs(now - times.mean()) > 10 * times.std():
                    return "loses digits in a line through samples that are far from the step"
        case op.Function(), [Vector() as seconds] if name in _DATES:
            if not (np.abs(seconds.values[seconds.present]) < 2**62).all():
                return "takes a date from a number that is no time"
        case op.Aggregate("stddev" | "stdvar"), [Vector() as vector]:
            if not np.isfinite(vector.values[vector.present]).all():
                return "gives a lone NaN or infinity a variance of 0"
        case op.Aggregate(_, _, (k, _)), [first, *_] if name in CHOICES:
            if k == -np.inf or (isinstance(first, Scalar) and first.values.min() == -np.inf):
                return "refuses a k of -Inf"
        case op.Binary("atan2"), operands:
            vectors = (operand for operand in operands if isinstance(operand, Vector))
            if any(value_of(labels, NAME_LABEL) for one in vectors for labels in one.labels):
                return "keeps the metric's name through atan2"
        case op.Binary() as binary, _ if binary.is_filter:
            try:
                enclosure.of(read)
            except EvaluationError as error:
                if "multiple matches" in str(error):
                    return "finds no ambiguity in a match that a comparison drops"
        case _:
            pass
    return None


def _far_edges(read: Read, enclosure: Enclosure) -> list[int]:
    range_ = read.result.inputs[0].operator
    assert isinstance(range_, op.Range)
    return [int(end) - range_.window.length for end in enclosure.frame(read).ends(range_.window)]


def _each(windows: Matrix, marks: Sequence[int]) -> Iterator[tuple[int, Ints, Floats]]:
    """The mark of each step, with the times and values of each series that has several there."""
    for step, mark in enumerate(marks):
        samples = windows.window(step).without_markers()
        for lo, hi in pairwise(samples.offsets):
            if hi - lo > 1:
                yield mark, samples.times[lo:hi], samples.values[lo:hi]


def _starts_near_zero(start: int, times: Ints, values: Floats) -> bool:
    """After a gap, version 3 goes back at most half an interval. Version 2 goes back to where the
    counter was zero, if that is within 1.1 intervals."""
    rise = values[-1] - values[0] + values[:-1][np.diff(values) < 0].sum()
    gap = (times[0] - start) * (len(times) - 1) / (times[-1] - times[0])
    return bool(gap >= 1.0999 and 0.4999 < (len(times) - 1) * values[0] / rise < 1.1001)

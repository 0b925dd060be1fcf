"""Functions that relabel, order, make or unmake series, and leave values as they are."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import prod

from planner.functions.definition import FunctionDefinition, Labels, Sign, Sorts, function
from planner.functions.kernels import OfEvaluation, Whole
from planner.functions.parameters import (
    LABEL,
    MATCHERS,
    NEW_LABEL,
    NUMBER,
    VECTOR,
    Argument,
    Arguments,
    string,
)
from planner.ir.contract import Carries
from planner.ir.expr import ValueType
from planner.ir.lazy import kernel
from planner.ir.shape import Shape

ABSENCE = Labels(
    keeps_name=False,
    key=None,
    shape=lambda arguments, _: Shape(labels=dict.fromkeys(map(str, arguments[1::2]), 1.0)),
    writes=lambda arguments: arguments[1::2],
    absence=True,
)
"""The front end ends the arguments with the names and the values of the result's labels."""

_REPLACEMENT = string("replacement", "$1", "a", "", "${1}x", "$1x", "$2$$", "${first}-$0")
_REGEX = string("regex", "(.*)", "a", "(a)|b", "(?P<first>.)(.*)", "", ".+")


def _relabelled(shape: Shape, label: Argument, sources: Arguments) -> Shape:
    distinct = min(shape.series, prod((shape.distinct(str(name)) for name in sources), start=1.0))
    return replace(shape, labels={**shape.labels, str(label): distinct})


def _replaced(arguments: Arguments, vectors: Sequence[Shape]) -> Shape:
    _, target, replacement, source, _ = arguments
    return _relabelled(vectors[0], target, (source,) if "$" in str(replacement) else ())


def _enriched(_: Arguments, vectors: Sequence[Shape]) -> Shape:
    return replace(vectors[0], other_labels=max(vector.other_labels for vector in vectors))


def _sort(name: str, doc: str, *, by_label: bool, descending: bool) -> FunctionDefinition:
    compute = kernel("label_functions", "sort_by_label" if by_label else "sort_by_value")
    return function(
        name,
        doc,
        [VECTOR, LABEL] if by_label else [VECTOR],
        Whole(partial(compute, descending=descending)),
        Sign.LIKE_ALL,
        variadic=None if by_label else 0,
        labels=Labels(keeps_name=True, key=None, reads=lambda arguments: arguments[1:]),
        sorts=Sorts.SERIES,
        carries=Carries.ANY if by_label else Carries.NOTHING,
    )


DEFINITIONS = (
    function(
        "label_replace",
        "the series, with `target` set where `label` matches",
        [VECTOR, NEW_LABEL, _REPLACEMENT, LABEL, _REGEX],
        Whole(kernel("label_functions", "label_replace")),
        Sign.LIKE_ALL,
        labels=Labels(
            keeps_name=True,
            key=None,
            shape=_replaced,
            reads=lambda arguments: arguments[3:4] if arguments[4] else (),
            writes=lambda arguments: arguments[1:2],
        ),
        carries=Carries.ANY,
        linear=True,
    ),
    function(
        "label_join",
        "the series, with `target` set to those labels joined",
        [VECTOR, NEW_LABEL, string("separator", "-", ""), LABEL],
        Whole(kernel("label_functions", "label_join")),
        Sign.LIKE_ALL,
        variadic=None,
        labels=Labels(
            keeps_name=True,
            key=None,
            shape=lambda arguments, vectors: _relabelled(vectors[0], arguments[1], arguments[3:]),
            reads=lambda arguments: arguments[3:],
            writes=lambda arguments: arguments[1:2],
        ),
        carries=Carries.ANY,
        linear=True,
    ),
    function(
        "info",
        "the series, with the labels of the info series of their `instance` and `job`",
        [VECTOR, MATCHERS],
        Whole(kernel("info", "info")),
        Sign.ANY,
        variadic=1,
        labels=Labels(
            keeps_name=True,
            key=None,
            shape=_enriched,
            reads=lambda _: ("instance", "job"),
            writes=None,
        ),
        lowered=True,
    ),
    _sort("sort", "the series by rising value", by_label=False, descending=False),
    _sort("sort_desc", "the series by falling value", by_label=False, descending=True),
    _sort("sort_by_label", "the series by those labels", by_label=True, descending=False),
    _sort("sort_by_label_desc", "the same in reverse", by_label=True, descending=True),
    function(
        "absent",
        "1 if there is no series",
        [VECTOR],
        Whole(kernel("instant", "absent")),
        Sign.NON_NEGATIVE,
        labels=ABSENCE,
        lowered=True,
    ),
    function(
        "scalar",
        "the value of the only series, or else NaN",
        [VECTOR],
        Whole(kernel("instant", "to_scalar")),
        Sign.LIKE_ALL,
        returns=ValueType.SCALAR,
        carries=Carries.ANY,
    ),
    function(
        "vector",
        "one series with no labels",
        [NUMBER],
        OfEvaluation(lambda _, number: number),
        Sign.LIKE_ALL,
        carries=Carries.ANY,
    ),
)

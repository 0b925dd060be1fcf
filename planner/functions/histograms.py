"""Functions of histograms."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from planner.functions.definition import FunctionDefinition, Labels, Language, Sign, function
from planner.functions.kernels import Whole
from planner.functions.parameters import BUCKETS, NEW_LABEL, PHI, VECTOR, Arguments, number
from planner.ir.lazy import kernel
from planner.ir.selection import HISTOGRAM_KEY, Grouping
from planner.ir.shape import Shape

VMRANGE = "vmrange"
LE_BUCKETS = "le_buckets"
_VMRANGE_KEY = Grouping(("le", VMRANGE), without=True)
"""What the buckets of one histogram have in common, on both sides of `le_buckets`."""

_PER_HISTOGRAM = Labels(
    keeps_name=False,
    key=HISTOGRAM_KEY,
    shape=lambda _, vectors: vectors[0].grouped(HISTOGRAM_KEY),
    reads=lambda _: ("le",),
)
_kernel = partial(kernel, "histograms")


def _per_quantile(arguments: Arguments, vectors: Sequence[Shape]) -> Shape:
    _, label, *quantiles = arguments
    return vectors[0].grouped(HISTOGRAM_KEY).with_label(str(label), len(quantiles))


def _classic(_: Arguments, vectors: Sequence[Shape]) -> Shape:
    """Ranges are taken to adjoin, so only the lowest start and +Inf add a bucket."""
    (buckets,) = vectors
    if buckets.labels.get(VMRANGE, 0) <= 1:
        return buckets
    return buckets.grouped(_VMRANGE_KEY).with_label("le", buckets.distinct(VMRANGE) + 2)


def _native(name: str) -> FunctionDefinition:
    doc = "nothing, since it reads native histograms"
    return function(name, doc, [VECTOR], Whole(kernel("instant", "nothing")), Sign.ANY)


DEFINITIONS = (
    function(
        "histogram_quantile",
        "the φ-quantile of each classic histogram",
        [PHI, BUCKETS],
        Whole(_kernel("histogram_quantile")),
        Sign.ANY,
        labels=_PER_HISTOGRAM,
    ),
    function(
        "histogram_quantiles",
        "several of them, told apart by `target`",
        [BUCKETS, NEW_LABEL, PHI, PHI],
        Whole(_kernel("histogram_quantiles")),
        Sign.ANY,
        variadic=9,
        labels=replace(
            _PER_HISTOGRAM, key=None, shape=_per_quantile, writes=lambda arguments: arguments[1:2]
        ),
    ),
    function(
        "histogram_fraction",
        "the share of observations between two bounds",
        [number("lower", 0.0, 0.1), number("upper", 1.0, 0.25), BUCKETS],
        Whole(_kernel("histogram_fraction")),
        Sign.ANY,
        labels=_PER_HISTOGRAM,
    ),
    function(
        LE_BUCKETS,
        "buckets labelled `vmrange`, as classic ones",
        [VECTOR],
        Whole(kernel("vmrange", "le_buckets")),
        Sign.LIKE_ALL,
        labels=Labels(keeps_name=True, key=_VMRANGE_KEY, shape=_classic, writes=lambda _: ("le",)),
        language=Language.NONE,
    ),
    *(_native(f"histogram_{part}") for part in ("count", "sum", "avg", "stddev", "stdvar")),
)

"""Whether two answers to a range query agree."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from planner.ir.selection import quote
from planner.ir.time import SECOND

Labels = tuple[tuple[str, str], ...]
Points = Mapping[tuple[Labels, int], float]


@dataclass(frozen=True, slots=True)
class Tolerance:
    relative: float
    neighbours: tuple[int, ...] = ()
    """The steps beside a point whose values it may also take, or lie between."""
    outliers: float = 0.0
    """The share of the points that may be outside that."""
    fades: bool = False
    """Whether a series may be nearer to zero at the steps on which it begins and ends."""


EXACT = Tolerance(1e-9)
"""For the same samples, summed in another order."""
RECORDED = Tolerance(0.01, neighbours=(-1,))
"""A rule runs before the scrapes that are under way have been stored."""
AVERAGED = Tolerance(0.1, neighbours=(-1, 1), outliers=0.05, fades=True)
"""For the mean of recorded rates, whose windows end elsewhere than a wide rate's."""


def difference(
    original: Points, rewritten: Points, steps: range, tolerance: Tolerance, *, ranked: bool
) -> str | None:
    """With `ranked`, values are compared in order whatever their series, since ties go any way."""
    if ranked:
        original, rewritten = _by_rank(original), _by_rank(rewritten)
    step = steps.step
    offsets = [0, *(step * neighbour for neighbour in tolerance.neighbours)]

    def expected(labels: Labels, time: int) -> list[float | None]:
        values = {time + offset: original.get((labels, time + offset)) for offset in offsets}
        ends = any(value is None and at in steps for at, value in values.items())
        fading = tolerance.fades and ends and set(values.values()) != {None}
        return [*values.values(), *([0.0] if fading else [])]

    points = sorted(original.keys() | rewritten.keys(), key=lambda point: point[::-1])
    wrong = [p for p in points if not _admits(expected(*p), rewritten.get(p), tolerance.relative)]
    # An outlier is a step on which something happened. A series that is all wrong is no outlier.
    right = {labels for labels, _ in (original.keys() & rewritten.keys()) - set(wrong)}
    lost = [point for point in wrong if point[0] not in right and _lasts(point, step, original)]
    if len(wrong) <= tolerance.outliers * len(points) and not lost:
        return None
    labels, time = first = (lost or wrong)[0]
    when = datetime.fromtimestamp(time / SECOND, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    series = ", ".join(f"{name}={quote(value)}" for name, value in labels)
    return (
        f"{len(wrong):,} of {len(points):,} points differ. At {when}, {{{series}}} is "
        f"{_shown(original.get(first))} as written and {_shown(rewritten.get(first))} as rewritten"
    )


def _admits(expected: Sequence[float | None], found: float | None, relative: float) -> bool:
    if found is None:
        return None in expected
    values = [value for value in expected if value is not None]
    if math.isnan(found):
        return any(map(math.isnan, values))
    finite = [value for value in values if math.isfinite(value)]
    if not (finite and math.isfinite(found)):
        return found in values
    # A difference of nearly equal sums is mostly rounding.
    slack = relative * max(map(abs, finite)) + 1e-12
    return min(finite) - slack <= found <= max(finite) + slack


def _lasts(point: tuple[Labels, int], step: int, original: Points) -> bool:
    labels, time = point
    return all((labels, time + offset * step) in original for offset in range(3))


def _by_rank(points: Points) -> Points:
    by_time: dict[int, list[float]] = defaultdict(list)
    for (_, time), value in points.items():
        by_time[time].append(value)
    return {
        ((("rank", str(rank)),), time): value
        for time, values in by_time.items()
        for rank, value in enumerate(_descending(values), 1)
    }


def _descending(values: Iterable[float]) -> list[float]:
    return sorted(values, key=lambda value: (math.isnan(value), -value))


def _shown(value: float | None) -> str:
    return "absent" if value is None else f"{value:.6g}"

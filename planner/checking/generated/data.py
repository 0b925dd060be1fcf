"""Fits the wanted series into a budget of samples, and draws them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from planner.arrays import Bools, Floats, Ints, offsets_of
from planner.checking.generated import drawing
from planner.checking.generated.columns import wanted_tables
from planner.checking.generated.drawing import Piece
from planner.checking.generated.period import Reach, reach
from planner.checking.generated.rows import draw_rows
from planner.checking.generated.series import SeriesSpec, wanted_series
from planner.data.tables.loading import make_tables
from planner.ir.selection import Selection
from planner.ir.time import format_duration
from planner.ir.workload import Workload
from planner.runtime.labels import Labels, selects, updated
from planner.runtime.recording.order import RuleOrder
from planner.runtime.samples import Samples
from planner.runtime.tables.database import Database

BUDGET = 500_000
_SAMPLES_PER_ROW = 10
"""What a row of a table takes of the budget."""
_NEEDED_ROUNDS = 3
_FEWEST_POINTS = 32
"""For each stretch that is read. A workload that cannot have even these goes over the budget."""


@dataclass(frozen=True, slots=True)
class Generated:
    samples: Samples
    tables: Database | None
    note: str
    """One sentence: that the data is generated, its seed, and how it was scaled down."""


def generate(
    workload: Workload,
    start: int,
    end: int,
    seed: int = 0,
    *,
    budget: int = BUDGET,
    portable: bool = False,
) -> Generated:
    """Data for a run from `start` to `end`, of about `budget` samples at most.

    `portable` data means the same to Prometheus 2 and 3: it has no staleness marker, no sample on
    a whole second, no counter that is near zero after a gap, and no two gauges that tie.
    """
    metrics, reaches = wanted_series(workload, seed), reach(workload, start, end)
    order = RuleOrder(workload)
    for name, metric in list(metrics.items()):
        if all(selection.metric and order.writers(selection) for selection in metric.selections):
            del metrics[name]  # The run's own rules write it.
    random = np.random.default_rng(seed)
    series: list[tuple[Labels, Ints, Floats, Bools]] = []
    thinned = 0
    for metric in metrics.values():
        own = {selection: reaches[selection] for selection in metric.selections}
        stretches = {stretch for each in own.values() for stretch in each.whole}
        interval = min(source.sample_interval for source in metric.sources)
        label_sets, layout = _fit(metric, stretches, interval, budget // len(metrics))
        thinned = max([thinned, *(each.interval for each in layout if each.interval > interval)])
        series += _draw(random, metric, label_sets, layout, own, portable)

    samples = Samples(
        tuple(each[0] for each in series),
        offsets_of(np.array([len(each[1]) for each in series], dtype=np.int64)),
        np.concatenate([np.empty(0, dtype=np.int64), *(each[1] for each in series)]),
        np.concatenate([np.empty(0), *(each[2] for each in series)]),
        np.concatenate([np.empty(0, dtype=bool), *(each[3] for each in series)]),
    )
    declared = sum(source.series for metric in metrics.values() for source in metric.sources)
    sparse = f", and up to {format_duration(thinned)} between samples" if thinned else ""
    tables = _tables(workload, reaches, Random(seed), budget // _SAMPLES_PER_ROW)
    made = [f"{count:,} rows of {name}" for name, count in tables.sizes.items()] if tables else []
    if metrics or not made:
        made.append(
            f"{len(samples.times):,} samples for a budget of {budget:,}, with {len(series):,} "
            f"series in place of {declared:,.0f}{sparse}"
        )
    return Generated(samples, tables, f"The data is generated with seed {seed}: {'; '.join(made)}.")


def _tables(
    workload: Workload, reaches: Mapping[Selection, Reach], random: Random, count: int
) -> Database | None:
    if not (wanted := wanted_tables(workload)):
        return None
    rows = {
        name: [*draw_rows(random, own, [reaches[e] for e in own.selections], count // len(wanted))]
        for name, own in wanted.items()
    }
    return make_tables({name: own.table for name, own in wanted.items()}, rows)


def _fit(
    metric: SeriesSpec, stretches: Collection[tuple[int, int]], interval: int, budget: int
) -> tuple[list[Labels], list[Piece]]:
    """Fewer series first, down to those that the selectors need. Then sparser samples."""
    wanted = list(dict.fromkeys(labels for turn in metric.rounds for labels in turn))
    needed = len({labels for turn in metric.rounds[:_NEEDED_ROUNDS] for labels in turn})
    buckets = len(metric.bounds) or 1
    most = max(budget, _FEWEST_POINTS)
    while True:
        layout = drawing.pieces(stretches, interval, most)
        room = budget // (buckets * max(1, sum(each.points for each in layout)))
        if room >= needed or most == _FEWEST_POINTS:
            declared = int(sum(source.series for source in metric.sources)) // buckets
            return wanted[: max(needed, min(room, declared))], layout
        most = max(_FEWEST_POINTS, most * 3 // 4)


def _draw(
    random: np.random.Generator,
    metric: SeriesSpec,
    label_sets: Sequence[Labels],
    layout: Sequence[Piece],
    reaches: Mapping[Selection, Reach],
    portable: bool,
) -> Iterator[tuple[Labels, Ints, Floats, Bools]]:
    aimed = [stretch for each in reaches.values() for stretch in each.single]
    edges, buckets = np.unique(np.array(aimed, dtype=np.int64)), len(metric.bounds) or 1
    silences = [(selection, s) for selection, each in reaches.items() for s in each.silent]
    for kind, labels in enumerate(label_sets):
        named = [updated(labels, {"le": bound}) for bound in metric.bounds] or [labels]
        times, intervals = drawing.draw_times(random, layout, edges, portable)
        kept, stale = drawing.draw_outages(random, times, edges, kind)
        for selection, (after, until) in silences:
            if any(selects(selection, each) for each in named):
                kept &= (times <= after) | (times > until)
        if any(source.counter for source in metric.sources):
            rows = drawing.draw_counter(random, intervals, kept, buckets, portable)
        else:
            non_negative = any(source.non_negative for source in metric.sources)
            rows = drawing.draw_gauge(random, len(times), buckets, non_negative, portable)
        if kept.any():
            for each, row in zip(named, rows, strict=True):
                yield each, times[kept], row[kept], stale[kept] & (not portable)

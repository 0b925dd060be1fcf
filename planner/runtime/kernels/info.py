"""`info`: labels from the info series that have the same `instance` and `job`."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from planner.ir.selection import NAME_LABEL, Grouping, Matcher, MatchOp
from planner.runtime.errors import EvaluationError
from planner.runtime.kernels.relabel import relabel, split
from planner.runtime.labels import Labels, format_labels, group_of, passes, updated, value_of
from planner.runtime.series_index import mapped, numbered
from planner.runtime.values import Vector

_IDENTITY = Grouping(("instance", "job"))
_METRIC_AND_IDENTITY = Grouping((NAME_LABEL, *_IDENTITY.labels))


def info(vector: Vector, infos: Vector, *triples: str) -> Vector:
    """The values of `infos` are their samples' times.

    `triples` are the label, operator and value of each matcher that selected them.
    """
    infos = _newest(infos)
    matchers = [
        Matcher(label, MatchOp(test), value)
        for label, test, value in zip(triples[::3], triples[1::3], triples[2::3], strict=True)
    ]
    on_name = [matcher for matcher in matchers if matcher.label == NAME_LABEL]
    on_data = [matcher for matcher in matchers if matcher.label != NAME_LABEL]
    wanted = {matcher.label for matcher in on_data}
    by_identity = defaultdict(list)
    for row, labels in enumerate(infos.labels):
        by_identity[group_of(labels, _IDENTITY)].append(row)

    # A variant is a set of info series that are present together.
    variants: list[list[Labels]] = [[]]
    variant = np.zeros(vector.present.shape, dtype=np.int64)
    is_info = np.array([passes(labels, on_name) for labels in vector.labels], dtype=bool)
    found = {}
    for identity, rows in by_identity.items():
        patterns, pattern = np.unique(infos.present[rows].T, axis=0, return_inverse=True)
        found[identity] = np.where(patterns[pattern].any(axis=1), pattern + len(variants), 0)
        variants += [[infos.labels[row] for row in np.compress(marks, rows)] for marks in patterns]
    for row, labels in enumerate(vector.labels):
        if not is_info[row] and (identity := group_of(labels, _IDENTITY)):
            variant[row] = found.get(identity, 0)

    kept = vector.present & ((variant > 0) | is_info[:, None] | passes((), on_data))
    enriched = split(
        Vector(vector.times, vector.labels, vector.values, kept),
        variant,
        lambda own, index: _enrich(own, variants[index], wanted),
    )
    return relabel(enriched, enriched.labels)


def _newest(infos: Vector) -> Vector:
    """Of one metric's series for one target, those with the newest sample at each step."""
    keys, key = numbered(mapped(infos.labels, group_of, _METRIC_AND_IDENTITY))
    newest = np.full((len(keys), len(infos.times)), -np.inf)
    np.maximum.at(newest, key, np.where(infos.present, infos.values, -np.inf))
    return infos.where(infos.values == newest[key])


def _enrich(labels: Labels, infos: Sequence[Labels], wanted: set[str]) -> Labels:
    if len({value_of(series, NAME_LABEL) for series in infos}) < len(infos):
        listed = ", ".join(sorted(map(format_labels, infos)))
        raise EvaluationError(f"found duplicate series for info metric: {listed}")
    added: dict[str, str] = {}
    for name, value in (pair for series in infos for pair in series):
        skipped = name == NAME_LABEL or value_of(labels, name) or (wanted and name not in wanted)
        if not skipped and added.setdefault(name, value) != value:
            raise EvaluationError(f"conflicting label: {name}")
    return updated(labels, added)

"""From a recording rule's answers to the samples that Prometheus would store."""

from dataclasses import replace

import numpy as np

from planner.ir.workload import Recording
from planner.runtime.answer import Answer
from planner.runtime.errors import EvaluationError
from planner.runtime.kernels.instant import to_vector
from planner.runtime.kernels.relabel import relabel
from planner.runtime.labels import Labels, updated
from planner.runtime.recording.order import fixed_labels
from planner.runtime.samples import Samples
from planner.runtime.series_index import mapped
from planner.runtime.values import Scalar, Vector

_CLASH = "vector contains metrics with the same labelset after applying rule labels"


class RuleWriter:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._fixed = tuple(fixed_labels(recording).items())
        self._last: tuple[Labels, ...] = ()
        """The series of the last evaluation that did not fail."""

    def write(self, answer: Answer) -> tuple[Answer, Samples]:
        """The answer, or its error if it cannot be stored, and what is stored.

        That is a sample of each series, and a staleness marker for each that has just gone. An
        evaluation that fails stores neither.
        """
        result = to_vector(answer.result) if isinstance(answer.result, Scalar) else answer.result
        if not isinstance(result, Vector):
            return answer, Samples.empty()
        try:
            vector = self._labelled(result)
        except EvaluationError as error:
            return replace(answer, result=error), Samples.empty()
        labels, gone = vector.labels, tuple[Labels, ...]()
        if labels is not self._last:
            gone = tuple(sorted(set(self._last).difference(labels)))
        self._last, count = labels, len(labels) + len(gone)
        return answer, Samples(
            labels + gone if gone else labels,
            np.arange(count + 1),
            np.full(count, answer.time - self._recording.offset),
            np.concatenate([vector.values[:, 0], np.full(len(gone), np.nan)]),
            np.arange(count) >= len(labels),
        )

    def _labelled(self, vector: Vector) -> Vector:
        vector = relabel(vector, mapped(vector.labels, _with, self._fixed), _CLASH)
        if 0 < (limit := self._recording.limit) < len(vector.labels):
            raise EvaluationError(f"exceeded limit of {limit} with {len(vector.labels)} series")
        return vector


def _with(labels: Labels, fixed: Labels) -> Labels:
    return updated(labels, dict(fixed))

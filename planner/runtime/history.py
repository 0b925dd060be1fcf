"""The raw samples that a scan may still read."""

import numpy as np

from planner.errors import InvariantError
from planner.ir.selection import Selection
from planner.runtime.chunks import Chunks
from planner.runtime.labels import Labels, selects
from planner.runtime.samples import Samples
from planner.runtime.series_index import SeriesIndex, renewed, subset

_CHUNK_SAMPLES = 64
"""For each series."""


class History:
    """The stretches of one selection that have been fed, less what has been forgotten."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._chunks = Chunks(Samples.empty(), _CHUNK_SAMPLES)
        self._offered: tuple[Labels, ...] = ()
        self._chosen = np.zeros(0, dtype=bool)
        self._series_index = SeriesIndex()
        """The last stretch's series, which of them are selected, and those."""
        self._forgotten: int | None = None
        self.series = 0
        """How many series the last stretch had."""
        self._recorded: list[History] = []

    def recorded(self) -> "History":
        """A history for what one more rule writes. It hides the data, and later rules' samples."""
        self._recorded.append(History(self._selection))
        return self._recorded[-1]

    def append(self, stretch: Samples) -> None:
        if stretch.labels is not self._offered:
            known = dict(zip(self._offered, self._chosen.tolist(), strict=True))
            chosen = [
                known[e] if e in known else selects(self._selection, e) for e in stretch.labels
            ]
            self._offered, self._chosen = stretch.labels, np.array(chosen, dtype=bool)
            self._series_index = renewed(self._series_index, subset(stretch.labels, self._chosen))
        self.take(stretch.only(self._chosen, self._series_index))

    def take(self, part: Samples) -> None:
        """A stretch that has only this selection's series."""
        self.series = len(part.labels)
        if len(part.times):
            self._chunks.append(part)
        if self._forgotten is not None:
            self._chunks.drop(self._forgotten)

    def forget(self, until: int) -> None:
        """Drop the samples up to `until`, those that are yet to come included."""
        if self._forgotten is None or until > self._forgotten:
            self._forgotten = until
            self._chunks.drop(until)
            for history in self._recorded:
                history.forget(until)

    def read(self, after: int, until: int) -> Samples:
        if self._forgotten is not None and after < self._forgotten:
            raise InvariantError("runtime", f"{self._selection} is read after it was dropped")
        data = self._chunks.read(after, until)
        if not self._recorded:
            return data
        return Samples.overlay([*(rule.read(after, until) for rule in self._recorded), data])

    @property
    def nbytes(self) -> int:
        return self._chunks.nbytes + sum(history.nbytes for history in self._recorded)

"""The binomial test of a guarantee that may fail."""

from dataclasses import dataclass, field

from planner.runtime.labels import Labels


@dataclass(frozen=True, slots=True)
class Source:
    """What an estimate's luck depends on: the sketches of `series` in (after, until]."""

    series: Labels
    after: int
    until: int


@dataclass(slots=True)
class Trials:
    """The estimates that are independent trials: no two of one series share a sample.

    Windows that overlap merge the same panes, and a kept step is one estimate read many times.
    """

    count: int = 0
    failed: int = 0
    _used: dict[Labels, int] = field(default_factory=dict)

    def add(self, source: Source, failed: bool) -> None:
        if source.after >= self._used.get(source.series, source.after):
            self._used[source.series] = source.until
            self.count += 1
            self.failed += failed

    def chance(self, failure_probability: float) -> float:
        """Of so many failures or more, if the guarantee holds."""
        if not self.failed:
            return 1.0
        from scipy.special import bdtrc

        return float(bdtrc(self.failed - 1, self.count, failure_probability))

"""Recorded metrics: each rule that writes one is a source, shaped like the rule's result."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from planner.analysis.selections import selections_in
from planner.cardinality import Estimator, Shape
from planner.cardinality.static_labels import StaticLabelIndex
from planner.importers.notes import Notes
from planner.ir.expr import postorder
from planner.ir.facts import Facts, Source
from planner.ir.workload import Query, Recording


@dataclass(frozen=True, slots=True, eq=False)
class Writer:
    query: Query
    datasource: str
    recording: Recording

    @property
    def interval(self) -> int:
        assert self.query.schedule.every is not None
        return self.query.schedule.every


class Recorded:
    """The recording rules of a workload, by what they write."""

    def __init__(self, writers: Sequence[Writer]) -> None:
        self._writers = sorted(writers, key=lambda writer: writer.query.id)
        self._by_metric: dict[tuple[str, str], list[Writer]] = defaultdict(list)
        for writer in self._writers:
            self._by_metric[writer.datasource, writer.recording.metric].append(writer)
        self._indexes = {
            key: StaticLabelIndex([writer.recording.labels for writer in writers])
            for key, writers in self._by_metric.items()
        }

    def _key(self, datasource: str, metric: str) -> tuple[str, str]:
        """A rule file names no datasource, so its rules may be those of any that has none."""
        return (datasource, metric) if (datasource, metric) in self._indexes else ("", metric)

    def writes(self, datasource: str, metric: str) -> Sequence[Writer]:
        return self._by_metric.get(self._key(datasource, metric), ())

    def _feeding(self, reader: Writer) -> dict[tuple[str, str], list[Writer]]:
        """For each recorded metric that a rule reads, the rules whose labels it may select."""
        found: dict[tuple[str, str], set[int]] = {}
        for selection in selections_in(reader.query.expr):
            key = (selection.datasource, selection.metric or "")
            if index := self._indexes.get(self._key(*key)):
                found.setdefault(key, set()).update(index.admitted(selection))
        return {key: [self.writes(*key)[i] for i in sorted(at)] for key, at in found.items()}

    def sources(self, scraped: Facts, notes: Notes) -> Mapping[Writer, Source]:
        """Each rule's output, worked out after those of the rules that it reads."""
        feeding = {writer: self._feeding(writer) for writer in self._writers}
        read = {
            reader: [writer for writers in inputs.values() for writer in writers]
            for reader, inputs in feeding.items()
        }
        sources: dict[Writer, Source] = {}
        cycles = []
        for members in _inputs_first(read):
            writer = members[0]
            if len(members) > 1 or writer in read[writer]:
                source = scraped.default
                cycles.append(", ".join(sorted({member.recording.metric for member in members})))
            else:
                source = _source_of(_shape(writer, feeding[writer], sources, scraped))
            sources.update({member: self._labelled(member, source) for member in members})
        notes.warnings += [
            f"the rules that write {names} read their own output, so it gets the default facts"
            for names in sorted(cycles)
        ]
        return sources

    def _labelled(self, writer: Writer, source: Source) -> Source:
        """Add the rule's labels. Where it surely lacks one that its siblings set, say so."""
        lacking = {
            label: ""
            for label in self._indexes[writer.datasource, writer.recording.metric].labels
            if source.other_labels == 1 and label not in source.labels
        }
        static = {**lacking, **writer.recording.labels}
        labels = {label: count for label, count in source.labels.items() if label not in static}
        return replace(source, sample_interval=writer.interval, labels=labels, static_labels=static)


def _inputs_first(read: Mapping[Writer, Sequence[Writer]]) -> Iterator[list[Writer]]:
    """Rules that read each other in a cycle come together. This is Kosaraju's algorithm, since
    loading networkx takes as long as reading a hundred rules."""
    readers = defaultdict(list)
    for reader, writers in read.items():
        for writer in writers:
            readers[writer].append(reader)
    done: set[Writer] = set()
    for writer in reversed(list(postorder(read, readers.__getitem__))):
        if members := list(postorder([writer], read.__getitem__, done)):
            done.update(members)
            yield members


def _shape(
    writer: Writer,
    feeding: Mapping[tuple[str, str], Sequence[Writer]],
    sources: Mapping[Writer, Source],
    scraped: Facts,
) -> Shape:
    read = {
        (selection.datasource, selection.metric or "")
        for selection in selections_in(writer.query.expr)
    }
    metrics = {key: scraped.metrics[key] for key in read if key in scraped.metrics}
    for key, writers in feeding.items():
        metrics[key] = tuple(sources[each] for each in writers) or (_source_of(Shape()),)
    return Estimator(replace(scraped, metrics=metrics)).shape(writer.query.expr)


def _source_of(shape: Shape) -> Source:
    return Source(
        series=shape.series,
        non_negative=shape.non_negative,
        labels={label: shape.distinct(label) for label in shape.labels},
        other_labels=shape.other_labels,
    )

"""Exported files, with their rules evaluated, keep to all that docs/export.md guarantees."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from fuzz.files.exporting import Exported, exported, recording_rules
from fuzz.files.grafana import interpolated
from fuzz.files.meant import Meant, Repository, on_disk
from fuzz.files.queries import COUNTERS, GAUGES
from fuzz.files.ruler import ABSENT, Graph, Rule, Ruler, Times, difference, evaluated
from fuzz.files.saving import BOM, documents_in, leaves
from fuzz.files.scraped import END, EVENTS, WAVE, WAVES, scraped
from fuzz.relations.complaints import Complaint, first_complaint
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Trial
from planner.errors import InputError
from planner.ir.time import DAY, MINUTE
from planner.runtime.samples import Samples

if TYPE_CHECKING:
    from planner.backends.prometheus.export.limits import Limits

_START = 20_000 * DAY
_VIEWS = ({"job": ".*"}, {"job": "a"}, {"job": "(a|c)"})
_OTHER_VALUES = {"window": "7m", "label": "instance", "factor": "3", "note": "z", "__range": "13m"}
"""No dashboard is saved with these, so a variable that was lost shows."""
_EXACT, _ROUGH = 1e-7, 0.25


def _check(trial: Trial) -> Outcome | None:
    from planner.backends.prometheus.export.limits import Limits

    repository, choose = Repository.from_json(trial.case.extra), trial.chooser()
    generous = Limits(10**9, "0")
    limits = choose((generous, generous, generous, Limits(), Limits(8, "0"), Limits(10**9, "3%")))
    with on_disk({f"in/{name}": text for name, text in repository.files.items()}) as folder:
        export = exported(folder / "in", repository.given, limits, folder / "out")
        comparison = _Comparison(repository, export, choose(_VIEWS[1:]))
        outcome = first_complaint(comparison.complaints())
        if not outcome.reason and limits in (generous, Limits()):
            outcome = first_complaint(
                (
                    "an export misses a saving, or takes one it may not",
                    f"{query.written} becomes {text}.",
                )
                for query, text in zip(repository.queries, comparison.texts, strict=True)
                if query.reads not in text or (query.shuns and query.shuns in text)
            )
        if not outcome.reason:
            outcome = first_complaint(_overwritten(export, folder, choose(range(6))))
        if not outcome.reason and limits is generous and choose((False, True)):
            outcome = first_complaint(_again(repository, export, limits, folder))
    if (series := sum(rule.series for rule in export.choice.rewriting.rules)) > limits.max_series:
        detail = f"The new rules have {series} series, and may have {limits.max_series}."
        outcome = first_complaint([("--max-series is exceeded", detail)])
    return replace(outcome, compared=comparison.compared, nonempty=comparison.nonempty)


def _overwritten(export: Exported, folder: Path, change: int) -> Iterator[Complaint]:
    """An export takes the place of an earlier one, and of nothing that anyone else wrote."""

    def contents() -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    out = folder / "out"
    written = sorted(path for path in out.rglob("*") if path.is_file())
    match change:
        case 1 | 2:
            edited = written[1 - change]
            edited.write_bytes(edited.read_bytes() + b"\n# Mine\n")
        case 3:
            (out / "notes.txt").write_bytes(b"Mine")
        case 4:
            out = folder / "in"
        case 5:
            out = written[0]
        case _:
            pass
    before, refused = contents(), False
    try:
        export.write(out)
    except InputError:
        refused = True
    if contents() != before or refused != bool(change):
        yield "an export overwrites the wrong files", f"Change {change}; refused: {refused}."


def _again(
    repository: Repository, first: Exported, limits: Limits, folder: Path
) -> Iterator[Complaint]:
    """After switching over. The new rules then count as the user's own, on their datasource, so
    a query that is there and had no share in them may gain one."""
    if not first.choice.rewriting.rules or len(_datasources(repository)) > 1:
        return
    together = len({query.datasource for query in repository.queries if not query.skipped}) == 1
    names = (f"rules/recording-rules-{number}.yml" for number in range(len(first.rule_files)))
    for name, text in first.copies.items():
        (folder / "in" / name).write_bytes(text.encode())
    if any(query.reads for query in repository.queries):
        first.write(folder / "kept")
        with suppress(InputError):
            exported(folder / "in", repository.given, limits, folder / "kept")
            yield "an export overwrites rules that are read", "They are in no other file."
    for name, text in zip(names, first.rule_files.values(), strict=True):
        (folder / "in" / name).write_bytes(text.encode())
    second = exported(folder / "in", repository.given, limits, folder / "again")
    texts = (export.texts(repository.queries) for export in (first, second))
    for query, before, after in zip(repository.queries, *texts, strict=True):
        if query.place and before != after and (together or before != query.written):
            yield "an export of an export changes a query", f"{before} becomes {after}."


def _datasources(repository: Repository) -> set[str]:
    panels = (query for query in repository.queries if query.role == "panel" and not query.skipped)
    return {query.datasource for query in panels} - {""}


def _names(text: object) -> set[str]:
    return set(re.findall(r"[\w:]+", str(text)))


@dataclass
class _Comparison:
    repository: Repository
    export: Exported
    view: Mapping[str, str]
    """A choice of variables, which is compared besides "All"."""
    compared: int = 0
    nonempty: int = 0

    def complaints(self) -> Iterator[Complaint]:
        yield from self._files()
        protected = self._protected()
        for query, text in zip(self.repository.queries, self.texts, strict=True):
            if text == query.written:
                yield from self._unchanged(query)
            elif why := query.tied or protected.get(query.id) or query.skipped:
                yield "a query that must stay is rewritten", f"{query.id} becomes {text}: {why}."
            else:
                for reason, detail in self._rewritten(query, text):
                    yield reason, f"{query.written} becomes {text}, and {detail}."
        for rules in map(self.export.rules, self.export.rule_files):
            for rule in rules:
                if rule.record not in self.export.report:
                    yield "the report lacks a rule", f"It does not name {rule.record}."

    @cached_property
    def texts(self) -> list[str]:
        return self.export.texts(self.repository.queries)

    @cached_property
    def _ruler(self) -> Ruler:
        return Ruler(scraped(self.repository.scrapes, _START), _START, _START + END)

    def _files(self) -> Iterator[Complaint]:
        places = {(query.file, *query.place) for query in self.repository.queries}
        for name, copy in self.export.copies.items():
            original = self.repository.files[name]
            before, after = (
                [
                    (place, leaf if (name, *place) not in places else None)
                    for place, leaf in leaves(documents_in(name, text))
                ]
                for text in (original, copy)
            )
            same = documents_in(name, original) == documents_in(name, copy)
            if before != after or _layout(original) != _layout(copy) or (same and copy != original):
                yield "a copy differs outside its queries", f"{name} becomes:\n{copy}"

    def _protected(self) -> dict[str, str]:
        """Alerts, and the rules that they or unread text may read at any remove."""
        repository = self.repository
        queries, free = repository.queries, "rewrite_alerts" in repository.settings["deployment"]
        alerts = [q for q in queries if q.role == "alert" or q.alerts]
        found = {} if free else {query.id: "it is an alert" for query in alerts}
        read = _names([*(repository.files[name] for name in repository.unread)])
        read |= {query.also_reads for query in queries} - {""}
        for query in reversed(queries):
            if query.record in read:
                found[query.id] = "an alert or unread text reads it"
            if query.id in found or query.skipped:
                read |= _names(query.written)
        return found

    def _recorded(self, query: Meant, *, after: bool) -> list[tuple[Rule, Samples]]:
        """On the query's server. Rule files run on the only one that dashboards name, if any."""
        repository, export = self.repository, self.export
        texts = self.texts if after else [own.written for own in repository.queries]
        rules = recording_rules(repository, texts)
        one_server = len(_datasources(repository)) < 2
        home = next((own.datasource for own in repository.queries if own.record), "")
        if query.datasource != home and not (one_server and not home):
            rules = []
        for datasource in export.rule_files if after else ():
            if datasource == query.datasource or (one_server and not home):
                rules += export.rules(datasource)
        return self._ruler.recorded(rules)

    def _answer(
        self, query: Meant, text: str, values: Mapping[str, str], times: Times, *, after: bool
    ) -> Graph | None:
        text = interpolated(str(text), {**_OTHER_VALUES, **values})
        recorded = self._recorded(query, after=after)
        return evaluated(text, self._ruler.read_by(text, recorded), times, query.offset)

    def _unchanged(self, query: Meant) -> Iterator[Complaint]:
        """A selector with no name may take in new series, and a rule may have grown older."""
        nameless = re.search(r"(max|sum)\(\{", query.written)
        changed = {
            own.record
            for own, text in zip(self.repository.queries, self.texts, strict=True)
            if own.record and text != own.written
        }
        if query.role == "panel" and (older := changed & _names(query.written)):
            yield "a panel reads a rewritten rule", f"{query.id} reads {older}."
        if nameless and not query.skipped:
            times = Times(_START + END, 10 * MINUTE, MINUTE)
            before, after = (
                self._answer(query, query.written, {}, times, after=after)
                for after in (False, True)
            )
            if wrong := difference(before or {}, after or {}, _EXACT):
                yield "a query that is left alone changes", f"In {query.written}, {wrong}."

    def _rewritten(self, query: Meant, text: str) -> Iterator[Complaint]:
        rules = [rule for rule, _ in self._recorded(query, after=True)]
        clocks = {(r.interval, r.phase) for r in rules if r.record in _names(text)}
        if query.apart or query.offset or not clocks:
            yield "a query reads other data", "that is not on its server, or not at its time"
        allowed = query.every
        if query.role == "panel":
            step = query.step or min(query.zoom[0], query.every or DAY)
            read = _names(query.written)
            sampled = [rule.interval for rule in rules if rule.record in read]
            if not (sampled and read.isdisjoint((*COUNTERS, *GAUGES))):
                sampled += self.repository.scrapes.values()
            allowed = max(step, min(sampled))
        widens = re.search(r"__(rate_)?interval", query.written)
        compare = self._zoomed if widens else self._at_runs
        complaints = []
        for interval, phase in sorted(clocks):  # Several groups may write one name.
            complaints = [
                complaint
                for view in (_VIEWS[0], self.view)[: 2 if "job" in _variables(query) else 1]
                for complaint in compare(query, text, view, interval, phase)
            ]
            if allowed and interval > allowed:
                complaints.append(("a rule runs too seldom", f"its rule runs every {interval}ms"))
            if not complaints:
                return
        yield from complaints

    def _at_runs(
        self, query: Meant, text: str, view: Mapping[str, str], interval: int, phase: int
    ) -> Iterator[Complaint]:
        """At the times when the rules ran, and halfway to the next."""
        last = _START + END - 2 * MINUTE
        runs = Times(
            last - (last - phase) % interval, (END - EVENTS) // interval * interval, interval
        )
        wanted = self._answer(query, query.written, view, runs, after=False)
        fresh = re.search(r" and |node_info", text)  # A selector that gives only labels may be.
        for late, reason in ((0, "an answer differs"), (interval // 2, "an answer is of two ages")):
            if wanted is not None and not (late and fresh):
                times = replace(runs, last=runs.last + late)
                found = self._answer(query, text, view, times, after=True)
                yield from self._differences(reason, query, wanted, found, _EXACT)

    def _zoomed(
        self, query: Meant, text: str, view: Mapping[str, str], interval: int, phase: int
    ) -> Iterator[Complaint]:
        """At the saved step, at a far narrower and a far wider one, and over a brief series."""
        if re.search(rf"rate\((?!{'|'.join(COUNTERS)})[^\[]*\[\$\{{?__", query.written):
            return  # Only the counters rise so that a mean of rates is exactly the wide rate.
        wide, (step, rate_interval) = 2 * WAVE, query.zoom
        spanning = wide + min(self.repository.scrapes.values())  # Its samples span one wide step.
        alone = re.fullmatch(r"sum [^\[]*\[[^\[]*\]\)\)", query.written)
        zooms = [("zooming out skips samples", EVENTS - MINUTE, wide, spanning, _EXACT)]
        if alone:
            zooms.append(("a brief series is miscounted", END - MINUTE, wide, spanning, _ROUGH))
        if step <= 5 * MINUTE:
            zooms.append(("an answer differs", WAVES - MINUTE, step, rate_interval, _EXACT))
            zooms.append(("zooming in loses a series", WAVES - MINUTE, 7, rate_interval, _EXACT))
        for reason, end, step, window, tolerance in zooms:
            last = _START + end
            times = Times(last - (last - phase) % interval, 0, step)
            own = {**view, "__interval": f"{window}ms", "__rate_interval": f"{window}ms"}
            wanted = self._answer(query, query.written, own, times, after=False)
            own["__interval"] = f"{step}ms"
            if step == 7 and not re.search("memory_bytes|up|time\\(|minute|:.*:", query.written):
                times = replace(times, last=times.last + 100)
            if wanted is not None:
                found = self._answer(query, text, own, times, after=True)
                yield from self._differences(reason, query, wanted, found, tolerance)

    def _differences(
        self, reason: str, query: Meant, wanted: Graph, found: Graph | None, tolerance: float
    ) -> Iterator[Complaint]:
        self.compared += 1
        self.nonempty += any((values != ABSENT).any() for values in wanted.values())
        if found is None:
            yield "a rewritten query fails", "the original does not"
        elif wrong := difference(wanted, found, tolerance, ranked="topk(2" in query.written):
            yield reason, wrong


def _variables(query: Meant) -> Sequence[str]:
    return re.findall(r"(?:\$\{?|\[\[)(\w+)", query.written)


def _layout(text: str) -> tuple[object, ...]:
    """What an editor would show besides the values."""
    line_ends = set(re.findall(r"\r?\n", text))
    comments = re.findall(r"(?m)^\W?#.*", text)
    return text.startswith(BOM), line_ends, comments, text.endswith("\n")


EXPORT_AGREES = Relation(
    "export-agrees",
    "Exported files, with their rules evaluated, give the originals' answers.",
    _check,
    generators=("exports", "baited-exports"),
)

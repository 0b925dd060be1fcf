"""Files load as the queries that their author meant, wherever in a file each query stands."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from fuzz.files.meant import Meant, Repository, on_disk
from fuzz.files.queries import COUNTERS
from fuzz.files.saving import documents_in
from fuzz.relations.complaints import Complaint, first_complaint
from fuzz.relations.relation import Outcome, Relation
from fuzz.relations.trial import Trial
from planner.analysis.selections import map_selections, selections_in
from planner.documents.summary import summarize
from planner.errors import InputError
from planner.frontend.promql import lower
from planner.importers import load_workload
from planner.ir.schedule import ONCE
from planner.ir.selection import Parameter, Selection
from planner.ir.time import SECOND
from planner.ir.workload import Query, SkippedQuery, UnreadKind, Workload
from planner.optimizer.pipeline import Planner

_UNORDERED = ("groups", "rules", "targets", "items")


def _check(trial: Trial) -> Outcome:
    repository = Repository.from_json(trial.case.extra)
    return first_complaint(_complaints(repository, strict=trial.chooser()((False, False, True))))


def _complaints(repository: Repository, *, strict: bool) -> Iterator[Complaint]:
    with on_disk(repository.files) as folder:
        paths = [folder / path for path in repository.given]
        workload = load_workload(paths)
        yield from _queries(repository, workload, folder)
        yield from _facts(repository, workload)
        if strict:
            yield from _summarized(repository, workload, folder)
            faulty = bool(repository.unread or workload.provenance.skipped)
            if _refused(paths) != faulty:
                yield "--strict is wrong", f"It {'passes' if faulty else 'refuses'} these files."
            return
        for name in {query.file for query in repository.queries if query.place}:
            documents = _reversed(documents_in(name, repository.files[name]))
            (folder / name).write_text("\n---\n".join(map(json.dumps, documents)), "utf-8")
        before, after = (
            {query.id: query.text for query in loaded.written}
            for loaded in (workload, load_workload(paths))
        )
        if before != after:
            moved = sorted(before.items() ^ after.items())
            yield "an id depends on a position", f"With lists reversed, these differ: {moved}"


def _summarized(repository: Repository, workload: Workload, folder: Path) -> Iterator[Complaint]:
    """What the summary says of the files. It plans the queries that record, with no rule."""
    recording = tuple(query for query in workload.queries if query.usage.recording)
    summary = summarize(
        Planner(rules=()).run(replace(workload, queries=recording or workload.queries[:1]))
    )
    said = (
        sorted(
            query["reason_code"] or ""
            for query in summary["queries"]
            if query["status"] == "skipped"
        ),
        sorted(query["writes"]["metric"] for query in summary["queries"] if "writes" in query),
        [file["file"] for file in summary.get("unread_files", ()) if file["kind"] != "foreign"],
        sum(summary["not_queries"].values()),
    )
    meant = (
        sorted(query.skipped for query in repository.queries if query.skipped),
        sorted(query.record for query in repository.queries if query.record),
        [str(folder / name) for name in repository.unread],
        repository.not_queries,
    )
    if said != meant:
        yield "the summary is wrong about the files", f"It says {said}, not {meant}."


def _refused(paths: list[Path]) -> bool:
    try:
        load_workload(paths, strict=True)
    except InputError:
        return True
    return False


def _reversed(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _reversed(inner, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [_reversed(inner) for inner in value[:: -1 if key in _UNORDERED else 1]]
    return value


def _queries(repository: Repository, workload: Workload, folder: Path) -> Iterator[Complaint]:
    left, contexts = workload.written, defaultdict[str, set[str]](set)
    for meant in repository.queries:
        wanted = _meaning(meant, workload)
        named = [(query, _view(query)) for query in left if re.fullmatch(meant.id, query.id)]
        if not named:
            yield "a query is missing", f"No id fits {meant.id}. Left: {[q.id for q in left]}."
            return
        query, found = min(named, key=lambda pair: sum(pair[1].get(k) != wanted[k] for k in wanted))
        left.remove(query)
        if (
            "~" in query.id
            and meant.file
            and [q.id for q in repository.queries].count(meant.id) == 1
        ):
            yield "an id grows with no need", query.id
        for key, value in wanted.items():
            if found.get(key) != value:
                yield f"the {key} is misread", f"{query.id} has {found.get(key)}, not {value}."
        if meant.file and (not query.origin or Path(query.origin.file) != folder / meant.file):
            yield "the file is misread", f"{query.id} is in {meant.file}, not at {query.origin}."
        if meant.context and isinstance(query, Query):
            owners = {p.dashboard.removesuffix("/repeated") for p in _parameters(query)}
            contexts[meant.context] |= {query.schedule.group, *owners}
    for query in left:
        yield "a query is made up", f"No file means {query.id}."
    if len(set().union(*contexts.values())) != len(contexts) or any(
        len(groups) > 1 for groups in contexts.values()
    ):
        yield "groups or dashboards are mixed up", f"They load as {dict(contexts)}."
    provenance = workload.provenance
    if sum(provenance.not_queries.values()) != repository.not_queries:
        detail = f"There are {repository.not_queries}, not {provenance.not_queries}."
        yield "what is no query is miscounted", detail
    unread = [file.origin.file for file in provenance.unread if file.kind is not UnreadKind.FOREIGN]
    if unread != [str(folder / name) for name in repository.unread]:
        yield "the wrong files are skipped", f"{unread} are, and {repository.unread} should be."


def _parameters(query: Query) -> Iterator[Parameter]:
    for selection in selections_in(query.expr):
        yield from (parameter for test in selection.matchers for parameter in test.parameters)


def _meaning(meant: Meant, workload: Workload) -> dict[str, object]:
    if meant.skipped:
        return {"reason for skipping": meant.skipped, "role": meant.role}
    (added,) = selections_in(lower(f"up{{{meant.filters}}}"))
    expr = lower(
        meant.text,
        evaluation_interval=workload.deployment.evaluation_interval,
        offset=meant.offset,
        datasource=meant.datasource,
        parameters={key: Parameter("", "job", every) for key, every in meant.parameters.items()},
        metricsql="median_over_time" in meant.text,
    )

    def narrowed(selection: Selection) -> Selection:
        matchers = selection.matchers + added.matchers
        return replace(selection, matchers=matchers, scope="apart" * meant.apart)

    return {
        "reason for skipping": None,
        "role": meant.role,
        "expression": map_selections(expr, narrowed),
        "schedule": (
            meant.every,
            meant.phase and meant.phase % (meant.every or 1),
            meant.rate or ONCE,
        ),
        "range": (meant.span, meant.step) if meant.step else None,
        "activity": round(meant.activity, 9),
        "target": meant.max_error,
        "recording": (meant.record, meant.labels) if meant.record else None,
    }


def _view(query: Query | SkippedQuery) -> dict[str, object]:
    if isinstance(query, SkippedQuery):
        return {"reason for skipping": query.reason_code, "role": query.usage.role}

    def unowned(selection: Selection) -> Selection:
        matchers = tuple(
            replace(test, parameters=tuple(replace(p, dashboard="") for p in test.parameters))
            for test in selection.matchers
        )
        return replace(selection, matchers=matchers, scope="apart" * bool(selection.scope))

    schedule, recording = query.schedule, query.usage.recording
    return {
        "role": query.usage.role,
        "expression": map_selections(query.expr, unowned),
        "schedule": (schedule.every, schedule.phase, schedule.rate),
        "range": schedule.range and (schedule.range.span, schedule.range.step),
        "activity": round(schedule.activity, 9),
        "target": query.target and query.target.max_error,
        "recording": recording and (recording.metric, recording.labels),
    }


def _facts(repository: Repository, workload: Workload) -> Iterator[Complaint]:
    settings, scrapes = repository.settings, repository.scrapes
    for (datasource, metric), sources in workload.facts.metrics.items():
        writers = [q for q in repository.queries if q.record == metric and not q.skipped]
        found: object
        wanted: object
        if given := settings["sources"].get(metric):
            (source,) = sources
            timed = "sample_interval" in {**settings["source_defaults"], **given}
            intervals = (scrapes["a"], scrapes["c"]) if timed else (15 * SECOND,) * 2
            counter = metric in COUNTERS or source.counter
            wanted = given["series"], {"job": 3, **given["labels"]}, intervals, counter
            found = source.series, source.labels, source.sample_intervals, source.counter
        elif writers and writers[0].datasource in ("", datasource):
            wanted = sorted((query.every, sorted(query.labels.items())) for query in writers)
            found = sorted(
                (one.sample_interval, sorted(pair for pair in one.static_labels.items() if pair[1]))
                for one in sources
            )
        else:
            continue
        if found != wanted:
            yield "the facts are misread", f"{metric} has {found}, not {wanted}."


FILES_LOAD = Relation(
    "files-load",
    "Rule files, dashboards, query logs and includes load as the queries that they mean.",
    _check,
    searches=False,
    generators=("repositories",),
)

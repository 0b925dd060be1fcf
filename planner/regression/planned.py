"""Planning one corpus case, and holding it to its `expect`."""

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

from planner.compile.split import compile_plan
from planner.documents.schema import Summary
from planner.documents.stages import stage_document
from planner.documents.summary import summarize
from planner.errors import InputError
from planner.importers import Expectation, load_case
from planner.ir.deployment import Engine
from planner.optimizer.pipeline import Planner
from planner.regression.answers.holding import wrong_answers
from planner.regression.corpus import Corpus
from planner.regression.expectations import unmet
from planner.regression.ledger import head_of, totalled
from planner.regression.names import digest
from planner.regression.plan_cache import can_cache, run_with_cache, summary_with_cache
from planner.regression.snapshot import (
    FILES,
    REVISION,
    REVISION_KEY,
    SUMMARY,
    UNREAD_FILES,
    Content,
    Snapshot,
    canonical,
)
from planner.regression.stages import snapshot_of

SNAPSHOT_WORK = 2e10
"""What each solve may do in place of a time limit, which would tie a snapshot to a machine."""


@dataclass(frozen=True, slots=True)
class Planned:
    snapshot: Snapshot
    problems: Sequence[str]
    """The expectations that fail."""
    known: str | None
    """The reason, if they are known to."""
    warnings: Sequence[str]


def plan_case(corpus: Corpus, file: Path, cache: Path | None = None) -> Planned:
    """`cache` is a folder for the plans of parts. It changes nothing but the time."""
    case, shown = load_case(file), os.path.relpath(file)
    if not (case.why or "").strip():
        raise InputError(
            "a case needs `why`: one line on what it shows. If the file is only data for "
            "`include`, start its name, or its folder's, with `_`",
            shown,
        )
    ignoring = corpus.ignores_guarantees(file)
    planner = Planner(time_limit=inf, work_limit=SNAPSHOT_WORK, ignore_accuracy_guarantees=ignoring)
    cache, warnings = cache if can_cache(planner) else None, case.workload.provenance.warnings
    on_prometheus = case.workload.deployment.engine is Engine.PROMETHEUS
    by_figures = on_prometheus and case.snapshot == SUMMARY and case.expect == Expectation()
    if (
        cache
        and by_figures
        and (summary := summary_with_cache(planner, case.workload, cache, str(file)))
    ):
        content = snapshot_of(summary).stages[SUMMARY]
        snapshot = Snapshot({SUMMARY: totalled(head_of(content), content["queries"])})
        return Planned(_placed(corpus, summary, snapshot), (), None, warnings)

    if case.snapshot != SUMMARY or case.expect.rules_not_offered or case.expect.answers:
        run = planner.run_stages(case.workload)
    elif cache and not on_prometheus:
        run = run_with_cache(planner, case.workload, cache, str(file))
    else:
        run = planner.run(case.workload)
    if case.snapshot == SUMMARY:
        summary = summarize(run)
        snapshot = snapshot_of(summary)
    else:
        document = stage_document(run, max_enumerated=0)
        bundled = case.workload.deployment.engine is Engine.BUNDLED
        compiled = (
            compile_plan(run.plan) if bundled and run.outcome and run.outcome.selected else None
        )
        summary, snapshot = document["summary"], snapshot_of(document, compiled)
    snapshot = _placed(corpus, summary, snapshot)
    offers = {
        candidate.origin: candidate.computation.result.text
        for memo in run.memos[-1:]
        for candidate in memo.candidates()
    }
    try:
        problems = list(unmet(case.expect, summary, offers))
    except InputError as error:
        raise InputError(f"`expect`: {error.cause}", shown) from error
    problems += wrong_answers(case.expect, run)
    return Planned(snapshot, problems, case.expect.fails, warnings)


def _placed(corpus: Corpus, summary: Summary, snapshot: Snapshot) -> Snapshot:
    content = snapshot.stages[SUMMARY]
    paths = canonical(_paths(corpus, summary, content))
    stages = {**snapshot.stages, SUMMARY: content | paths}
    return replace(snapshot, stages=stages, order=_order(summary))


def _order(summary: Summary) -> list[str]:
    """A query that is skipped stands among the others of its file."""
    places = {query["id"]: query["origin"] for query in summary["queries"]}
    lines = {name: (at["file"], at["line"] or 0) if at else ("", 0) for name, at in places.items()}
    return sorted(lines, key=lines.__getitem__)


def _paths(corpus: Corpus, summary: Summary, content: Content) -> Content:
    """Only files from outside the corpus are named, from its parent, wherever pytest runs."""

    @functools.cache
    def outside(file: str) -> str | None:
        path = Path(os.path.normpath(Path.cwd() / file))
        if path.is_relative_to(corpus.folder):
            return None
        return Path(os.path.relpath(path, corpus.folder.parent)).as_posix()

    def tagged(file: str) -> str:
        tag = digest(Path(os.path.relpath(file, corpus.folder)).parts)[:8]
        return f"a file in the corpus that planner plan names (#{tag})"

    paths: Content = {}
    if unread := content.get(UNREAD_FILES):
        paths[UNREAD_FILES] = {outside(file) or tagged(file): unread[file] for file in unread}
    # A dashboard's ids do not name its file.
    origins = ((query["id"], query["origin"]) for query in summary["queries"])
    files = {name: file for name, origin in origins if origin and (file := outside(origin["file"]))}
    return paths | {FILES: files, REVISION_KEY: REVISION} if files else paths

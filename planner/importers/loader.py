"""From files to a workload."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from planner.errors import InputError
from planner.frontend import QueryError
from planner.importers.document import document_of
from planner.importers.drafts import Draft, fingerprint
from planner.importers.expectation import Expectation, check_ids
from planner.importers.facts import resolve_facts
from planner.importers.files import File
from planner.importers.gathering import Inherited, Input, gather
from planner.importers.imports import imported_drafts
from planner.importers.lowering import Lowered, Lowering
from planner.importers.naming import Name, unique_names
from planner.importers.notes import Notes
from planner.importers.options import dialect_named
from planner.importers.recorded import Writer
from planner.importers.settings import deployment_of, merge
from planner.importers.sql_file import read_scripts
from planner.importers.tables import tables_of, with_definitions, with_scripts
from planner.importers.workload_file import WorkloadFile, query_drafts, read_workload_file
from planner.ir.deployment import Engine
from planner.ir.workload import Query, SkippedQuery, Workload


@dataclass(frozen=True, slots=True)
class Case:
    """A workload of the corpus, with what its file says about it."""

    workload: Workload
    why: str | None = None
    expect: Expectation = Expectation()  # noqa: RUF009 (it is frozen)
    snapshot: str = "stages"


def load_workload(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    strict: bool = False,
    dialect: str | None = None,
) -> Workload:
    """Read workload files, rule files, dashboards, `.sql` files and folders as one workload.

    With `strict`, a query or a file that would be skipped is an `InputError`. `dialect` is that of
    SQL for which no file gives one.
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    return load_with_files(list(map(Path, given)), strict=strict, dialect=dialect)[0]


def load_with_files(
    paths: Sequence[Path],
    *,
    strict: bool,
    dialect: str | None = None,
    without: Path | None = None,
    engine: Engine | None = None,
) -> tuple[Workload, list[Path]]:
    """The workload, and every file that it was read from.

    `without` is a file to disregard, and `engine` takes the place of the one that the files give.
    """
    notes = Notes(strict)
    inputs = gather(paths, notes, None if dialect is None else dialect_named(dialect))
    if without:
        disregarded = Path(os.path.realpath(without))
        inputs = [each for each in inputs if each.file.path != disregarded] or inputs
    return _workload(inputs, notes, engine), [each.file.path for each in inputs]


def load_document(
    document: Mapping[str, object], name: str = "workload.json", lowered: Lowered | None = None
) -> Workload:
    """The workload that a file called `name` would give, if it held these JSON values.

    A caller that loads the same texts in many workloads saves time by giving one `lowered` to all.
    """
    content = read_workload_file(document_of(document, name))
    for include in content.includes:
        raise include.path.error("`include` needs a file on disk; write the queries out instead")
    file = File(Path(name), Path(name), name, searched=False)
    return _workload([Input(file, content, Inherited())], Notes(), lowered=lowered)


def load_case(path: Path) -> Case:
    notes = Notes()
    inputs = gather([path], notes)
    workload = _workload(inputs, notes)
    if not isinstance(file := inputs[0].content, WorkloadFile):
        return Case(workload)
    check_ids(file.document["expect"], {query.id for query in workload.queries})
    return Case(workload, file.why, file.expect, file.snapshot)


def _workload(
    inputs: Sequence[Input],
    notes: Notes,
    engine: Engine | None = None,
    lowered: Lowered | None = None,
) -> Workload:
    files = [each.content for each in inputs if isinstance(each.content, WorkloadFile)]
    settings = [setting for file in files for setting in file.settings]
    given = merge(settings)
    deployment = deployment_of(given)
    deployment = replace(deployment, engine=engine or deployment.engine)
    # Views are for queries that repeat, and on ClickHouse no two queries share a scan.
    on_clickhouse = deployment.engine is Engine.CLICKHOUSE
    scripts = read_scripts(inputs, notes, deployment.evaluation_interval if on_clickhouse else None)
    declared = with_scripts(given, scripts)
    tables = tables_of(declared, settings, scripts)
    tables = with_definitions(tables, declared, scripts) if on_clickhouse else tables
    lowering = Lowering(deployment, tables, scripts.views, {} if lowered is None else lowered)
    written = list(_written(inputs, notes))
    drafts = [*written, *scripts.drafts, *imported_drafts(inputs, declared, deployment, notes)]
    if not drafts and (notes.warnings or not any(isinstance(e.content, list) for e in inputs)):
        cause = "there are no queries; give `queries`, a rule file, a dashboard or a SELECT"
        place = inputs[0].file.shown if len(inputs) == 1 else None
        raise InputError("\n  ".join([cause, *notes.warnings]), place)

    ids = unique_names(
        [
            Name(each.name, file, each.local, (fingerprint(each.text), each.detail))
            for file, each in drafts
        ]
    )
    queries, writers = [], []
    for position, (name, (_, draft)) in enumerate(zip(ids, drafts, strict=True)):
        text, origin = draft.text, draft.origin
        try:
            expr, promql = lowering.lower(draft)
        except QueryError as error:
            if notes.strict or position < len(written):
                raise InputError(f"query `{name}`: {error}", origin.file, origin.line) from None
            usage = draft.usage(promql=False)
            code = error.code.value
            notes.skipped.append(SkippedQuery(name, text, code, error.cause, origin, usage))
            continue
        queries.append(
            Query(
                name,
                text,
                expr,
                replace(draft.schedule, alone=name) if on_clickhouse else draft.schedule,
                draft.target,
                origin,
                draft.title,
                draft.settings,
                draft.usage(promql=promql),
                lowering.sql_source(draft),
            )
        )
        if draft.recording:
            writers.append(Writer(queries[-1], draft.datasource, draft.recording))
    facts = resolve_facts(queries, writers, tables, declared, notes)
    return Workload(tuple(queries), facts, deployment, notes.provenance(declared))


def _written(inputs: Sequence[Input], notes: Notes) -> Iterator[tuple[File, Draft]]:
    """The queries of workload files."""
    seen: dict[str, Draft] = {}
    for each in inputs:
        if not isinstance(each.content, WorkloadFile):
            continue
        own: dict[str, Draft] = {}
        for draft in query_drafts(each.content, each.inherited.defaults, notes):
            first = own.setdefault(draft.name, draft)
            if first is draft and draft.named:
                first = seen.setdefault(draft.name, draft)
            if first is not draft:
                taken = f"{first.origin.file}:{first.origin.line}"
                cause = f"the id `{draft.name}` is already used at {taken}; choose another"
                raise InputError(cause, draft.origin.file, draft.origin.line)
            yield each.file, draft

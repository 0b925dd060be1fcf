"""From files to a workload."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from planner.errors import InputError
from planner.frontend import QueryError, Refusal
from planner.frontend.promql import lower
from planner.frontend.refusal import quoting
from planner.ir.deployment import Deployment
from planner.ir.expr import Expr, ValueType
from planner.ir.workload import Query, SkippedQuery, Workload
from planner.workload import grafana, rule_file
from planner.workload.drafts import Batch, Draft, fingerprint
from planner.workload.expectation import Expectation, check_ids
from planner.workload.facts import resolve_facts
from planner.workload.files import File
from planner.workload.gathering import Input, gather
from planner.workload.naming import Name, unique_names
from planner.workload.node import Node
from planner.workload.notes import Notes
from planner.workload.recorded import Writer
from planner.workload.settings import Declared, dashboard_use_of, deployment_of, merge
from planner.workload.workload_file import WorkloadFile, query_drafts


@dataclass(frozen=True, slots=True)
class Case:
    """A workload of the corpus, with what its file says about it."""

    workload: Workload
    why: str | None = None
    expect: Expectation = Expectation()  # noqa: RUF009 (it is frozen)
    snapshot: str = "stages"


def load_workload(paths: Sequence[Path], *, strict: bool = False) -> Workload:
    """Read workload files, rule files, dashboards and folders of them as one workload.

    With `strict`, a query or a file that would be skipped is an `InputError`.
    """
    notes = Notes(strict)
    return _workload(gather(paths, notes), notes)


def load_case(path: Path) -> Case:
    notes = Notes()
    inputs = gather([path], notes)
    workload = _workload(inputs, notes)
    if not isinstance(file := inputs[0].content, WorkloadFile):
        return Case(workload)
    check_ids(file.document["expect"], {query.id for query in workload.queries})
    return Case(workload, file.why, file.expect, file.snapshot)


@dataclass(frozen=True, slots=True)
class _Entry:
    file: File
    draft: Draft
    imported: bool


def _workload(inputs: Sequence[Input], notes: Notes) -> Workload:
    files = [each.content for each in inputs if isinstance(each.content, WorkloadFile)]
    declared = merge(setting for file in files for setting in file.settings)
    deployment = deployment_of(declared)
    entries = [*_written(inputs, notes), *_imported(inputs, declared, notes)]
    queries, writers = [], []
    for name, entry in zip(_ids(entries), entries, strict=True):
        draft = entry.draft
        try:
            expr = _lower(draft, deployment)
        except QueryError as error:
            if notes.strict or not entry.imported:
                place = draft.origin
                raise InputError(f"query `{name}`: {error}", place.file, place.line) from None
            skipped = SkippedQuery(name, draft.text, error.code.value, error.cause, draft.origin)
            notes.skipped.append(skipped)
            continue
        query = Query(
            name, draft.text, expr, draft.schedule, draft.target, draft.origin, draft.title
        )
        queries.append(query)
        if draft.recording:
            writers.append(Writer(query, draft.datasource, draft.recording))
    if not entries and len(files) == len(inputs):
        causes = [*notes.warnings, "there are no queries: give `queries`, rules or dashboards"]
        raise InputError("\n".join(causes), None if notes.warnings else _first_file(inputs))
    facts = resolve_facts(queries, writers, declared, notes)
    return Workload(tuple(queries), facts, deployment, notes.provenance(declared))


def _first_file(inputs: Sequence[Input]) -> str | None:
    return inputs[0].file.shown if inputs else None


def _written(inputs: Sequence[Input], notes: Notes) -> Iterator[_Entry]:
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
            yield _Entry(each.file, draft, imported=False)


def _imported(inputs: Sequence[Input], declared: Declared, notes: Notes) -> Iterator[_Entry]:
    """The queries of rule groups and dashboards, each of which becomes its own context."""
    batches: list[tuple[File, Batch]] = []
    for each in inputs:
        if isinstance(each.content, WorkloadFile):
            continue
        try:
            read = [b for node in each.content for b in _batches(node, each, declared, notes)]
        except InputError as error:
            if not each.file.searched:
                raise
            notes.skip_file(error)
        else:
            batches += [(each.file, batch) for batch in read if batch.drafts]
    names = [
        Name(
            batch.name,
            file,
            batch.local,
            (
                batch.resource,
                min(draft.datasource for draft in batch.drafts),
                fingerprint(*(draft.text for draft in batch.drafts)),
            ),
        )
        for file, batch in batches
    ]
    for group, (file, batch) in zip(unique_names(names), batches, strict=True):
        for facts in batch.assumptions:
            notes.assume(facts, group)
        for draft in batch.drafts:
            yield _Entry(file, _in_group(draft, group), imported=True)


def _batches(document: Node, source: Input, declared: Declared, notes: Notes) -> list[Batch]:
    inherited = source.inherited
    if rule_file.recognises(document):
        interval = inherited.every or deployment_of(declared).evaluation_interval
        return list(rule_file.rule_groups(document, inherited.defaults, interval, notes))
    options = replace(inherited.defaults, every=inherited.every)
    use = dashboard_use_of(declared)
    return [grafana.dashboard_batch(document, options, dict(inherited.variables), use, notes)]


def _in_group(draft: Draft, group: str) -> Draft:
    return replace(
        draft,
        name=f"{group}/{draft.name}",
        schedule=replace(draft.schedule, group=group),
        parameters={
            spelling: replace(parameter, dashboard=group + parameter.dashboard)
            for spelling, parameter in draft.parameters.items()
        },
    )


def _ids(entries: Sequence[_Entry]) -> list[str]:
    return unique_names(
        [
            Name(draft.name, entry.file, False, (fingerprint(draft.text), draft.detail))
            for entry in entries
            for draft in [entry.draft]
        ]
    )


def _lower(draft: Draft, deployment: Deployment) -> Expr:
    if draft.refusal:
        raise draft.refusal
    expr = lower(
        draft.text,
        lookback=deployment.lookback,
        evaluation_interval=deployment.evaluation_interval,
        offset=draft.offset,
        datasource=draft.datasource,
        parameters=draft.parameters,
    )
    stepwise = draft.schedule.range or draft.recording
    if stepwise and expr.type not in (ValueType.VECTOR, ValueType.SCALAR):
        kind = "a range evaluation" if draft.schedule.range else "a recording rule"
        with quoting(draft.text):
            cause = f"{kind} needs an instant vector or a scalar, not a {expr.type}"
            raise QueryError(Refusal.RESULT_TYPE, cause)
    return expr

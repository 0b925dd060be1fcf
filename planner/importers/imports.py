"""The queries of rule groups and dashboards, each of which becomes its own context."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from planner.errors import InputError
from planner.importers import grafana, rule_file, rule_forms
from planner.importers.drafts import Batch, Draft, fingerprint
from planner.importers.files import File
from planner.importers.gathering import Input
from planner.importers.logged import logged_batches
from planner.importers.naming import Name, unique_names
from planner.importers.node import Node, hint
from planner.importers.notes import Notes, text_of
from planner.importers.settings import Declared
from planner.ir.deployment import Deployment, Engine


def imported_drafts(
    inputs: Sequence[Input], declared: Declared, deployment: Deployment, notes: Notes
) -> Iterator[tuple[File, Draft]]:
    batches: list[tuple[File, Batch]] = []
    for each in inputs:
        if not isinstance(each.content, list):
            continue
        try:
            read = [
                batch
                for node in each.content
                for batch in _batches(node, each, declared, deployment, notes)
            ]
        except InputError as error:
            if not each.file.searched:
                raise
            notes.skip_file(error, text_of(*each.content))
        else:
            batches += [(each.file, batch) for batch in read if batch.drafts]
    _warn_of_unused_variables(inputs, [batch for _, batch in batches], notes)
    batches += list(logged_batches(inputs, [batch for _, batch in batches], declared, notes))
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
            yield file, _in_group(draft, group)


def _batches(
    document: Node, source: Input, declared: Declared, deployment: Deployment, notes: Notes
) -> list[Batch]:
    inherited = source.inherited
    if rule_forms.recognises(document):
        interval = inherited.every or deployment.evaluation_interval
        return list(rule_file.rule_groups(document, inherited.defaults, interval, notes))
    options = replace(inherited.defaults, every=inherited.every)
    bound, exported = dict(inherited.variables), deployment.engine is Engine.PROMETHEUS
    return [grafana.dashboard_batch(document, options, bound, declared, notes, exported=exported)]


def _in_group(draft: Draft, group: str) -> Draft:
    return replace(
        draft,
        name=f"{group}/{draft.name}",
        schedule=replace(draft.schedule, group=group),
        scope=group + draft.scope if draft.scope_keys else "",
        parameters={
            spelling: replace(parameter, dashboard=group + parameter.dashboard)
            for spelling, parameter in draft.parameters.items()
        },
    )


def _warn_of_unused_variables(
    inputs: Sequence[Input], batches: Sequence[Batch], notes: Notes
) -> None:
    known = sorted({name for batch in batches for name in batch.variables})
    for name in sorted({name for each in inputs for name, _ in each.inherited.variables}):
        if name not in known:
            notes.warnings.append(f"no dashboard declares the variable `{name}`{hint(name, known)}")

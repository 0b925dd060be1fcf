"""`planner compile`."""

import json
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli import workloads
from planner.cli.running import emit, progress, tell
from planner.errors import InputError
from planner.ir.options import Stage
from planner.report.plain import one_line

if TYPE_CHECKING:
    from planner.optimizer.pipeline import PlanResult

MAX_FRONTIERS = 12


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def compile(
    files: workloads.Files = None,
    workload: workloads.MoreFiles = None,
    example: workloads.Example = None,
    out: Annotated[
        Path | None, typer.Option(metavar="PLAN.json", help="Write the result here.")
    ] = None,
    frontiers: Annotated[
        bool, typer.Option("--frontiers", help="List the plan's legal frontiers, with their costs.")
    ] = False,
    max_frontiers: Annotated[
        int | None,
        typer.Option(
            min=3,
            max=200,
            metavar="N",
            help=f"List at most N for each independent part. Default: {MAX_FRONTIERS}.",
        ),
    ] = None,
    output: Annotated[
        Format | None, typer.Option("--format", help="Of the list of frontiers. A plan is JSON.")
    ] = None,
    strict: workloads.Strict = False,
    dialect: workloads.SqlDialect = None,
    time_limit: workloads.TimeLimit = workloads.TIME_LIMIT,
    only_rules: workloads.OnlyRules = None,
    disable_rule: workloads.DisableRule = None,
    align_phases: workloads.AlignPhases = False,
    ignore_accuracy_guarantees: Annotated[
        bool,
        typer.Option(
            "--ignore-accuracy-guarantees", help="Allow any sketch anywhere. The file says so."
        ),
    ] = False,
) -> None:
    """Plan a workload, and write the plan in the form that `planner run` takes."""
    from planner.compile.split import compile_plan
    from planner.compile.stored import dump_compiled, is_compiled

    if not frontiers and (max_frontiers or output is Format.TEXT):
        flag = "--max-frontiers" if max_frontiers else "--format text"
        raise InputError(f"{flag} is for the list of frontiers. Add --frontiers, or drop it")
    paths = [*(files or ()), *(workload or ())]
    for path in paths:
        if is_compiled(path):
            raise InputError("it is already compiled. Give the files it was made from", str(path))
    planner = replace(
        workloads.planner_of(only_rules, disable_rule, time_limit),
        align_phases=align_phases,
        ignore_accuracy_guarantees=ignore_accuracy_guarantees,
    )
    loaded = workloads.read_workload(paths, example, strict, out, dialect=dialect)
    names = loaded.names
    for query in loaded.provenance.skipped:
        tell(f"warning: {one_line(names[query.id])} is not in the plan: {one_line(query.reason)}")
    workloads.require_queries(loaded)

    run = workloads.planned(loaded, planner, Stage.STAGE3 if frontiers else None)
    plan = run.plan
    _warn_of_shortfalls(run)
    if frontiers:
        emit([_frontiers(run, max_frontiers or MAX_FRONTIERS, output), "\n"], out)
    else:
        emit([dump_compiled(compile_plan(plan, accuracy_ignored=ignore_accuracy_guarantees))], out)


def _warn_of_shortfalls(run: "PlanResult") -> None:
    assert run.outcome
    assert run.outcome.selected
    if not run.outcome.selected.found.optimal:
        tell("warning: time ran out, so a cheaper plan may exist. Raise --time-limit")
    names = run.workload.names
    for query, verdict in run.outcome.selected.accuracy.items():
        if verdict.problem:
            tell(f"warning: {one_line(names[query])} misses its target: {verdict.problem}")


def _frontiers(run: "PlanResult", limit: int, output: Format | None) -> str:
    from planner.compile.frontiers import list_frontiers
    from planner.documents.frontiers import frontiers_document
    from planner.report.frontiers import frontiers

    assert run.space
    assert run.outcome
    assert run.outcome.selected
    selection = run.outcome.selected.found.selection
    with progress("Listing frontiers") as advance:
        listings = list_frontiers(run.space, selection, run.planner, limit, advance)
    document = frontiers_document(listings, limit, run.planner.ignore_accuracy_guarantees)
    if output is Format.JSON:
        return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False)
    return frontiers(document)

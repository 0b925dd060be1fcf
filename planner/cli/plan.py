"""`planner plan`."""

import json
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from planner.cli import workloads
from planner.cli.running import Exit, emit, progress
from planner.errors import InputError
from planner.ir.options import MAX_ENUMERATED, Search, Stage


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SUMMARY = "summary"


def plan(
    files: workloads.Files = None,
    workload: workloads.MoreFiles = None,
    example: workloads.Example = None,
    output: Annotated[
        Format, typer.Option("--format", help="A report, the stage document, or its summary.")
    ] = Format.TEXT,
    run_until: Annotated[
        Stage | None, typer.Option(help="Stop after this stage. As text, print every stage.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the result here.")] = None,
    strict: workloads.Strict = False,
    time_limit: workloads.TimeLimit = workloads.TIME_LIMIT,
    only_rules: workloads.OnlyRules = None,
    disable_rule: workloads.DisableRule = None,
    max_enumerated: Annotated[
        int, typer.Option(min=0, max=10**6, metavar="N", help="List at most this many choices.")
    ] = MAX_ENUMERATED,
    max_candidates: Annotated[
        int | None,
        typer.Option(
            min=0, max=10**6, metavar="N", help="Add up to N whole-workload Stage 1 DAGs."
        ),
    ] = None,
    no_memo: Annotated[
        bool, typer.Option("--no-memo", help="Leave the memo out of the stages.")
    ] = False,
    search: Annotated[Search, typer.Option(help="Exhaustive is for small cases.")] = Search.MILP,
    align_phases: workloads.AlignPhases = False,
    ignore_accuracy_guarantees: Annotated[
        bool,
        typer.Option(
            "--ignore-accuracy-guarantees",
            help="Allow any sketch anywhere, and report the targets that the plan misses.",
        ),
    ] = False,
    dialect: workloads.SqlDialect = None,
) -> None:
    """Find the cheapest plan for a workload, and compare it with the baseline."""
    planner = replace(
        workloads.planner_of(only_rules, disable_rule, time_limit),
        search=search,
        align_phases=align_phases,
        ignore_accuracy_guarantees=ignore_accuracy_guarantees,
    )
    if output is Format.SUMMARY and run_until not in (None, Stage.STAGE3):
        raise InputError("a summary needs every stage. Drop --run-until, or use --format json")
    paths = [*(files or ()), *(workload or ())]
    loaded = workloads.read_workload(paths, example, strict, out, dialect=dialect)

    if output is Format.JSON or (output is Format.TEXT and (run_until or max_candidates)):
        from planner.documents.stages import stage_document
        from planner.report.stages import stages

        planner = workloads.for_documents(planner)
        run = workloads.planned(loaded, planner, run_until or Stage.STAGE3)
        with progress("Reporting"):
            document = stage_document(
                run, memo=not no_memo, max_enumerated=max_enumerated, max_candidates=max_candidates
            )
            text = stages(document) if output is Format.TEXT else _json(document)
    else:
        from planner.documents.summary import summarize
        from planner.report.overview import overview

        run = workloads.planned(loaded, planner)
        with progress("Reporting"):
            summary = summarize(run)
            text = overview(summary) if output is Format.TEXT else _json(summary)
    emit([text, "\n"], out)

    workloads.require_queries(loaded)
    if out or output is not Format.TEXT:
        run.require_feasible()
    elif run.outcome and run.outcome.infeasible:
        raise typer.Exit(Exit.CHECK_FAILED)  # The report has just said why.


def _json(document: object) -> str:
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False)

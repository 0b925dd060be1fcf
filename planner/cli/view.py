"""`planner view`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from planner.cli import workloads
from planner.cli.running import emit, progress, protect
from planner.errors import InputError
from planner.ir.options import Stage


def view(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE...",
            show_default=False,
            help="A workload, as for `planner plan`, or one stage document.",
        ),
    ] = None,
    *,
    out: Annotated[Path, typer.Option(metavar="PLAN.html", help="Write the page here.")],
    workload: workloads.MoreFiles = None,
    example: workloads.Example = None,
    strict: workloads.Strict = False,
    time_limit: workloads.TimeLimit = workloads.TIME_LIMIT,
    only_rules: workloads.OnlyRules = None,
    disable_rule: workloads.DisableRule = None,
    align_phases: workloads.AlignPhases = False,
    dialect: workloads.SqlDialect = None,
) -> None:
    """Write one HTML page that shows a plan, its memo, and why each candidate lost."""
    from planner.documents.reading import is_document
    from planner.documents.stages import stage_document
    from planner.report.html.plan_page import plan_page

    paths = [*(files or ()), *(workload or ())]
    title = ", ".join([*(path.absolute().name for path in paths), *filter(None, [example])])
    if stored := next(filter(is_document, paths), None):
        if len(paths) > 1 or example is not None:
            raise InputError("a stage document is viewed alone. Give no other FILE", str(stored))
        planning = strict, only_rules, disable_rule, align_phases, dialect
        if any(planning) or time_limit != workloads.TIME_LIMIT:
            raise InputError("it is planned already. Drop the options of planning", str(stored))
        protect(paths, out)
        emit([_stored_page(stored, title)], out)
        return

    planner = workloads.planner_of(only_rules, disable_rule, time_limit)
    loaded = workloads.read_workload(paths, example, strict, out, dialect=dialect)
    planner = workloads.for_documents(replace(planner, align_phases=align_phases))
    run = workloads.planned(loaded, planner, Stage.STAGE3)
    with progress("Drawing"):
        page = plan_page(stage_document(run, max_enumerated=0), title)
    emit([page], out)
    workloads.require_queries(loaded)
    run.require_feasible()


def _stored_page(path: Path, title: str) -> str:
    from planner.documents.reading import read_stages
    from planner.report.html.plan_page import plan_page

    with progress("Drawing"):
        return plan_page(read_stages(path.read_bytes(), str(path)), title)

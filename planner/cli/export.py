"""`planner export`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from planner.backends.prometheus.export.limits import Limits
from planner.cli import workloads
from planner.cli.running import Exit, emit, progress
from planner.cli.signals import run_requests, stopping_at_once
from planner.cli.stats import duration_option, end_option
from planner.ir.deployment import Engine
from planner.ir.time import MINUTE

_DEFAULTS = Limits()
_SETTLING = MINUTE
"""How long the newest samples may take to be stored and recorded."""


def export(
    out: Annotated[
        Path,
        typer.Option(
            metavar="DIR",
            show_default=False,
            help="A new or empty folder, or an earlier export of the same files, unedited.",
        ),
    ],
    files: workloads.Files = None,
    workload: workloads.MoreFiles = None,
    example: workloads.Example = None,
    max_series: Annotated[
        int, typer.Option(metavar="N", min=0, help="The most series that all new rules may write.")
    ] = _DEFAULTS.max_series,
    min_saving: Annotated[
        str,
        typer.Option(
            metavar="X",
            help="The least that a rule must save: modelled CPU ms a second, or a share (1%).",
        ),
    ] = _DEFAULTS.min_saving,
    rewrite_alerts: Annotated[
        bool,
        typer.Option(
            "--rewrite-alerts", help="Let alerts read recordings, which are up to an interval old."
        ),
    ] = False,
    verify: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Compare each rewritten query with its original on this server, and exit 1 if "
            "they differ. Credentials are as for `planner stats`.",
        ),
    ] = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="T", help="Verify up to this time. Default: a minute ago."),
    ] = None,
    window: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="Verify this far back. Default: a panel's range."),
    ] = None,
    timeout: Annotated[
        str, typer.Option(metavar="DURATION", help="For each request of --verify.")
    ] = "1m",
    strict: workloads.Strict = False,
    time_limit: workloads.TimeLimit = workloads.TIME_LIMIT,
    disable_rule: workloads.DisableRule = None,
    dialect: workloads.SqlDialect = None,
) -> None:
    """Write recording rules that save a stock Prometheus work, and copies that read them."""
    from planner.backends.prometheus.export.choosing import choose
    from planner.backends.prometheus.export.files import export_of
    from planner.backends.prometheus.export.folder import write_export
    from planner.backends.prometheus.export.report import report
    from planner.backends.prometheus.stats.access import access_to
    from planner.backends.prometheus.verify import checking
    from planner.backends.prometheus.verify.report import report as verification_report

    limits = Limits(max_series, min_saving)
    planner = workloads.planner_of(None, disable_rule, time_limit)
    access = None if verify is None else access_to(verify, os.environ, flag="--verify")
    end = end_option(at) - _SETTLING * (at is None)
    span = None if window is None else duration_option("--window", window)
    limit = duration_option("--timeout", timeout)
    paths = [*(files or ()), *(workload or ())]
    loaded = workloads.read_workload(
        paths, example, strict, out, dialect=dialect, engine=Engine.PROMETHEUS
    )
    workloads.require_queries(loaded)
    deployment = replace(
        loaded.deployment, rewrite_alerts=rewrite_alerts or loaded.deployment.rewrite_alerts
    )
    with progress("Planning") as advance, stopping_at_once():
        choice = choose(replace(loaded, deployment=deployment), planner, limits, advance)
    written = export_of(choice.workload, choice.rewriting)
    found = None
    if access:
        with progress("Verifying") as advance:
            found = run_requests(
                checking.verify(
                    choice, access, end=end, window=span, timeout=limit, progress=advance
                )
            )
    write_export(written, out)
    sections = report(choice, written, out, verified=found is not None)
    if found:
        sections.insert(1, verification_report(found))
    emit(["\n\n".join(sections), "\n"], None)
    if found and not found.passed:
        raise typer.Exit(Exit.CHECK_FAILED)

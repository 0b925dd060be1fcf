"""`planner export`."""

import os
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from planner.backends.clickhouse.options import Backfill, Options
from planner.backends.prometheus.export.limits import Limits
from planner.cli import workloads
from planner.cli.running import Exit, emit, progress
from planner.cli.signals import run_requests, stopping_at_once
from planner.cli.stats import duration_option, end_option
from planner.errors import InputError
from planner.ir.deployment import Engine
from planner.ir.time import MINUTE

if TYPE_CHECKING:
    from planner.ir.workload import Workload
    from planner.optimizer.pipeline import Planner

_Found = TypeVar("_Found")
_DEFAULTS = Limits()
_SETTLING = MINUTE
"""How long the newest samples may take to be stored and recorded."""


class _Target(StrEnum):
    PROMETHEUS = "prometheus"
    CLICKHOUSE = "clickhouse"


@dataclass(frozen=True, slots=True)
class _Verifying:
    url: str | None
    end: int
    window: int | None
    timeout: int

    def run(self, verify: Callable[..., Coroutine[Any, Any, _Found]]) -> _Found:
        with progress("Verifying") as advance:
            return run_requests(
                verify(end=self.end, window=self.window, timeout=self.timeout, progress=advance)
            )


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
    engine: Annotated[_Target, typer.Option(help="What is to run the plan.")] = _Target.PROMETHEUS,
    cluster: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="ClickHouse: create the views on this cluster's servers."
        ),
    ] = None,
    backfill: Annotated[
        Backfill | None,
        typer.Option(
            help="ClickHouse: how backfill.sql tells old rows from new. A snapshot needs one "
            "server of 26.8 or later. A marker adds a column to the table for a while.",
            show_default="snapshot, or marker on a cluster",
        ),
    ] = None,
    max_series: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            help="The most series that all new rules may write.",
            show_default=str(_DEFAULTS.max_series),
        ),
    ] = None,
    min_saving: Annotated[
        str | None,
        typer.Option(
            metavar="X",
            help="The least that a rule must save: modelled CPU ms a second, or a share (1%).",
            show_default=_DEFAULTS.min_saving,
        ),
    ] = None,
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
    """Write recording rules for Prometheus, or materialized views for ClickHouse, that save work,
    with copies of your files that read them."""
    only_for: dict[_Target, dict[str, object]] = {
        _Target.PROMETHEUS: {
            "--max-series": max_series,
            "--min-saving": min_saving,
            "--rewrite-alerts": rewrite_alerts or None,
        },
        _Target.CLICKHOUSE: {"--cluster": cluster, "--backfill": backfill},
    }
    for other, flags in only_for.items():
        for flag in (
            flag for flag, value in flags.items() if value is not None and other != engine
        ):
            raise InputError(f"{flag} is for --engine {other}")
    if cluster == "":
        raise InputError("--cluster needs a name")
    planner = workloads.planner_of(None, disable_rule, time_limit)
    verifying = _Verifying(
        verify,
        end_option(at) - _SETTLING * (at is None),
        None if window is None else duration_option("--window", window),
        duration_option("--timeout", timeout),
    )

    def read() -> "Workload":
        paths = [*(files or ()), *(workload or ())]
        own = dialect or ("clickhouse" if engine is _Target.CLICKHOUSE else None)
        loaded = workloads.read_workload(
            paths, example, strict, out, dialect=own, engine=Engine(engine)
        )
        workloads.require_queries(loaded)
        rewrites = rewrite_alerts or loaded.deployment.rewrite_alerts
        return replace(loaded, deployment=replace(loaded.deployment, rewrite_alerts=rewrites))

    match engine:
        case _Target.PROMETHEUS:
            limits = Limits(
                _DEFAULTS.max_series if max_series is None else max_series,
                _DEFAULTS.min_saving if min_saving is None else min_saving,
            )
            sections, passed = _rules(read, planner, limits, verifying, out)
        case _Target.CLICKHOUSE:
            sections, passed = _views(
                read, planner, Options(cluster or "", backfill), verifying, out
            )
    emit(["\n\n".join(sections), "\n"], None)
    if not passed:
        raise typer.Exit(Exit.CHECK_FAILED)


def _rules(
    read: "Callable[[], Workload]",
    planner: "Planner",
    limits: Limits,
    verifying: _Verifying,
    out: Path,
) -> tuple[list[str], bool]:
    from planner.backends.prometheus.export.choosing import choose
    from planner.backends.prometheus.export.files import export_of
    from planner.backends.prometheus.export.folder import write_export
    from planner.backends.prometheus.export.report import report
    from planner.backends.prometheus.stats.access import access_to
    from planner.backends.prometheus.verify import checking
    from planner.backends.prometheus.verify.report import report as verification_report

    url = verifying.url
    access = None if url is None else access_to(url, os.environ, flag="--verify")
    loaded = read()
    with progress("Planning") as advance, stopping_at_once():
        choice = choose(loaded, planner, limits, advance)
    written = export_of(choice.workload, choice.rewriting)
    found = verifying.run(partial(checking.verify, choice, access)) if access else None
    write_export(written, out)
    sections = report(choice, written, out, verified=found is not None)
    if found:
        sections.insert(1, verification_report(found))
    return sections, not found or found.passed


def _views(
    read: "Callable[[], Workload]",
    planner: "Planner",
    options: Options,
    verifying: _Verifying,
    out: Path,
) -> tuple[list[str], bool]:
    from planner.backends.clickhouse.choosing import choose
    from planner.backends.clickhouse.files import export_of, write_export
    from planner.backends.clickhouse.report import report
    from planner.backends.clickhouse.server import access_to
    from planner.backends.clickhouse.verify import verify

    url = verifying.url
    access = None if url is None else access_to(url, os.environ, "--verify")
    loaded = read()
    with progress("Planning") as advance, stopping_at_once():
        choice = choose(loaded, planner, options, advance)
    written = export_of(choice)
    found = verifying.run(partial(verify, choice, access)) if access else None
    sections = report(choice, written, out, write_export(written, out), verified=found is not None)
    if found:
        sections.insert(1, found.report())
    return sections, not found or found.passed

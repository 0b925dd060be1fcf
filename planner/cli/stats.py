"""`planner stats`: facts measured on a Prometheus or a ClickHouse server."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli import workloads
from planner.cli.run import read_time_option
from planner.cli.running import emit, progress, tell
from planner.cli.signals import run_requests
from planner.errors import InputError
from planner.ir.deployment import Engine
from planner.ir.time import SECOND
from planner.report.plain import counted

if TYPE_CHECKING:
    from planner.ir.workload import Workload

_YEAR_2200 = 7_258_118_400 * SECOND


def stats(
    files: workloads.Files = None,
    prometheus: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The server, with its path prefix if it has one."),
    ] = None,
    clickhouse: Annotated[
        str | None, typer.Option(metavar="URL", help="Or a ClickHouse server's HTTP interface.")
    ] = None,
    workload: workloads.MoreFiles = None,
    example: workloads.Example = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="T", help="The window's end: Unix seconds or RFC 3339. Default: now."),
    ] = None,
    window: Annotated[
        str, typer.Option(metavar="DURATION", help="Count the series or rows of this stretch.")
    ] = "1h",
    datasource: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Measure only what queries on this datasource read."),
    ] = None,
    tenant_header: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The header for PROMETHEUS_TENANT, such as THANOS-TENANT.",
            show_default="PROMETHEUS_TENANT_HEADER, or X-Scope-OrgID",
        ),
    ] = None,
    timeout: Annotated[str, typer.Option(metavar="DURATION", help="For each request.")] = "30s",
    concurrency: Annotated[
        int, typer.Option(metavar="N", min=1, max=32, help="The most requests open at once.")
    ] = 4,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    strict: workloads.Strict = False,
    dialect: workloads.SqlDialect = None,
) -> None:
    """Measure the metrics or the tables that a workload reads, and write them as a facts file.

    Credentials come from PROMETHEUS_TOKEN, or from PROMETHEUS_USERNAME and PROMETHEUS_PASSWORD.
    PROMETHEUS_TENANT is sent in the header that --tenant-header names. For ClickHouse they come
    from CLICKHOUSE_USER and CLICKHOUSE_PASSWORD.
    """
    from planner.backends.facts_file import is_earlier_output

    if prometheus is not None and clickhouse is None:
        from planner.backends.prometheus.stats import access as prometheus_access

        access = prometheus_access.access_to(prometheus, os.environ, tenant_header)
    elif clickhouse is not None and prometheus is None:
        from planner.backends.clickhouse.server import access_to

        if tenant_header or datasource:
            raise InputError("--tenant-header and --datasource are for --prometheus")
        access, dialect = access_to(clickhouse, os.environ, "--clickhouse"), dialect or "clickhouse"
    else:
        raise InputError("give one server, as --prometheus URL or --clickhouse URL")
    end, length = end_option(at), duration_option("--window", window)
    limit = duration_option("--timeout", timeout)
    if out and (os.path.isdir(out) or not os.path.isdir(out.parent)):  # noqa: PTH112 (pathlib's raises for some names)
        raise InputError("--out must name a file in a folder that exists", str(out))
    paths = [*(files or ()), *(workload or ())]
    if not paths and example is None:
        raise InputError("nothing to measure. Give the rule files or dashboards as FILE...")
    earlier = out if out and is_earlier_output(out) else None
    engine = Engine.CLICKHOUSE if clickhouse else None
    read = workloads.read_workload(
        paths, example, strict, out, dialect=dialect, without=earlier, engine=engine
    )
    if out and not earlier and os.path.isfile(out) and out.stat().st_size:  # noqa: PTH113 (as above)
        raise InputError("planner stats did not write this file. Choose another --out", str(out))
    as_json = out is not None and out.suffix.lower() == ".json"
    if clickhouse:
        from planner.backends.clickhouse import stats as tables

        _warn_of_skipped(read)
        with progress("Measuring tables") as report:
            surveyed = run_requests(
                tables.survey(read, access, end=end, window=length, timeout=limit, progress=report)
            )
        text, warnings = surveyed.file(end, length, as_json=as_json)
        result = f"It has facts for {counted(len(surveyed.sources), 'table')}."
    else:
        from planner.backends.prometheus.stats.facts_file import facts_file
        from planner.backends.prometheus.stats.measuring import Period, survey
        from planner.backends.prometheus.stats.wanted import wanted_of

        wanted, warnings = wanted_of(read, datasource)
        _warn(warnings)
        _warn_of_skipped(read)
        period = Period(end, length)
        with progress("Measuring metrics") as report:
            found = run_requests(
                survey(
                    wanted, access, period, timeout=limit, concurrency=concurrency, progress=report
                )
            )
        text, warnings = facts_file(found, read.provenance.declared, as_json=as_json)
        warnings = [*found.warnings, *warnings]
        measured = sum(map(bool, found.metrics.values()))
        result = f"The server has {measured:,} of the {len(wanted):,} metrics read."
    emit([text], out)
    _warn(warnings)
    if out:
        tell(f"Wrote {out}. {result}")


def _warn_of_skipped(workload: "Workload") -> None:
    if skipped := len(workload.provenance.skipped):
        _warn([f"skipped queries are not measured ({skipped}); `planner plan` lists them"])


def end_option(at: str | None) -> int:
    end = read_time_option("--at", at)
    if end is None:
        return int(time.time()) * SECOND
    if not 0 <= end < _YEAR_2200:
        raise InputError(f"--at: {at} is not from 1970 to 2199. Unix time is in seconds, not ms")
    return end


def duration_option(flag: str, duration: str) -> int:
    if length := round(workloads.seconds(flag, duration) * SECOND):
        return length
    raise InputError(f"{flag} must be longer than zero")


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        tell(f"warning: {warning}")

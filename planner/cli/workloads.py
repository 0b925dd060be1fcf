"""The arguments by which a command is given a workload, and told how to plan it."""

import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli.running import progress, protect, tell
from planner.cli.signals import stopping_at_once
from planner.errors import InputError
from planner.ir import options
from planner.ir.options import Stage
from planner.report.plain import one_line

if TYPE_CHECKING:
    from planner.ir.deployment import Engine
    from planner.ir.workload import Workload
    from planner.optimizer.pipeline import Planner, PlanResult

EXAMPLES = Path(__file__).parent.parent / "examples"
TIME_LIMIT = f"{options.TIME_LIMIT:g}s"
MAX_PROCESSES = 8
"""With more, the one that puts their plans together cannot keep up."""
_PLANNING_SHARE = 0.4

Files = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="FILE...",
        show_default=False,
        help="Workload files, rule files, dashboards, .sql files, query logs, or folders.",
    ),
]
MoreFiles = Annotated[
    list[Path] | None, typer.Option("--workload", metavar="FILE", help="The same as a FILE.")
]
Example = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help=f"A bundled workload: {', '.join(sorted(p.stem for p in EXAMPLES.glob('*.yaml')))}.",
    ),
]
Strict = Annotated[
    bool, typer.Option("--strict", help="Fail on a query or file that would be skipped.")
]
SqlDialect = Annotated[
    str | None,
    typer.Option(
        "--dialect", metavar="NAME", help="Of .sql files: clickhouse, duckdb or postgres."
    ),
]
OnlyRules = Annotated[
    str | None, typer.Option(metavar="A,B", help="Use only these rules (see `planner rules`).")
]
DisableRule = Annotated[
    list[str] | None, typer.Option(metavar="A", help="Switch a rule off. May be repeated.")
]
TimeLimit = Annotated[
    str, typer.Option(metavar="DURATION", help="Finish by then, with the best plan so far.")
]
AlignPhases = Annotated[bool, typer.Option("--align-phases", help="Treat undeclared phases as 0.")]


def read_workload(
    files: Iterable[Path],
    example: str | None,
    strict: bool,
    out: Path | None = None,
    *,
    dialect: str | None = None,
    without: Path | None = None,
    engine: "Engine | None" = None,
) -> "Workload":
    from planner.importers.loader import load_with_files

    paths = list(files)
    if example is not None:
        bundled = {path.stem: path for path in sorted(EXAMPLES.glob("*.yaml"))}
        if example not in bundled:
            raise InputError(f"there is no example {example!r}. Try one of: {', '.join(bundled)}")
        paths.append(bundled[example])
    if not paths:
        raise InputError("nothing to plan. Give a FILE, or try --example slo")
    workload, read = load_with_files(
        paths, strict=strict, dialect=dialect, without=without, engine=engine
    )
    protect(read, out)
    for warning in workload.provenance.warnings:
        tell(f"warning: {warning}")
    return workload


def require_queries(workload: "Workload") -> None:
    if workload.queries:
        return
    if not (skipped := workload.provenance.skipped):
        raise InputError("nothing was planned: the files hold no query")
    first = skipped[0]
    raise InputError(
        f"nothing was planned: every query was skipped. {one_line(first.id)}: "
        f"{one_line(first.reason)}",
        *((first.origin.file, first.origin.line) if first.origin else ()),
    )


def planned(
    workload: "Workload", planner: "Planner", run_until: Stage | None = None
) -> "PlanResult":
    """For a command that has no temporary file yet. With `run_until`, the stages are kept."""
    with progress("Planning") as advance, stopping_at_once():
        if run_until is None:
            return planner.run(workload, advance)
        return planner.run_stages(workload, run_until, advance)


def planner_of(only: str | None, disabled: list[str] | None, time_limit: str) -> "Planner":
    """Its time limit starts now, so that reading the files counts."""
    started = monotonic()
    from planner.optimizer.pipeline import Planner

    return Planner(
        None if only is None else names([only]),
        disabled_rules=names(disabled or ()),
        time_limit=seconds("--time-limit", time_limit),
        processes=min(cores(), MAX_PROCESSES),
        started=started,
    )


def cores() -> int:
    """Those that this process may use, which `taskset` can narrow."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def for_documents(planner: "Planner") -> "Planner":
    """A stage document lists every edge, which takes longer than planning does."""
    return replace(planner, time_limit=planner.time_limit * _PLANNING_SHARE)


def names(lists: Iterable[str]) -> list[str]:
    """The names in comma-separated lists."""
    return [name for each in lists for name in map(str.strip, each.split(",")) if name]


def seconds(flag: str, duration: str) -> float:
    from planner.importers import parse_duration

    try:
        return parse_duration(duration) / 1000
    except InputError as error:
        raise InputError(f"{flag}: {error.cause}") from error

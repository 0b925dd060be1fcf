"""`planner-fuzz run`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fuzz.campaign import DEFAULT_CASES
from fuzz.case import Document, Language
from fuzz.cli.common import INTERRUPTED, conclude, read_tolerance, span
from planner.cli import workloads
from planner.cli.running import tell
from planner.errors import InputError

if TYPE_CHECKING:
    from fuzz.campaign.settings import Shards


def run(
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed, the same cases.")] = 1,
    cases: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help=f"Over all shards. Default: {DEFAULT_CASES}, or no limit with --time-budget.",
        ),
    ] = None,
    time_budget: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Start no check after this long.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=256,
            metavar="N",
            help="On this machine. Default: a core each, or 0 with --tx.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the results. Default: a new folder in campaigns/."),
    ] = None,
    relations: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Check only these relations.")
    ] = None,
    language: Annotated[
        Language | None,
        typer.Option(help="Draw only cases in this language. Default: both."),
    ] = None,
    disable_rule: workloads.DisableRule = None,
    seed_workload: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Mix in this file's queries. May be repeated."),
    ] = None,
    dialect: workloads.SqlDialect = None,
    tolerance: Annotated[
        str, typer.Option(metavar="PERCENT", help="Costs this close count as equal.")
    ] = "0.1%",
    case_timeout: Annotated[
        str, typer.Option(metavar="DURATION", help="A case has hung if one check takes longer.")
    ] = "60s",
    shrink_time: Annotated[
        str, typer.Option(metavar="DURATION", help="For each finding. With 0, none is shrunk.")
    ] = "10s",
    shard: Annotated[
        str, typer.Option(metavar="I/N", help="Run the Ith of N parts, counting from 1.")
    ] = "1/1",
    tx: Annotated[
        list[str] | None,
        typer.Option(metavar="SPEC", help="A pytest-xdist gateway, as ssh=HOST. May be repeated."),
    ] = None,
    corpus: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Keep cases that reach a new branch or plan shape here, and mutate them.",
        ),
    ] = None,
    focus: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Dwell on one rule, function, family or source path."),
    ] = None,
    coverage: Annotated[
        bool, typer.Option("--coverage", help="Report the planner's branches that checks took.")
    ] = False,
) -> None:
    """Put random workloads to every relation, and save what fails, shrunk."""
    from fuzz.campaign.folder import unused_folder
    from fuzz.campaign.run import run_campaign
    from fuzz.campaign.summary import Ending

    out = out or unused_folder()
    summary = run_campaign(
        out,
        seed=seed,
        cases=cases,
        time_budget=None if time_budget is None else span("--time-budget", time_budget),
        workers=workers,
        relations=workloads.names(relations) if relations else None,
        disabled_rules=workloads.names(disable_rule or ()),
        language=language,
        tolerance=read_tolerance(tolerance),
        case_timeout=span("--case-timeout", case_timeout),
        shrink_time=workloads.seconds("--shrink-time", shrink_time),
        shards=_shard(shard),
        tx=tx or (),
        corpus=corpus,
        focus=focus,
        coverage=coverage,
        seed_queries=_seed_queries(seed_workload, dialect, language),
    )
    status = conclude(summary, out)
    raise typer.Exit(INTERRUPTED if summary.ending is Ending.INTERRUPTED else status)


def _shard(text: str) -> "Shards":
    from fuzz.campaign.settings import Shards

    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard: {text!r} is not a shard. Four shards are 1/4, 2/4, 3/4 and 4/4")
    return Shards(held=(int(match[1]),), count=int(match[2]))


def _seed_queries(
    files: list[Path] | None, dialect: str | None, language: Language | None
) -> tuple[Document, ...]:
    if not files:
        return ()
    from fuzz.campaign.seeds import seed_queries

    workload = workloads.read_workload(files, None, strict=False, dialect=dialect)
    seeds, left_out = seed_queries(workload)
    if left_out:
        tell(
            f"warning: --seed-workload: {left_out:,} of {len(workload.queries):,} queries are left "
            "out. SQL needs declared columns, and no view or dashboard variable; MetricsQL cannot "
            "read `vmrange` buckets here"
        )
    if not (seeds := tuple(seed for seed in seeds if language in (None, Language.of(seed)))):
        kind = f"{language} query" if language else "query"
        raise InputError(f"--seed-workload: these files hold no {kind} that can be used")
    return seeds

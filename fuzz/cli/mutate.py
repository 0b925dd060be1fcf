"""`planner-fuzz mutate`."""

import os
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fuzz.cli.common import span
from planner.cli import workloads
from planner.cli.running import emit, tell
from planner.errors import InputError

if TYPE_CHECKING:
    from fuzz.mutation.mutants import Mutant

_DEFAULT_MUTANTS = 10
_MOST_WORKERS = 4
"""By default. One process draws the cases of them all."""


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def mutate(
    more_patches: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed, the same mutants.")] = 1,
    mutants: Annotated[
        int | None, typer.Option(min=1, metavar="N", help=f"How many. Default: {_DEFAULT_MUTANTS}.")
    ] = None,
    diff: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Mutate only the lines changed since this git ref."),
    ] = None,
    patch: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE...", help="Score these patches, and draw no mutants."),
    ] = None,
    time_budget: Annotated[
        str, typer.Option(metavar="DURATION", help="For each mutant's campaign, on one core.")
    ] = "60s",
    cases: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most for each mutant's campaign.")
    ] = None,
    relations: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Check only these relations.")
    ] = None,
    aim: Annotated[bool, typer.Option(help="Focus each campaign on the changed lines.")] = True,
    corpus: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Start from what `run --corpus` kept. It is only read."),
    ] = None,
    snapshots: Annotated[bool, typer.Option(help="Also run `pytest corpus` on each.")] = True,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=256,
            metavar="N",
            help=f"Mutants at a time. Default: a core each, up to {_MOST_WORKERS}.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Save each score here, and go on from those it has."),
    ] = None,
    output: Annotated[Format, typer.Option("--format", help="Of the report.")] = Format.TEXT,
) -> None:
    """Plant faults in a copy of the planner, and report which are caught."""
    from fuzz.branches import source_digest, source_root
    from fuzz.campaign.corpus import read_entries
    from fuzz.campaign.run import relation_names
    from fuzz.mutation.run import score_mutants
    from fuzz.mutation.scores import Method

    if more_patches and not patch:
        raise InputError(f"mutate takes no arguments. Did you mean --patch {more_patches[0]}?")
    if patch and (diff is not None or mutants):
        raise InputError("--patch gives the mutants, so leave out --diff and --mutants")
    if corpus and not corpus.is_dir():
        raise InputError("--corpus: there is no such folder. `run --corpus` makes one", str(corpus))
    root = source_root()
    if Path("planner/__init__.py").is_file() and not root.samefile("."):
        raise InputError(f"this command runs the planner in {root}. Here, use `python -m fuzz`")
    if snapshots and not (snapshots := (root / "corpus").is_dir()):
        tell("warning: this planner is not in a checkout, so there are no snapshots to run")
    method = Method(
        seed=seed,
        time_budget=span("--time-budget", time_budget),
        cases=cases,
        relations=relation_names(workloads.names(relations) if relations else None),
        aimed=aim,
        corpus=corpus is not None,
        snapshots=snapshots,
        source=source_digest(),
    )
    scores = score_mutants(
        _patches([*patch, *(more_patches or ())]) if patch else _drawn(seed, mutants, diff),
        method,
        read_entries(corpus)[0] if corpus else {},
        workers or min(os.cpu_count() or 1, _MOST_WORKERS),
        out,
    )
    emit([scores.as_json() if output is Format.JSON else scores.as_text()], None)


def _patches(files: list[Path]) -> "list[Mutant]":
    from fuzz.mutation.mutants import patched_mutant

    return list({mutant.diff(): mutant for mutant in map(patched_mutant, files)}.values())


def _drawn(seed: int, wanted: int | None, ref: str | None) -> "list[Mutant]":
    from fuzz.branches import LEFT_OUT
    from fuzz.mutation.mutants import changed_lines, drawn_mutants

    lines = None if ref is None else changed_lines(ref)
    if not (drawn := list(islice(drawn_mutants(seed, lines), wanted or _DEFAULT_MUTANTS))):
        raise InputError(
            f"--diff: nothing to mutate. No line of planner/ that changed since {ref} has a "
            f"comparison, a condition, an operator or an integer, outside {', '.join(LEFT_OUT)}"
        )
    if wanted and len(drawn) < wanted:
        tell(f"The changed lines allow only {len(drawn)} of the {wanted} mutants.")
    return drawn

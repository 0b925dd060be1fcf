"""The `planner` command. Each subcommand imports what it needs when it runs."""

from typing import Annotated

import typer

from planner.cli.compile import compile_workload
from planner.cli.diff import diff
from planner.cli.plan import plan
from planner.cli.rules import rules
from planner.cli.run import run
from planner.cli.running import emit, run_app

app = typer.Typer(
    help="Plan repeating PromQL workloads at the least modelled cost within each accuracy target.",
    epilog="Example: planner plan --example slo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command(epilog="Example: planner plan rules/ dashboards/ facts.yaml")(plan)
app.command(epilog="Example: planner diff origin/main --format markdown")(diff)
app.command(epilog="Example: planner run rules.yml --data samples.om --check")(run)
app.command("compile", epilog="Example: planner compile rules/ --out plan.json")(compile_workload)
app.command(epilog="Example: planner rules")(rules)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        emit([f"workload-planner {version('workload-planner')}\n"], None)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    run_app(app)

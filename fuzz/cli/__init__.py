"""The `planner-fuzz` command. Each subcommand imports what it needs when it runs."""

from collections.abc import Callable

import typer

from fuzz.cli.compare import compare
from fuzz.cli.merge import merge
from fuzz.cli.mutate import mutate
from fuzz.cli.replay import replay
from fuzz.cli.run import run
from planner.cli.running import run_app

_EXAMPLES: dict[Callable[..., None], str] = {
    run: "--seed 7 --time-budget 10m --out campaign",
    replay: "campaign/findings/001-longer-window",
    merge: "shard-1 shard-2 --out campaign",
    mutate: "--diff main --mutants 20",
    compare: "origin/main --cases 200 --format markdown",
}

app = typer.Typer(
    help="Look for missed reuse, wrong costs and wrong answers in the planner.",
    epilog="Example: planner-fuzz run --time-budget 1m",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


for command, arguments in _EXAMPLES.items():
    app.command(epilog=f"Example: planner-fuzz {command.__name__} {arguments}")(command)


def main() -> None:
    run_app(app)

"""The `planner` command. It loads only the subcommand that is asked for, so it starts at once."""

import sys

COMMANDS = {
    "plan": ("Find the cheapest plan for a workload.", "rules/ dashboards/ facts.yaml"),
    "view": ("Show a plan, and why it was chosen, as a page.", "rules/ --out plan.html"),
    "diff": ("Show what changed in each plan and its cost.", "origin/main --format markdown"),
    "init": ("Set a repository up to show each pull request's cost.", "rules/ dashboards/"),
    "stats": (
        "Measure a workload's metrics or tables on a server.",
        "rules/ --prometheus URL --out facts.yaml",
    ),
    "export": (
        "Write recording rules for Prometheus, or views for ClickHouse.",
        "dashboards/ facts.yaml --out recorded/",
    ),
    "compile": ("Write a plan in the form that `run` takes.", "rules/ --out plan.json"),
    "run": ("Run a plan on data, and check its answers.", "rules.yml --data samples.om --check"),
    "serve": (
        "Answer a live server's queries from the plan.",
        "rules/ dashboards/ --upstream http://localhost:9090",
    ),
    "calibrate": ("Fit the unit costs to this machine.", "--out costs.yaml"),
    "rules": ("List the rules, in the order that they run.", ""),
}
"""By the name of its module: each command's line in the help, and its example's arguments."""

_HELP = """\
Usage: planner COMMAND [ARGS]...

  Plan repeating PromQL, MetricsQL and SQL queries at the least modelled cost
  within each accuracy target.

Options:
  --version  Print the version and exit.
  --help     Show this message, or after a command its own, and exit.

Commands:
{commands}

  Example: planner plan --example slo"""


def main() -> None:
    first = next(iter(sys.argv[1:]), None)
    if first in (None, "--help"):
        lines = (f"  {name:<10} {line}" for name, (line, _) in COMMANDS.items())
        print(_HELP.format(commands="\n".join(lines)), file=sys.stdout if first else sys.stderr)
        sys.exit(0 if first else 2)

    from planner.cli.application import application
    from planner.cli.running import run_app

    run_app(application([first] if first in COMMANDS else COMMANDS))

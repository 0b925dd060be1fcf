"""`planner rules`."""

from planner.cli.running import emit
from planner.report.plain import columns


def rules() -> None:
    """List the rules, in the order that they run. Any can be switched off."""
    from planner.optimizer.rules import choose_rules

    rows = [(rule.name, rule.stage, rule.summary) for rule in choose_rules()]
    emit((f"{line}\n" for line in columns(rows)), None)

"""Which of a panel's targets its server-side expressions, and its alert, read."""

import re
from collections.abc import Iterator

from planner.importers.grafana.model import Panel, PanelTarget
from planner.importers.node import Node


def expression_inputs(panel: Panel) -> set[str]:
    """The ids of the targets that are read. Grafana runs those even if they are hidden."""
    expressions = [target for target in panel.targets if target.datasource.is_expression]
    queried = {target.ref_id for target in panel.targets if not target.datasource.is_expression}
    return queried & {name for target in expressions for name in _read_by(target)}


def alert_inputs(panel: Panel) -> set[str]:
    return set(_in_conditions(panel.alert)) if panel.alert else set()


def _read_by(expression: PanelTarget) -> Iterator[str]:
    spec = expression.spec
    text = spec["expression"].text("")
    match spec["type"].value:
        case "classic_conditions":
            yield from _in_conditions(spec)
        case "sql":
            for names in re.findall(r'`([^`]*+)`|"([^"]*+)"|(\w++)', text):
                yield "".join(names)
        case _:
            # Mathematics names `$A` or `${A b}`; the rest have just the one name.
            yield text.strip().removeprefix("$")
            for names in re.findall(r"\$\{([^${}]*+)\}|\$(\w++)", text):
                yield "".join(names)


def _in_conditions(owner: Node) -> Iterator[str]:
    for condition in owner["conditions"].sequence():
        yield from (name.text("") for name in condition["query"]["params"].sequence()[:1])

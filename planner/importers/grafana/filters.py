"""The saved filters of an ad hoc variable, which Grafana adds to every selector."""

from dataclasses import replace

from planner.frontend import QueryError, Refusal
from planner.importers.grafana.datasources import datasource_name, filters_metrics
from planner.importers.grafana.formats import formatted
from planner.importers.grafana.model import PanelTarget
from planner.importers.grafana.variables import REFERENCE, Variables
from planner.importers.node import Node
from planner.ir.selection import Matcher, MatchOp

_ONE_OF = {"=|": MatchOp.REGEX, "!=|": MatchOp.NOT_REGEX}


def saved_filters(target: PanelTarget, variables: Variables, default: str) -> tuple[Matcher, ...]:
    """Those of the first such variable on the target's datasource, whose default is `default`."""
    own = datasource_name(target, variables, default)
    for variable in variables.declared.values():
        if variable.kind == "adhoc" and filters_metrics(variable):
            filtered = replace(target, datasource=variable.datasource)
            if datasource_name(filtered, variables, default) == own:
                saved = variable.spec["filters"].sequence()
                return tuple(_matcher(entry) for entry in saved if entry["key"].value)
    return ()


def _matcher(entry: Node) -> Matcher:
    label, sign, value = (entry[key].text("") for key in ("key", "operator", "value"))
    if sign in _ONE_OF:
        values = [node.text("") for node in entry["values"].sequence()] or [value]
        return Matcher(label, _ONE_OF[sign], formatted(label, values, "regex", plural=True))
    if sign not in tuple(MatchOp) or REFERENCE.search(value):
        cause = f"the ad hoc filter `{label} {sign} {value}` is not supported"
        raise QueryError(Refusal.UNSUPPORTED, cause)
    matcher = Matcher(label, MatchOp(sign), value)
    matcher.matches("")  # An invalid pattern is refused here.
    return matcher

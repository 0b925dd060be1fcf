"""Which datasource a target reads, and whether that speaks PromQL."""

import re

from planner.workload.grafana.model import PanelTarget
from planner.workload.grafana.variables import Reference, Variables

_PROMQL_PLUGIN = re.compile("prometheus|^victoriametrics-(metrics-)?datasource$")
_OTHER_NAME = re.compile(r"^-- .* --$|^(__expr__|-100|grafana)$|\bloki\b", re.IGNORECASE)
"""Old dashboards give only a name. These are Grafana's own, and the usual one for logs."""
_OTHER_QUERY_KEYS = ("rawSql", "query", "target", "expression")


def speaks_promql(target: PanelTarget, variables: Variables) -> bool:
    uid, plugin = target.datasource.uid, target.datasource.plugin
    if (reference := Reference.whole(uid)) and reference.name in variables.declared:
        plugin = variables.declared[reference.name].plugin or plugin
    if plugin:
        return bool(_PROMQL_PLUGIN.search(plugin))
    foreign = "expr" not in target.spec and any(key in target.spec for key in _OTHER_QUERY_KEYS)
    return not (foreign or _OTHER_NAME.search(uid))


def datasource_name(target: PanelTarget, variables: Variables, default: str) -> str:
    """The name under which queries share. `default` is the workload's, and may be empty."""
    name = target.datasource.uid
    if reference := Reference.whole(name):
        # The first variable is how a dashboard is pointed at "the" Prometheus. Any other is there
        # to point elsewhere, so it never falls back on the default.
        choosers = [
            each.name
            for each in variables.declared.values()
            if _PROMQL_PLUGIN.search(each.plugin) and "pluginName" not in each.spec
        ] or [each.name for each in variables.declared.values() if "prometheus" in each.plugin]
        main = reference.name not in choosers[1:]
        saved = next(iter(variables.values(reference.name)), "")
        if main and default and reference.name not in variables.bound:
            return default
        unset = not saved or Reference.whole(saved) is not None
        name = saved if not unset else "" if main else f"${reference.name}"
    return default if name in ("", "default") else name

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
        main = _is_main(reference.name, variables)
        name = next(iter(variables.values(reference.name)), "")
        if main and default and reference.name not in variables.bound:
            return default
        if not name or Reference.whole(name):
            name = "" if main else f"${reference.name}"
    return default if name in ("", "default") else name


def _is_main(name: str, variables: Variables) -> bool:
    """The first variable points a dashboard at its Prometheus. A second is there to differ."""
    own = variables.declared.get(name)
    rivals = (
        each
        for each in variables.declared.values()
        if own and each.kind == own.kind and _PROMQL_PLUGIN.search(each.plugin)
    )
    return next(rivals, own) is own

"""Which datasource a target reads, and which language that speaks."""

import re

from planner.frontend.sql.dialects import Dialect
from planner.importers.drafts import Language
from planner.importers.grafana.model import PanelTarget, Variable
from planner.importers.grafana.sql_plugins import SQL_PLUGINS, SqlPlugin
from planner.importers.grafana.variables import Reference, Variables

_PROMQL_PLUGIN = re.compile("prometheus|^victoriametrics-(metrics-)?datasource$")
_OTHER_NAME = re.compile(r"^-- .* --$|^grafana$|\bloki\b", re.IGNORECASE)
"""Old dashboards give only a name. These are Grafana's own, and the usual one for logs."""
_OTHER_QUERY_KEYS = ("rawSql", "query", "target", "expression")


def language_of(
    target: PanelTarget, variables: Variables, default: Dialect | None
) -> Language | Dialect | None:
    """None for any other language. `default` is for SQL whose datasource has no type."""
    if target.datasource.is_expression:
        return None
    if plugin := _type_of(target, variables):
        return _spoken_by(plugin)
    if _OTHER_NAME.search(target.datasource.uid):
        return None
    if "expr" not in target.spec and any(key in target.spec for key in _OTHER_QUERY_KEYS):
        return default if "rawSql" in target.spec else None
    return Language.EITHER


def sql_plugin(target: PanelTarget, variables: Variables, dialect: Dialect) -> SqlPlugin:
    """For a datasource of no known type, it is Grafana's own plugin for the dialect."""
    if known := SQL_PLUGINS.get(_type_of(target, variables)):
        return known[0]
    return SqlPlugin.CLICKHOUSE if dialect is Dialect.CLICKHOUSE else SqlPlugin.POSTGRES


def _type_of(target: PanelTarget, variables: Variables) -> str:
    reference = Reference.whole(target.datasource.uid)
    variable = variables.declared.get(reference.name) if reference else None
    return (variable and variable.plugin) or target.datasource.plugin


def filters_metrics(variable: Variable) -> bool:
    """Whether Grafana may add it to queries on metrics that do not name it."""
    if variable.kind not in ("adhoc", "groupby"):
        return False
    source = variable.spec["datasource"]
    plugin = source["type"].text("") if "type" in source else ""
    return not plugin or _spoken_by(plugin) is Language.EITHER


def _spoken_by(plugin: str) -> Language | Dialect | None:
    if plugin in SQL_PLUGINS:
        return SQL_PLUGINS[plugin][1]
    return Language.EITHER if _PROMQL_PLUGIN.search(plugin) else None


def datasource_name(target: PanelTarget, variables: Variables, default: str) -> str:
    """The name under which queries share. `default` is the workload's, and may be empty."""
    name = target.datasource.uid
    if reference := Reference.whole(name):
        main = _is_main(reference.name, variables)
        name = next(iter(variables.values(reference.name)), "")
        if main and default and reference.name not in (*variables.bound, *variables.repeated):
            return default
        if not name or Reference.whole(name):
            name = "" if main else f"${reference.name}"
    return default if name in ("", "default") else name


def _is_main(name: str, variables: Variables) -> bool:
    """The first variable of a language points a dashboard at its server. A second must differ."""
    own = variables.declared.get(name)
    alternatives = (
        each
        for each in variables.declared.values()
        if own and each.kind == own.kind and _spoken_by(each.plugin) is _spoken_by(own.plugin)
    )
    return next(alternatives, own) is own

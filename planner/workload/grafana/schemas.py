"""Reading a dashboard's panels and variables out of each of Grafana's schemas."""

from collections.abc import Iterator, Mapping

from planner.workload.grafana.model import Dashboard, Datasource, Panel, PanelTarget, Variable
from planner.workload.node import Node

_MARKS = ("schemaVersion", "templating", "timepicker", "uid")
_DISPLAY = ("fieldConfig", "options", "transformations", "seriesOverrides", "aliasColors")


def recognises(document: Node) -> bool:
    body = _body(document)
    if not isinstance(body.value, dict) or "layouts" in body:
        return False
    # Other JSON has `rows` or `panels` too.
    marked = any(key in body for key in _MARKS)
    rows = body["rows"].one_or_more()
    panels = "panels" in body and (marked or isinstance(body["panels"].value, list))
    old = "rows" in body and (marked or any("panels" in row for row in rows))
    return panels or old or ("elements" in body and "layout" in body)


def _body(document: Node) -> Node:
    """The dashboard, out of the wrapper that the HTTP API or a resource puts around it."""
    return next((document[key] for key in ("dashboard", "spec") if key in document), document)


def read_dashboard(document: Node) -> Dashboard:
    body = _body(document)
    uid = body["uid"].text("") or document["metadata"]["name"].text("")
    library: list[Node] = []
    if "elements" in body:
        panels = list(_v2_panels(body, body, False, {}, "", library))
        time = body["timeSettings"]
        return Dashboard(uid, time["autoRefresh"], time, panels, library)
    panels = list(_classic_panels(body, body, False, _classic_variables(body), library))
    return Dashboard(uid, body["refresh"], body["time"], panels, library)


def _classic_variables(body: Node) -> dict[str, Variable]:
    variables = {}
    # An export for sharing turns datasources and constants into inputs.
    for spec in body["__inputs"].sequence():
        name, plugin = spec["name"].text(""), spec["pluginId"].text("")
        variables[name] = Variable(name, "input" if plugin else "constant", spec, plugin=plugin)
    for spec in body["templating"]["list"].sequence():
        name, kind = spec["name"].text(""), spec["type"].text("")
        plugin = spec["query"].text("") if kind == "datasource" else ""
        variables[name] = Variable(name, kind, spec, plugin=plugin)
    return variables


def _classic_panels(
    body: Node, owner: Node, collapsed: bool, variables: Mapping[str, Variable], library: list[Node]
) -> Iterator[Panel]:
    for row in owner["rows"].sequence() if owner is body else ():
        yield from _classic_panels(body, row, row["collapse"].is_true(), variables, library)
    for panel in owner["panels"].sequence():
        if panel["type"].value == "row":
            hidden = collapsed or panel["collapsed"].is_true()
            yield from _classic_panels(body, panel, hidden, variables, library)
            continue
        # Older dashboards keep copies of a repeated panel, which Grafana drops when it loads them.
        if panel["repeatPanelId"]:
            continue
        spec = _library_model(body, panel["libraryPanel"]) or panel
        if spec is panel and panel["libraryPanel"] and not panel["targets"]:
            library.append(panel)
        targets = [
            PanelTarget(
                target["refId"].text(""),
                target,
                _classic_datasource(target["datasource"], spec["datasource"]),
                target["hide"].is_true(),
            )
            for target in spec["targets"].sequence()
        ]
        title = spec["title"].text("")
        display, alerts = [spec[key] for key in _DISPLAY], bool(spec["alert"].value)
        yield Panel(_panel_id(panel), title, spec, targets, collapsed, variables, display, alerts)


def _panel_id(panel: Node) -> str:
    """Some generators write every number with a point."""
    return panel["id"].text("").removesuffix(".0")


def _library_model(body: Node, reference: Node) -> Node | None:
    elements = body["__elements"]
    if not reference:
        return None
    exported = elements.value.values() if isinstance(elements.value, dict) else elements.sequence()
    uid = reference["uid"].text("")
    return next((each["model"] for each in exported if each["uid"].value == uid), None)


def _classic_datasource(own: Node, panels: Node) -> Datasource:
    target, panel = _reference(own), _reference(panels)
    if panel.uid == "-- Mixed --" or target.uid not in ("", panel.uid):
        return target
    return Datasource(panel.uid, target.plugin or panel.plugin)


def _reference(node: Node) -> Datasource:
    if isinstance(node.value, str):
        return Datasource(node.value)
    return Datasource((node["uid"] or node["name"]).text(""), node["type"].text(""))


def _v2_panels(
    body: Node,
    section: Node,
    collapsed: bool,
    variables: Mapping[str, Variable],
    scope: str,
    library: list[Node],
) -> Iterator[Panel]:
    """The panels of a section: the dashboard, a tab or a row."""
    own = [_v2_variable(each, scope) for each in section["variables"].sequence()]
    variables = {**variables, **{each.name: each for each in own}}
    layout = section["layout"]["spec"]
    for key in ("tabs", "rows"):
        for position, child in enumerate(each["spec"] for each in layout[key].sequence()):
            hidden = collapsed or child["collapse"].is_true() or (key == "tabs" and position > 0)
            inner = f"{scope}/{child['title'].text('')}"
            yield from _v2_panels(body, child, hidden, variables, inner, library)
    for item in (each["spec"] for each in layout["items"].sequence()):
        # The first v2 schema had rows inside a grid.
        hidden = collapsed or item["collapsed"].is_true()
        for placed in [each["spec"] for each in item["elements"].sequence()] or [item]:
            element = body["elements"][placed["element"]["name"].text("")]
            if element["kind"].value == "LibraryPanel":
                library.append(element["spec"])
            elif element:
                yield _v2_panel(element["spec"], hidden, variables)


def _v2_variable(node: Node, scope: str) -> Variable:
    spec = node["spec"]
    kind = node["kind"].text("").removesuffix("Variable").lower()
    kind = "textbox" if kind == "text" else kind
    return Variable(spec["name"].text(""), kind, spec, scope, spec["pluginId"].text(""))


def _v2_panel(spec: Node, collapsed: bool, variables: Mapping[str, Variable]) -> Panel:
    data = spec["data"]["spec"]
    targets = []
    for target in (each["spec"] for each in data["queries"].sequence()):
        query = target["query"]
        reference = _reference(query["datasource"] or target["datasource"])
        kind = query["kind"].text("")
        plugin = reference.plugin or (query["group"].text("") if kind == "DataQuery" else kind)
        datasource = Datasource(reference.uid, plugin)
        hidden = target["hidden"].is_true()
        targets.append(PanelTarget(target["refId"].text(""), query["spec"], datasource, hidden))
    title, options = spec["title"].text(""), data["queryOptions"]
    display = [spec["vizConfig"], data["transformations"]]
    return Panel(_panel_id(spec), title, options, targets, collapsed, variables, display)

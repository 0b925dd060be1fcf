"""Reading a dashboard's panels and variables out of each of Grafana's schemas."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from planner.importers.grafana.model import (
    Dashboard,
    Datasource,
    Panel,
    PanelTarget,
    Repeat,
    Variable,
)
from planner.importers.node import Node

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


@dataclass(frozen=True, slots=True)
class _Place:
    """What a panel takes from the rows and tabs around it."""

    variables: Mapping[str, Variable]
    collapsed: bool = False
    repeats: tuple[Repeat, ...] = ()
    scope: str = ""

    def inside(self, owner: Node, *, collapsed: bool = False, tabs: bool = False) -> Self:
        repeat = owner["repeat"]
        name = (repeat["value"] if isinstance(repeat.value, dict) else repeat).text("")
        repeats = (*self.repeats, Repeat(name, tabs)) if name else self.repeats
        return replace(self, collapsed=self.collapsed or collapsed, repeats=repeats)


def read_dashboard(document: Node) -> Dashboard:
    body = _body(document)
    uid = body["uid"].text("") or document["metadata"]["name"].text("")
    library: list[Node] = []
    if "elements" in body:
        panels = list(_v2_panels(body, body, _Place({}), library))
        time = body["timeSettings"]
        return Dashboard(uid, time["autoRefresh"], time, time["nowDelay"], panels, library)
    panels = list(_classic_panels(body, body, _Place(_classic_variables(body)), library))
    picker = body["timepicker"]
    delay = picker["nowDelay"] if "nowDelay" in picker else replace(picker, value=None)
    return Dashboard(uid, body["refresh"], body["time"], delay, panels, library)


def _classic_variables(body: Node) -> dict[str, Variable]:
    variables = {}
    # An export for sharing turns datasources and constants into inputs.
    for spec in body["__inputs"].sequence():
        name, plugin = spec["name"].text(""), spec["pluginId"].text("")
        variables[name] = Variable(name, "input" if plugin else "constant", spec, plugin=plugin)
    for spec in body["templating"]["list"].sequence():
        name, kind = spec["name"].text(""), spec["type"].text("")
        plugin = spec["query"].text("") if kind == "datasource" else ""
        filtered = _reference(spec["datasource"]) if kind == "adhoc" else Datasource()
        variables[name] = Variable(name, kind, spec, plugin=plugin, datasource=filtered)
    return variables


def _classic_panels(body: Node, owner: Node, place: _Place, library: list[Node]) -> Iterator[Panel]:
    # Older dashboards keep the copies of what is repeated, which Grafana drops when it loads them.
    for row in owner["rows"].sequence() if owner is body else ():
        if not (_is_set(row["repeatIteration"]) or _is_set(row["repeatRowId"])):
            inside = place.inside(row, collapsed=row["collapse"].is_true())
            yield from _classic_panels(body, row, inside, library)
    panels = [panel for panel in owner["panels"].sequence() if not _is_set(panel["repeatPanelId"])]
    rows = _open_rows(panels)
    for panel in panels:
        if panel["type"].value == "row":
            inside = place.inside(panel, collapsed=panel["collapsed"].is_true())
            yield from _classic_panels(body, panel, inside, library)
            continue
        spec = _library_model(body, panel["libraryPanel"]) or panel
        if spec is panel and panel["libraryPanel"] and not panel["targets"]:
            library.append(panel)
        in_row = place.inside(rows[panel]) if panel in rows else place
        yield _classic_panel(panel, spec, in_row.inside(panel if panel["repeat"] else spec))


def _is_set(node: Node) -> bool:
    return node.value not in (None, "", "0", "false")


def _open_rows(panels: Sequence[Node]) -> dict[Node, Node]:
    """By panel. An open row has none inside it: its panels are those between it and the next."""
    if all("y" in panel["gridPos"] and panel["gridPos"]["y"].value for panel in panels):
        panels = sorted(panels, key=lambda panel: panel["gridPos"]["y"].number(-1e18, 1e18))
    rows: dict[Node, Node] = {}
    row = None
    for panel in panels:
        if panel["type"].value == "row":
            row = None if panel["collapsed"].is_true() else panel
        elif row:
            rows[panel] = row
    return rows


def _classic_panel(panel: Node, spec: Node, place: _Place) -> Panel:
    shared = _panel_datasource(spec)
    targets = [
        PanelTarget(
            target["refId"].text(""),
            target,
            _target_datasource(_reference(target["datasource"]), shared),
            target["hide"].is_true(),
        )
        for target in spec["targets"].sequence()
    ]
    return Panel(
        _panel_id(panel),
        spec["title"].text(""),
        spec,
        targets,
        place.collapsed,
        place.variables,
        [spec[key] for key in _DISPLAY],
        place.repeats,
        spec["alert"] if isinstance(spec["alert"].value, dict) and spec["alert"].value else None,
        spec["type"].text(""),
    )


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


def _panel_datasource(panel: Node) -> Datasource:
    """A panel that names none takes that of its first target, passing over any that is null."""
    own = _reference(panel["datasource"])
    if own.uid or own.plugin == "mixed":
        return own
    for target in panel["targets"].sequence():
        first = _reference(target["datasource"])
        if (target["datasource"] or "datasource" not in target) and not first.is_expression:
            return Datasource(first.uid, first.plugin or own.plugin)
    return own


def _target_datasource(target: Datasource, panel: Datasource) -> Datasource:
    """Grafana sends every target to the panel's datasource, unless that is the mixed one."""
    if panel.uid == "-- Mixed --" or panel.plugin == "mixed" or target.is_expression:
        return target
    return Datasource(panel.uid, panel.plugin or target.plugin)


def _reference(node: Node) -> Datasource:
    if isinstance(node.value, str):
        return Datasource(node.value)
    return Datasource((node["uid"] or node["name"]).text(""), node["type"].text(""))


def _v2_panels(body: Node, section: Node, place: _Place, library: list[Node]) -> Iterator[Panel]:
    """The panels of a section: the dashboard, a tab or a row."""
    own = [_v2_variable(node, place.scope) for node in section["variables"].sequence()]
    variables = {**place.variables, **{variable.name: variable for variable in own}}
    place = replace(place, variables=variables)
    layout = section["layout"]["spec"]
    for key in ("tabs", "rows"):
        for position, child in enumerate(node["spec"] for node in layout[key].sequence()):
            hidden = child["collapse"].is_true() or (key == "tabs" and position > 0)
            inside = place.inside(child, collapsed=hidden, tabs=key == "tabs" and not hidden)
            scope = f"{place.scope}/{child['title'].text('')}"
            yield from _v2_panels(body, child, replace(inside, scope=scope), library)
    for item in (node["spec"] for node in layout["items"].sequence()):
        # The first v2 schema had rows inside a grid.
        in_item = place.inside(item, collapsed=item["collapsed"].is_true())
        for placed in [node["spec"] for node in item["elements"].sequence()] or [item]:
            element = body["elements"][placed["element"]["name"].text("")]
            if element["kind"].value == "LibraryPanel":
                library.append(element["spec"])
            elif element:
                yield _v2_panel(element["spec"], in_item.inside(placed))


def _v2_variable(node: Node, scope: str) -> Variable:
    spec = node["spec"]
    kind = node["kind"].text("").removesuffix("Variable").lower()
    kind = "textbox" if kind == "text" else kind
    source = node["datasource"] or spec["datasource"]
    filtered = _reference(source) if kind == "adhoc" else Datasource()
    return Variable(spec["name"].text(""), kind, spec, scope, spec["pluginId"].text(""), filtered)


def _v2_panel(spec: Node, place: _Place) -> Panel:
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
    drawn_by = (spec["vizConfig"]["group"] or spec["vizConfig"]["kind"]).text("")
    display = [spec["vizConfig"], data["transformations"]]
    return Panel(
        _panel_id(spec),
        title,
        options,
        targets,
        place.collapsed,
        place.variables,
        display,
        place.repeats,
        plugin=drawn_by,
    )

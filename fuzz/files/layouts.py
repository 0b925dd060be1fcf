"""One dashboard in each of Grafana's schemas, and in each thing that wraps one."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fuzz.files.dice import Dice

Json = dict[str, Any]

_QUERY_OPTIONS = ("interval", "maxDataPoints", "timeFrom", "timeShift", "timeCompare")


@dataclass(frozen=True, slots=True)
class Row:
    panels: Sequence[Json]
    collapsed: bool
    repeat: str


def laid_out(
    dice: Dice, body: Json, variables: Sequence[Json], rows: Sequence[Row], suffix: str
) -> tuple[list[Any], bool]:
    """The documents of a file with this suffix, and whether its queries are scalars of it."""
    uid, alerts = body["uid"], any("alert" in panel for row in rows for panel in row.panels)
    schema = dice.pick("panels", "rows", "panels" if alerts else "v2")
    document: Json
    if schema == "v2":
        document = {"apiVersion": "dashboard.grafana.app/v2", "kind": "Dashboard"}
        document |= {"metadata": {"name": uid}, "spec": _v2(dice, body, variables, rows)}
    else:
        document = body | {"schemaVersion": 39, "templating": {"list": list(variables)}}
        document |= _panels(dice, rows) if schema == "panels" else {"rows": [*_rows(dice, rows)]}
        document = {"dashboard": document, "meta": {}} if dice.one_in(5) else document
    if suffix == ".json":
        return [document], True
    text, metadata = json.dumps(document, indent=dice.pick(None, 2)), {"name": "dashboards"}
    if dice.one_in(2):
        return [{"kind": "GrafanaDashboard", "metadata": metadata, "spec": {"json": text}}], False
    return [{"kind": "ConfigMap", "metadata": metadata, "data": {"a.json": text, "b": "1"}}], False


def _classic(dice: Dice, panel: Json) -> Json:
    """A datasource may be a name, or be left to the first target, or to each."""
    source, targets = panel["datasource"], panel["targets"]
    if not isinstance(source, dict) or source["type"] != "prometheus":
        return panel
    own = [{"datasource": source, **target} for target in targets]
    overridden = [{"datasource": {"type": "prometheus", "uid": "old"}, **one} for one in targets]
    return panel | dice.pick(
        {},
        {"datasource": source["uid"]},
        {"targets": overridden},
        {"datasource": None, "targets": own},
        {"datasource": {"type": "datasource", "uid": "-- Mixed --"}, "targets": own},
    )


def _panels(dice: Dice, rows: Sequence[Row]) -> Json:
    listed: list[Json] = []
    library: Json = {}
    for number, row in enumerate(rows):
        panels = []
        for panel in (_classic(dice, panel) for panel in row.panels):
            if dice.one_in(10):
                uid = f"shared{panel['id']}"
                library[uid] = {"uid": uid, "model": panel}
                panels.append({"id": panel["id"], "libraryPanel": {"uid": uid}})
            else:
                panels.append(panel)
            if "repeat" in panel and dice.one_in(2):
                copy = {"id": 50 + panel["id"], "targets": [{"expr": "up"}]}
                panels.append(copy | {"repeatPanelId": panel["id"]})
        head = {"type": "row", "id": 100 + number, "collapsed": row.collapsed, "repeat": row.repeat}
        if row.collapsed:
            listed.append(head | {"panels": panels})
        else:
            listed += [head] * bool(number or row.repeat) + panels
    placed = [panel | {"gridPos": {"x": 0, "y": 8 * y}} for y, panel in enumerate(listed)]
    return {"panels": placed[:: dice.pick(1, -1)], "__elements": library}


def _rows(dice: Dice, rows: Sequence[Row]) -> Iterator[Json]:
    for row in rows:
        panels = [_classic(dice, panel) for panel in row.panels]
        yield {"collapse": row.collapsed, "repeat": row.repeat or None, "panels": panels}
        if row.repeat and dice.one_in(2):
            yield {"repeatIteration": 17, "panels": [{"id": 99, "targets": [{"expr": "up"}]}]}


def _kind(kind: str, **spec: Any) -> Json:
    return {"kind": kind, "spec": spec}


def _repeat(name: str | None) -> Json:
    return {"repeat": {"mode": "variable", "value": name}} if name else {}


def _v2(dice: Dice, body: Json, variables: Sequence[Json], rows: Sequence[Row]) -> Json:
    def grid(row: Row) -> Json:
        items = [
            _kind("GridLayoutItem", element={"name": f"p{p['id']}"}, **_repeat(p.get("repeat")))
            for p in row.panels
        ]
        return _kind("GridLayout", items=items)

    if all(row.collapsed for row in rows[1:]) and not rows[0].repeat and dice.one_in(2):
        tabs = [_kind("TabsLayoutTab", layout=grid(row), **_repeat(row.repeat)) for row in rows]
        layout = _kind("TabsLayout", tabs=tabs)
    else:
        listed = [
            _kind("RowsLayoutRow", collapse=row.collapsed, layout=grid(row), **_repeat(row.repeat))
            for row in rows
        ]
        layout = _kind("RowsLayout", rows=listed)
    return {
        "timeSettings": {
            **body["time"],
            "autoRefresh": body["refresh"],
            **body.get("timepicker", {}),
        },
        "variables": list(map(_v2_variable, variables)),
        "elements": {f"p{p['id']}": _v2_panel(dice, p) for row in rows for p in row.panels},
        "layout": layout,
    }


def _v2_variable(variable: Mapping[str, Any]) -> Json:
    kind = variable["type"].removesuffix("box").capitalize()
    spec = {key: value for key, value in variable.items() if key != "type"}
    spec |= {"pluginId": "prometheus"} if kind == "Datasource" else {}
    return _kind(f"{kind}Variable", **spec)


def _v2_panel(dice: Dice, panel: Json) -> Json:
    queries = []
    for target in panel["targets"]:
        source = target.get("datasource") or panel["datasource"] or {"type": "prometheus"}
        source = source if isinstance(source, dict) and "target" not in target else {"type": "loki"}
        spec = {key: target[key] for key in target.keys() - ("refId", "hide", "datasource")}
        own = {"refId": target["refId"], "hidden": target.get("hide", False)}
        if dice.one_in(3):
            own |= {
                "datasource": source,
                "query": _kind(source["type"], **dict(sorted(spec.items()))),
            }
        else:
            named = {"group": source["type"], "datasource": {"name": source.get("uid")}}
            own["query"] = _kind("DataQuery", **dict(sorted(spec.items()))) | named
        queries.append(_kind("PanelQuery", **own))
    data = _kind(
        "QueryGroup",
        queries=queries,
        queryOptions={key: panel[key] for key in _QUERY_OPTIONS if key in panel},
        transformations=[_kind(step["id"], **step) for step in panel.get("transformations", ())],
    )
    shown = _kind("VizConfig", fieldConfig=panel.get("fieldConfig", {})) | {"group": panel["type"]}
    return _kind("Panel", id=panel["id"], title=panel["title"], data=data, vizConfig=shown)

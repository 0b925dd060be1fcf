"""Kubernetes manifests: the resources in a list, and the dashboards that resources hold as text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from planner.errors import InputError
from planner.importers import grafana
from planner.importers.document import embedded_json
from planner.importers.node import Node
from planner.importers.problems import UnsupportedError

# A ConfigMap may hold any file, so only what looks like ours is parsed, or reported.
_DASHBOARD = re.compile(r'\s*\{.*"(panels|elements)"\s*:', re.DOTALL)
_RULE_FILE = re.compile(r"""\bgroups["']?\s*:"""), re.compile(r"""\bexpr["']?\s*:""")


def resources(document: Node) -> Iterable[Node]:
    """The items of a list, as `kubectl get -o yaml` prints it, or else the document itself."""
    listed = "kind" in document and isinstance(document["items"].value, list)
    return document["items"].sequence() if listed else [document]


def held_dashboards(resource: Node) -> Iterator[Node | InputError]:
    """Each dashboard that the resource holds, and an error for each thing that it holds which has
    queries and cannot be read."""
    kind = resource["kind"].value if "kind" in resource else None
    if kind == "ConfigMap":
        yield from _in_config_map(resource)
    elif kind == "GrafanaDashboard":
        yield from _in_operator_resource(resource)


def _in_config_map(resource: Node) -> Iterator[Node | InputError]:
    for key, entry in _entries(resource["data"]).items():
        text = entry.value if isinstance(entry.value, str) else ""
        if _DASHBOARD.match(text):
            yield from _dashboard(entry)
        elif all(pattern.search(text) for pattern in _RULE_FILE):
            cause = f"`{key}` holds rules, which are not read from a ConfigMap"
            yield entry.error(f"{cause}; give them as a file of their own", UnsupportedError)
    for key, entry in _entries(resource["binaryData"]).items():
        if key.endswith(".json.gz"):
            cause = f"`{key}` is compressed; if it is a dashboard, give it as plain JSON"
            yield entry.error(cause, UnsupportedError)


def _in_operator_resource(resource: Node) -> Iterator[Node | InputError]:
    spec, name = resource["spec"], resource["metadata"]["name"].text("")
    if "json" in spec and isinstance(spec["json"].value, str):
        yield from _dashboard(replace(spec["json"], key=name))
    elif "configMapRef" not in spec:
        cause = f"the dashboard `{name}` has no `spec.json`; give it as a JSON file"
        yield resource.error(cause, UnsupportedError)


def _entries(node: Node) -> dict[str, Node]:
    return node.value if isinstance(node.value, dict) else {}


def _dashboard(scalar: Node) -> Iterator[Node | InputError]:
    try:
        document = embedded_json(scalar)
    except InputError as error:
        yield error
    else:
        if grafana.recognises(document):
            yield document

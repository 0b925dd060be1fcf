"""The text of a file of new rules: a plain rule file, or a resource like the user's own."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from planner.backends.copies import single_quoted
from planner.backends.prometheus.export.rewriting import Rule
from planner.importers.document import read_documents
from planner.importers.kubernetes import resources
from planner.importers.node import Node
from planner.ir.time import format_duration
from planner.optimizer.prometheus.existing import TICK
from planner.optimizer.prometheus.holds import GROUP_PREFIX, templated
from planner.report.plain import one_line, some

HEADER = "# Written by `planner export`."
_API_VERSIONS = {
    "PrometheusRule": "monitoring.coreos.com/v1",
    "VMRule": "operator.victoriametrics.com/v1beta1",
}


@dataclass(frozen=True, slots=True)
class Resource:
    """What makes an operator pick a resource up."""

    kind: str
    namespace: str
    labels: Mapping[str, str]


def resource_like(files: Iterable[str]) -> Resource | None:
    """Like the commonest of the resources in these rule files, if they hold any."""
    found = [
        Resource(kind, _plain(document["metadata"]["namespace"]), _labels(document))
        for file in files
        for top in read_documents(Path(file), file)
        for document in resources(top)
        if "kind" in document and (kind := _plain(document["kind"])) in _API_VERSIONS
    ]
    if not found:
        return None
    ((place, _),) = Counter((one.kind, one.namespace) for one in found).most_common(1)
    alike = [one.labels for one in found if (one.kind, one.namespace) == place]
    # A selector that takes all of them asks only for labels that they share.
    shared = {k: v for k, v in alike[0].items() if all(other.get(k) == v for other in alike)}
    return Resource(*place, shared or next(filter(None, alike), {}))


def _labels(document: Node) -> dict[str, str]:
    labels = document["metadata"]["labels"].value
    given = labels.items() if isinstance(labels, dict) else ()
    return {name: text for name, value in given if (text := _plain(value))}


def _plain(node: Node) -> str:
    return node.value if isinstance(node.value, str) and not templated(node.value) else ""


def rule_file(rules: Sequence[Rule], name: str, resource: Resource | None) -> str:
    lines = [HEADER]
    if resource and rules:
        lines += [*_metadata(resource, name), "spec:", *(f"  {line}" for line in _groups(rules))]
    else:
        lines += _groups(rules)
    return "".join(f"{line}\n" for line in lines)


def _metadata(resource: Resource, name: str) -> Iterator[str]:
    yield f"apiVersion: {_API_VERSIONS[resource.kind]}"
    yield f"kind: {resource.kind}"
    yield "metadata:"
    yield f"  name: planner-{name}"
    if resource.namespace:
        yield f"  namespace: {json.dumps(resource.namespace)}"
    if resource.labels:
        yield "  labels:"
    for label, value in sorted(resource.labels.items()):
        yield f"    {json.dumps(label)}: {json.dumps(value)}"


def _groups(rules: Sequence[Rule]) -> Iterator[str]:
    yield "groups:" if rules else "groups: []"
    for interval in sorted({rule.interval for rule in rules}):
        yield f"  - name: {GROUP_PREFIX}{format_duration(interval)}"
        yield f"    interval: {format_duration(interval)}"
        yield "    rules:"
        for rule in rules:
            if rule.interval != interval:
                continue
            if rule.expr is TICK:
                yield "      # Marks each evaluation, so that panels can average over this group's."
            else:
                yield f"      # For {one_line(some(rule.readers))}"
            yield f"      - record: {rule.name}"
            yield f"        expr: {single_quoted(rule.text)}"

"""The forms in which rule groups come, each brought to that of a rule file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from planner.importers import scope
from planner.importers.node import Node, nearest

_RESOURCE_KINDS = ("PrometheusRule", "VMRule")

# A reply of `/api/v1/rules`, from Prometheus, Thanos, Mimir or vmalert. Keys are in lower case.
_STATUS_KEYS = (
    *("file", "id", "group_id", "group_name", "datasourcetype", "max_updates_entries"),
    *("evaluationtime", "lastevaluation", "lasterror", "lastsamples", "lastseriesfetched"),
    *("state", "states", "alerts", "health", "healthy", "unhealthy", "nomatch"),
)
_FILE_SPELLINGS = {
    "sourcetenants": "source_tenants",
    "partialresponsestrategy": "partial_response_strategy",
    "keepfiringfor": "keep_firing_for",
    "duration": "for",
    "query": "expr",
}
_NAME_KEYS = {"recording": "record", "alerting": "alert"}


@dataclass(frozen=True, slots=True)
class Group:
    spec: Node
    holder: str = ""
    """Its resource, namespace or file on the server, which tells it from a namesake."""
    outer_keys: frozenset[str] = frozenset()
    """The keys around it that keep it apart."""


def recognises(document: Node) -> bool:
    if not isinstance(document.value, dict):
        return False
    if document["kind"].value in _RESOURCE_KINDS or _is_namespaces(document):
        return True
    if _is_reply(document) or ("name" in document and "rules" in document and _is_group(document)):
        return True
    if "groups" not in document or "queries" in document or is_grafana_alerting(document):
        return False
    # Other tools have `groups` too: of users, of hosts.
    groups = document["groups"]
    alone = all(key in scope.FILE_KEYS for key in document.value)
    mappings = all(isinstance(group.value, dict | None) for group in groups.one_or_more())
    return holds_rules(groups) or (alone and mappings and not isinstance(groups.value, dict))


def holds_rules(root: Node) -> bool:
    return any("expr" in node and ("record" in node or "alert" in node) for node in root.walk())


def is_grafana_alerting(document: Node) -> bool:
    """Grafana's own alerts, as it provisions them. They have `groups` and `rules` too."""
    return "groups" in document and any(
        "grafana_alert" in node or ("title" in node and "data" in node)
        for node in document["groups"].walk()
    )


def is_partial_reply(document: Node) -> bool:
    return _is_reply(document) and any(
        document["data"][key].value for key in ("groupNextToken", "nextToken")
    )


def groups_in(document: Node) -> Iterator[Group]:
    if _is_namespaces(document):
        for namespace, groups in document.mapping().items():
            yield from (Group(group, namespace) for group in groups.sequence())
    elif _is_reply(document):
        yield from map(_from_reply, document["data"]["groups"].sequence())
    elif "rules" in document and "name" in document:
        yield Group(document)
    else:
        yield from _in_file(document)


def entries(listed: Node) -> list[Node]:
    """Prometheus passes over a `-` with nothing after it, as a commented-out rule may leave."""
    return [entry for entry in listed.sequence() if entry]


def _in_file(document: Node) -> Iterator[Group]:
    metadata = document["metadata"]
    resource = "/".join(filter(None, (metadata[key].text("") for key in ("namespace", "name"))))
    groups = document["groups"] or document["spec"]["groups"]
    if not groups and holds_rules(document):
        raise document.error("the rules must be in a list of groups, under `spec.groups`")
    keys = frozenset(scope.file_keys(document))
    for group in entries(groups):
        replied = any("query" in rule and "type" in rule for rule in group["rules"].sequence())
        yield _from_reply(group) if replied else Group(group, resource, keys)


def _is_group(node: Node) -> bool:
    return "name" in node and "rules" in node and holds_rules(node["rules"])


def _is_namespaces(document: Node) -> bool:
    """What `mimirtool rules print` writes: each namespace's name over its groups."""
    lists = document.mapping()
    if len(lists) == 1 and nearest(next(iter(lists)), ["groups"], cutoff=0.8):
        return False
    if not all(isinstance(groups.value, list) for groups in lists.values()):
        return False
    groups = [group for groups in lists.values() for group in groups.sequence()]
    return all("name" in group for group in groups) and any(map(_is_group, groups))


def _is_reply(document: Node) -> bool:
    return "status" in document and "groups" in document["data"]


def _from_reply(group: Node) -> Group:
    settings = _settings(group)
    rules = [_rule_from_reply(rule) for rule in group["rules"].sequence()]
    settings["rules"] = replace(group["rules"], value=rules)
    return Group(replace(group, value=settings), group["file"].text(""))


def _rule_from_reply(rule: Node) -> Node:
    settings = _settings(rule)
    settings[_NAME_KEYS[rule["type"].choice(_NAME_KEYS)]] = rule["name"]
    # No server reads a reply back, so there is no place to rewrite the query in.
    settings["expr"] = replace(rule["query"], span=None)
    return replace(rule, value={k: v for k, v in settings.items() if k not in ("name", "type")})


def _settings(replied: Node) -> dict[str, Node]:
    return {
        _FILE_SPELLINGS.get(key.lower(), key): node
        for key, node in replied.mapping().items()
        if key.lower() not in _STATUS_KEYS
    }

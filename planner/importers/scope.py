"""The keys that keep a rule group apart: those that may change what its rules read or write.

Only the harmless keys are listed, since every ruler adds keys of its own. No value is ever read
out: `headers` and `params` hold credentials.
"""

from collections.abc import Mapping

from planner.importers.node import Node

FILE_KEYS = ("groups", "namespace")
"""A namespace is only what Mimir calls a file."""
RESOURCE_KEYS = ("apiVersion", "kind", "metadata", "spec", "status")
GROUP_KEYS = (
    *("name", "rules", "interval", "labels", "type", "query_offset"),
    *("eval_offset", "eval_alignment", "concurrency", "notifier_headers", "debug"),  # vmalert
    "align_evaluation_time_on_interval",  # Mimir
)
RULE_KEYS = (
    *("record", "alert", "expr", "for", "keep_firing_for", "labels", "annotations"),
    *("debug", "update_entries_limit"),  # vmalert
)

_DEFAULTS: Mapping[str, tuple[str, ...]] = {
    "limit": ("0",),
    "partial_response_strategy": ("abort",),
    **dict.fromkeys(("params", "headers", "extra_filter_labels", "source_tenants", "tenant"), ()),
}
"""Keys that do nothing when they are empty, or have one of these values."""
_ROUTING_WORDS = ("tenant", "evaluation-scope")


def other_keys(owner: Node, harmless: tuple[str, ...]) -> set[str]:
    return {
        key
        for key, node in owner.mapping().items()
        if key not in harmless and not _is_default(key, node)
    }


def file_keys(document: Node) -> set[str]:
    """Those of a rule file or a resource, which hold for all of its groups."""
    if "spec" not in document:
        return other_keys(document, (*FILE_KEYS, *RESOURCE_KEYS))
    # Operators choose a resource's tenant or ruler by a label or an annotation.
    marks = (key for part in ("labels", "annotations") for key in _marks(document, part))
    routing = {key for key in marks if any(word in key.lower() for word in _ROUTING_WORDS)}
    return routing | other_keys(document, RESOURCE_KEYS) | other_keys(document["spec"], FILE_KEYS)


def _marks(resource: Node, part: str) -> Mapping[str, Node]:
    return resource["metadata"][part].mapping()


def _is_default(key: str, node: Node) -> bool:
    if key not in _DEFAULTS:
        return False
    return not node.value or (isinstance(node.value, str) and node.value.lower() in _DEFAULTS[key])

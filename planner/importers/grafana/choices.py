"""What a variable offers, and what was chosen when its dashboard was saved."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from planner.importers.document import whole_characters
from planner.importers.grafana.model import ALL, Variable
from planner.importers.node import Node

ALL_LABEL = "All"
_NAMES_VARIABLE = re.compile(r"\$\{?[A-Za-z_]|\[\[\w")


@dataclass(frozen=True, slots=True)
class Option:
    value: str
    label: str
    properties: Mapping[str, str] = field(default_factory=dict)
    """What `${name.property}` gives."""


@lru_cache(maxsize=256)
def options(variable: Variable) -> Sequence[Option]:
    """Those that the file lists. A server's may have changed since."""
    spec = variable.spec
    if variable.kind == "textbox":
        return (Option(text := _scalar(spec["query"]), text),)
    # Grafana works a custom variable's options out anew, whatever was saved beside them.
    if variable.kind in ("custom", "interval") and (query := _scalar(spec["query"])):
        listed = _from_json(query) if spec["valuesFormat"].value == "json" else _from_list(query)
    else:
        entries = (entry for entry in spec["options"].one_or_more() if "value" in entry)
        listed = tuple(_option(entry["value"], entry["text"]) for entry in entries)
    return [option for option in listed if option.value not in ("", ALL)]


@lru_cache(maxsize=256)
def fixed_options(variable: Variable) -> Sequence[Option]:
    """Its options, unless another variable has a say in them."""
    listed = options(variable)
    return () if any(_NAMES_VARIABLE.search(option.value) for option in listed) else listed


@lru_cache(maxsize=256)
def saved(variable: Variable) -> Sequence[Option]:
    """Grafana drops a value that a custom variable no longer offers."""
    spec = variable.spec
    if variable.kind == "constant" and (fixed := spec["query"] or spec["value"]):
        return (_option(fixed, fixed),)
    current = spec["current"]
    values, labels = (current, current)
    if isinstance(current.value, dict):
        values, labels = current["value"], current["text"]
    texts = labels.one_or_more()
    chosen = [
        _option(value, texts[position] if position < len(texts) else value)
        for position, value in enumerate(values.one_or_more())
    ]
    offered = fixed_options(variable) if variable.kind == "custom" else ()
    if chosen and _is_all(chosen[0], variable, offered):
        return (Option(ALL, ALL_LABEL),)
    if not offered:
        return [option for option in chosen if option.value]
    by_value = {option.value: option for option in offered}
    by_label = {option.label: option for option in offered}
    found = (by_value.get(option.value) or by_label.get(option.label) for option in chosen)
    return [option for option in found if option]


def _is_all(option: Option, variable: Variable, offered: Sequence[Option]) -> bool:
    allowed = variable.spec["includeAll"]
    if option.value == ALL:
        return allowed.is_true() or not (allowed and offered)
    listed = any(other.value == option.value for other in offered)
    return allowed.is_true() and option.value == ALL_LABEL and not listed


def _option(value: Node, label: Node) -> Option:
    return Option(_scalar(value), _scalar(label, "text") or _scalar(value))


def _scalar(node: Node, key: str = "value") -> str:
    """Generators save a whole option, or a reference to a datasource, in the place of its value."""
    inner = (node[key] or node["uid"]) if isinstance(node.value, dict) else node
    return inner.value if isinstance(inner.value, str) else ""


def _from_list(query: str) -> tuple[Option, ...]:
    entries = (entry.strip().replace("\\,", ",") for entry in re.split(r"(?<!\\),", query))
    parts = (entry.rpartition(" : ") for entry in entries)
    return tuple(Option(value.strip(), (label or value).strip()) for label, _, value in parts)


def _from_json(query: str) -> tuple[Option, ...]:
    """Grafana offers nothing if the JSON is not a list of objects."""
    try:
        entries = json.loads(query, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return ()
    found = []
    for entry in entries if isinstance(entries, list) else ():
        fields = entry.items() if isinstance(entry, dict) else ()
        texts = {key: whole_characters(text) for key, text in fields if isinstance(text, str)}
        value = texts.get("value", "").strip()
        found.append(Option(value, texts.get("text", "").strip() or value, texts))
    return tuple(found)

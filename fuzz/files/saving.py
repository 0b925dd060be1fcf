"""The ways in which people and programs save one value as YAML or JSON."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from fuzz.files.dice import Dice
from planner.ir.time import SECOND

BOM = "\ufeff"
Place = list[str | int]


class Written(str):
    """A query's text in a document. Equal texts in two places are two of these."""

    __slots__ = ()


def duration(dice: Dice, length: int) -> str:
    """Of whole seconds, as Prometheus and Grafana both read it."""
    seconds = length // SECOND
    unit, size = next(pair for pair in (("h", 3600), ("m", 60), ("s", 1)) if seconds % pair[1] == 0)
    return dice.rarely(4, f"{seconds // size}{unit}", f"{seconds}s")


def saved(dice: Dice, name: str, documents: Sequence[Any]) -> str:
    if name.endswith(".json") or (len(documents) == 1 and dice.one_in(10)):
        (document,) = documents
        indent = dice.pick(2, None, "\t" if name.endswith(".json") else 4)
        text = json.dumps(document, indent=indent, ensure_ascii=dice.one_in(3))
    else:
        text = dice.rarely(2, "", "# Généré 🔥\n", "---\n# Do not edit.\n") + _yaml(dice, documents)
        text += dice.rarely(4, "", "# The end.\n", "---\n", "...\n")
    text = text.replace("\n", "\r\n") if dice.one_in(5) else text
    return BOM * dice.one_in(6) + (text.rstrip() if dice.one_in(5) else text)


def _yaml(dice: Dice, documents: Sequence[Any]) -> str:
    class Dumper(yaml.CSafeDumper):
        pass

    def query(dumper: Dumper, text: Written) -> yaml.Node:
        # LibYAML does not fold several lines faithfully.
        style = dice.among("|'\" " if "\n" in text.rstrip() else " |'\">")
        return yaml.ScalarNode("tag:yaml.org,2002:str", str(text), style=style)

    Dumper.add_representer(Written, query)
    return yaml.dump_all(
        documents,
        Dumper=Dumper,
        sort_keys=dice.one_in(3),
        indent=dice.pick(2, 4),
        width=dice.pick(1000, 60),
        default_flow_style=dice.rarely(4, False, None),
        allow_unicode=True,
    )


def documents_in(name: str, text: str) -> list[Any]:
    """As the libraries read them."""
    text = text.removeprefix(BOM)
    if name.endswith(".json") or text.startswith("{"):
        return [json.loads(text)]
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document is not None]


def leaves(value: Any, place: Place | None = None) -> Iterator[tuple[Place, Any]]:
    """Each scalar and empty collection, with the keys that lead to it."""
    if isinstance(value, dict | list) and value:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, [*(place or ()), key])
    else:
        yield place or [], value

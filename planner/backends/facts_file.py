"""What `planner stats` writes: a facts file, which leaves to the user's files what they declare."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TypeAlias

import yaml

from planner.ir.time import EPOCH, format_duration
from planner.report.plain import some

MOST_NAMED = 5
"""In one warning."""
_MARK = "Measured by planner stats"


@dataclass(frozen=True, slots=True)
class Fact:
    value: float | str
    remark: str = ""
    declared: object = None
    """What the user's files say of it."""
    left_out: bool = False


Tree: TypeAlias = "Mapping[str, Fact | Tree]"


def is_earlier_output(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return _MARK.encode() in file.read(4096)
    except OSError:
        return False


def period_text(end: int, window: int) -> str:
    time = EPOCH + timedelta(milliseconds=end)
    return f"the {format_duration(window)} up to {time:%Y-%m-%dT%H:%M:%SZ}"


def facts_text(
    sources: Tree, period: str, *, as_json: bool, other: "Tree | None" = None
) -> tuple[str, list[str]]:
    """The file's text, and warnings. `other` are its further sections."""
    why = f"{_MARK}, over {period}. Its next run replaces this file."
    document: Tree = {"why": Fact(why), "sources": sources, **(other or {})}
    if as_json:
        text = json.dumps(_plain(document), indent=2, ensure_ascii=False)
    else:
        text = "\n".join(_yaml(document))
    warnings = []
    facts = list(_facts(sources))
    if differing := [
        f"{path} is {fact.declared} (measured {fact.value})"
        for path, fact in facts
        if fact.declared not in (None, fact.value)
    ]:
        named = some(sorted(differing), MOST_NAMED)
        warnings.append(f"your files win where the server differs: {named}")
    if facts and all(fact.left_out for _, fact in facts):
        warnings.append(
            "your files already declare every fact, so none is written; "
            "to refresh the file of an earlier run, give it as --out"
        )
    return text + "\n", warnings


def measured_fact(value: float | str, declared: object, remark: str = "") -> Fact:
    if declared is None:
        return Fact(value, remark)
    return Fact(value, f"your files say {declared}", declared, left_out=True)


def _facts(tree: Tree, path: str = "") -> Iterator[tuple[str, Fact]]:
    for key, entry in tree.items():
        if isinstance(entry, Fact):
            yield path + key, entry
        else:
            yield from _facts(entry, f"{path}{key}.")


def _plain(tree: Tree) -> dict[str, object]:
    return {
        key: entry.value if isinstance(entry, Fact) else _plain(entry)
        for key, entry in tree.items()
        if not (isinstance(entry, Fact) and entry.left_out)
    }


def _yaml(tree: Tree) -> Iterator[str]:
    """PyYAML spells each entry, but cannot write comments. A fact that is left out is one."""
    for key, entry in tree.items():
        if isinstance(entry, Fact):
            lines = _spell(key, entry.value)
            lines[-1] += f"  # {entry.remark}" if entry.remark else ""
            yield from (f"# {line}" if entry.left_out else line for line in lines)
        else:
            *lines, last = _spell(key, {})
            yield from (*lines, last.removesuffix(" {}") if _plain(entry) else last)
            yield from (f"  {line}" for line in _yaml(entry))


def _spell(key: str, value: object) -> list[str]:
    # Only escapes keep the characters that YAML takes for line breaks.
    text = yaml.safe_dump({key: value}, allow_unicode=key.isprintable(), width=math.inf)
    return text.removesuffix("\n").split("\n")

"""Unique ids that depend on no position, and on no path outside the workload."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from planner.importers.files import File, decoded


@dataclass(frozen=True, slots=True)
class Name:
    """`text` within `file`, and the details to add, in order, while it collides."""

    text: str
    file: File
    local: bool
    details: tuple[str, ...]


def unique_names(names: Sequence[Name]) -> list[str]:
    ids = [
        "#".join(filter(None, (name.file.name if name.local else "", name.text))) for name in names
    ]
    for alternatives in _collisions(ids):
        paths = [names[index].file.path for index in alternatives]
        if len(set(paths)) > 1:
            common = Path(os.path.commonpath(paths))
            for index, path in zip(alternatives, paths, strict=True):
                file = decoded(path.relative_to(common).as_posix())
                ids[index] = "#".join(filter(None, (file, names[index].text)))
    for details in zip(*(name.details for name in names), strict=True):
        for alternatives in _collisions(ids):
            if len({details[index] for index in alternatives}) > 1:
                for index in alternatives:
                    ids[index] += f"~{details[index]}" if details[index] else ""
    # What still collides is the same in every way, so which gets which number does not matter.
    while collisions := _collisions(ids):
        for alternatives in collisions:
            for number, index in enumerate(alternatives[1:], start=2):
                ids[index] += f"~{number}"
    return ids


def _collisions(ids: Sequence[str]) -> list[list[int]]:
    holders = defaultdict(list)
    for index, each in enumerate(ids):
        holders[each].append(index)
    return [indices for indices in holders.values() if len(indices) > 1]

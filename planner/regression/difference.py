"""Whether two stages differ, and a short account of how."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from math import isclose
from os.path import commonprefix
from typing import TypeAlias

from planner.regression.snapshot import Content
from planner.report.plain import one_line

TOLERANCE = 2e-4
"""Relative. Rounding to five digits can move the last one, which is up to 1e-4 of the value."""
_WIDTH = 70

_Path: TypeAlias = tuple[str | int, ...]
_Difference: TypeAlias = tuple[_Path, str, float | None]
"""Where, what, and for a figure by how much."""


def same(before: object, after: object) -> bool:
    """Equal, with fractions compared to a relative tolerance. Counts must be equal.

    >>> same({"cost": 1.0001}, {"cost": 1.0}), same(1e-9, 5e-9), same(100_001, 100_000)
    (True, False, False)
    """
    if before == after:
        return True
    match before, after:
        case (float() as a, float() | int() as b) | (int() as a, float() as b):
            return isclose(a, b, rel_tol=TOLERANCE)
        case dict() as old, dict() as new:
            return old.keys() == new.keys() and all(same(old[key], new[key]) for key in old)
        case list() as olds, list() as news:
            return len(olds) == len(news) and all(map(same, olds, news))
        case _:
            return False


def account(before: Content, after: Content) -> list[str]:
    """A line for each difference. Structure comes first, then the figures that moved most.

    >>> account({"cost": 1.0, "nodes": {"a": 1}}, {"cost": 2.0, "nodes": {"b": 1}})
    ['nodes › a: removed', 'nodes › b: added', 'cost: 1.0 → 2.0']
    """
    sections, lines = list(after | before), []
    for path, change, size in _differences((), before, after):
        keys = [one_line(key, _WIDTH) for key in path if isinstance(key, str)]
        rank = size is not None, sections.index(str(path[0])), len(path), -(size or 0.0)
        lines.append((rank, f"{' › '.join(keys)}: {change}"))
    return [line for _, line in sorted(lines)]


def _differences(path: _Path, old: object, new: object) -> Iterator[_Difference]:
    if same(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        yield from (((*path, key), "removed", None) for key in old.keys() - new.keys())
        yield from (((*path, key), "added", None) for key in new.keys() - old.keys())
        for key in old.keys() & new.keys():
            yield from _differences((*path, key), old[key], new[key])
    elif isinstance(old, list) and isinstance(new, list):
        matcher = SequenceMatcher(None, list(map(_text, old)), list(map(_text, new)))
        for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            olds, news, within = old[old_start:old_end], new[new_start:new_end], (*path, old_start)
            for pair in zip(olds, news, strict=False):
                yield from _differences(within, *pair)
            for verb, items in (("lost", olds[len(news) :]), ("gained", news[len(olds) :])):
                yield from ((within, f"{verb} {one_line(_text(i), _WIDTH)}", None) for i in items)
    else:
        texts = [_text(old), _text(new)]
        start = max(0, len(commonprefix(texts)) - _WIDTH // 3)  # noqa: RUF071 (not paths)
        change = " → ".join(_excerpt(text, start, max(map(len, texts))) for text in texts)
        size = abs(new - old) if isinstance(old, float) and isinstance(new, float) else None
        yield path, change, size


def _text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _excerpt(text: str, start: int, longest: int) -> str:
    """Of long values, show the part where they begin to differ."""
    return one_line(f"…{text[start:]}" if start and longest > _WIDTH else text, _WIDTH)

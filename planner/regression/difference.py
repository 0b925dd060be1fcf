"""Whether two stages differ, and a short account of how."""

import json
from math import isclose
from os.path import commonprefix
from typing import Any

from planner.regression.snapshot import Content
from planner.report.plain import one_line

TOLERANCE = 2e-4
"""Relative. Rounding to five digits can move the last one, which is up to 1e-4 of the value."""
_WIDTH = 70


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
    from deepdiff.diff import DeepDiff

    found = DeepDiff(
        *_differing(before, after),
        view="tree",
        threshold_to_diff_deeper=0,
        ignore_private_variables=False,
    )
    sections = list(after | before)
    lines = []
    for kind, levels in found.items():
        for level in levels:
            path = level.path(output_format="list")
            keys = [one_line(key, _WIDTH) for key in path if isinstance(key, str)]
            figures = isinstance(level.t1, float) and isinstance(level.t2, float)
            size = abs(level.t2 - level.t1) if figures else 0.0
            rank = figures, sections.index(path[0]), len(path), -size
            lines.append((rank, f"{' › '.join(keys)}: {_change(kind, level.t1, level.t2)}"))
    return [line for _, line in sorted(lines)]


def _differing(before: Content, after: Content) -> tuple[Content, Content]:
    """Both, less what they agree on. DeepDiff is slow, and has no relative tolerance."""
    old, new = dict(before), dict(after)
    for key in before.keys() & after.keys():
        if same(old[key], new[key]):
            del old[key], new[key]
        elif isinstance(old[key], dict) and isinstance(new[key], dict):
            old[key], new[key] = _differing(old[key], new[key])
    return old, new


def _change(kind: str, old: Any, new: Any) -> str:
    match kind:
        case "dictionary_item_added":
            return "added"
        case "dictionary_item_removed":
            return "removed"
        case "iterable_item_added":
            return f"gained {one_line(_text(new), _WIDTH)}"
        case "iterable_item_removed":
            return f"lost {one_line(_text(old), _WIDTH)}"
        case _:
            texts = [_text(old), _text(new)]
            start = max(0, len(commonprefix(texts)) - _WIDTH // 3)  # noqa: RUF071 (not paths)
            return " → ".join(_excerpt(text, start, max(map(len, texts))) for text in texts)


def _text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _excerpt(text: str, start: int, longest: int) -> str:
    """Of long values, show the part where they begin to differ."""
    return one_line(f"…{text[start:]}" if start and longest > _WIDTH else text, _WIDTH)

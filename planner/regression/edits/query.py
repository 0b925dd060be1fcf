"""Every edit between two versions of a query: of its text, its schedule and its settings."""

import re
from collections.abc import Iterator

from planner.ir.expr import walk
from planner.ir.selection import quote
from planner.regression.edits.promql import promql_tree
from planner.regression.edits.trees import MAX_PARTS, Edit, Part, tree_edits, word_edits
from planner.regression.entries import QUOTED, Entry

_SETTING = re.compile(rf"(?:{QUOTED}|[^,])+")
_PLACE = ("group ", "only ")


def edits_of(old: Entry, new: Entry) -> list[Edit]:
    sides = (tuple(_settings(entry)) for entry in (old, new))
    settings = (Part(", ".join(part.text for part in side), side, "settings") for side in sides)
    return [*_of_text(old, new), *tree_edits(*settings)]


def _of_text(old: Entry, new: Entry) -> list[Edit]:
    if old.text == new.text:
        return []
    trees = None
    if old.expr and new.expr:
        if all(sum(1 for _ in walk(expr)) <= MAX_PARTS // 4 for expr in (old.expr, new.expr)):
            trees = promql_tree(old.expr), promql_tree(new.expr)
    elif re.search(r"(?i)\bselect\b", new.text):
        from planner.regression.edits.sql import sql_trees

        trees = sql_trees(old.query["text"], new.query["text"])
    if trees is None or max(tree.size for tree in trees) > MAX_PARTS:
        return word_edits(old.text, new.text)
    return tree_edits(*trees)


def _settings(entry: Entry) -> Iterator[Part]:
    """A rule's group is part of its id, and so is no setting."""
    query = entry.query
    for setting in map(
        str.strip, _SETTING.findall(f"{query['schedule'] or ''},{query['settings']}")
    ):
        if not setting.startswith(_PLACE):
            runs = setting.startswith(("every ", "once")) or setting.endswith(" a second")
            yield Part(setting, key="runs" if runs else setting.split()[0])
    if query["target"]:
        yield Part(query["target"], key="target")
    if writes := query.get("writes"):
        for label, value in sorted(writes["labels"].items()):
            yield Part(f"{label}={quote(value)}", role="static label", key=label)

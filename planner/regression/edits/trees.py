"""The difference between two trees of any language."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, cached_property

from planner.regression.entries import QUOTED
from planner.regression.problems import Quote
from planner.report.plain import one_line

MAX_PARTS = 400
"""A larger query is compared word by word, since comparing trees takes quadratic time."""
_WIDTH = 70
_EDIT = 8
"""What one more edit counts for, in characters, so that a few large ones beat many small ones."""
_WORD = re.compile(rf"{QUOTED}|'[^']*'|[\w:.$]+|\S")


@dataclass(frozen=True, eq=False)
class Part:
    text: str
    children: tuple["Part", ...] = ()
    kind: str = ""
    """Only parts of one kind are compared child by child."""
    role: str = ""
    """What it is to its parent, such as `matcher`. It can become only a part of the same role."""
    key: str = ""
    """And of the same key, such as a matcher's label."""

    @cached_property
    def size(self) -> int:
        return 1 + sum(child.size for child in self.children)


@dataclass(frozen=True, slots=True)
class Edit:
    """With one side empty, something was added or dropped. `…` stands for what a part wraps."""

    before: str
    after: str
    role: str = ""

    def words(self, quote: Quote) -> str:
        before, after = (quote(one_line(text, _WIDTH)) for text in (self.before, self.after))
        if self.before and self.after:
            return f"{before} → {after}"
        said = f"{before} dropped" if self.before else f"{after} added"
        return f"{self.role} {said}".lstrip()


_Script = tuple[Edit, ...]


def tree_edits(before: Part, after: Part) -> list[Edit]:
    @cache
    def between(old: Part, new: Part) -> _Script:
        if old.text == new.text:
            return ()
        ways = []
        if old.kind == new.kind and (old.children or new.children):
            ways.append(aligned(old.children, new.children))
        ways.append((Edit(old.text, new.text),))
        ways += [(Edit("", rest), *between(old, inner)) for inner, rest in _unwrapped(new, old)]
        ways += [(Edit(rest, ""), *between(inner, new)) for inner, rest in _unwrapped(old, new)]
        # Texts can differ in what no child shows, and then the whole is the edit.
        return min(filter(None, ways), key=_length)

    def aligned(olds: Sequence[Part], news: Sequence[Part]) -> _Script:
        row: list[_Script] = [()]
        for new in news:
            row.append((*row[-1], Edit("", new.text, new.role)))
        for old in olds:
            dropped, above = Edit(old.text, "", old.role), row
            row = [(*above[0], dropped)]
            for at, new in enumerate(news):
                alike = (old.role, old.key) == (new.role, new.key)
                ways = [above[at] + between(old, new)] if alike else []
                ways += [(*row[-1], Edit("", new.text, new.role)), (*above[at + 1], dropped)]
                row.append(min(ways, key=_length))
        return row[-1]

    return list(between(before, after))


def word_edits(before: str, after: str) -> list[Edit]:
    """
    >>> word_edits("f(a, 1) # b", "f(a, 2)")
    [Edit(before='1', after='2', role=''), Edit(before='# b', after='', role='')]
    """

    def stretch(words: Sequence[re.Match[str]]) -> str:
        return words[0].string[words[0].start() : words[-1].end()] if words else ""

    old, new = list(_WORD.finditer(before)), list(_WORD.finditer(after))
    matcher = SequenceMatcher(None, [word[0] for word in old], [word[0] for word in new])
    return [
        Edit(stretch(old[start:end]), stretch(new[first:last]))
        for tag, start, end, first, last in matcher.get_opcodes()
        if tag != "equal"
    ]


def _unwrapped(outer: Part, other: Part) -> Iterator[tuple[Part, str]]:
    """Each child that `other` could be, with what stands around it."""
    for child in outer.children if other.kind else ():
        if child.kind and (found := re.search(rf"(?<!\w){re.escape(child.text)}", outer.text)):
            yield child, f"{outer.text[: found.start()]}…{outer.text[found.end() :]}"


def _length(script: _Script) -> int:
    return sum(_EDIT + len(edit.before) + len(edit.after) for edit in script)

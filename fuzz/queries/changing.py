"""A near copy of some SQL: one constant, column, type, sign or function is another.

It works on tokens, so it serves every construct and dialect. The binder may refuse the copy.
"""

import re
from collections.abc import Iterator, Sequence

from fuzz.queries import tables
from fuzz.queries.drawing import Drawer, drawable
from planner.frontend.sql.binding.constructs import Role
from planner.frontend.sql.binding.types import Kind
from planner.frontend.sql.tokens import TokenKind, tokens

WORD = r"\d+\.\d+|\w+|<=|>=|<>|!=|->>?|#>>?|<<|>>|[<@]{2}|@>|=>|::|."
"""What makes a token."""
_ALIKE = (("<", "<=", ">", ">="), ("=", "<>"), ("+", "-"), ("AND", "OR"), ("LIKE", "ILIKE"))
_RETYPED = {
    Kind.INT: ("CAST({} AS BIGINT)", "CAST({} AS DOUBLE PRECISION)", "nullif({}, 0)"),
    Kind.FLOAT: ("coalesce({}, 0)", "nullif({}, 0)", "(-{})"),
    Kind.TEXT: ("coalesce({}, '')", "nullif({}, '')", "lower({})"),
}
_FIXED = ("id",)
"""It breaks ties."""


def changed(text: str, drawer: Drawer) -> str:
    """The text itself, if it has nothing to change."""
    found = list(tokens(text, drawer.dialect, WORD))
    words = [token.text for token in found]
    places = [n for n, token in enumerate(found) if token.kind is not TokenKind.SPACE]
    start = drawer.choose.below(len(places))
    for order in (*range(start, len(places)), *range(start)):
        before, place, after = (places[n % len(places)] for n in (order - 1, order, order + 1))
        if 0 < order < len(places) - 1 and _can_swap(words, before, place, after, drawer):
            words[before], words[after] = words[after], words[before]
            break
        others = _others(words[place], words[after] == "(", drawer)
        if options := [other for other in others if other != words[place]]:
            words[place] = drawer.choose(options)
            break
    return "".join(words)


def _can_swap(words: Sequence[str], before: int, place: int, after: int, drawer: Drawer) -> bool:
    sides = words[before], words[after]
    plain = all(re.match(r"[\d']", side) or side in drawer.columns for side in sides)
    is_between = words[place] in (",", "-", "/", "%", "<", "<=", ">", ">=", "=")
    return plain and is_between and not {*sides} & {*_FIXED} and drawer.choose.one_in(2)


def _others(word: str, is_call: bool, drawer: Drawer) -> Iterator[str]:
    if re.fullmatch(r"\d+", word):
        yield from map(str, (int(word) + 1, max(int(word) - 1, 0)))
    elif re.fullmatch(r"\d+\.\d+", word):
        yield from (str(float(word) / 2), f"{word}0")
    elif word.startswith("'"):
        yield from _other_texts(word, drawer)
    elif is_call and (own := drawer.constructs.find(word, Role.FUNCTION, Role.AGGREGATE)):
        signatures = {signature for signature, _ in own.overloads}
        for other in drawable(drawer.dialect, own.role):
            if other.repeatable and other.exact and signatures & {s for s, _ in other.overloads}:
                yield other.names[0]
    elif word in drawer.columns and word not in _FIXED:
        kind = drawer.columns[word].value.kind
        yield from (name for name, column in drawer.columns.items() if column.value.kind is kind)
        yield from (shape.format(word) for shape in _RETYPED.get(kind, ()))
    else:
        yield from (other for alike in _ALIKE if word in alike for other in alike)


def _other_texts(word: str, drawer: Drawer) -> Sequence[str]:
    """Another zone for a zone, another pattern for a pattern, another city for a city."""
    pools = [parameter.samples for parameter in drawer.constructs.parameters.values()]
    pools += map(tables.literals, drawer.columns)
    return next((pool for pool in pools if word in pool), [word.swapcase()] * ("\\" not in word))

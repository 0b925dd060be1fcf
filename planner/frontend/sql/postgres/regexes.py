"""PostgreSQL's regular expressions, as RE2's.

The two agree on whether text matches, but not always on where: PostgreSQL takes the longest match,
and RE2 the first that it tries. So a pattern is used to take text out only where those are one.
"""

import re
from dataclasses import dataclass, field
from itertools import combinations

from planner.frontend.sql.binding.values import Refuse

_LETTER = r"\pL\p{Nd}\p{Nl}"
_CLASSES = {
    "digit": "0-9",
    "alnum": _LETTER,
    "word": _LETTER + "_",
    "alpha": r"\pL\p{Nl}",
    "upper": r"\p{Lu}\p{Lt}",
    "lower": r"\p{Ll}",
    "xdigit": "0-9A-Fa-f",
    "blank": r" \t",
    "space": r" \t-\r\x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000}",
}
_SHORT = {"d": "digit", "w": "word", "s": "space"}
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "f": "\f"}
_TOKEN = re.compile(r"\[\^?\]?(?:\[:\w+:\]|\\.|[^]\\])*\]|\\.|\(\?:|.", re.DOTALL)
_MEMBER = re.compile(r"\[:(\w+):\]|\\(.)|(.)", re.DOTALL)
_COUNT = re.compile(r"([*+?]|\{(\d{1,3})(,\d{0,3})?\})(\??)")


@dataclass(slots=True)
class _Atom:
    text: str
    """RE2's, without its count."""
    character: str = ""
    branches: list[list["_Atom"]] = field(default_factory=list)
    optional: bool = False
    varies: bool = False
    """Whether its count does."""
    lazy: bool = False
    count: str = ""

    @property
    def is_anchor(self) -> bool:
        return self.text in ("^", "$")


@dataclass(frozen=True, slots=True)
class Regex:
    text: str
    groups: int
    matches_nothing: bool
    """Whether it can match no characters at all."""
    is_anchored: bool
    has_one_match: bool
    """Whether both engines find the same match, and the same groups."""


def translated(pattern: str, *, any_case: bool = False) -> Regex:
    r"""
    >>> translated(r"^v(\d+)").text, translated("a|ab").has_one_match
    ('(?s)^v([0-9]+)', False)
    """
    any_case |= pattern.startswith("(?i)")
    reader = _Reader(pattern.removeprefix("(?i)"), any_case)
    whole = _Atom("", branches=reader.branches())
    if reader.place < len(reader.pattern):
        raise Refuse("its pattern has a ) too many")
    text = "(?s)" + _spelled(whole.branches)
    _check(text)
    atoms = _flat(whole)
    return Regex(
        text,
        reader.groups,
        _can_be_empty(whole),
        bool(atoms) and atoms[0].text == "^",
        _has_one_match(atoms, any_case),
    )


def _check(text: str) -> None:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(text, options)
    except re2.error:
        raise Refuse("its pattern is no regular expression") from None


def _escaped(character: str) -> str:
    is_mark = character.isascii() and not character.isalnum() and character not in "/_ "
    return "\\" + character if is_mark and character.isprintable() else character


class _Reader:
    def __init__(self, pattern: str, any_case: bool) -> None:
        self.pattern, self.any_case, self.place, self.groups = pattern, any_case, 0, 0

    def branches(self) -> list[list[_Atom]]:
        found: list[list[_Atom]] = [[]]
        while (token := _TOKEN.match(self.pattern, self.place)) and token[0] != ")":
            self.place = token.end()
            if token[0] == "|":
                found.append([])
            else:
                found[-1].append(self._counted(self._atom(token[0])))
        return found

    def _atom(self, token: str) -> _Atom:
        if token in ("(", "(?:"):
            self.groups += token == "("
            branches = self.branches()
            if not self.pattern.startswith(")", self.place):
                raise Refuse("its pattern has a ( that is never closed")
            self.place += 1
            return _Atom(f"{token}{_spelled(branches)})", branches=branches)
        if token in ("^", "$", ".", r"\A", r"\Z"):
            return _Atom({r"\A": "^", r"\Z": "$"}.get(token, token))
        if len(token) > 1 and token[0] == "[":
            return _Atom(_bracket(token, self.any_case))
        if len(token) == 2 and token[1].lower() in _SHORT:
            return _Atom(f"[{'^' * token[1].isupper()}{_CLASSES[_SHORT[token[1].lower()]]}]")
        is_count = token == "{" and self.pattern[self.place : self.place + 1].isdigit()
        if token in ("*", "+", "?", "[", "\\") or is_count:
            raise Refuse(f"the {token} in its pattern is not listed there")
        character = _unescaped(token[1]) if len(token) == 2 else token
        others = _other_cases(character) * self.any_case
        return _Atom(f"[{character}{others}]" if others else _escaped(character), character)

    def _counted(self, atom: _Atom) -> _Atom:
        if found := _COUNT.match(self.pattern, self.place):
            if atom.is_anchor or any(int(n) > 255 for n in re.findall(r"\d+", found[1])):
                raise Refuse(f"the {found[1]} in its pattern is not listed there")
            self.place, atom.count, atom.lazy = found.end(), found[0], bool(found[4])
            atom.optional = found[1] in "*?" or int(found[2] or 1) == 0
            atom.varies = not found[2] or bool(found[3])
        return atom


def _unescaped(character: str) -> str:
    if character.isalnum() and character not in _CONTROLS:
        raise Refuse(f"the \\{character} in its pattern is not listed")
    return _CONTROLS.get(character, character)


def _other_cases(characters: str) -> str:
    """RE2's own flag would take more for the same letter, such as ς for σ."""
    cases = {case for c in characters for case in (c.lower(), c.upper()) if len(case) == 1}
    return "".join(sorted(cases - set(characters)))


def _bracket(token: str, any_case: bool) -> str:
    negated = token.startswith("[^")
    inside, members = token[1 + negated : -1], []
    if not inside or re.search(r"\[[.=]|(:\]|\\[dws])-.|-(\[:|\\[dws])|.-.-.", inside):
        raise Refuse(f"{token:.40} in its pattern is not listed")
    for name, escaped, character in _MEMBER.findall(inside):
        if name and name not in _CLASSES:
            raise Refuse(f"the class {name:.20} in its pattern is not listed")
        if any_case and name in ("upper", "lower"):
            members.append(_CLASSES["alpha"])
        elif name or escaped in _SHORT:
            members.append(_CLASSES[name or _SHORT[escaped]])
        else:
            members.append("-" if character == "-" else _escaped(character or _unescaped(escaped)))
    if any_case:
        ranges = (
            (a[-1], b[-1])
            for a, dash, b in zip(members, members[1:], members[2:], strict=False)
            if dash == "-"
        )
        listed = "".join(chr(code) for a, b in ranges for code in range(ord(a), ord(b) + 1))
        others = _other_cases(listed + "".join(member for member in members if len(member) == 1))
        members.insert(members[0] == "-", others)
    return f"[{'^' * negated}{''.join(members)}]"


def _spelled(branches: list[list[_Atom]]) -> str:
    return "|".join("".join(atom.text + atom.count for atom in branch) for branch in branches)


def _can_be_empty(atom: _Atom) -> bool:
    in_a_branch = any(all(map(_can_be_empty, branch)) for branch in atom.branches)
    return atom.optional or atom.is_anchor or in_a_branch


def _flat(atom: _Atom) -> list[_Atom]:
    """Without the groups that only capture."""
    if len(atom.branches) != 1 or atom.count:
        return [atom]
    return [inner for part in atom.branches[0] for inner in _flat(part)]


def _firsts(atoms: list[_Atom]) -> list[_Atom]:
    """The characters and classes with which a match of these can start."""
    found: list[_Atom] = []
    for atom in atoms:
        found += [first for branch in atom.branches for first in _firsts(branch)]
        found += [atom] * (not atom.branches and not atom.is_anchor)
        if not _can_be_empty(atom):
            break
    return found


def _overlap(left: _Atom, right: _Atom, any_case: bool) -> bool:
    """Two classes are taken to, unless one is a few characters that the other lacks."""
    import re2

    for few, other in ((left, right), (right, left)):
        if listed := re.fullmatch(r"\[((?:0-9|\\\W|[^-^\\])+)\]", few.text):
            characters = listed[1].replace("0-9", "0123456789")
            return any(_overlap(_Atom(_escaped(c), c), other, any_case) for c in characters)
    single, other = (left, right) if left.character else (right, left)
    flags = "(?is)" if any_case else "(?s)"
    return not single.character or bool(re2.fullmatch(flags + other.text, single.character))


def _has_one_match(atoms: list[_Atom], any_case: bool) -> bool:
    """In a run of single characters whose counts all lean one way, the match that RE2 tries first
    is
    at no point behind another. With groups, the next character must decide every choice."""
    if not any(atom.branches for atom in atoms):
        counted = [atom for atom in atoms if atom.varies]
        if len({atom.lazy for atom in counted}) <= 1:
            return True
    return _is_decided(atoms, [], any_case)


def _is_decided(atoms: list[_Atom], after: list[_Atom], any_case: bool) -> bool:
    def apart(left: list[_Atom], right: list[_Atom]) -> bool:
        return not any(_overlap(a, b, any_case) for a in left for b in right)

    for place, atom in enumerate(atoms):
        rest = atoms[place + 1 :]
        following = _firsts(rest) + after * all(map(_can_be_empty, rest))
        own = _firsts([atom])
        alternatives = following
        if (
            atom.count == "?"
            and rest
            and rest[-1].count in ("*", "+")
            and not (after or rest[-1].branches)
        ):
            # A last run ends no earlier for starting later.
            alternatives = [first for first in following if first is not rest[-1]]
        if atom.lazy or (atom.varies and not apart(own, alternatives)):
            return False
        if atom.count not in ("", "?") and re.search(r"(?<!\\)\((?!\?)", atom.text[1:]):
            return False  # The engines keep different repetitions of an inner group.
        # At the end of the text no other branch can match.
        branches = [branch for branch in atom.branches if _spelled([branch]) != "$"]
        if any(all(map(_can_be_empty, branch)) for branch in branches):
            return False
        for left, right in combinations(branches, 2):
            pairs = zip(left, right, strict=False)
            for a, b in pairs:
                if a.count or b.count or a.branches or b.branches:
                    if a.optional or b.optional or not apart(_firsts([a]), _firsts([b])):
                        return False
                    break
                if not a.is_anchor and not b.is_anchor and not _overlap(a, b, any_case):
                    break
            else:
                return False
        beyond = following + own * (atom.count not in ("", "?"))
        if not all(_is_decided(branch, beyond, any_case) for branch in atom.branches):
            return False
    return True

"""Texts that a regular expression is likely to match. Whoever uses one tests it first."""

import re
from itertools import cycle, islice
from string import ascii_letters, digits

from planner.ir.selection import Matcher, MatchOp

_MOST = 8
_TOKEN = re.compile(
    r"\$\{[^${}]+\}|\(\?P?<\w+>|\(\?[\w-]*[:)]|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]"
    r"|\{\d+(?:,\d*)?\}\??|[*+?]\??|\\.|.",
    re.DOTALL,
)
_CLASSES = {".": "x", r"\d": "1", r"\w": "x", r"\s": " ", r"\D": "x", r"\W": "-", r"\S": "x"}
_ASSERTIONS = frozenset({"^", "$", r"\A", r"\z", r"\b", r"\B"})


def examples(pattern: str) -> list[str]:
    r"""One for each alternative, up to a few. A variable stands for its own spelling.

    >>> examples(r"(api|web)-\d{2}|5.."), examples("${job}.*")
    (['api-11', 'web-11', '5xx'], ['${job}x'])
    >>> examples("(" + "|".join(map(str, range(7000))) + ")x")
    ['0x', '1x', '2x', '3x', '4x', '5x', '6x', '7x']
    """
    # Each open group has its finished alternatives, and the pieces of the one being read.
    groups: list[tuple[list[str], list[list[str]]]] = [([], [])]
    for token in _TOKEN.findall(pattern):
        finished, pieces = groups[-1]
        if token == "|":
            groups[-1] = (finished + _joined(pieces))[:_MOST], []
        elif token[0] == "(":
            groups += [] if token.endswith(")") else [([], [])]
        elif token == ")" and len(groups) > 1:
            groups.pop()
            groups[-1][1].append(finished + _joined(pieces))
        elif repeats := re.match(r"\{(\d+)", token):
            pieces[-1:] = [[text * int(repeats[1]) for text in piece] for piece in pieces[-1:]]
        elif token[0] not in "*+?" and token not in _ASSERTIONS:
            pieces.append([_example(token)])
    finished, pieces = groups[-1]
    return (finished + _joined(pieces))[:_MOST]


def _joined(pieces: list[list[str]]) -> list[str]:
    count = min(_MOST, max(map(len, pieces), default=1))
    columns = [list(islice(cycle(piece), count)) for piece in pieces]
    return ["".join(column[row] for column in columns) for row in range(count)]


def _example(token: str) -> str:
    if token[0] == "[":
        member = Matcher("", MatchOp.REGEX, token)
        return next(filter(member.matches, ascii_letters + digits + "-_./: "), "")
    return _CLASSES.get(token, token.removeprefix("\\"))

"""A query's text as tokens."""

import re
from typing import NamedTuple

STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`]*+`)"""
COMMENT = r"\#[^\r\n]*+"

_TOKEN = re.compile(
    rf"""(?P<comment>{COMMENT})
    | (?P<string>{STRING})
    | (?P<number>0x\w+ | \.?[0-9](?:e[-+][0-9]|[\w.])*+ | (?:inf|nan)(?![\w:]))
    | (?P<operator>[=!]~ | [<>]/ | [=!<>]=? | [-+*/%^] | (?:and|or|unless|atan2)(?![\w:]))
    | (?P<word>[a-z_][\w:]*+)
    | (?P<other>\S)""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


class Token(NamedTuple):
    kind: str
    """The name of its group in the pattern above."""
    text: str
    spaced: bool = True
    """Whether a space or a comment comes before it."""

    @property
    def word(self) -> str:
        """Keywords have no case."""
        return self.text.lower()


END = Token("end", "")


def tokens_of(text: str) -> list[Token]:
    """Without the comments, and with `END` last."""
    tokens, end = [], 0
    for match in _TOKEN.finditer(text):
        if (kind := match.lastgroup) != "comment":
            start, last = match.span()
            tokens.append(tuple.__new__(Token, (kind, match[0], start > end)))  # twice as quick
            end = last
    return [*tokens, END]

"""A lexical pass before the parser: it enforces the limits, and sets some literals aside.

The parser's time and memory are quadratic in a query's size, and it panics on some numbers. It
also reads strings and regular expressions by Rust's rules, not Go's. So it sees only a numbered
stand-in for each string and each `@` time.
"""

import math
import re
from dataclasses import dataclass

from planner.frontend.promql.literals import MAX_DURATION, number_of, unquote
from planner.frontend.refusal import QueryError, Refusal
from planner.ir.time import SECOND

MAX_LENGTH = 50_000
MAX_NESTING = 100
MAX_OPERATORS = 1_000
"""Operators, calls, parentheses and matchers all count: each is a node for the parser."""

STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`]*+`)"""
COMMENT = r"\#[^\r\n]*+"

_TOKEN = re.compile(
    rf"""(?P<comment>{COMMENT})
    | (?P<string>{STRING})
    | (?P<number>0x\w+ | \.?[0-9](?:e[-+][0-9]|[\w.])*+ | (?:inf|nan)(?![\w:]))
    | (?P<operator>[=!]~ | [=!<>]=? | [-+*/%^] | (?:and|or|unless|atan2)(?![\w:]))
    | (?P<word>[a-z_][\w:]*+)
    | (?P<other>\S)""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_STAND_IN = re.compile(r"§([0-9]+)")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(frozen=True, slots=True)
class Prescan:
    """The text for the parser, and the literals that its stand-ins number."""

    text: str
    strings: tuple[str, ...]
    times: tuple[int, ...]

    def written(self, text: str) -> str:
        """`text` with its stand-ins as the query wrote them."""
        return _STAND_IN.sub(lambda match: self.strings[int(match[1])], text)

    def value(self, text: str) -> str:
        """The value of a string or a name that the parser gives."""
        return unquote(self.written(text)) if text.startswith("§") else text


def check_length(length: int) -> None:
    if length > MAX_LENGTH:
        raise _over_limit(f"{MAX_LENGTH:,} characters")


def prescan(text: str) -> Prescan:
    check_length(len(text))
    strings: list[str] = []
    times: list[int] = []
    opened: list[str] = []
    operators = 0
    modifier, negative = "", False

    def rewrite(match: re.Match[str]) -> str:
        nonlocal operators, modifier, negative
        token, kind = match[0], match.lastgroup
        if kind == "comment":
            return ""
        operators += kind == "operator" or token == "("
        if operators > MAX_OPERATORS:
            raise _over_limit(f"{MAX_OPERATORS:,} operators, calls and matchers")
        if modifier and token in ("+", "-"):
            negative ^= token == "-"
            return "" if modifier == "@" else token
        after, sign = modifier, -1 if negative else 1
        modifier, negative = token.lower() if token.lower() in ("@", "offset") else "", False
        if kind == "string":
            strings.append(token)
            return f'"§{len(strings) - 1}"'
        if kind == "number":
            token = token.replace("_", "")
            if after == "@":
                times.append(sign * _time(token))
                return f" {len(times) - 1}"
            if after == "offset" or opened[-1:] == ["["]:
                return _duration(token)
        elif kind == "other":
            _balance(token, opened)
        return token

    rewritten = _TOKEN.sub(rewrite, text)
    if opened:
        raise QueryError(Refusal.SYNTAX, f"a {opened[-1]} is never closed")
    return Prescan(rewritten, tuple(strings), tuple(times))


def _balance(token: str, opened: list[str]) -> None:
    if token in _CLOSERS:
        opened.append(token)
        if len(opened) > MAX_NESTING:
            raise _over_limit(f"{MAX_NESTING} levels of nesting")
    elif token in _CLOSERS.values():
        if not opened:
            raise QueryError(Refusal.SYNTAX, f"a {token} closes nothing")
        if _CLOSERS[last := opened.pop()] != token:
            raise QueryError(Refusal.SYNTAX, f"a {last} is closed by a {token}")
    elif token in "\"'`":
        raise QueryError(Refusal.SYNTAX, f"a string that opens with {token} is never closed")
    elif token not in ",:@":
        hint = "; variables work only in dashboards" if token == "$" else ""
        raise QueryError(Refusal.SYNTAX, f"unexpected character {token!r}{hint}")


def _time(token: str) -> int:
    time = number_of(token) * SECOND
    if not time < 2**63:
        raise QueryError(Refusal.SYNTAX, f"the time after @ is out of bounds: {token[:40]}")
    return math.floor(time + 0.5) if time < 2**52 else int(time)


def _duration(token: str) -> str:
    seconds = number_of(token)
    if not seconds * SECOND <= MAX_DURATION:
        raise QueryError(Refusal.SYNTAX, f"the duration {token[:40]} is not under 292 years")
    # The parser refuses `offset 0s`, but takes `offset 0`.
    return token if seconds else "0"


def _over_limit(limit: str) -> QueryError:
    return QueryError(Refusal.LIMIT, f"the query exceeds the limit of {limit}; split it up")

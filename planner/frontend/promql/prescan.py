"""A lexical pass before the parser: it enforces the limits, and sets some literals aside.

The parser's time and memory are quadratic in a query's size, and it panics on some numbers. It
also reads strings and regular expressions by Rust's rules, not Go's. So it sees only a numbered
stand-in for each string and each `@` time. It has no arithmetic on durations, so it sees their
values.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from planner.frontend.promql.durations import ARITHMETIC, OF_THE_EVALUATION, milliseconds
from planner.frontend.promql.literals import number_of, unquote
from planner.frontend.promql.tokens import END, Token, tokens_of
from planner.frontend.refusal import QueryError, Refusal
from planner.ir.schedule import RangeEvaluation
from planner.ir.selection import MatchOp
from planner.ir.time import SECOND, format_duration

MAX_LENGTH = 50_000
MAX_NESTING = 100
MAX_OPERATORS = 1_000
"""Operators, calls, parentheses and matchers all count: each is a node for the parser."""

FILLER = "§"
"""The label of a matcher that is added to each selector. From stand-ins, the parser cannot tell
whether a selector matches everything, and it would refuse `{job!=""}`."""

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
        if match := _STAND_IN.fullmatch(text):
            return self.strings[int(match[1])]
        return _STAND_IN.sub(lambda match: self.strings[int(match[1])], text)

    def value(self, text: str) -> str:
        """The value of a string or a name that the parser gives."""
        return unquote(self.written(text)) if text.startswith("§") else text


def check_length(length: int) -> None:
    if length > MAX_LENGTH:
        raise _over_limit(f"{MAX_LENGTH:,} characters")


def prescan(text: str, steps: RangeEvaluation | None = None) -> Prescan:
    """`steps` are those of a range evaluation, which `step()` and `range()` give in a duration."""
    check_length(len(text))
    tokens = tokens_of(text)
    _check(tokens)
    durations = _durations(tokens)
    strings: list[str] = []
    times: list[int] = []
    pieces, position = [], 0
    while (token := tokens[position]) is not END:
        piece, end = token.text, position + 1
        if position in durations:
            end = durations[position]
            duration = milliseconds(tuple(tokens[position:end]), steps)
            if duration <= 0 and tokens[position - 1].word != "offset":
                hint = "; step() and range() are 0 in an instant query"
                hint *= not steps and bool(evaluation_durations(text))
                raise QueryError(Refusal.SYNTAX, f"a range or a step must be at least 1ms{hint}")
            # The parser refuses `offset 0s`, but takes `offset 0`.
            piece = f" {format_duration(duration)}" if duration else " 0"
        elif token.kind == "string":
            strings.append(token.text)
            piece = f'"§{len(strings) - 1}"'
        elif token.text == "{":
            piece = f'{{"{FILLER}"="{FILLER}",'
        elif _is_label_name(tokens, position):
            strings.append(f'"{token.text}"')
            piece = f'"§{len(strings) - 1}"'
        elif token.kind == "number" and not _is_name(tokens, position):
            # The parser takes `0e1` for bad octal, and a duration for a number only in some places.
            piece = repr(number_of(token.text.replace("_", "")))
        elif token.text == "@" and tokens[last := _after_signs(tokens, end)].kind == "number":
            sign = (-1) ** sum(sign.text == "-" for sign in tokens[end:last])
            times.append(sign * _time(tokens[last].text.replace("_", "")))
            piece, end = f"@ {len(times) - 1}", last + 1
        pieces.append(" " * token.spaced + piece)
        position = end
    return Prescan("".join(pieces), tuple(strings), tuple(times))


def evaluation_durations(text: str) -> tuple[str, ...]:
    """Which of `step()` and `range()` a query that lowers has in a duration.

    Its expression then holds for one step and span alone.

    >>> evaluation_durations("rate(x[4 * step()]) / range()")
    ('step()',)
    """
    if not re.search("|".join(OF_THE_EVALUATION), text, re.IGNORECASE):
        return ()
    tokens = tokens_of(text)
    used = {token.word for start, end in _durations(tokens).items() for token in tokens[start:end]}
    return tuple(f"{name}()" for name in OF_THE_EVALUATION if name in used)


def _check(tokens: Sequence[Token]) -> None:
    if len(tokens) > MAX_NESTING:
        if sum(token.kind == "operator" or token.text == "(" for token in tokens) > MAX_OPERATORS:
            raise _over_limit(f"{MAX_OPERATORS:,} operators, calls and matchers")
        levels = ((token.text in _CLOSERS) - (token.text in _CLOSERS.values()) for token in tokens)
        if max(accumulate(levels)) > MAX_NESTING:
            raise _over_limit(f"{MAX_NESTING} levels of nesting")
    opened: list[str] = []
    for token in tokens:
        if token.kind == "other":
            _balance(token.text, opened)
    if opened:
        raise QueryError(Refusal.SYNTAX, f"a {opened[-1]} is never closed")


def _durations(tokens: Sequence[Token]) -> dict[int, int]:
    """Where each duration expression starts and ends."""
    found: dict[int, int] = {}
    for position, (before, token) in enumerate(pairwise([END, *tokens])):
        start = position + 1
        if token.text == "[":
            end = _after_closer(tokens, position) - 1
            colon = next((n for n in range(start, end) if tokens[n].text == ":"), end)
            found |= {start: colon, colon + 1: end}
        elif token.kind == "word" and token.word == "offset" and _ends_operand(before):
            found[start] = _after_offset(tokens, start)
    return {start: end for start, end in found.items() if start < end}


def _is_name(tokens: Sequence[Token], position: int) -> bool:
    """`inf` and `nan` may be labels, and what follows a bare `:` is the rest of a metric's name."""
    token = tokens[position]
    return token.text.isalpha() or (tokens[position - 1].text == ":" and not token.spaced)


def _is_label_name(tokens: Sequence[Token], position: int) -> bool:
    """Of a matcher, where the parser would take it for MetricsQL's `or`."""
    starts = tokens[position - 1].word in ("{", ",", "or")
    return tokens[position].word == "or" and starts and tokens[position + 1].text in set(MatchOp)


def _ends_operand(token: Token) -> bool:
    """After any other token, `offset` is the name of a metric or a label."""
    return token.kind in ("word", "number") or token.text in _CLOSERS.values()


def _after_offset(tokens: Sequence[Token], start: int) -> int:
    """An offset is one term, so `x offset 1m * 2` doubles x."""
    term = _after_signs(tokens, start)
    if tokens[term].kind == "number":
        return term + 1
    if tokens[term].kind == "word" and tokens[term + 1].text == "(":
        return _after_closer(tokens, term + 1)
    if tokens[term].text != "(":
        return start
    end = _after_closer(tokens, term)
    if term == start and tokens[end].text in ARITHMETIC and tokens[end + 1].kind == "number":
        # Prometheus's grammar has a conflict here, and its versions settle it differently.
        cause = (
            f"`offset (…) {tokens[end].text} {tokens[end + 1].text[:40]}` may act on the offset or "
            "on the value; put parentheses around the one that is meant"
        )
        raise QueryError(Refusal.UNSUPPORTED, cause)
    return end


def _after_signs(tokens: Sequence[Token], start: int) -> int:
    return next(n for n in range(start, len(tokens)) if tokens[n].text not in ("+", "-"))


def _after_closer(tokens: Sequence[Token], opener: int) -> int:
    depth, position = 1, opener + 1
    while depth and tokens[position] is not END:
        depth += (tokens[position].text in _CLOSERS) - (tokens[position].text in _CLOSERS.values())
        position += 1
    return position


def _balance(token: str, opened: list[str]) -> None:
    if token in _CLOSERS:
        opened.append(token)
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


def _over_limit(limit: str) -> QueryError:
    return QueryError(Refusal.LIMIT, f"the query exceeds the limit of {limit}; split it up")

"""Strings, numbers and durations as Prometheus reads them."""

import re

from planner.frontend.refusal import QueryError, Refusal
from planner.ir.time import DAY, HOUR, MINUTE, SECOND

MAX_DURATION = 2**63 // 10**6
"""About 292 years: the longest duration that Prometheus can hold."""

UNITS = {"y": 365 * DAY, "w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1}

_DURATION = re.compile("".join(rf"(?:([0-9]{{1,20}}){unit})?" for unit in UNITS))
_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|([0-3][0-7]{2})|(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|(.))", re.DOTALL
)
_CHARACTERS = dict(zip("abfnrtv\\", "\a\b\f\n\r\t\v\\", strict=True))


def duration_of(text: str) -> int | None:
    """The milliseconds in a duration with units, or None if `text` is not one.

    >>> duration_of("1m30s"), duration_of("5ms"), duration_of("30s1m")
    (90000, 5, None)
    """
    if not text or not (match := _DURATION.fullmatch(text)):
        return None
    return sum(int(n or 0) * unit for n, unit in zip(match.groups(), UNITS.values(), strict=True))


def number_of(text: str) -> float:
    """The value of a number, or of a duration in seconds.

    >>> number_of("0x1f"), number_of("017"), number_of("1e3"), number_of("1m40s")
    (31.0, 15.0, 1000.0, 100.0)
    """
    if (duration := duration_of(text)) is not None:
        return duration / SECOND
    try:
        if re.fullmatch("0[0-7]+", text):
            return float(int(text, 8))
        return float.fromhex(text) if text[:2].lower() == "0x" else float(text)
    except (ValueError, OverflowError):
        raise QueryError(Refusal.SYNTAX, f"{text[:40]} is not a number or a duration") from None


def unquote(literal: str) -> str:
    r"""The value of a quoted string. Escapes are Go's, and backticks have none.

    >>> unquote(r'"\xc3\xa9\t"'), unquote(r"`\d`")
    ('é\t', '\\d')
    """
    mark, body = literal[0], literal[1:-1]
    if mark == "`":
        return body

    def unescape(match: re.Match[str]) -> str:
        hexadecimal, octal, code_point, character = match.groups()
        if hexadecimal or octal:
            byte = int(hexadecimal, 16) if hexadecimal else int(octal, 8)
            return bytes([byte]).decode(errors="surrogateescape")
        if code_point:
            return chr(int(code_point[1:], 16))
        if character != mark and character not in _CHARACTERS:
            cause = f"unknown escape sequence {match[0]}; double the backslash, or use backticks"
            raise QueryError(Refusal.SYNTAX, cause)
        return _CHARACTERS.get(character, mark)

    try:
        return _ESCAPE.sub(unescape, body).encode(errors="surrogateescape").decode()
    except QueryError:
        raise
    except (ValueError, OverflowError):
        raise QueryError(Refusal.UNSUPPORTED, "a string's escapes are not valid UTF-8") from None

"""Durations in files and on the command line."""

import re
from fractions import Fraction

from planner.errors import InputError
from planner.frontend.promql.literals import UNITS, duration_of

MAX_YEARS = 100

_DECIMAL = re.compile(rf"([0-9]{{0,20}}\.[0-9]{{1,20}})({'|'.join(UNITS)})")


def parse_duration(text: str) -> int:
    """The milliseconds in a duration such as `90s`, `1m30s` or `1.5m`. It may be zero.

    >>> parse_duration("1m30s"), parse_duration("1.5m"), parse_duration("0")
    (90000, 90000, 0)
    """
    text = text.strip()
    length: Fraction | int | None = 0 if text == "0" else duration_of(text)
    if match := _DECIMAL.fullmatch(text):
        length = Fraction(match[1]) * UNITS[match[2]]
    if length is None:
        fix = "give numbers with units (ms, s, m, h, d, w, y), as in 30s or 1h30m"
        raise InputError(f"{text[:40]!r} is not a duration; {fix}")
    if length != int(length):
        raise InputError(f"{text!r} is not a whole number of milliseconds")
    if length > MAX_YEARS * UNITS["y"]:
        raise InputError(f"{text!r} is over the limit of {MAX_YEARS} years")
    return int(length)

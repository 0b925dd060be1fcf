"""Time zones, by each of PostgreSQL's ways to name one."""

import re
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from planner.frontend.sql.binding.values import Refuse

_ABBREVIATIONS = {
    name: int(hours * 3600)
    for hours, names in {
        -10: "hst",
        -9: "akst",
        -8: "pst akdt",
        -7: "mst pdt",
        -6: "cst mdt",
        -5: "est cdt",
        -4: "ast edt",
        -3: "adt brt",
        0: "utc uct ut gmt z zulu wet etc/utc",
        1: "cet met bst wat",
        2: "cest mest eet ist sast",
        3: "eest eat",
        5: "pkt",
        8: "hkt awst",
        9: "jst kst",
        9.5: "acst",
        10: "aest",
        11: "aedt",
        12: "nzst",
        13: "nzdt",
    }.items()
    for name in names.split()
}
"""Each is one offset all year, even where a zone has the same name."""
ABBREVIATIONS = tuple(_ABBREVIATIONS)
_POSIX = re.compile(r"(?:[a-z]{3,})?([+-]?)(\d\d?)(?::([0-5]\d))?", re.ASCII)
_WITHOUT_AREA = ("Japan", "Singapore", "Israel", "Poland", "Portugal", "Turkey", "PRC", "Hongkong")


@cache
def _named() -> dict[str, str]:
    names = (name for name in available_timezones() if "/" in name or name in _WITHOUT_AREA)
    return {name.lower(): name for name in names}


def read_zone(text: str) -> int | ZoneInfo:
    """A zone, or its seconds east of Greenwich. An offset in a name counts west, as in POSIX.

    >>> read_zone("CET"), read_zone("UTC+3"), str(read_zone("asia/tokyo"))
    (3600, -10800, 'Asia/Tokyo')
    """
    name = text.lower()
    if name in _ABBREVIATIONS:
        return _ABBREVIATIONS[name]
    if (found := _POSIX.fullmatch(name)) and int(found[2]) < 24:
        return (int(found[2]) * 3600 + int(found[3] or 0) * 60) * (1 if found[1] == "-" else -1)
    if name in _named():
        return ZoneInfo(_named()[name])
    raise Refuse(f"the time zone {text!r:.60} is not listed; name one such as 'Europe/Oslo'")

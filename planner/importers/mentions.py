"""The names in text that is not parsed."""

import re

_NAME = re.compile(r"[a-zA-Z_:][a-zA-Z0-9_:]*")


def names_in(text: str) -> frozenset[str]:
    r"""Each word that could be a metric or a label. In JSON a word may follow an escape.

    >>> sorted(names_in(r'rate(\nup:5m{a="b"})'))
    ['a', 'b', 'rate', 'up:5m']
    """
    return frozenset(_NAME.findall(re.sub(r"\\[nrt]", " ", text)))


def labels_in(text: str) -> frozenset[str]:
    """The labels that a query seems to filter, group or join on.

    >>> sorted(labels_in('sum by (a, b) (x{c=~"d"}) without (e)'))
    ['a', 'b', 'c']
    """
    filtered = r"\b(\w+)\s*(?:=~|!~|!=|=)\s*[\"'`]"
    listed = r"\b(?:by|on|group_left|group_right)\s*\(([^()]*)\)"
    found = re.findall(f"{filtered}|{listed}", text, re.IGNORECASE)
    return names_in(" ".join(map("".join, found))) - {"__name__"}


def is_conventional(name: str) -> bool:
    """Whether it has the form level:metric:operations, which is kept for recording rules.

    >>> is_conventional("job:errors:rate5m"), is_conventional("user:password")
    (True, False)
    """
    return re.fullmatch(r"(?!arn:|urn:)[a-z_]*:[a-z_]\w*(:[a-z0-9_]+)+", name) is not None

"""Strings and label names as any version of Prometheus reads them."""

from planner.ir.selection import Matcher, quote


def string(text: str) -> str:
    r"""One line of printable text. Prometheus takes a bare U+FFFD for broken UTF-8.

    >>> print(string('é"\n\u2028\ufffd'))
    "é\"\n\U00002028\U0000fffd"
    """
    return "".join(
        char if char.isprintable() and char != "\ufffd" else f"\\U{ord(char):08x}"
        for char in quote(text)
    )


def label_name(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else string(name)


def matcher_text(matcher: Matcher) -> str:
    return label_name(matcher.label) + matcher.op + string(matcher.value)

"""Markdown in which users' words stay text."""

import re

from planner.report.plain import one_line, printable


def code(text: str, width: int = 240) -> str:
    r"""A code span for a table's cell, where a bar needs an escape.

    >>> print(code("@a|`b`"))
    `` @a\|`b` ``
    """
    return span(text, width).replace("|", r"\|")


def span(text: str, width: int = 240) -> str:
    """A code span outside a table. Nothing in one is a tag, a link or a mention."""
    line = one_line(text, width)
    fence = _fence(line, 1)
    return f"`{line}`" if fence == "`" and line else f"{fence} {line} {fence}"


def block(text: str, language: str = "text") -> str:
    """A fenced block that nothing in the text can close."""
    fence = _fence(text, 3)
    return "\n".join([fence + language, *map(printable, text.rstrip().split("\n")), fence])


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])

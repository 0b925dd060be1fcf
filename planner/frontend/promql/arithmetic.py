"""Arithmetic on constants as a query wrote it, before lowering worked it out."""

import re
from collections.abc import Iterable
from contextlib import suppress

from planner import operators as op
from planner.frontend.promql.lowering import lower
from planner.frontend.refusal import QueryError

_NUMBER = r"[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?"
_SIGN = r"\s*[-+*/]\s*"
_OPERAND = rf"(?:{_NUMBER}|\(\s*{_NUMBER}(?:{_SIGN}{_NUMBER}){{1,4}}\s*\))"
_ARITHMETIC = re.compile(rf"(?<![\w.]){_OPERAND}(?:{_SIGN}{_OPERAND}){{0,4}}")
"""A few numbers and signs, with one level of parentheses."""
_LONG = 15


def arithmetic_in(texts: Iterable[str]) -> dict[op.Argument, str]:
    """By value, the arithmetic whose result is long. Rounding that would change its value.

    A match need not be a whole subexpression, since it only ever stands for its own value.

    >>> arithmetic_in(["x > (14.4 * 0.001) or y > 60 * 60"])
    {0.014400000000000001: '14.4 * 0.001'}
    """
    found: dict[op.Argument, str] = {}
    for match in sorted({written for text in texts for written in _ARITHMETIC.findall(text)}):
        if re.fullmatch(_NUMBER, match):
            continue
        text = re.sub(r"^\(([^()]*)\)$", r"\1", " ".join(match.split())).strip()
        with suppress(QueryError):
            constant = lower(text).operator
            if isinstance(constant, op.Constant) and len(repr(constant.value)) > _LONG:
                found.setdefault(constant.value, text)
    return found

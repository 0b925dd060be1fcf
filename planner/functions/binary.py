"""Binary operators. `planner.operators.calls.Binary` has the matching that they share."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from planner.functions.definition import BinaryDefinition, BinaryKind, Language, Sign, Sorts
from planner.functions.kernels import Code, Pointwise, Whole, numpy
from planner.functions.parameters import OPERAND, VECTOR
from planner.ir.contract import Carries
from planner.ir.lazy import kernel

_OR, _AND, _COMPARISON, _SUM, PRODUCT, POWER = range(6)
"""Precedences. Only `^` groups to the right."""

_binary = partial(BinaryDefinition, language=Language.PROMQL, sorts=Sorts.NOTHING)
_on_sets = partial(_binary, takes=(VECTOR, VECTOR), drops_name=False, constant=None)


def _arithmetic(
    name: str,
    doc: str,
    precedence: int,
    constant: Callable[[float, float], float],
    compute: str,
    sign: Sign = Sign.ANY,
    carries: Carries = Carries.NOTHING,
    piece: Code | None = None,
) -> BinaryDefinition:
    return _binary(
        name=name,
        doc=doc,
        kind=BinaryKind.ARITHMETIC,
        takes=(OPERAND, OPERAND),
        precedence=precedence,
        drops_name=True,
        sign=sign,
        carries=carries,
        linear=precedence == _SUM,
        constant=constant,
        kernel=Pointwise(numpy(compute), piece),
    )


def _comparison(
    name: str, doc: str, test: Callable[[float, float], float], piece: Code | None = None
) -> BinaryDefinition:
    return _binary(
        name=name,
        doc=doc,
        kind=BinaryKind.COMPARISON,
        takes=(OPERAND, OPERAND),
        precedence=_COMPARISON,
        drops_name=False,
        sign=Sign.LIKE_INPUTS,
        constant=test,
        kernel=Pointwise(test, piece),
    )


def _intersection(name: str, doc: str, *, matched: bool) -> BinaryDefinition:
    return _on_sets(
        name=name,
        doc=doc,
        kind=BinaryKind.INTERSECTION,
        precedence=_AND,
        sign=Sign.LIKE_FIRST,
        carries=Carries.LEFT,
        kernel=Whole(partial(kernel("binary", "intersect"), matched=matched)),
    )


def _side(left: Any, right: Any) -> Any:
    return numpy("sign")(left - right)


def _divide(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _modulo(left: float, right: float) -> float:
    return math.nan if right == 0 or math.isinf(left) else math.fmod(left, right)


def _power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except (ValueError, OverflowError):
        if base < 0 and not exponent.is_integer():
            return math.nan
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf


def _quotient(left: Any, right: Any) -> Any:
    return numpy("trunc")(left / right)


def _exponent_of_negative(base: Any, exponent: Any) -> Any:
    return numpy("where")(base < 0, exponent, 0.0)


DEFINITIONS = (
    _arithmetic("+", "the sum", _SUM, operator.add, "add", Sign.LIKE_ALL, Carries.SUM),
    _arithmetic("-", "the difference", _SUM, operator.sub, "subtract"),
    _arithmetic(
        "*", "the product", PRODUCT, operator.mul, "multiply", Sign.LIKE_ALL, Carries.PRODUCT
    ),
    _arithmetic("/", "the ratio", PRODUCT, _divide, "divide", Sign.LIKE_ALL, Carries.RATIO),
    _arithmetic("%", "the remainder", PRODUCT, _modulo, "fmod", piece=_quotient),
    _arithmetic("^", "the power", POWER, _power, "power", piece=_exponent_of_negative),
    replace(_arithmetic("atan2", "the angle", PRODUCT, math.atan2, "arctan2"), drops_name=False),
    _comparison("==", "the series that are equal", operator.eq, _side),
    _comparison("!=", "the series that differ", operator.ne, _side),
    _comparison("<", "the series that are less", operator.lt),
    _comparison("<=", "the series that are no greater", operator.le),
    _comparison(">", "the series that are greater", operator.gt),
    _comparison(">=", "the series that are no less", operator.ge),
    _intersection("and", "the left series that have a match", matched=True),
    _intersection("unless", "the left series that have no match", matched=False),
    _on_sets(
        name="or",
        doc="the left series, and the right ones that have no match",
        kind=BinaryKind.UNION,
        precedence=_OR,
        sign=Sign.LIKE_ALL,
        carries=Carries.EITHER,
        kernel=Whole(kernel("binary", "either")),
    ),
)

"""Functions of each value by itself."""

from functools import partial
from math import pi

from planner.functions.definition import FunctionDefinition, Language, Sign, function
from planner.functions.kernels import Code, OfEvaluation, Pointwise, numpy
from planner.functions.parameters import NUMBER, OPERAND, VECTOR, number
from planner.ir.contract import Carries
from planner.ir.expr import ValueType
from planner.ir.lazy import kernel

NEGATE = "negate"
"""The name of unary minus."""

_floor = numpy("floor")
_AT_LEAST, _AT_MOST = (Pointwise(kernel("instant", name)) for name in ("at_least", "at_most"))
_LEAST, _MOST = number("min", 0.0, -1.0, 5.0), number("max", 10.0, 1.0, 0.0)
_scalar = partial(function, sign=Sign.ANY, returns=ValueType.SCALAR)


def _math(
    name: str, doc: str, compute: Code, sign: Sign = Sign.ANY, piece: Code | None = None
) -> FunctionDefinition:
    return function(name, doc, [VECTOR], Pointwise(compute, piece), sign)


DEFINITIONS = (
    function(
        NEGATE,
        "unary minus",
        [OPERAND],
        Pointwise(numpy("negative")),
        Sign.ANY,
        returns=None,
        carries=Carries.RELATIVE,
        linear=True,
        language=Language.NONE,
    ),
    function(
        "abs",
        "the absolute value",
        [VECTOR],
        Pointwise(numpy("abs")),
        Sign.NON_NEGATIVE,
        carries=Carries.RELATIVE,
    ),
    _math("sgn", "−1, 0 or 1", numpy("sign")),
    _math("ceil", "the value rounded up", numpy("ceil"), Sign.LIKE_ALL),
    _math("floor", "the value rounded down", _floor, Sign.LIKE_ALL),
    function(
        "round",
        "the nearest multiple, of 1 by default",
        [VECTOR, number("nearest", 0.5, 10.0)],
        Pointwise(kernel("instant", "nearest"), piece=lambda _, nearest=1.0: nearest),
        Sign.ANY,
        variadic=1,
    ),
    function(
        "clamp",
        "the value, kept between the two; nothing if they cross",
        [VECTOR, _LEAST, _MOST],
        Pointwise(kernel("instant", "clamp"), empty=lambda _, least, most: most < least),
        Sign.LIKE_ALL,
    ),
    function("clamp_min", "the greater of the two", [VECTOR, _LEAST], _AT_LEAST, Sign.LIKE_ANY),
    function("clamp_max", "the lesser of the two", [VECTOR, _MOST], _AT_MOST, Sign.LIKE_ALL),
    _scalar("max_of", "the greater of two scalars", [NUMBER, NUMBER], _AT_LEAST),
    _scalar("min_of", "the lesser of two scalars", [NUMBER, NUMBER], _AT_MOST),
    _math("sqrt", "the square root", numpy("sqrt"), Sign.LIKE_ALL),
    _math("exp", "e to that power", numpy("exp"), Sign.NON_NEGATIVE),
    _math("ln", "the natural logarithm", numpy("log")),
    _math("log2", "the logarithm to base 2", numpy("log2")),
    _math("log10", "the logarithm to base 10", numpy("log10")),
    _scalar("pi", "π", [], OfEvaluation(lambda _: pi)),
    _math("deg", "radians as degrees", lambda values: values * 180 / pi),
    _math("rad", "degrees as radians", lambda values: values * pi / 180),
    _math("sin", "the sine", numpy("sin"), piece=lambda x: _floor(x / pi + 0.5)),
    _math("cos", "the cosine", numpy("cos"), piece=lambda x: _floor(x / pi)),
    _math("tan", "the tangent", numpy("tan"), piece=lambda x: _floor(x / pi + 0.5)),
    _math("asin", "the inverse sine", numpy("arcsin")),
    _math("acos", "the inverse cosine", numpy("arccos")),
    _math("atan", "the inverse tangent", numpy("arctan")),
    _math("sinh", "the hyperbolic sine", numpy("sinh")),
    _math("cosh", "the hyperbolic cosine", numpy("cosh")),
    _math("tanh", "the hyperbolic tangent", numpy("tanh")),
    _math("asinh", "the inverse hyperbolic sine", numpy("arcsinh")),
    _math("acosh", "the inverse hyperbolic cosine", numpy("arccosh")),
    _math("atanh", "the inverse hyperbolic tangent", numpy("arctanh")),
)

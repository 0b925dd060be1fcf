"""The call to the parser, and its errors in our words."""

import re
from functools import cache

import promql_parser as ast

from planner.frontend.promql.metricsql import EXTENSIONS
from planner.frontend.promql.prescan import Prescan
from planner.frontend.refusal import QueryError, Refusal
from planner.functions import FUNCTIONS
from planner.functions.definition import Language
from planner.ir.expr import ValueType

ALIASES = {"holt_winters": "double_exponential_smoothing"}
"""Prometheus 2's names for functions that Prometheus 3 renamed."""

_CALL = re.compile(r"(?<![\w:])(\w+)\s*\(")
_PLUS = re.compile(r"(^|[(,])\s*\+")
_HIDING_PLUS = re.compile(r"(?<![\w:])(timestamp|absent)[\s(]*\(\s*\+")
_TYPES = {
    ValueType.SCALAR: ast.ValueType.Scalar,
    ValueType.STRING: ast.ValueType.String,
    ValueType.VECTOR: ast.ValueType.Vector,
    ValueType.MATRIX: ast.ValueType.Matrix,
}


def _language(name: str) -> Language:
    if name in EXTENSIONS:
        return Language.METRICSQL
    definition = FUNCTIONS.get(ALIASES.get(name, name))
    return definition.language if definition else Language.NONE


@cache
def _declare(name: str) -> None:
    """Teach the parser a function that it lacks. It has one table for the whole process."""
    if _parser_knows(name):
        return
    if name in EXTENSIONS:
        takes, returns, variadic = EXTENSIONS[name].takes, ValueType.VECTOR, 0
    else:
        definition = FUNCTIONS[ALIASES.get(name, name)]
        takes, returns = definition.takes, definition.returns or ValueType.VECTOR
        variadic = -1 if definition.variadic is None else definition.variadic
    types = [_TYPES[parameter.types[0]] for parameter in takes]
    ast.register_extra_functions([ast.Function(name, types, _TYPES[returns], variadic)])


def parse(scan: Prescan, *, metricsql: bool) -> ast.Expr:
    for name in _CALL.findall(scan.text):
        if (language := _language(name)) is Language.METRICSQL and not metricsql:
            cause = f"PromQL has no function {name}; it is MetricsQL's, so write `metricsql:`"
            raise QueryError(Refusal.UNKNOWN_FUNCTION, cause)
        if language is not Language.NONE:
            _declare(name)
    # The parser drops a unary plus. Prometheus no longer sees a bare selector behind one, and
    # checks its operand as it does that of a minus.
    if hiding := _HIDING_PLUS.search(scan.text):
        cause = f"a unary + directly inside {hiding[1]} is not supported: leave it out"
        raise QueryError(Refusal.UNSUPPORTED, cause)
    try:
        if _PLUS.search(scan.text):
            ast.parse(_PLUS.sub(r"\1-", scan.text))
        return ast.parse(scan.text)
    except ValueError as error:
        message = scan.written(re.sub(r"""["'](§[0-9]+)["']""", r"\1", str(error)))[:200]
    if match := re.match(r"unknown function with name '(.*)'", message):
        raise QueryError(Refusal.UNKNOWN_FUNCTION, f"PromQL has no function {match[1]}")
    if message == "invalid promql query":
        message = "not valid PromQL" + (" or MetricsQL" if metricsql else "")
    raise QueryError(Refusal.SYNTAX, message)


def is_function(name: str) -> bool:
    """Whether a function or an aggregation of this name can be parsed."""
    return _language(name) is not Language.NONE or _parser_knows(name)


def _parser_knows(name: str) -> bool:
    try:
        ast.parse(f"{name}(x)")
    except ValueError as error:
        return not str(error).startswith(("unknown function", "invalid promql query"))
    return True

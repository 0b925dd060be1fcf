"""The call to the parser, and its errors in our words."""

import re
from functools import cache, lru_cache

import promql_parser as ast

from planner.frontend.promql.metricsql import EXTENSIONS
from planner.frontend.promql.prescan import Prescan
from planner.frontend.refusal import QueryError, Refusal

ALIASES = {"holt_winters": "double_exponential_smoothing"}
"""Prometheus 2's names for functions that Prometheus 3 renamed."""

_EXTENSION_CALL = re.compile(rf"(?<![\w:])({'|'.join(EXTENSIONS)})\s*\(")


@cache
def _register_functions() -> None:
    """For every language at once: the parser has one table for the whole process."""
    smoothing = (ast.ValueType.Matrix, ast.ValueType.Scalar, ast.ValueType.Scalar)
    takes = {"holt_winters": smoothing} | {name: each.takes for name, each in EXTENSIONS.items()}
    ast.register_extra_functions(
        [ast.Function(name, list(types), ast.ValueType.Vector) for name, types in takes.items()]
    )


def parse(scan: Prescan, *, metricsql: bool) -> ast.Expr:
    if not metricsql and (match := _EXTENSION_CALL.search(scan.text)):
        cause = f"PromQL has no function {match[1]}; it is MetricsQL's, so write `metricsql:`"
        raise QueryError(Refusal.UNKNOWN_FUNCTION, cause)
    _register_functions()
    try:
        return ast.parse(scan.text)
    except ValueError as error:
        message = scan.written(re.sub(r"""["'](§[0-9]+)["']""", r"\1", str(error)))[:200]
    if match := re.match(r"unknown function with name '(.*)'", message):
        raise QueryError(Refusal.UNKNOWN_FUNCTION, f"PromQL has no function {match[1]}")
    if message == "invalid promql query":
        message = "not valid PromQL" + (" or MetricsQL" if metricsql else "")
    raise QueryError(Refusal.SYNTAX, message)


@lru_cache(maxsize=1024)
def is_function(name: str) -> bool:
    """Whether the parser knows a function or an aggregation of this name."""
    _register_functions()
    try:
        ast.parse(f"{name}(x)")
    except ValueError as error:
        return not str(error).startswith(("unknown function", "invalid promql query"))
    return True

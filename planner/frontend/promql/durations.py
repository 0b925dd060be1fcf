"""Durations, and the arithmetic that Prometheus allows in a range, a step and an offset."""

import math
from functools import lru_cache

import promql_parser as ast

from planner.frontend.promql.building import fold
from planner.frontend.promql.literals import MAX_DURATION, number_of
from planner.frontend.promql.tokens import Token
from planner.frontend.refusal import QueryError, Refusal
from planner.ir.expr import postorder
from planner.ir.schedule import RangeEvaluation
from planner.ir.time import SECOND

ARITHMETIC = frozenset("+-*/%^")
OF_THE_EVALUATION = ("step", "range")
_EXTREMES = {"min_of": "min_of", "max_of": "max_of", "min": "min_of", "max": "max_of"}
"""Prometheus first called them `min` and `max`."""


@lru_cache(maxsize=256)
def milliseconds(tokens: tuple[Token, ...], steps: RangeEvaluation | None) -> int:
    """The value of a duration expression. In an instant query, `step()` and `range()` are 0."""
    shown = "".join(token.text for token in tokens)[:40]
    span = steps.span - steps.span % steps.step if steps else 0
    constants = {"step": (steps.step if steps else 0) / SECOND, "range": span / SECOND}
    text = " ".join(_for_the_parser(token, shown) for token in tokens)
    for name, seconds in constants.items():
        text = text.replace(f"{name} ( )", repr(seconds))
    try:
        root = ast.parse(text)
    except ValueError:
        raise _not_a_duration(shown) from None
    duration = _evaluate(root, shown) * SECOND
    if not abs(duration) <= MAX_DURATION:
        raise QueryError(Refusal.SYNTAX, f"the duration {shown} is not under 292 years")
    return int(math.copysign(math.floor(abs(duration) + 0.5), duration))


def _for_the_parser(token: Token, shown: str) -> str:
    """Arithmetic on durations has the grammar of arithmetic on scalars."""
    if token.kind == "number":
        return repr(number_of(token.text.replace("_", "")))
    if token.word in (*ARITHMETIC, *"(),", *OF_THE_EVALUATION, *_EXTREMES):
        return _EXTREMES.get(token.word, token.word)
    raise _not_a_duration(shown)


class _Term:
    """A node of the parser's. It gives a new object at each access, so this is what is visited."""

    def __init__(self, node: ast.Expr) -> None:
        self.node = node
        self.operands: list[_Term] = []

    def expand(self) -> list["_Term"]:
        match self.node:
            case ast.BinaryExpr(lhs=left, rhs=right):
                self.operands = [_Term(left), _Term(right)]
            case ast.UnaryExpr(expr=inner) | ast.ParenExpr(expr=inner):
                self.operands = [_Term(inner)]
            case ast.Call(args=arguments):
                self.operands = list(map(_Term, arguments))
            case _:
                pass
        return self.operands


def _evaluate(node: ast.Expr, shown: str) -> float:
    root, values = _Term(node), dict[_Term, float]()
    for term in postorder([root], _Term.expand):
        match term.node, [values[operand] for operand in term.operands]:
            case ast.NumberLiteral(val=number), _:
                value = float(number)
            case ast.ParenExpr(), [value]:
                pass
            case ast.UnaryExpr(), [operand]:
                value = -operand
            case ast.BinaryExpr(op=sign), [left, right]:
                if str(sign) in "/%" and not right:
                    raise QueryError(Refusal.SYNTAX, f"the duration {shown} divides by zero")
                value = fold(str(sign), left, right)
            case ast.Call(func=function), [left, right]:
                extreme = min if function.name == "min_of" else max
                value = math.nan if math.isnan(right) else extreme(left, right)
            case _:
                raise _not_a_duration(shown)
        values[term] = value
    return values[root]


def _not_a_duration(shown: str) -> QueryError:
    return QueryError(Refusal.SYNTAX, f"`{shown}` is not a duration, such as 5m or 2 * 1h")

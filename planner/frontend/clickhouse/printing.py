"""Trees as SQL, and as the names that ClickHouse gives to columns with no alias."""

import re
from collections.abc import Iterable

from planner.frontend.clickhouse.declining import Cause, Declined
from planner.frontend.clickhouse.parsing import OPERATORS, string
from planner.frontend.clickhouse.syntax import Kind, Node

_INFIX = {name: (spelling, tightness) for spelling, (name, tightness) in OPERATORS.items()}
del _INFIX["concat"], _INFIX["intDiv"]
_KEYWORDS = frozenset(
    """
    all and anti any array as asc asof between by case cast cross cube desc distinct div else end
    except exists false fetch final format from full global group having ilike in inf inner
    intersect interval into is join left like limit mod nan not null offset on or order outer paste
    prewhere qualify right rollup sample select semi settings some table then top true union using
    values when where window with
    """.split()  # noqa: SIM905
)
_RENAMED = re.compile(
    r"(?i)lambda|exists|position|(date|timestamp)_?(add|sub|diff)|[lr]?trim|substring|extract"
)
"""Calls that the server's parser turns into others."""


def identifier(*parts: str) -> str:
    """
    >>> print(identifier("shop", "Order `Lines`"), identifier("order"))
    shop.`Order \\`Lines\\`` `order`
    """

    def quoted(name: str) -> str:
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.lower() not in _KEYWORDS:
            return name
        return "`" + re.sub(r"[\\`]", r"\\\g<0>", name).replace("\n", "\\n") + "`"

    return ".".join(map(quoted, parts))


def sql(node: Node) -> str:
    """
    >>> from planner.frontend.clickhouse.parsing import parse_expression
    >>> print(sql(parse_expression("not a between 1 and (b+2)*3 or m['k'] in (1,2)")))
    NOT (a >= 1 AND a <= (b + 2) * 3) OR m['k'] IN (1, 2)
    """
    match node.kind:
        case Kind.NAME | Kind.COLUMN:
            return identifier(*node.qualifier, node.name)
        case Kind.NUMBER | Kind.STRING | Kind.WORD | Kind.STAR:
            return node.name
        case Kind.VARIABLE:
            return f"({node.name})" if node.bracketed else node.name
        case Kind.SUBQUERY:
            return f"({node.name})"
        case Kind.MACRO:
            return _macro(node)
        case Kind.CALL | Kind.WINDOW:
            return _call(node)


def is_infix(node: Node) -> bool:
    return node.calls(*_INFIX, "not")


def _listed(nodes: Iterable[Node]) -> str:
    return ", ".join(map(sql, nodes))


def _macro(node: Node) -> str:
    """A plugin puts no parentheses around a macro, so it keeps exactly those that it had."""
    text = f"{node.name}({'AND ' * bool(node.parameters)}{_listed(node.args)})"
    text = node.name if node.bare else text
    return f"({text})" if node.bracketed else text


def _call(node: Node) -> str:
    name, args = node.name, node.args
    if name in _INFIX and len(args) > 1:
        spelling, tightness = _INFIX[name]
        first, *others = (_operand(argument, tightness) for argument in args)
        if spelling.endswith("IN") and not args[1].calls("tuple", "array"):
            as_written = args[1].kind in (Kind.SUBQUERY, Kind.VARIABLE, Kind.NAME)
            others = others if as_written else [f"({sql(args[1])})"]
        # Altinity's `$conditionalTest(AND …)` holds its own operator.
        return first + "".join(
            f" {text}" if other.kind is Kind.MACRO and other.parameters else f" {spelling} {text}"
            for other, text in zip(args[1:], others, strict=True)
        )
    match name, args:
        case "not", (operand,):
            is_macro = operand.kind is Kind.MACRO
            return f"NOT {sql(operand)}" if is_macro else f"NOT ({sql(operand)})"
        case "tuple", (_, _, *_):
            return f"({_listed(args)})"
        case "array", _:
            return f"[{_listed(args)}]"
        case "arrayElement", (array, index) if array.kind in (Kind.NAME, Kind.COLUMN):
            return f"{sql(array)}[{sql(index)}]"
        case "lambda", (names, body):
            return f"{sql(names)} -> {sql(body)}"
        case _, (count,) if name.startswith("toInterval") and count.kind is Kind.NUMBER:
            return f"INTERVAL {count.name} {name.removeprefix('toInterval').upper()}"
    parameters = f"({_listed(node.parameters)})" if node.parameters else ""
    return f"{name if name.isidentifier() else identifier(name)}{parameters}({_listed(args)})"


def _operand(node: Node, tightness: int) -> str:
    if node.calls("not"):
        is_loose = tightness > _INFIX["and"][1]
    else:
        is_loose = node.calls(*_INFIX) and _INFIX[node.name][1] <= tightness
    return f"({sql(node)})" if is_loose else sql(node)


def column_name(node: Node) -> str:
    """
    >>> from planner.frontend.clickhouse.parsing import parse_expression
    >>> column_name(parse_expression("100.0 * countIf(t.status IN (500, 503)) / count(*)"))
    'divide(multiply(100., countIf(in(status, (500, 503)))), count())'
    """

    def listed(nodes: Iterable[Node]) -> str:
        return ", ".join(part.alias or column_name(part) for part in nodes)

    match node.kind:
        case Kind.NAME | Kind.WORD:
            return node.name
        case Kind.NUMBER if node.whole_number is not None:
            return str(node.whole_number)
        case Kind.NUMBER if re.fullmatch(r"-?\d{0,9}\.\d{0,4}", node.name):
            return repr(float(node.name)).removesuffix("0")
        case Kind.STRING if re.fullmatch(r"'([^\\\0-\x1f]|\\['\\])*'", node.name):
            return string(re.sub(r"\\(.)|'(')", r"\1\2", node.name[1:-1]))
        case Kind.CALL if node.calls("tuple", "array"):
            if node.args[1:]:
                return f"({listed(node.args)})" if node.calls("tuple") else f"[{listed(node.args)}]"
        case Kind.CALL if not _RENAMED.fullmatch(node.name):
            parameters = f"({listed(node.parameters)})" if node.parameters else ""
            return f"{node.name}{parameters}({listed(node.args)})"
    raise Declined(Cause.NAME, f"`{node.name:.40}` is in its name")

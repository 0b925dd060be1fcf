"""The mechanical faults that can be planted in a module."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum


class FaultKind(StrEnum):
    FLIPPED_COMPARISON = "flipped comparison"
    DROPPED_CONDITION = "dropped condition"
    SWAPPED_OPERANDS = "swapped operands"
    OFF_BY_ONE = "constant off by one"


_FLIPS: dict[type[ast.cmpop], tuple[type[ast.cmpop], ...]] = {
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
}
"""`is None` is left alone: the crash that would follow would only flatter the score."""
_ORDERED = ast.Sub | ast.Div | ast.FloorDiv | ast.Mod | ast.Pow | ast.LShift | ast.RShift
_INEQUALITY = ast.Lt | ast.LtE | ast.Gt | ast.GtE
_NO_BEHAVIOUR = ("annotation", "returns", "decorator_list")


@dataclass(frozen=True, slots=True)
class Fault:
    kind: FaultKind
    node: ast.expr
    replacement: ast.expr

    def planted(self, source: bytes) -> bytes:
        """Nothing but the node's own text changes."""
        node, lines = self.node, source.splitlines(keepends=True)
        assert node.end_lineno
        before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
        after = lines[node.end_lineno - 1][node.end_col_offset :] + b"".join(
            lines[node.end_lineno :]
        )
        text = ast.unparse(self.replacement).encode()
        bare, bracketed = before + text + after, before + b"(" + text + b")" + after
        return bare if _structure(bare) == _structure(bracketed) else bracketed


def faults_in(node: ast.AST) -> Iterator[Fault]:
    """Assertions, annotations, decorators, f-strings and what is raised are left as they are.

    >>> source = b"ok = a - 1 < b and c"
    >>> for fault in faults_in(ast.parse(source)):
    ...     print(fault.planted(source).decode())
    ok = c
    ok = a - 1 < b
    ok = a - 1 <= b and c
    ok = a - 1 >= b and c
    ok = b < a - 1 and c
    ok = 1 - a < b and c
    ok = a - 2 < b and c
    ok = a - 0 < b and c
    """
    match node:
        case ast.Assert() | ast.Raise() | ast.JoinedStr() | ast.If(test=ast.Name("TYPE_CHECKING")):
            return
        case _:
            yield from _own(node)
    for name, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and name not in _NO_BEHAVIOUR:
                yield from faults_in(child)


def _own(node: ast.AST) -> Iterator[Fault]:
    match node:
        case ast.Compare(left, ops, rights):
            for place, op in enumerate(ops):
                for flip in _FLIPS.get(type(op), ()):
                    flipped = ast.Compare(left, [*ops[:place], flip(), *ops[place + 1 :]], rights)
                    yield Fault(FaultKind.FLIPPED_COMPARISON, node, flipped)
            if len(ops) == 1 and isinstance(ops[0], _INEQUALITY):
                yield Fault(FaultKind.SWAPPED_OPERANDS, node, ast.Compare(rights[0], ops, [left]))
        case ast.BoolOp(joiner, values):
            for place in range(len(values)):
                rest = [*values[:place], *values[place + 1 :]]
                kept = ast.BoolOp(joiner, rest) if len(rest) > 1 else rest[0]
                yield Fault(FaultKind.DROPPED_CONDITION, node, kept)
        case ast.If(test, orelse=[]) if not _binds(test):
            yield Fault(FaultKind.DROPPED_CONDITION, test, ast.Constant(False))
        case ast.comprehension(ifs=[test]) | ast.match_case(guard=ast.expr() as test):
            if not _binds(test):
                yield Fault(FaultKind.DROPPED_CONDITION, test, ast.Constant(True))
        case ast.BinOp(left, operator, right) if isinstance(operator, _ORDERED):
            if ast.dump(left) != ast.dump(right):
                yield Fault(FaultKind.SWAPPED_OPERANDS, node, ast.BinOp(right, operator, left))
        case ast.Constant(int() as number) if not isinstance(number, bool):
            yield Fault(FaultKind.OFF_BY_ONE, node, ast.Constant(number + 1))
            if number:
                yield Fault(FaultKind.OFF_BY_ONE, node, ast.Constant(number - 1))


def _binds(test: ast.expr) -> bool:
    return any(isinstance(node, ast.NamedExpr) for node in ast.walk(test))


def _structure(source: bytes) -> str | None:
    try:
        return ast.dump(ast.parse(source))
    except SyntaxError:
        return None

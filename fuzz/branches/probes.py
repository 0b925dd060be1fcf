"""Putting probes into a module: one for each way out of a test, and for each run of statements.

A probe is named by its file and a line. `12+` is the test of line 12 passing, `12-` is it failing,
`12` is the statements that start there, and `12f` is a lambda. The tests are those of `if`,
`while`, `for` and `case`.
"""

import ast
from dataclasses import dataclass, field
from typing import TypeVar

PROBE = "__probe__"
"""The global that a probed module calls with each probe's name."""
Node = TypeVar("Node", bound=ast.stmt | ast.expr | ast.pattern)


@dataclass
class Probed:
    path: str
    tree: ast.Module
    branches: list[str] = field(default_factory=list)
    by_line: dict[int, str] = field(default_factory=dict)
    """The probe that says that a line ran. Lines that run on import have none."""

    def block(self, body: list[ast.stmt], probe: str | None, *, fresh: bool = False) -> None:
        """`probe` has just run, unless the block is `fresh` and needs one of its own."""
        probed: list[ast.stmt] = []
        for statement in body:
            if fresh and not _is_docstring(statement):
                probe, fresh = self._name(statement.lineno), False
                probed.append(_call(probe, statement))
            if probe:
                self.by_line |= dict.fromkeys(_lines(statement), probe)
            probed.append(statement)
            # What follows a compound statement may be passed over.
            fresh |= self._inside(statement, probe) and probe is not None
        body[:] = probed

    def lambdas(self, node: ast.AST, lines: set[int]) -> None:
        """Only what lies on one of `lines` is searched."""
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.stmt | ast.expr) or not lines.isdisjoint(_lines(child)):
                self.lambdas(child, lines)
        if isinstance(node, ast.Lambda):
            probe = self._name(node.lineno, "f")
            for line in _lines(node):
                self.by_line.setdefault(line, probe)
            both = ast.BoolOp(ast.Or(), [_call(probe, node.body).value, node.body])
            node.body = ast.copy_location(both, node.body)

    def _inside(self, statement: ast.stmt, probe: str | None) -> bool:
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self.block(statement.body, None, fresh=True)
                return False
            case ast.ClassDef():
                self.block(statement.body, probe)
                return False
            case ast.If(test=ast.Name("TYPE_CHECKING")):
                self.block(statement.orelse, probe)
            case ast.If(test=ast.Constant()) | ast.While(test=ast.Constant()):
                self.block(statement.body, probe)
            case ast.If() | ast.While() | ast.For() | ast.AsyncFor():
                passed, failed = self._branch(statement.lineno)
                self._arm(statement.body, [passed], statement)
                self._arm(statement.orelse, [failed], statement)
            case ast.Match():
                self._match(statement, probe)
            case ast.With() | ast.AsyncWith():
                self.block(statement.body, probe)
            case ast.Try() | ast.TryStar():
                self.block(statement.body, probe)
                handlers = (handler.body for handler in statement.handlers)
                for body in (*handlers, statement.orelse, statement.finalbody):
                    self.block(body, None, fresh=True)
            case _:
                return False
        return True

    def _match(self, statement: ast.Match, probe: str | None) -> None:
        failures: list[str] = []
        for case in statement.cases:
            if case.guard is None and _irrefutable(case.pattern):
                if failures:
                    self._arm(case.body, failures, case.pattern)
                else:
                    self.block(case.body, probe)
                return
            passed, failed = self._branch(case.pattern.lineno)
            self._arm(case.body, [*failures, passed], case.pattern)
            failures.append(failed)
        last = statement.cases[-1].pattern
        otherwise = ast.match_case(_at(ast.MatchAs(), last), None, [])
        self._arm(otherwise.body, failures, last)
        statement.cases.append(otherwise)

    def _arm(self, body: list[ast.stmt], probes: list[str], test: ast.stmt | ast.pattern) -> None:
        self.block(body, probes[-1])
        body[:0] = [_call(probe, body[0] if body else test) for probe in probes]

    def _branch(self, line: int) -> tuple[str, str]:
        ways = self._name(line, "+"), self._name(line, "-")
        self.branches += ways
        return ways

    def _name(self, line: int, suffix: str = "") -> str:
        return f"{self.path}:{line}{suffix}"


def probed(path: str, source: bytes) -> Probed:
    """
    >>> probed("m.py", b"def f(x):\\n  if x:\\n    return 1\\n  return 2").by_line
    {2: 'm.py:2', 3: 'm.py:2+', 4: 'm.py:4'}
    """
    module = Probed(path, ast.parse(source, path))
    module.block(module.tree.body, None)
    if lines := {n for n, line in enumerate(source.splitlines(), 1) if b"lambda" in line}:
        module.lambdas(module.tree, lines)
    return module


def file_of(probe: str) -> str:
    return probe.rpartition(":")[0]


def _call(probe: str, place: ast.stmt | ast.expr | ast.pattern) -> ast.Expr:
    name, argument = _at(ast.Name(PROBE, ast.Load()), place), _at(ast.Constant(probe), place)
    return _at(ast.Expr(_at(ast.Call(name, [argument], []), place)), place)


def _at(node: Node, place: ast.stmt | ast.expr | ast.pattern) -> Node:
    """On a line that runs anyway, so that a tracer or a traceback sees nothing new."""
    node.lineno = node.end_lineno = place.lineno
    node.col_offset = node.end_col_offset = 0
    return node


def _lines(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _irrefutable(pattern: ast.pattern) -> bool:
    match pattern:
        case ast.MatchAs(pattern=inner):
            return inner is None or _irrefutable(inner)
        case ast.MatchOr(patterns=patterns):
            return _irrefutable(patterns[-1])
        case _:
            return False

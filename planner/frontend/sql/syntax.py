"""Small questions about sqlglot's trees, and the one way in which they are spelled."""

import re
from collections.abc import Callable, Iterator

from sqlglot import ErrorLevel, exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.generators.duckdb import DuckDBGenerator

from planner.frontend.refusal import QueryError, Refusal
from planner.frontend.sql.catalog import function_kinds
from planner.ir.tables import column_label

Node = exp.Expr

MAX_NODES = 20_000
"""After CTEs, views and aliases are written out, which can double a query with each one."""

STAND_IN = re.compile(r"quantile_exact|(?:sum|avg)_u?int64|unplanned_\w+")
"""The aggregates of `statistics` that DuckDB lacks."""

LOOSE = (exp.Binary, exp.Predicate, exp.Not, exp.BitwiseNot)
"""What needs parentheses as an operand."""

_CALL_WRAPPERS = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)


class _Spelling(DuckDB):
    class Generator(DuckDBGenerator):
        def ignorenulls_sql(self, expression: exp.IgnoreNulls) -> str:
            """sqlglot would drop it, since no call has a class of its own here."""
            return f"{self.sql(expression, 'this')} IGNORE NULLS"


def sql(node: Node) -> str:
    return node.sql(
        _Spelling, normalize_functions="lower", comments=False, unsupported_level=ErrorLevel.RAISE
    )


def size(node: Node, besides: int = 0) -> int:
    """How many terms the node has, with others besides. Past the limit the query is refused."""
    return within_size(besides + sum(1 for _ in node.walk()))


def within_size(terms: int) -> int:
    if terms > MAX_NODES:
        cause = f"written out, the query is over the limit of {MAX_NODES:,} terms"
        raise QueryError(Refusal.LIMIT, cause)
    return terms


def substituted(node: Node, replacement: Callable[[Node], Node]) -> Node:
    """A copy, changed from the top down. What is put in is not looked into again."""
    size(result := node.transform(replacement))
    return result


def call(name: str, *arguments: Node | int) -> Node:
    """A call that is spelled just as it is given."""
    nodes = [number(each) if isinstance(each, int) else each for each in arguments]
    return exp.Anonymous(this=name, expressions=nodes)


def number(value: float) -> Node:
    return exp.Literal.number(value)


def column(name: str) -> exp.Column:
    return exp.Column(this=exp.Identifier(this=name, quoted=column_label(name) != name))


def called(node: Node) -> str:
    """The name of a function that sqlglot has no class for, in lower case."""
    unknown = isinstance(node, exp.Anonymous | exp.AnonymousAggFunc | exp.ParameterizedAgg)
    return node.name.lower() if unknown else ""


def bare(node: Node) -> Node:
    while isinstance(node, exp.Paren | exp.Alias):
        node = node.this
    return node


def grouped(node: Node) -> Node:
    """The node, safe to stand as an operand."""
    return exp.Paren(this=node) if isinstance(node, LOOSE) else node


def numeric(node: Node) -> float | None:
    """The value of a literal number."""
    node = bare(node)
    if isinstance(node, exp.Neg) and (value := numeric(node.this)) is not None:
        return -value
    return float(node.name) if isinstance(node, exp.Literal) and not node.is_string else None


def operands(node: Node | None, connector: type[exp.Connector] = exp.And) -> list[Node]:
    """The terms of a conjunction, or a WHERE, however it is bracketed."""
    found, stack = [], [node.this if isinstance(node, exp.Where) else node] if node else []
    while stack:
        if isinstance(each := bare(stack.pop()), connector):
            stack += [each.right, each.left]
        else:
            found.append(each)
    return found


def clauses(select: Node) -> set[str]:
    return {name for name, value in select.args.items() if value}


def rewritten(root: Node, rewrite: Callable[[Node], Node | None]) -> Node:
    """The tree, changed in place from its leaves up. A rewrite gives None to leave a node be."""
    for node in reversed(list(root.walk())):
        parent, key, index = node.parent, node.arg_key, node.index
        if (new := rewrite(node)) is not None and new is not node:
            if node is root:
                return new
            assert parent is not None
            assert key is not None
            parent.set(key, new, index)
    return root


def in_scope(node: Node) -> Iterator[Node]:
    """The node and all beneath it, but not the inside of a subquery."""
    return node.walk(prune=lambda each: isinstance(each, exp.Query))


def aggregates(node: Node) -> bool:
    """Whether the node is a call that folds a group, and not a window function."""
    top = node
    while isinstance(top.parent, _CALL_WRAPPERS) and top.arg_key == "this":
        top = top.parent
    if isinstance(top.parent, exp.Window) and top.arg_key == "this":
        return False
    if isinstance(node, exp.AggFunc) or STAND_IN.fullmatch(called(node)):
        return True
    return _kind(node) == "aggregate"


def has_aggregate(*nodes: Node) -> bool:
    return any(aggregates(each) for node in nodes for each in in_scope(node))


def varies(node: Node) -> bool:
    """Whether the node can have another value for the same row in another evaluation."""
    clock = (exp.CurrentDate, exp.CurrentTime, exp.Localtime, exp.Localtimestamp)
    return (
        isinstance(node, (*clock, exp.Rand, exp.Uuid))
        or called(node) in ("now", "today", "yesterday", "age")
        or _kind(node) == "volatile"
    )


def _kind(node: Node) -> str | None:
    name = called(node)
    plain = name in ("", "time_bucket", "to_milliseconds", "epoch_ms")
    return None if plain else function_kinds().get(name)

"""LIMIT, OFFSET, FETCH and LIMIT BY."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sqlglot import exp

from planner.frontend.sql.binding.calls import SortKey, order_by
from planner.frontend.sql.binding.expressions import Expressions
from planner.frontend.sql.binding.session import only, refusal
from planner.frontend.sql.syntax import Node


def _count(constants: Expressions, node: Node | None, clause: str) -> int | None:
    if node is None or isinstance(node, exp.Var | exp.Null):
        return None
    count = constants.value(node).constant
    if type(count) is not int or not 0 <= count < 2**62:
        raise refusal(clause, node, "it needs a whole number that is written out")
    return count


def limit_of(
    constants: Expressions,
    select: Node,
    order: tuple[SortKey, ...],
    qualify: list[str],
    keys: Callable[[Sequence[Node], str], list[str]],
) -> str:
    """DuckDB's LIMIT and OFFSET. Adds to `qualify` what LIMIT cannot say."""
    limit, offset, by = map(select.args.get, ("limit", "offset", "limit_by"))
    skipped = _count(constants, offset and offset.expression, "OFFSET") or 0
    count, ranks = None, []
    if by:
        first = _count(constants, by.args.get("offset"), "LIMIT BY") or 0
        last = first + (_count(constants, by.expression, "LIMIT BY") or 0)
        window = f"PARTITION BY {', '.join(keys(by.expressions, 'LIMIT BY'))} {order_by(order)}"
        ranks.append(f"row_number() OVER ({window}) BETWEEN {first + 1} AND {last}")
    if limit:
        is_fetch, options = isinstance(limit, exp.Fetch), limit.args.get("limit_options")
        constants.session.allow("FETCH" if is_fetch else "LIMIT", limit)
        only(limit, "expression", "count", "direction", "limit_options")
        count = _count(
            constants, limit.args.get("count") or limit.expression or exp.Literal.number(1), "LIMIT"
        )
        if options:
            only(options, "rows", "with_ties")
        if options and options.args.get("with_ties") and count:
            constants.session.allow("WITH TIES", limit)
            if not order:
                raise refusal("WITH TIES", limit, "it needs an ORDER BY")
            ranks.append(f"rank() OVER ({order_by(order)}) <= {skipped + count}")
            count = None
    is_distinct = isinstance(select.args.get("distinct"), exp.Distinct)
    if ranks and (qualify or len(ranks) > 1 or is_distinct):
        name = "LIMIT BY" if by else "WITH TIES"
        raise refusal(name, select, "beside DISTINCT or QUALIFY it needs a subquery")
    qualify += ranks
    return (f"LIMIT {count}" * (count is not None) + f" OFFSET {skipped}" * bool(skipped)).strip()

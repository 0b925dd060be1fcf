"""What OVER says: a named window written out, and a frame."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from planner.frontend.refusal import Refusal
from planner.frontend.sql.binding.calls import SortKey
from planner.frontend.sql.binding.scopes import Scope
from planner.frontend.sql.binding.session import Session, naming, only, refusal
from planner.frontend.sql.binding.values import Value
from planner.frontend.sql.syntax import Node


def written_out(
    session: Session, scope: Scope, over: Node, depth: int = 0
) -> tuple[list[Node], list[Node], Node | None]:
    """Its keys, the terms of its order, and its frame."""
    only(over, "this", "partition_by", "order", "spec", "alias", "over")
    partition, order, spec = map(over.args.get, ("partition_by", "order", "spec"))
    own = partition or [], order.expressions if order else [], spec
    if not (name := over.args.get("alias")):
        return own
    if (named := scope.windows.get(session.folded(name))) is None or depth > len(scope.windows):
        raise refusal(name.name, name, "no WINDOW has that name", Refusal.UNKNOWN_NAME)
    base = written_out(session, scope, named, depth + 1)
    if partition or (order and base[1]) or (base[2] and any(own)):
        raise refusal(name.name, name, "a window cannot override the one that it names")
    return base[0], own[1] or base[1], spec or base[2]


def frame_of(
    session: Session, spec: Node, order: Sequence[SortKey], bind: Callable[[Node], Value]
) -> str:
    only(spec, "kind", "start", "start_side", "end", "end_side", "exclude")
    unit = spec.text("kind").upper()
    session.allow(f"{unit} frame", spec)
    ends, places = [], []
    for name in ("start", "end"):
        edge, side = spec.args.get(name) or "CURRENT ROW", spec.text(f"{name}_side").upper()
        sign = {"PRECEDING": -1, "FOLLOWING": 1, "": 0}[side]
        if not isinstance(edge, exp.Expr):
            ends.append(f"{edge.upper()} {side}".strip())
            places.append(sign and sign * float("inf"))
            continue
        offset = bind(edge)
        count = offset.constant if type(offset.constant) is int else None
        if (count is None and unit != "RANGE") or (count or 0) < 0 or not offset.fixed:
            raise refusal(unit, edge, "a frame's offset must be a constant that is not negative")
        if unit == "RANGE" and (len(order) != 1 or not order[0].sql):
            raise refusal(unit, edge, "an offset needs exactly one key to order by")
        with naming(unit, edge):
            sql = session.language.offset(order[0].value, offset) if unit == "RANGE" else str(count)
        ends.append(f"{sql} {side}")
        places.append(sign * (1 if count is None else count))
    if places[0] > places[1] or places[0] == float("inf") or places[1] == -float("inf"):
        raise refusal(unit, spec, "the frame ends before it starts")
    if left_out := spec.text("exclude").upper():
        session.allow("EXCLUDE in a frame", spec)
    if unit == "GROUPS" and not order:
        raise refusal(unit, spec, "it needs an ORDER BY")
    return f"{unit} BETWEEN {ends[0]} AND {ends[1]}" + f" EXCLUDE {left_out}" * bool(left_out)

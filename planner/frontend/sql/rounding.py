"""How far back a time can lie that follows the calendar, such as the start of last month."""

from sqlglot import exp

from planner.frontend.sql.syntax import Node, bare, called, numeric
from planner.frontend.sql.times import duration, moment
from planner.ir.time import ALL_TIME, DAY, SECOND

_LONGEST = {"MONTH": 31 * DAY, "QUARTER": 92 * DAY, "YEAR": 366 * DAY}


def rounded_down(node: Node) -> tuple[Node, int] | None:
    """The time that the node rounds down, and a length that it takes off less than."""
    if isinstance(node, exp.Cast) and node.to.is_type(exp.DType.DATE):
        return node.this, DAY
    if isinstance(node, exp.Cast) and node.to.is_type(exp.DType.TIMESTAMPNTZ):
        return node.this, 1
    if isinstance(node, exp.Case) and len(node.args["ifs"]) == 1 and not node.args.get("default"):
        return node.args["ifs"][0].args["true"], 1  # It is that or nothing, as after `failing`.
    if called(node) == "date_trunc" and node.expressions[0].name in ("second", "millisecond"):
        return node.expressions[1], SECOND
    if called(node) == "time_bucket" and "epoch_ms" in map(called, node.expressions[2:]):
        width = duration(node.expressions[0])
        return (node.expressions[1], width) if width and width > 0 else None
    if called(node) == "date_trunc" and (width := _LONGEST.get(node.expressions[0].name.upper())):
        return node.expressions[1], width
    return None


def furthest_back(node: Node) -> int | None:
    """The node is always later than `now()` less so many milliseconds."""
    node, back = bare(node), None
    if at := moment(node):
        return 1 - at.time if at.relative else None
    if found := rounded_down(node):
        # Times here are whole milliseconds, so rounding takes off one less than its width.
        node, back = found[0], found[1] - 1
    elif isinstance(node, exp.Sub):
        back, node = _at_most(bare(node.right)), node.left
    before = None if back is None else furthest_back(node)
    return None if before is None or back is None or back > ALL_TIME / 8 else before + back


def _at_most(length: Node) -> int | None:
    """A bare number that is taken off counts days, since only a date allows it."""
    if (days := numeric(length)) is not None:
        return int(days) * DAY if days.is_integer() else None
    if called(length) == "to_months" and (months := numeric(length.expressions[0])):
        return int(months) * _LONGEST["MONTH"] if months > 0 else None
    return duration(length)

"""Whether a column only reaches the output, and decides nothing. If so it may be an estimate."""

from sqlglot import exp

from planner.frontend.sql.syntax import Node, called, clauses, has_aggregate

SHOWN = "shown"
"""Starts the parameter of a lambda that only changes how a value is held."""

_KEEP_VALUES = (exp.Alias, exp.Paren, exp.Array, exp.Ordered, exp.Order)
_PLAIN = {"expressions", "from_", "joins", "where", "order", "limit", "offset"}


def is_verbatim(select: Node, names: set[str], *, is_top: bool = False) -> bool:
    """`names` are columns that the SELECT reads. With `is_top`, a top-k has done its LIMIT."""
    if not isinstance(select, exp.Select) or clauses(select) - _PLAIN:
        return False
    if "from_" not in clauses(select):
        return False
    joins = select.args.get("joins") or ()
    if has_aggregate(*select.expressions) or any(j.method or j.args.get("using") for j in joins):
        return False
    cut = bool(clauses(select) & {"limit", "offset"}) and not is_top
    if cut and any(
        not term.find(exp.Column) for term in (select.args.get("order") or exp.Order()).expressions
    ):
        return False  # It orders by place.

    shown = set(names) if any(each.is_star for each in select.expressions) else set()
    shown |= {e.alias_or_name.lower() for e in select.expressions if _uses(e, names)}
    own = isinstance(select.args["from_"].this, exp.Table) and not joins
    parts = [each for each in select.iter_expressions() if not isinstance(each, exp.From)]
    for part in parts:
        watched = names if own else names | shown
        for use in _uses(
            part.args.get("on") or exp.Null() if isinstance(part, exp.Join) else part, watched
        ):
            above = use.parent
            while isinstance(above, _KEEP_VALUES) or _passes_on(above):
                assert above is not None
                above = above.parent
            if above is not select or (isinstance(part, exp.Order) and cut):
                return False
    return _is_verbatim_above(select, shown)


def _uses(node: Node, names: set[str]) -> list[Node]:
    """A subquery may be correlated, so its columns count unless it reads an input of its own."""
    nodes = node.walk(prune=lambda each: isinstance(each, exp.Select) and _reads_groups(each))
    return [each for each in nodes if isinstance(each, exp.Column) and each.name.lower() in names]


def _reads_groups(select: exp.Select) -> bool:
    source = select.args.get("from_")
    return source is not None and bool(source.this.meta.get("groups"))


def _passes_on(node: Node | None) -> bool:
    """Whether it only fills in a constant for no value, or holds a float in another way."""
    if isinstance(node, exp.Cast):
        return node.to.is_type(exp.DType.FLOAT, exp.DType.DOUBLE) or (
            node.to.is_type(exp.DType.TEXT)
            and _passes_on(node.parent)
            and isinstance(node.parent, exp.Cast)
        )
    if node and called(node) == "list_transform":
        return bool(node.expressions[1].expressions[0].name.startswith(SHOWN))
    if node and called(node) == "list_extract":
        return bool(node.expressions[1].is_int)
    fills_in = isinstance(node, exp.Coalesce) or (node is not None and called(node) == "coalesce")
    return fills_in and not node.expressions[-1].find(exp.Column, exp.Query)  # type: ignore[union-attr]


def _is_verbatim_above(query: Node, names: set[str]) -> bool:
    above = query.parent
    if above is None:
        return True
    if isinstance(above, exp.Subquery):
        return (
            not clauses(above) - {"this", "alias"}
            and not above.alias_column_names
            and _is_verbatim_above(above, names)
        )
    if isinstance(above, exp.Union) and not clauses(above) - {"this", "expression"}:
        # The first branch names the columns, so only the whole query's union can be followed.
        return not above.find_ancestor(exp.Select) and _is_verbatim_above(above, names)
    if isinstance(above, exp.From | exp.Join) and query.arg_key == "this" and above.parent:
        return is_verbatim(above.parent, names)
    return False

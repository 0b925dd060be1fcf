"""`ORDER BY … WITH FILL`: a row of defaults at each step of the last key that has none."""

from collections.abc import Sequence
from dataclasses import replace

from planner.frontend.sql.binding.calls import SortKey, order_by
from planner.frontend.sql.binding.expressions import Expressions
from planner.frontend.sql.binding.scopes import Bound, Scope
from planner.frontend.sql.binding.session import Session, naming, only, refusal
from planner.frontend.sql.binding.values import Value
from planner.frontend.sql.syntax import Node


def filled(
    session: Session, scope: Scope, query: Bound, terms: Sequence[Node], order: Sequence[SortKey]
) -> Bound:
    """`query` has no ORDER BY or LIMIT yet. Each value of the earlier keys is filled by itself."""
    *earlier, last = terms
    session.allow("WITH FILL", last)
    sqls = [field.value.sql for field in query.fields]
    if any(term.args.get("with_fill") for term in earlier) or order[-1].descending:
        raise refusal("WITH FILL", last, "it is listed for the last key, in ascending order")
    if query.stars or any(sqls.count(key.value.sql) != 1 or not key.sql for key in order):
        raise refusal("WITH FILL", last, "each key must be one column of the answer")
    only(fill := last.args["with_fill"], "from_", "to", "step")
    constants = Expressions(session, Scope(scope.context, aliases=dict(scope.context.constants)))
    given = {name: constants.value(part) for name, part in fill.args.items() if part}
    places = [sqls.index(key.value.sql) for key in order]
    rows = f"({query.sql([f'c{n}' for n in range(len(sqls))])})"
    keys = [f"c{place}" for place in places]
    with naming("WITH FILL", last):
        low, high = (Value(f"{end}({keys[-1]})", order[-1].value.type) for end in ("min", "max"))
        steps = session.language.series(low, high, given)
        cells = [
            f"c{n}"
            if n in places
            else session.language.absent(Value("NULL", f.value.type), {}, in_join=True).sql
            for n, f in enumerate(query.fields)
        ]
    grouped = f" GROUP BY {', '.join(keys[:-1])}" * bool(earlier)
    # The count makes one row even of none, and even where both ends are given.
    listed = ", ".join([*keys[:-1], f"{steps} AS steps", "count(*)"])
    grid = ", ".join([*keys[:-1], f"unnest(steps) AS {keys[-1]}"])
    grid = f"SELECT {grid} FROM (SELECT {listed} FROM {rows}{grouped})"
    missing = f"({grid}) EXCEPT (SELECT {', '.join(keys)} FROM {rows})"
    alias = session.alias()
    fields = tuple(
        replace(field, value=Value(f"{alias}.c{n}", replace(field.value.type, bounds=None)))
        for n, field in enumerate(query.fields)
    )
    sorts = (
        constants.sort_key(term, fields[n].value) for term, n in zip(terms, places, strict=True)
    )
    both = f"{rows} UNION ALL (SELECT {', '.join(cells)} FROM ({missing}))"
    return Bound(fields, "SELECT", f"FROM ({both}) AS {alias} {order_by(tuple(sorts))}")

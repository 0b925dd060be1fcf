"""`ORDER BY … WITH FILL`: a row of defaults at each step of the last key that has none."""

from collections.abc import Sequence
from dataclasses import replace

from planner.frontend.sql.binding.calls import SortKey, order_by
from planner.frontend.sql.binding.expressions import Expressions
from planner.frontend.sql.binding.scopes import Bound
from planner.frontend.sql.binding.session import naming, only, refusal
from planner.frontend.sql.binding.values import Value
from planner.frontend.sql.syntax import Node


def filled(
    constants: Expressions, query: Bound, terms: Sequence[Node], order: Sequence[SortKey]
) -> Bound:
    """`query` has no ORDER BY or LIMIT yet. Each value of the earlier keys is filled by itself."""
    session, (*earlier, last) = constants.session, terms
    session.allow("WITH FILL", last)
    sqls = [field.value.sql for field in query.fields]
    if any(term.args.get("with_fill") for term in earlier) or order[-1].descending:
        raise refusal("WITH FILL", last, "it is listed for the last key, in ascending order")
    if query.stars or any(sqls.count(key.value.sql) != 1 or not key.sql for key in order):
        raise refusal("WITH FILL", last, "each key must be one column of the answer")
    only(fill := last.args["with_fill"], "from_", "to", "step")
    given = {name: constants.value(part) for name, part in fill.args.items() if part}
    places = [sqls.index(key.value.sql) for key in order]
    rows = f"({query.sql([f'c{n}' for n in range(len(sqls))])})"
    keys = [f"c{place}" for place in places]
    with naming("WITH FILL", last):
        low, high = (Value(f"{end}({keys[-1]})", order[-1].value.type) for end in ("min", "max"))
        steps = session.language.series(low, high, given)
        nothing = (Value("NULL", field.value.type) for field in query.fields)
        defaults = [session.language.absent(value, {}, in_join=True).sql for value in nothing]
    cells = [f"c{n}" if n in places else sql for n, sql in enumerate(defaults)]
    # The count makes one row even of none, and even where both ends are given.
    listed = f"SELECT {', '.join([*keys[:-1], steps])} AS steps, count(*) FROM {rows}"
    if earlier:
        of_none = ", ".join([*(defaults[place] for place in places[:-1]), steps])
        listed += f" GROUP BY {', '.join(keys[:-1])}"
        listed += f" UNION ALL SELECT {of_none}, count(*) FROM {rows} HAVING count(*) = 0"
    grid = f"SELECT {', '.join([*keys[:-1], 'unnest(steps)'])} AS {keys[-1]} FROM ({listed})"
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

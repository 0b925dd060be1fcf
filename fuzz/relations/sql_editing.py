"""Changed copies of a SQL query. A residual query cannot be written back, so these edit text."""

from collections.abc import Mapping

from sqlglot import exp

from fuzz.case import Document
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.grammars import as_written
from planner.frontend.sql.parsing import parse, table_name
from planner.frontend.sql.syntax import operands
from planner.ir.facts import Table

_MIRRORED: Mapping[type[exp.Expr], type[exp.Expr]] = {
    exp.LT: exp.GT,
    exp.GT: exp.LT,
    exp.LTE: exp.GTE,
    exp.GTE: exp.LTE,
    exp.EQ: exp.EQ,
    exp.NEQ: exp.NEQ,
}


def with_names(entry: Document, tables: Mapping[str, str], columns: Mapping[str, str]) -> Document:
    """A renamed table keeps its old name as an alias, for the columns that it qualifies. The rest
    of the text stays as it is."""
    text, declared = entry["sql"], dict.fromkeys(tables, Table())
    tree, edits = parse(text, Dialect(entry["dialect"])), {}
    for name in tree.find_all(exp.Identifier):
        if "start" in name.meta and name.name.lower() in columns:
            edits[name.meta["start"]] = name.meta["end"], columns[name.name.lower()]
    for table in _stored(tree, declared):
        alias = "" if table.alias else f" AS {table.this.sql(entry['dialect'])}"
        new = tables[table_name(table, declared)] + alias
        edits[table.parts[0].meta["start"]] = table.this.meta["end"], new
    for start, (last, new) in sorted(edits.items(), reverse=True):
        text = text[:start] + new + text[last + 1 :]
    return {**entry, "sql": text}


def reprinted(entry: Document) -> Document:
    """As sqlglot prints it, which is not always with the same meaning."""
    return _written(entry, _parsed(entry))


def layered(entry: Document, tables: Mapping[str, Table]) -> Document:
    """Each table is read through a CTE that renames its columns, and a subquery that names them
    back and takes over every other conjunct."""
    tree, renamings = _parsed(entry), {}
    for table in _stored(tree, tables):
        name, select = table_name(table, tables), table.parent_select
        if select is None or select.args.get("joins") or table.alias_column_names:
            continue
        columns = list(tables[name].columns)
        cte = f"renamed_{list(tables).index(name)}"
        renamings[cte] = _selecting({f"c{n}": column for n, column in enumerate(columns)}).from_(
            exp.table_(table.this.copy(), table.args.get("db"), table.args.get("catalog"))
        )
        back = _selecting({column: f"c{n}" for n, column in enumerate(columns)}).from_(cte)
        inner = exp.select("*").from_(back.subquery(table.alias_or_name))

        aliases = {column.alias.lower() for column in select.expressions}
        tests = [_turned(term) for term in reversed(operands(select.args.get("where")))]
        select.set("where", None)
        for n, test in enumerate(tests):
            own = all(column.name.lower() not in aliases for column in test.find_all(exp.Column))
            (inner if own and n % 2 == 0 else select).where(test, copy=False)
        if group := select.args.get("group"):
            group.set("expressions", group.expressions[::-1])
        table.replace(inner.subquery(table.alias_or_name, copy=False))

    earlier = tree.args.get("with_") or exp.With()
    ctes = [
        exp.CTE(this=q, alias=exp.TableAlias(this=exp.to_identifier(n)))
        for n, q in renamings.items()
    ]
    if ctes:
        earlier.set("expressions", [*ctes, *earlier.expressions])
        tree.set("with_", earlier)
    return _written(entry, tree)


def _stored(tree: exp.Expr, tables: Mapping[str, Table]) -> list[exp.Table]:
    ctes = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    named = (table for table in tree.find_all(exp.Table) if table.name.lower() not in {"", *ctes})
    return [table for table in named if table_name(table, tables) in tables]


def _selecting(sources: Mapping[str, str]) -> exp.Select:
    return exp.select(
        *(exp.column(old, quoted=True).as_(new, quoted=True) for new, old in sources.items())
    )


def _turned(test: exp.Expr) -> exp.Expr:
    """A condition with its terms, its lists and its comparisons with constants reversed."""
    match test:
        case exp.Paren() | exp.Not():
            return type(test)(this=_turned(test.this))
        case exp.Or() | exp.And():
            join = exp.or_ if isinstance(test, exp.Or) else exp.and_
            return join(*map(_turned, reversed(operands(test, type(test)))), copy=False)
        case exp.In():
            test.set("expressions", test.expressions[::-1])
        case _ if type(test) in _MIRRORED and not test.expression.find(exp.Column):
            return _MIRRORED[type(test)](this=test.expression, expression=test.this)
    return test


def _parsed(entry: Document) -> exp.Expr:
    return parse(entry["sql"], Dialect(entry["dialect"]))


def _written(entry: Document, tree: exp.Expr) -> Document:
    return {
        **entry,
        "sql": tree.sql(as_written(Dialect(entry["dialect"])), normalize_functions=False),
    }

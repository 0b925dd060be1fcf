"""A table that no planned aggregate reads. The residual query gets its rows."""

from dataclasses import replace

from sqlglot import exp

from planner import operators as op
from planner.frontend.sql.filters import implied_windows
from planner.frontend.sql.inputs import Input, Setting
from planner.frontend.sql.rows import OtherShape, TableRows, rows_of_table
from planner.frontend.sql.syntax import Node, clauses, operands
from planner.ir.selection import Reading

_COMPARISONS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.EQ)


def read_plain_rows(table: exp.Table, setting: Setting) -> None:
    """Make a table an input of plain rows, narrowed by what its SELECT is sure to filter out."""
    alias = table.args.get("alias") or exp.TableAlias(this=table.this.copy())
    rows = rows_of_table(
        exp.Table(**{k: table.args[k].copy() for k in clauses(table) & {"this", "db", "catalog"}}),
        setting.tables,
    )
    select = table.parent.parent if isinstance(table.parent, exp.From | exp.Join) else None
    if isinstance(select, exp.Select) and not alias.columns and not table.args.get("pivots"):
        rows = _narrowed(replace(rows, alias=alias.name.lower()), select, setting)
    made = setting.range(rows.name, setting.filter(rows), Reading.WHOLE)
    stand_in = setting.stand_in(Input(op.Relation(rows.name), (made,)))
    for name in ("joins", "pivots"):
        stand_in.set(name, table.args.get(name))
    stand_in.set("alias", alias)
    table.replace(stand_in)


def _narrowed(rows: TableRows, select: exp.Select, setting: Setting) -> TableRows:
    """Beside a join, a test that is pushed down also stays in the WHERE, for a row that an outer
    join fills with NULL."""
    joins = select.args.get("joins") or ()
    if any(join.method not in ("", "NATURAL") or join.kind in ("SEMI", "ANTI") for join in joins):
        return rows
    rows, left, pushed = rows.read_by(select), [], list[Node]()
    for test in operands(select.args.get("where")):
        columns = list(test.find_all(exp.Column))
        try:
            if (
                not columns
                or not all(map(rows.has, columns))
                or (joins and not _fails_null(test, rows))
            ):
                raise OtherShape
            setting.filter(narrower := rows.filtered(test))
        except OtherShape:
            left.append(test)
            pushed += _implied(test, rows) if not joins or _fails_null(test, rows) else ()
        else:
            pushed += narrower.conjuncts
            left += [test] if joins else []
    try:
        # Where the time column is not declared, two tests may each have taken another for it.
        setting.filter(narrower := replace(rows, conjuncts=tuple(pushed)))
    except OtherShape:
        return rows
    select.set("where", exp.Where(this=exp.and_(*left, copy=False)) if left else None)
    return narrower


def _implied(test: Node, rows: TableRows) -> list[Node]:
    try:
        if rows.table.time_column and all(map(rows.has, test.find_all(exp.Column))):
            return list(implied_windows(rows.resolve(test, timed=True), rows.table.time_column))
    except OtherShape:
        pass
    return []


def _fails_null(test: Node, rows: TableRows) -> bool:
    """Whether it compares plain columns, each of which is known to be this table's."""
    sides = [each for each in test.iter_expressions() if each.find(exp.Column)]
    return isinstance(test, _COMPARISONS) and all(
        isinstance(each, exp.Column) and (each.table or rows.table.columns) for each in sides
    )

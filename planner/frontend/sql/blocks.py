"""A SELECT that aggregates one table's rows: its aggregates become expressions, and the rest of
it reads their results."""

from dataclasses import replace

from sqlglot import exp

from planner import operators as op
from planner.analysis.statistics import QUANTILES
from planner.frontend.refusal import QueryError, Refusal
from planner.frontend.sql.aggregates import OVER_COUNTS, Cell, Groups
from planner.frontend.sql.inputs import GROUPS, Input, Setting, own_column
from planner.frontend.sql.rows import OtherShape, TableRows, is_stored, rows_read
from planner.frontend.sql.syntax import (
    Node,
    aggregates,
    bare,
    call,
    called,
    clauses,
    grouped,
    has_aggregate,
    number,
    numeric,
    sql,
    substituted,
)
from planner.functions.frequency import Frequency
from planner.ir.expr import Expr
from planner.ir.selection import Grouping

MAX_AGGREGATES = 256

_BENEATH = {"from_", "where", "group"}
_ABOVE = {"expressions", "having", "qualify", "order", "limit", "offset", "distinct"}
"""The clauses that apply before the aggregates, and after them."""
_ESTIMABLE = QUANTILES | {Frequency.L2, Frequency.ENTROPY}


def lower_block(select: exp.Select, setting: Setting) -> exp.Select:
    """A new SELECT with the same result, over one input."""
    if clauses(select) - _BENEATH - _ABOVE:
        raise OtherShape
    rows = rows_read(select, setting.tables)
    resolved = group_keys(select, rows)
    keys = sorted(set(map(sql, resolved)))
    if not keys and not any(map(_is_aggregate, _own_nodes(select))):
        raise OtherShape
    groups = Groups(setting, rows, setting.filter(rows), Grouping(tuple(keys)))
    block = _Block(select, groups, resolved)
    result = block.rest()
    cells, is_top = block.cells, False
    marker = _presence(groups, cells)
    if top := _top(result, cells, marker):
        cells, is_top = [replace(cells[0], expr=top)], True
    cells = [*cells, marker] if marker else cells
    relation = op.Relation(rows.name, tuple(keys), tuple(each.typed_as for each in cells))
    table = setting.stand_in(Input(relation, tuple(each.expr for each in cells), is_top))
    table.set("alias", exp.TableAlias(this=exp.to_identifier(GROUPS)))
    result.set("from_", exp.From(this=table))
    return result


def group_keys(select: exp.Select, rows: TableRows) -> list[Node]:
    group, shown = select.args.get("group"), select.expressions
    if group is None:
        distinct = select.args.get("distinct")
        if distinct and not clauses(distinct) and not has_aggregate(*shown):
            return [rows.resolve(each) for each in shown]
        return []
    if clauses(group) == {"all"}:
        keys = (each for each in shown if not any(map(_is_aggregate, each.walk())))
        return [rows.resolve(each) for each in keys if each.find(exp.Column, exp.Star)]
    if clauses(group) != {"expressions"} or group.find(
        exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple
    ):
        raise OtherShape
    return [rows.resolve(by_place(each, shown)) for each in group.expressions]


def _own_nodes(select: exp.Select) -> list[Node]:
    parts = (each for each in select.iter_expressions() if not isinstance(each, exp.From))
    return [node for each in parts for node in each.walk(prune=lambda n: isinstance(n, exp.Query))]


def _is_aggregate(node: Node) -> bool:
    inner = node.this if isinstance(node, exp.Filter) else node
    return aggregates(inner) or called(inner).startswith(OVER_COUNTS)


def by_place(node: Node, shown: list[Node]) -> Node:
    if not node.is_int:
        return node
    if not 1 <= int(node.to_py()) <= len(shown):
        raise OtherShape
    return shown[int(node.to_py()) - 1]


class _Block:
    """Rewrites what stands above the aggregates, in terms of the columns k0, k1, … and v0, v1, …"""

    def __init__(self, select: exp.Select, groups: Groups, keys: list[Node]) -> None:
        self._select, self._groups = select, groups
        self._aliases = {each.alias.lower(): each.this for each in select.expressions if each.alias}
        self._key_kinds = {exp.Column, *map(type, keys)} - {exp.Literal}
        self.cells: list[Cell] = []

    def rest(self) -> exp.Select:
        select, result = self._select, exp.Select()
        shown = [
            exp.alias_(self._over(each.unalias()), each.alias_or_name, quoted=True)
            for each in select.expressions
        ]
        result.set("expressions", shown)
        if having := select.args.get("having"):
            result.set("where", exp.Where(this=self._over(having.this)))
        for name in clauses(select) & {"qualify", "limit", "offset", "distinct"}:
            result.set(name, self._over(select.args[name]))
        if order := select.args.get("order"):
            terms = [each for term in order.expressions for each in self._ordering(term)]
            result.set("order", exp.Order(expressions=terms))
        return result

    def _ordering(self, term: Node) -> list[Node]:
        shown, key = self._select.expressions, term.this
        if isinstance(key, exp.Var) and key.name.upper() == "ALL":
            keys = shown
        elif isinstance(key, exp.Column) and not key.table and key.name.lower() in self._aliases:
            keys = [self._aliases[key.name.lower()]]
        else:
            keys = [by_place(key, shown)]
        if term.args.get("with_fill"):
            raise OtherShape
        over = (self._over(bare(each)) for each in keys)
        return [
            exp.Ordered(**{**term.args, "this": each})
            for each in over
            if each.find(exp.Column, exp.Query)  # A constant would be read as a place.
        ] or [exp.Ordered(**{**term.args, "this": exp.cast(exp.Null(), exp.DType.INT)})]

    def _over(self, node: Node, within: tuple[str, ...] = ()) -> Node:
        """`within` are the aliases that are being written out."""
        return substituted(node, lambda each: self._term(each, within))

    def _term(self, node: Node, within: tuple[str, ...]) -> Node:
        if _is_aggregate(node):
            return self._value(self._groups.cell(node))
        if scaled := self._scaled(node):
            nan = _nan_for_none(bare(node.this))
            return call("coalesce", self._value(scaled), nan.copy()) if nan else self._value(scaled)
        if isinstance(node, exp.Query):
            return self._subquery(node)
        if isinstance(node, exp.Star) and called(node.parent or node) != "count":
            raise OtherShape
        if called(node) == "grouping":
            raise OtherShape
        if type(node) in self._key_kinds and (key := self._key(node)):
            return key
        if isinstance(node, exp.Column):
            name = node.name.lower()
            if node.table or name not in self._aliases or name in within:
                raise OtherShape
            return grouped(self._over(self._aliases[name], (*within, name)))
        return node

    def _key(self, node: Node) -> Node | None:
        labels = self._groups.grouping.labels
        try:
            label = sql(self._groups.rows.resolve(node)) if isinstance(node, exp.Condition) else ""
        except OtherShape:
            return None
        return own_column(f"k{labels.index(label)}") if label in labels else None

    def _value(self, cell: Cell) -> Node:
        if cell not in self.cells:
            self.cells.append(cell)
        if len(self.cells) > MAX_AGGREGATES:
            cause = f"a SELECT is over the limit of {MAX_AGGREGATES} different aggregates"
            raise QueryError(Refusal.LIMIT, cause)
        value: Node = own_column(f"v{self.cells.index(cell)}")
        if cell.empty is not None:
            return exp.Coalesce(this=value, expressions=[number(cell.empty)])
        return call("make_timestamp", value) if cell.is_time else value

    def _scaled(self, node: Node) -> Cell | None:
        """A change of unit goes beneath the residual query, where a relative error can pass it."""
        if not isinstance(node, exp.Mul | exp.Div | exp.IntDiv):
            return None
        inner, factor = bare(node.left), numeric(node.right)
        inner = inner.expressions[0] if _nan_for_none(inner) else inner
        if not (_is_aggregate(inner) and factor and 0 < factor < 1e300):
            return None
        cell = self._groups.cell(inner)
        assert isinstance(cell.expr.operator, op.Aggregate)
        is_float = cell.typed_as.startswith(("quantile_cont", "avg")) and cell.empty is None
        if not is_float or cell.expr.operator.name not in _ESTIMABLE:
            return None
        scale = op.Binary("*" if isinstance(node, exp.Mul) else "/", (None, factor))
        return replace(cell, expr=Expr(scale, (cell.expr,)), typed_as="avg(1)")

    def _subquery(self, node: Node) -> Node:
        """It is safe only if it is lowered too, since then it cannot have read our rows."""
        inner = node.unnest()
        if not isinstance(inner, exp.Select):
            raise OtherShape
        if not any(map(is_stored, inner.walk())) and not inner.find(exp.Column):
            return node.copy()
        lowered = lower_block(inner, self._groups.setting)
        return exp.Subquery(this=lowered) if isinstance(node, exp.Subquery) else lowered


def _nan_for_none(node: Node) -> Node | None:
    """The NaN of `coalesce(x, NaN)`, which no change of unit alters."""
    given = node.expressions if called(node) == "coalesce" else []
    is_nan = len(given) == 2 and isinstance(given[1], exp.Cast) and given[1].name == "nan"
    return given[1] if is_nan else None


def _presence(groups: Groups, cells: list[Cell]) -> Cell | None:
    """A count of the rows whose groups might be in no other cell. Those groups exist too."""
    misses = [each.misses for each in cells if each.misses is not None]
    if not groups.grouping.labels and cells:
        return None
    if not misses:
        return groups.count()
    return None if () in misses else groups.count(*min(misses))


def _top(select: exp.Select, cells: list[Cell], marker: Cell | None) -> Expr | None:
    """The one aggregate as a top-k, if that is what ORDER BY and LIMIT make of it."""
    if clauses(select) != {"expressions", "order", "limit"} or len(cells) != 1:
        return None
    (cell,), (first, *others), limit = cells, select.args["order"].expressions, select.args["limit"]
    options = limit.args.get("limit_options")
    k = numeric(limit.args.get("count") or limit.expression or exp.Null())
    key = (
        first.this.this if isinstance(first.this, exp.Coalesce) and cell.empty == 0 else first.this
    )
    if others or key != own_column("v0") or select.find(exp.Window) or not k or not 1 <= k < 2**53:
        return None
    if (options and clauses(options) - {"rows"}) or "unnest" in map(called, select.walk()):
        return None
    # The marker may bring back a group that the top-k left out. It must then come last.
    descending = bool(first.args.get("desc"))
    last = descending if cell.empty == 0 else not first.args.get("nulls_first")
    if marker and not (last and cell.misses):
        return None
    grouped_by = next(
        e.operator for e in (cell.expr, *cell.expr.inputs) if isinstance(e.operator, op.Aggregate)
    )
    if not grouped_by.grouping.labels or not k.is_integer():
        return None
    return Expr(
        op.Aggregate("topk" if descending else "bottomk", arguments=(k, None)), (cell.expr,)
    )

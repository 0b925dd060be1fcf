"""A SELECT that aggregates one table, and what a rollup must hold to answer it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

from planner.frontend.clickhouse.declining import Cause, Declined
from planner.frontend.clickhouse.expiry import Expiry, expiry_of
from planner.frontend.clickhouse.functions import (
    is_aggregate,
    is_predicate,
    mergeable,
    require_known,
)
from planner.frontend.clickhouse.moments import NOW, TICKS, moment
from planner.frontend.clickhouse.parsing import code_tokens
from planner.frontend.clickhouse.printing import column_name, sql
from planner.frontend.clickhouse.scans import (
    distinct_values,
    index_use,
    is_date,
    is_range_of_sort_key,
    length,
    window,
)
from planner.frontend.clickhouse.scopes import Rows, Scope, refuse_aliases_within
from planner.frontend.clickhouse.storable import (
    is_condition,
    may_be_null,
    stored_arguments,
    stored_parameters,
    stored_type,
    unstorable,
)
from planner.frontend.clickhouse.storage import StoredTable
from planner.frontend.clickhouse.syntax import Kind, Node, Select, call, column, conjuncts
from planner.frontend.clickhouse.times import TimeUse, comparison
from planner.ir.rollups import Dimension, Key, Reading, State, TableSize, TimeColumn
from planner.ir.time import SECOND, format_duration

_TIME = re.compile(r"(?i)(Nullable\()?(DateTime|timestamp)")
_INTEGER = re.compile(r"U?Int(32|64)")
_UNSORTABLE = re.compile(r"(?i)json|dynamic|variant|AggregateFunction|object")


@dataclass(frozen=True, slots=True)
class Merge:
    """An aggregate, as the merge of a state."""

    state: State
    function: str
    parameters: tuple[Node, ...]
    condition: Node | None
    """That of its `If`, where only the query can tell it."""
    sampled: bool


@dataclass(frozen=True, slots=True)
class Block:
    select: Select
    rows: Rows
    reading: Reading
    keys: tuple[Node, ...]
    """What it groups by. These, and all nodes below, are resolved."""
    merges: Mapping[Node, Merge]
    dimensions: Mapping[Node, Dimension]
    use: TimeUse | None
    time_parts: tuple[Node, ...]
    """What its groups and its merges' conditions tell apart of the time."""
    expiry: Expiry | None
    """With only the column by which this SELECT tells young rows from old ones."""


def block_of(select: Select, scope: Scope, *, approximate: bool) -> Block:
    """`approximate` is whether the query's target allows another estimate than it gives now."""
    rows, template = Rows(select, scope), scope.template
    table, values = rows.table, dict[str, str]()
    if template:
        values = template.values_at(NOW * SECOND - template.span, NOW * SECOND, template.step)
        if template.has_ad_hoc_filters:
            raise Declined(Cause.AD_HOC)
    shown = [rows.resolved(node) for node in (*select.items, *select.keys, *select.rest)]
    defined = [rows.resolved(node) for node in select.definitions]
    for node in (*shown, *rows.filters):
        require_known(node)
        _check_variables(node, None, values)
    _check_edits(select, rows)
    aggregates = (part for node in (*shown, *defined) for part in node.walk() if is_aggregate(part))
    merges = {node: _merge(node, table, approximate) for node in aggregates}
    keys = tuple(_keys(select, shown))
    if select.fills:
        _check_fill(merges, keys)
    conditions = [merge.condition for merge in merges.values() if merge.condition]
    by_row = [*rows.filters, *keys, *conditions]
    if any(is_aggregate(part) or part.kind is Kind.WINDOW for n in by_row for part in n.walk()):
        raise Declined(Cause.SYNTAX, "an alias puts an aggregate in a filter or a key")

    expiry, passed = expiry_of(table), call("and", _TRUE, *(n.expanded() for n in rows.filters))
    time = _time_column([node.expanded() for node in by_row], passed, table, values, expiry)
    used = set[str]().union(*(node.columns for node in by_row))
    dates = {name for name in used if is_date(table.type_of(name))}
    times = dates | ({time.name} if time else set())
    start, end = window(passed, times, values)
    use, time_parts = TimeUse(time, values) if time else None, list[Node]()
    if use:
        for node in rows.filters:
            use.add(node.expanded())
        time_parts = [part for node in (*keys, *conditions) for part in use.add(node.expanded())]
        _check_edges(use, passed)
    if expiry:
        age = inf if start is None else 0 if start.fixed else NOW - start.at
        expiry = _within(expiry, age, [time.name] if time else sorted(dates))

    dimensions = {
        part: Dimension(_key(part, table), tuple(sorted({_key(p, table) for p in leaves(part)})))
        for node in by_row
        for part in _stored_parts(node, table, time)
    }
    size = TableSize(table.name, table.facts.rows_per_second, table.facts.rows)
    reading = Reading(
        size,
        tuple(sorted(set(dimensions.values()))),
        tuple(sorted({merge.state for merge in merges.values()})),
        len(used.union(*(node.columns for node in merges))),
        float(min(length(start, end), size.history)),
        *index_use(table, rows.filters, times),
        counts_by_index=not (keys or conditions)
        and all(merge.state.sql == "countState()" for merge in merges.values())
        and is_range_of_sort_key(passed.args[1:], table),
    )
    if use:
        edges = tuple(edge.aligned for edge in use.edges)
        reading = replace(reading, time=time, grain=use.grain, edges=edges)
    return Block(select, rows, reading, keys, merges, dimensions, use, tuple(time_parts), expiry)


_TRUE = Node(Kind.WORD, "true")


def _keys(select: Select, shown: Sequence[Node]) -> Iterator[Node]:
    items = shown[: len(select.items)]
    for key in shown[len(items) : len(items) + len(select.keys)]:
        position = (key.whole_number or 0) if key.kind is Kind.NUMBER else 0
        if position and not 0 < position <= len(items):
            raise Declined(Cause.SYNTAX, f"GROUP BY {position} is no column's place")
        yield items[position - 1] if position else key
    if select.grouped and not select.keys:
        yield from (part for item in items for part in _outside_aggregates(item))
    elif not select.grouped and not any(is_aggregate(p) for node in shown for p in node.walk()):
        yield from shown  # SELECT DISTINCT


def _outside_aggregates(node: Node) -> Iterator[Node]:
    if not any(is_aggregate(part) for part in node.walk()):
        yield node
    elif not is_aggregate(node):
        for argument in node.args:
            yield from _outside_aggregates(argument)


def _merge(node: Node, table: StoredTable, approximate: bool) -> Merge:
    found = mergeable(node)
    if found.sampled and not approximate:
        raise Declined(Cause.SAMPLED, node.name)
    stored = stored_parameters(found)
    for value in found.args:
        if any(map(is_aggregate, value.walk())):
            raise Declined(Cause.SYNTAX, "an alias puts one aggregate inside another")
    function, args, condition = found.function, stored_arguments(found, table), found.condition
    if function.lower() in ("count", "sum", "avg", "min", "max"):
        function = function.lower()
    if function == "count" and args and args[0].kind is Kind.NUMBER:
        args = ()
    if condition and is_condition(condition, table):
        function, args, condition = f"{function}If", (*args, condition), None
    name = re.sub("^(quantiles|median)", "quantile", function)
    if name.startswith("quantile") and any(may_be_null(value, table) for value in args):
        # ClickHouse merges such a state only with the function and the levels that made it.
        name, stored = function, found.parameters
        if any(level.kind is not Kind.NUMBER for level in stored):
            raise Declined(Cause.UNSTORABLE, f"{node.name} of NULLs needs a number for its level")
    items = found.items
    if found.counts_values:
        items = min(items, distinct_values(call("tuple", *found.args), table))
    state = State(
        sql(Node(Kind.CALL, f"{name}State", args, stored)),
        max(1.0, float(items)),
        found.counts_values,
    )
    return Merge(state, function, found.parameters, condition, found.sampled)


def _time_column(
    used: Sequence[Node],
    passed: Node,
    table: StoredTable,
    values: Mapping[str, str],
    expiry: Expiry | None,
) -> TimeColumn | None:
    """The one that bounds its window, or else one that it groups or filters by."""
    parts = [part for node in used for part in node.walk()]
    found = []
    for name in sorted({part.name for part in parts if part.kind is Kind.COLUMN}):
        type_name = table.type_of(name)
        if _TIME.match(type_name):
            found.append(TimeColumn(name, type_name if "datetime" in type_name.lower() else ""))
        elif _INTEGER.fullmatch(type_name) and (ticks := _ticks(name, parts, table, values)):
            found.append(TimeColumn(name, type_name, ticks))
    if expiry and not found:
        names = (name for name in expiry.columns if "DateTime" in table.type_of(name))
        found = [TimeColumn(name, table.type_of(name)) for name in names]
    return min(found, key=lambda time: length(*window(passed, [time.name], values)), default=None)


def _ticks(name: str, parts: Sequence[Node], table: StoredTable, values: Mapping[str, str]) -> int:
    """Of an integer that the query treats as a time. A wrong guess would only misprice it."""
    for ticks in TICKS:
        use = TimeUse(TimeColumn(name, "", ticks), values)
        if any((found := use.instant(part)) and not found.ticks for part in parts):
            return ticks
    is_sorted = any(part.name == name for key in table.definition.sort_key for part in key.walk())
    for side, _, bound in filter(None, map(comparison, parts)):
        time = moment(bound, values) if side == column(name) else None
        if time and (is_sorted or not time.fixed):
            return time.ticks
    return 0


def _within(expiry: Expiry, age: float, times: Sequence[str]) -> Expiry:
    if age > expiry.safe_age:
        safe = format_duration(max(0, expiry.safe_age) * SECOND)
        raise Declined(Cause.TTL, f"only the last {safe} are sure to be whole")
    if not (columns := tuple(name for name in expiry.columns if name in times)):
        raise Declined(
            Cause.TTL, f"it goes by {expiry.columns[0]}, and the window by another column"
        )
    return replace(expiry, columns=columns[:1])


def _stored_parts(node: Node, table: StoredTable, time: TimeColumn | None) -> Iterator[Node]:
    """The largest parts of it that a view could compute, but for the time."""
    if not node.columns or (time and node == column(time.name)):
        return
    is_whole = not node.calls("and", "tuple") and not (time and time.name in node.columns)
    if is_whole and not unstorable(node, table) and _is_sortable(node, table):
        yield node
    elif node.kind is Kind.COLUMN:
        raise Declined(Cause.UNSTORABLE, f"{node.name} can be no key of a table")
    else:
        for argument in node.args:
            yield from _stored_parts(argument, table, time)


def _is_sortable(node: Node, table: StoredTable) -> bool:
    return is_predicate(node) or not any(_UNSORTABLE.search(table.type_of(c)) for c in node.columns)


def leaves(node: Node) -> Iterator[Node]:
    """Its columns, with a map's entry in place of the whole map."""
    is_entry = node.calls("arrayElement") and node.args[0].kind is Kind.COLUMN
    if node.kind is Kind.COLUMN or (is_entry and not node.args[1].columns):
        yield node
    else:
        for argument in node.args:
            yield from leaves(argument)


def _key(node: Node, table: StoredTable) -> Key:
    is_column = node.kind is Kind.COLUMN
    dated = is_column and is_date(table.type_of(node.name))
    distinct = 1.0 if dated else float(distinct_values(node, table))
    known = table.facts.columns[node.name.lower()].distinct if is_column else is_predicate(node)
    guessed = not (dated or known or sql(node) in table.facts.expressions)
    has_floats = stored_type(node, table).has_floats
    return Key(sql(node), distinct, is_column, dated, has_floats, guessed)


def _check_variables(node: Node, parent: Node | None, values: Mapping[str, str]) -> None:
    """A variable with no quotes may hold any SQL. It is taken for a value where only a value makes
    sense, and where that is what is saved."""
    if node.kind is Kind.VARIABLE and node.name[0] != "'":
        saved = values.get(node.name, "")
        is_sql = any(re.match(r"[^\W\d]|[`\"]", token.text) for token in code_tokens(saved))
        is_sql = is_sql and not re.match(r"\$__(from|to)Time", node.name)
        is_operand = (
            parent is not None
            and parent.kind is not Kind.MACRO
            and not parent.calls("and", "or", "not")
        )
        is_value = is_operand or saved.isdecimal() or node.name.startswith("{")
        if is_sql or not is_value or "Identifier" in node.name:
            raise Declined(Cause.VARIABLE, f"{node.name} may hold more than a value")
    is_conditional = node.kind is Kind.MACRO and node.meaning is None
    for child in (*node.parameters, *node.args[: 1 if is_conditional else None]):
        _check_variables(child, node, values)


def _check_edits(select: Select, rows: Rows) -> None:
    for node in select.expressions:
        for part in node.walk():
            if is_aggregate(part):
                refuse_aliases_within(part)
    for item in select.items:
        names = [part for part in item.walk() if part.kind is Kind.NAME]
        only_time = all(
            rows.is_direct(n) and _TIME.match(rows.table.type_of(n.name)) for n in names
        )
        if not item.alias and (any(map(is_aggregate, item.walk())) or not only_time):
            column_name(item)


def _check_fill(aggregates: Iterable[Node], keys: Sequence[Node]) -> None:
    """ClickHouse reads `max(key)` as the key itself, so WITH FILL fills in both."""
    for node in aggregates:
        is_of_keys = all(set(argument.walk()) & set(keys) for argument in node.args)
        if is_of_keys and re.fullmatch("(?i)min|max|bool_(and|or)|groupBit(And|Or)", node.name):
            raise Declined(Cause.AGGREGATE, f"WITH FILL may treat {sql(node):.60} as a key")


def _check_edges(use: TimeUse, passed: Node) -> None:
    """A subquery may give NULL, and then neither the rollup nor the table would be read."""
    required = {sides[2] for test in conjuncts(passed) if (sides := comparison(test))}
    for edge in use.edges:
        may_be_null = any(
            part.kind is Kind.SUBQUERY or re.search("(?i)null", part.name)
            for part in edge.bound.walk()
        )
        if may_be_null and edge.bound not in required:
            raise Declined(Cause.TIME, f"it compares the time with {sql(edge.bound):.60}")

"""A query's text, edited to read views. All that need not change keeps its spelling.

A SELECT's FROM and WHERE give way to a subquery of states, from the rollup and from the table's
ragged ends, under the table's own column names. Its aggregates become merges of those states.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

from planner.backends.clickhouse.ragged import RAGGED, ragged_definitions
from planner.backends.clickhouse.views import PANE, View, key_column, state_column
from planner.frontend.clickhouse.blocks import Block, leaves
from planner.frontend.clickhouse.functions import is_aggregate
from planner.frontend.clickhouse.lowering import Analysis
from planner.frontend.clickhouse.printing import column_name, identifier, is_infix, sql
from planner.frontend.clickhouse.syntax import Kind, Node
from planner.ir.rollups import Reading

_Span = tuple[int, int]


def rewritten(
    analysis: Analysis, views: Mapping[Reading, View], source: Callable[[View, Block], str]
) -> str:
    """`source` gives what to write after FROM, to read a view."""
    text = _Text(analysis.text)
    for block in analysis.blocks:
        if view := views.get(block.reading):
            text.edits |= _Rewriter(block, view, text).edits(source(view, block))
    return text.within((0, len(analysis.text)))


class _Text:
    def __init__(self, original: str) -> None:
        self.original, self.edits = original, dict[_Span, str]()

    def within(self, span: _Span) -> str:
        """An edit that holds another has already taken that in."""
        pieces, done = [], span[0]
        for start, end in sorted(self.edits, key=lambda at: (at[0], at[0] != at[1], -at[1])):
            if done <= start and end <= span[1]:
                pieces += [self.original[done:start], self.edits[start, end]]
                done = end
        return "".join([*pieces, self.original[done : span[1]]])

    def sql(self, node: Node) -> str:
        def edited(part: Node) -> Node | None:
            return replace(part, name=self.within(part.span)) if part.selects else None

        return sql(node.replaced(edited))

    def indent(self, position: int) -> str:
        line = self.original[:position].rpartition("\n")[2]
        return line[: len(line) - len(line.lstrip())]


class _Rewriter:
    def __init__(self, block: Block, view: View, text: _Text) -> None:
        self._block, self._view, self._text = block, view, text
        self._stored = {
            node: Node(Kind.WORD, key_column(key))
            for part, dimension in block.dimensions.items()
            for node in ([part] if dimension.whole in view.rollup.keys else leaves(part))
            for key in view.rollup.keys
            if not key.is_column and key.sql == sql(node)
        }
        self._grouped = {part for key in block.keys for part in self._outermost_stored(key)}

    def edits(self, source: str) -> dict[_Span, str]:
        select, rows = self._block.select, self._block.rows
        assert select.source
        edits = {(select.source.span[0], select.rows_end): self._subquery(source)}
        for node in (*select.definitions, *select.keys, *select.rest):
            edits |= self._edits_in(node, rows.resolved(node), is_operand=False)
        for item, end in zip(select.items, select.item_ends, strict=True):
            own = dict(self._edits_in(item, rows.resolved(item), is_operand=False))
            if own and not item.alias:
                own[end, end] = f" AS {identifier(column_name(item))}"
            edits |= own
        return edits

    def _outermost_stored(self, node: Node) -> Iterator[Node]:
        if node in self._stored:
            yield node
        else:
            for argument in node.args:
                yield from self._outermost_stored(argument)

    def _from_keys(self, node: Node, stored: Collection[Node]) -> Node:
        return node.replaced(lambda part: self._stored[part] if part in stored else None)

    def _edits_in(
        self, written: Node, resolved: Node, within: tuple[str, ...] = (), *, is_operand: bool
    ) -> Iterator[tuple[_Span, str]]:
        """The two trees have one shape, down to the names."""
        within = (*within, written.alias)
        if written.kind is Kind.NAME and not self._needs_edit(written, resolved, within):
            return
        is_whole = written.kind is Kind.NAME or is_aggregate(written) or resolved in self._grouped
        # The comparisons of a BETWEEN have no text of their own.
        parts = zip(written.args, resolved.args, strict=False)
        if is_whole or any(part.span == (0, 0) and value in self._grouped for part, value in parts):
            new = self._outer(resolved)
            text = self._text.sql(new)
            yield written.span, f"({text})" if is_operand and is_infix(new) else text
            return
        for part, value in zip(written.args, resolved.args, strict=False):
            yield from self._edits_in(part, value, within, is_operand=True)

    def _needs_edit(self, name: Node, resolved: Node, within: tuple[str, ...]) -> bool:
        rows = self._block.rows
        return (
            bool(resolved.columns) and not rows.is_alias(name, within) and not rows.is_direct(name)
        )

    def _outer(self, resolved: Node) -> Node:
        """Over the subquery. A column is qualified, so that no alias can hide it."""

        def qualified(part: Node) -> Node | None:
            return (
                replace(part, qualifier=(self._block.rows.alias,))
                if part.kind is Kind.COLUMN
                else None
            )

        def merged(part: Node) -> Node | None:
            if not (merge := self._block.merges.get(part)):
                return self._stored[part] if part in self._grouped else None
            name, args = f"{merge.function}Merge", [Node(Kind.WORD, state_column(merge.state))]
            if merge.condition:
                name, args = f"{name}If", [*args, self._from_keys(merge.condition, self._stored)]
            return Node(Kind.CALL, name, tuple(args), merge.parameters)

        return resolved.replaced(merged).replaced(qualified)

    def _subquery(self, source: str) -> str:
        block, text = self._block, self._text
        assert block.select.source
        time = block.use.time.name if block.use else None
        conditions = [merge.condition for merge in block.merges.values() if merge.condition]
        stored = [*self._grouped, *(p for test in conditions for p in self._outermost_stored(test))]
        outer = [self._from_keys(key, self._grouped) for key in block.keys]
        outer += [self._from_keys(test, self._stored) for test in conditions]
        names = sorted(set[str]().union(*(node.columns for node in outer)) - {time})
        keys = {identifier(name): identifier(name) for name in names}
        keys |= sorted((self._stored[node].name, sql(node)) for node in stored)
        states = {state_column(state): state.sql for state in block.reading.states}

        definitions = ragged_definitions(block, self._view.rollup.width, text.sql)
        is_null_safe = not block.use or "Nullable" not in (block.use.time.type or "Nullable")
        whole = f"NOT {RAGGED}" if is_null_safe else f"NOT ifNull({RAGGED}, 0)"
        filters = [self._from_keys(test, self._stored) for test in block.rows.filters]
        shown = [f"{PANE} AS {identifier(time)}"] if time else []
        lines = [f"SELECT {', '.join((*shown, *keys, *states)) or 1}", f"FROM {source}"]
        lines += self._where(filters, [whole] * bool(definitions))
        if definitions:
            # Any time will do for a group, as all of them give the same buckets.
            shown = [f"any({identifier(time)})"] if time else []
            groups = dict.fromkeys((*map(text.sql, block.time_parts), *keys.values()))
            lines = [
                *(f"{'    ' if n else 'WITH'} {line}," for n, line in enumerate(definitions)),
                *lines,
                "UNION ALL",
                f"SELECT {', '.join((*shown, *keys.values(), *states.values())) or 1}",
                f"FROM {block.rows.table_text}",
                *self._where(block.rows.filters, [RAGGED]),
                f"GROUP BY {', '.join(groups)}" if groups else "HAVING count() > 0",
            ]
            lines[len(definitions) - 1] = lines[len(definitions) - 1].removesuffix(",")
        indent = text.indent(block.select.source.span[0])
        body = "".join(f"\n{indent}    {line}" for line in lines)
        return f"({body}\n{indent}) AS {identifier(block.rows.alias)}"

    def _where(self, filters: list[Node], further: list[str]) -> list[str]:
        tests = [f"({self._text.sql(replace(test, bracketed=False))})" for test in filters]
        return [f"WHERE {' AND '.join(tests + further)}"] if tests or further else []

"""sqlglot's grammars, changed to keep what was written.

As it comes, sqlglot folds different functions into one node, and rewrites their arguments. Here a
call is always an `Anonymous` with its own name, and a type has its text in `meta["written"]`.
"""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any, ClassVar, TypeVar

from sqlglot import TokenType, exp
from sqlglot.dialects.clickhouse import ClickHouse
from sqlglot.dialects.dialect import Dialect as Grammar
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.dialects.postgres import Postgres
from sqlglot.parser import Parser
from sqlglot.parsers.clickhouse import ClickHouseParser
from sqlglot.parsers.duckdb import DuckDBParser
from sqlglot.parsers.postgres import PostgresParser

from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.postgres.grammar import Corrections
from planner.frontend.sql.syntax import Node

_Parsed = TypeVar("_Parsed")
_JSON_ARROWS = {
    TokenType.ARROW: exp.JSONExtract,
    TokenType.DARROW: exp.JSONExtractScalar,
    TokenType.HASH_ARROW: exp.JSONBExtract,
    TokenType.DHASH_ARROW: exp.JSONBExtractScalar,
}


def _operator(name: str, *operands: Node | None) -> Node:
    """One of `forms.OPERATORS` that sqlglot has no faithful node for."""
    node = exp.Anonymous(this=name, expressions=list(filter(None, operands)))
    node.meta["operator"] = True
    return node


def _arrows(operators: dict[TokenType, Any]) -> dict[TokenType, Any]:
    def arrow(kind: type[Node]) -> Callable[..., Node]:
        return lambda self, this, path: self.expression(kind(this=this, expression=path))

    return operators | {t: arrow(kind) for t, kind in _JSON_ARROWS.items() if t in operators}


class _Verbatim(Parser):
    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    TYPE_LITERAL_PARSERS: ClassVar[dict[Any, Any]] = {}
    TYPE_CONVERTERS: ClassVar[dict[Any, Any]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
        name: Parser.FUNCTION_PARSERS[name] for name in ("CAST", "TRY_CAST")
    }
    NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
        name: Parser.NO_PAREN_FUNCTION_PARSERS[name] for name in ("CASE", "ANY")
    }
    ARRAY_CONSTRUCTORS: ClassVar[dict[str, Any]] = {"ARRAY": exp.Array}

    def _parse_bracket(self, this: Node | None = None) -> Node | None:
        """`array(a, b)[1]` is an element, and not `ARRAY[1]`."""
        opens = self._curr is not None and self._curr.token_type is TokenType.L_BRACKET
        if opens and isinstance(this, exp.Anonymous) and this.name.upper() == "ARRAY":
            this = exp.Paren(this=this)
        return super()._parse_bracket(this)


class _Written(_Verbatim):
    """For a user's query."""

    FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
        **_Verbatim.FUNCTION_PARSERS,
        **dict.fromkeys(
            ("EXTRACT", "POSITION", "SUBSTRING", "TRIM"), lambda self: self._parse_worded()
        ),
    }
    ZONE_AWARE_TIMESTAMP_CONSTRUCTOR = False

    def _parse_worded(self) -> Node:
        """A call whose arguments may have words between them."""
        token, start = self._tokens[self._index - 2], self._index
        if not (found := self._try_parse(lambda: self._parse_words(token.text.upper()))):
            self._retreat(start)
            found = exp.Anonymous(this=token.text, expressions=self._parse_function_args(True))
        return found.update_positions(token)

    def _parse_words(self, name: str) -> Node | None:
        if name == "EXTRACT":
            part = self._parse_var_or_string(upper=True) or self._parse_var(any_token=True)
            is_form = part and self._match(TokenType.FROM)
            return exp.Extract(this=part, expression=self._parse_assignment()) if is_form else None
        sides = ("BOTH", "LEADING", "TRAILING")
        side = self._prev.text.upper() if name == "TRIM" and self._match_texts(sides) else ""
        first = None if self._curr.token_type is TokenType.FROM else self._parse_bitwise()
        if name == "POSITION":
            is_form = self._match(TokenType.IN)
            return _operator("POSITION IN", first, self._parse_bitwise()) if is_form else None
        second = self._parse_bitwise() if self._match(TokenType.FROM) else None
        if name == "TRIM":
            return _operator(f"TRIM {side or 'BOTH'}", second, first) if second or side else None
        if self._match(TokenType.FOR):
            start = second or exp.Literal.number(1)
            return _operator("SUBSTRING FROM FOR", first, start, self._parse_bitwise())
        return _operator("SUBSTRING FROM", first, second) if second else None

    def _parse_types(self, *arguments: Any, **named: Any) -> Node | None:
        first = self._curr
        if isinstance(found := super()._parse_types(*arguments, **named), exp.DataType):
            found.meta["written"] = self.sql[first.start : self._prev.end + 1]
            found.update_positions(first)
        return found

    def _parse_bracket(self, this: Node | None = None) -> Node | None:
        opens = self._curr is not None and self._curr.token_type is TokenType.L_BRACKET
        is_keyword = opens and this is not None and self._prev.text.upper() == "ARRAY"
        found = super()._parse_bracket(this)
        if is_keyword and found and (array := found.find(exp.Array)):
            array.meta["keyword"] = True
        return found

    def _replace_lambda(self, node: Node | None, expressions: list[Node]) -> Node | None:
        return node  # The binder has scopes of its own.


def _of_digits(cast: Node, *, always: bool = False) -> Node:
    """ClickHouse makes a decimal of a literal's digits, and no float of them first."""
    number, to = cast.this and cast.this.unnest(), cast.args.get("to")
    is_decimal = to and re.search("(?i)decimal|numeric", to.meta.get("written", to.name))
    if number and number.is_number and (always or is_decimal):
        cast.set("this", exp.Literal.string(number.sql()))
    return cast


class _ClickHouse(ClickHouse):
    class Parser(_Written, ClickHouseParser):
        FUNCTION_PARSERS: ClassVar[dict[str, Any]] = dict(_Written.FUNCTION_PARSERS)
        NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
            "CASE": _Written.NO_PAREN_FUNCTION_PARSERS["CASE"]
        }
        QUERY_MODIFIER_PARSERS: ClassVar[dict[Any, Any]] = {
            **ClickHouseParser.QUERY_MODIFIER_PARSERS,
            TokenType.LIMIT: lambda self: self._parse_either_limit(),
        }
        LAMBDAS: ClassVar[dict[Any, Any]] = {
            TokenType.ARROW: lambda self, names: exp.Lambda(
                this=self._parse_assignment(), expressions=names
            )
        }

        COLUMN_OPERATORS: ClassVar[dict[Any, Any]] = {
            **ClickHouseParser.COLUMN_OPERATORS,
            TokenType.DCOLON: lambda _, this, to: _of_digits(
                exp.Cast(this=this, to=to), always=isinstance(this, exp.Literal)
            ),
        }
        _in_keys = False

        def _parse_cast(self, strict: bool, safe: bool | None = None) -> Node:
            return _of_digits(super()._parse_cast(strict, safe))

        def _negate_range(self, this: Node | None = None) -> Node | None:
            """NaN is neither between two numbers nor `NOT BETWEEN` them."""
            if not isinstance(this, exp.Between):
                return super()._negate_range(this)
            below = exp.LT(this=this.this.copy(), expression=this.args["low"])
            above = exp.GT(this=this.this, expression=this.args["high"])
            return exp.Or(this=below, expression=above)

        def _parse_disjunction(self) -> Node | None:
            """A key of GROUP BY or ORDER BY may have an alias, or be `a ? b : c`."""
            if not self._in_keys:
                return super()._parse_disjunction()
            self._in_keys = False
            key = self._parse_alias(self._parse_assignment(), explicit=True)
            self._in_keys = True
            return key

        def _with_keys(self, parse: Callable[[], _Parsed]) -> _Parsed:
            before, self._in_keys = self._in_keys, True
            try:
                return parse()
            finally:
                self._in_keys = before

        def _parse_group(self, skip_group_by_token: bool = False) -> exp.Group | None:
            return self._with_keys(partial(super()._parse_group, skip_group_by_token))

        def _parse_ordered(self, parse_method: Any = None) -> exp.Ordered | None:
            return self._with_keys(partial(super()._parse_ordered, parse_method))

        def _parse_either_limit(self) -> tuple[str, Node | None]:
            limit, start = self._parse_limit(), self._index
            if limit and not limit.expressions and (offset := self._parse_offset()):
                if offset.expressions:
                    limit.set("offset", offset.expression)
                    limit.set("expressions", offset.expressions)
                else:
                    self._retreat(start)
            return "limit_by" if limit and limit.expressions else "limit", limit

        def _parse_function(self, *arguments: Any, **named: Any) -> Node | None:
            found = Parser._parse_function(self, *arguments, **named)
            if type(found) is not exp.Anonymous or not self._match(TokenType.L_PAREN):
                return found
            call = exp.ParameterizedAgg(
                this=found.this, expressions=found.expressions, params=self._parse_function_args()
            )
            self._match_r_paren()
            call.meta.update(found.meta)
            return self._parse_window(call)


class _Postgres(Postgres):
    class Parser(Corrections, _Written, PostgresParser):
        JSON_OPERATORS: ClassVar[dict[Any, Any]] = _arrows(PostgresParser.JSON_OPERATORS)


class _DuckDB(DuckDB):
    class Parser(_Written, DuckDBParser):
        JSON_OPERATORS: ClassVar[dict[Any, Any]] = _arrows(DuckDBParser.JSON_OPERATORS)
        UNARY_PARSERS: ClassVar[dict[Any, Any]] = {
            **DuckDBParser.UNARY_PARSERS,
            # `~a + b` is `~(a + b)`.
            TokenType.TILDE: lambda self: self.expression(exp.BitwiseNot(this=self._parse_term())),
        }


class Translated(DuckDB):
    """For what the binder writes."""

    class Parser(_Verbatim, DuckDBParser):
        FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
            **_Verbatim.FUNCTION_PARSERS,
            "EXTRACT": DuckDBParser.FUNCTION_PARSERS["EXTRACT"],
        }


@cache
def as_written(dialect: Dialect) -> Grammar:
    return {Dialect.CLICKHOUSE: _ClickHouse, Dialect.POSTGRES: _Postgres, Dialect.DUCKDB: _DuckDB}[
        dialect
    ]()

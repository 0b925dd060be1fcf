"""Where sqlglot's grammar reads PostgreSQL otherwise than PostgreSQL does."""

from typing import Any, ClassVar

from sqlglot import Token, TokenType, exp
from sqlglot.parser import Parser
from sqlglot.parsers.postgres import PostgresParser

from planner.frontend.sql.syntax import Node

_FIELDS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")
_BY_CODE_POINT = ("C", "POSIX", "default", "ucs_basic")
_OTHER_OPERATORS = (
    *(exp.DPipe, exp.JSONExtract, exp.JSONExtractScalar, exp.JSONBExtract, exp.JSONBExtractScalar),
    *(exp.BitwiseAnd, exp.BitwiseOr, exp.BitwiseXor),
)
_AS_TIGHT = (exp.RegexpLike, exp.RegexpILike, exp.ArrayContainsAll, exp.ArrayContainedBy)


class Corrections(Parser):
    LAMBDAS: ClassVar[dict[Any, Any]] = {TokenType.FARROW: Parser.LAMBDAS[TokenType.FARROW]}
    UNARY_PARSERS: ClassVar[dict[Any, Any]] = {
        **PostgresParser.UNARY_PARSERS,
        # `~a + b` is `~(a + b)`.
        TokenType.RLIKE: lambda self: self.expression(exp.BitwiseNot(this=self._parse_term())),
    }

    def parse(self, raw_tokens: list[Token], sql: str) -> list[Node | None]:
        """Other dialects' spellings are errors."""
        self.sql, texts = sql, [token.text.upper() for token in raw_tokens]
        kinds = [token.token_type for token in raw_tokens]
        for at, token in enumerate(raw_tokens):
            is_double = kinds[at] is TokenType.EQ and texts[at] == "=="
            is_spare = kinds[at : at + 2] == [TokenType.COMMA, TokenType.FROM]
            is_limit = kinds[at : at + 2] == [TokenType.LIMIT, TokenType.NUMBER]
            if is_double or is_spare or (is_limit and texts[at + 2 : at + 3] in ([","], ["WITH"])):
                self.raise_error("Expected PostgreSQL's spelling", token)
        return super().parse(raw_tokens, sql)

    def _parse_factor_operand(self) -> Node | None:
        """AT TIME ZONE binds more tightly than `^`, and on both sides of `*`."""
        this = self._parse_at_time_zone(self._parse_unary())
        while self._match(TokenType.CARET):
            power = self._parse_at_time_zone(self._parse_unary())
            this = self.expression(exp.Pow(this=this, expression=power))
        return this

    def _parse_interval(self, *arguments: Any, **named: Any) -> exp.Interval | None:
        """It keeps its text, and takes only a field's name as its unit."""
        if not self._match_pair(TokenType.INTERVAL, TokenType.STRING):
            return None
        text = exp.Literal.string(self._prev.text).update_positions(self._prev)
        is_word = self._curr is not None and self._curr.token_type is not TokenType.IDENTIFIER
        unit = exp.var(self._prev.text) if is_word and self._match_texts(_FIELDS) else None
        return exp.Interval(this=text, unit=unit)

    def _parse_type(self, *arguments: Any, **named: Any) -> Node | None:
        """In `date '2024-01-31'::text` the date comes first."""
        first, found = self._curr, super()._parse_type(*arguments, **named)
        is_typed_text = isinstance(found, exp.Cast) and found.to.meta.get("start") == first.start
        if not is_typed_text or not isinstance(found, exp.Cast):
            return found
        text = found.this
        while isinstance(text, exp.Cast):
            text = text.this
        if not text.is_string:
            self.raise_error("Expected quoted text")
        whole = found.this
        typed = text.replace(exp.Cast(this=text.copy(), to=found.to))
        return typed if whole is text else whole  # type: ignore[no-any-return]

    def _parse_function(self, *arguments: Any, **named: Any) -> Node | None:
        first, found = self._curr, super()._parse_function(*arguments, **named)
        if isinstance(found, exp.Anonymous) and first.token_type is TokenType.ARRAY:
            queries = [part for part in found.expressions if isinstance(part, exp.Query)]
            if queries and len(found.expressions) == 1:
                return exp.Array(expressions=[queries[0].unnest()])
        return found

    def _parse_range(self, *arguments: Any, **named: Any) -> Node | None:
        """`a ~ b || c` is `(a ~ b) || c`."""
        found = super()._parse_range(*arguments, **named)
        test = found.this if isinstance(found, exp.Not) else found
        if isinstance(test, _AS_TIGHT) and isinstance(test.expression, _OTHER_OPERATORS):
            self.raise_error("Expected parentheses")
        return found

    def _negate_range(self, this: Node | None = None) -> Node | None:
        """`NOT LIKE ALL` is `NOT (LIKE ANY)`."""
        right = this.args.get("expression") if this else None
        is_all = isinstance(right, exp.Anonymous) and right.name.upper() == "ALL"
        if isinstance(right, exp.Anonymous) and len(right.expressions) == 1 and is_all:
            right.replace(exp.Any(this=exp.Paren(this=right.expressions[0])))
        elif isinstance(right, exp.Any):
            right.replace(exp.All(this=right.this))
        elif isinstance(right, exp.All):
            right.replace(exp.Any(this=right.this))
        return super()._negate_range(this)

    def _parse_ordered(self, *arguments: Any, **named: Any) -> exp.Ordered | None:
        """Text is always ordered by code point, so such a collation changes nothing."""
        found = super()._parse_ordered(*arguments, **named)
        key = found.this if found else None
        if isinstance(key, exp.Collate) and key.expression.name in _BY_CODE_POINT:
            key.replace(exp.Paren(this=key.this))
        return found

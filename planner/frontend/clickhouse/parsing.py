"""Text to trees. sqlglot reads no macro and keeps few positions, and an edit needs both."""

import re
from collections.abc import Container
from dataclasses import replace

from planner.frontend.clickhouse.declining import Cause, Declined
from planner.frontend.clickhouse.syntax import Kind, Node, Select, Source, call
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.parsing import MAX_LENGTH
from planner.frontend.sql.tokens import Token, TokenKind, tokens

VARIABLE = r"\$\{[^{}]*+\}|\[\[[^\W\d]\w*+(?::\w++)?\]\]|\$[^\W\d]\w*+"
_NUMBER = r"(?:0[xX][\da-fA-F]++|\d++(?:\.\d*+)?(?:[eE][-+]?\d++)?|(?<![\w)\]`\"])\.\d++)(?!\w)"
_PLAIN = rf"{VARIABLE}|\{{\s*\w++\s*:[^{{}}]++\}}|{_NUMBER}|\w++|->|::|[<>!=]=|<>|\|\||."
_MAX_DEPTH = 60

_OR, _AND, _NOT, _IS, _BETWEEN, _COMPARE, _CONCAT, _ADD, _MULTIPLY, _NEGATE = range(2, 12)
OPERATORS = {
    "OR": ("or", _OR),
    "AND": ("and", _AND),
    **{
        spelling: (name, _COMPARE)
        for spelling, name in {
            "==": "equals",
            "=": "equals",
            "<>": "notEquals",
            "!=": "notEquals",
            "<": "less",
            "<=": "lessOrEquals",
            ">": "greater",
            ">=": "greaterOrEquals",
            "LIKE": "like",
            "ILIKE": "ilike",
            "NOT LIKE": "notLike",
            "NOT ILIKE": "notILike",
            "IN": "in",
            "NOT IN": "notIn",
            "GLOBAL IN": "globalIn",
            "GLOBAL NOT IN": "globalNotIn",
        }.items()
    },
    "||": ("concat", _CONCAT),
    "+": ("plus", _ADD),
    "-": ("minus", _ADD),
    "*": ("multiply", _MULTIPLY),
    "/": ("divide", _MULTIPLY),
    "MOD": ("modulo", _MULTIPLY),
    "%": ("modulo", _MULTIPLY),
    "DIV": ("intDiv", _MULTIPLY),
}
"""Each one's function, and how tightly it binds."""
_UNIT = re.compile(r"(?i)((?:nano|micro|milli)?second|minute|hour|day|week|month|quarter|year)s?")
_TAKES_A_UNIT = re.compile(r"(?i)(date|timestamp)_?(add|sub|diff)")
_JOIN_WORDS = frozenset(
    ["JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "OUTER", "ANY", "ALL", "ASOF", "SEMI"]
) | {"ANTI", "GLOBAL", "ARRAY", "PASTE", "NATURAL"}
_SET_WORDS = frozenset(["UNION", "INTERSECT", "EXCEPT"])
_LATE_CLAUSES = frozenset(["HAVING", "ORDER", "LIMIT", "OFFSET", "FETCH", "WINDOW", "QUALIFY"])
_NO_ALIAS = _JOIN_WORDS | _SET_WORDS | _LATE_CLAUSES | {"SELECT", "FROM", "PREWHERE", "WHERE"}
_NO_ALIAS |= {"GROUP", "WITH", "SETTINGS", "FORMAT", "FINAL", "SAMPLE", "ON", "USING", "INTO"}
_OPENING_PHRASES = re.compile(
    r"(HAVING|QUALIFY|(ORDER |PARTITION )?BY|LIMIT|OFFSET|FETCH (FIRST|NEXT)|FROM|TO|STEP"
    r"|STALENESS|COLLATE|,) "
)
_CLOSED_PHRASES = re.compile(
    r"(ORDER BY ALL|ASC(ENDING)?|DESC(ENDING)?|NULLS (FIRST|LAST)|ROWS?|ONLY"
    r"|WITH (FILL|TIES|TOTALS|ROLLUP|CUBE)) "
)
"""What stands between the expressions of the late clauses. One follows each opening phrase."""


def code_tokens(text: str) -> list[Token]:
    found = tokens(text, Dialect.CLICKHOUSE, _PLAIN)
    return [token for token in found if token.kind not in (TokenKind.SPACE, TokenKind.COMMENT)]


def parse_query(text: str, macros: Container[str] | None = None) -> Node:
    """The query, as a subquery. `macros` is None for text that is in no dashboard."""
    parser = Parser(text, macros)
    query = parser.query()
    if parser.take("FORMAT"):
        parser.name()
        query.selects[-1].settings += parser.settings()
    while parser.take(";"):
        pass
    parser.expect("")
    return query


def parse_expression(text: str, macros: Container[str] | None = None) -> Node:
    parser = Parser(text, macros)
    node = parser.expression()
    parser.expect("")
    return node


class Parser:
    def __init__(self, text: str, macros: Container[str] | None = None) -> None:
        if len(text) > MAX_LENGTH:
            raise Declined(Cause.SYNTAX, f"it is over the limit of {MAX_LENGTH:,} characters")
        self.text, self.tokens, self.at = text, code_tokens(text), 0
        self._macros, self._depth = macros, 0

    def word(self, ahead: int = 0) -> str:
        at = self.at + ahead
        return self.tokens[at].text.upper() if at < len(self.tokens) else ""

    def take(self, phrase: str) -> bool:
        words = phrase.split(" ")
        found = all(self.word(ahead) == word for ahead, word in enumerate(words))
        self.at += len(words) * found
        return found

    def expect(self, phrase: str) -> None:
        if not self.take(phrase):
            raise self._unexpected()

    def name(self) -> str:
        if not self._at_name():
            raise self._unexpected()
        text = self.tokens[self.at].text
        self.at += 1
        if text[0] not in '`"':
            return text
        if re.search(r"\\[^\\`\"]", text.replace("\\\\", "")):
            raise Declined(Cause.SYNTAX, f"the escape in {text}")
        return re.sub(rf"\\(.)|{text[0]}({text[0]})", r"\1\2", text[1:-1])

    def dotted_name(self) -> list[str]:
        parts = [self.name()]
        while self.word() == "." and self._at_name(1):
            self.at += 1
            parts.append(self.name())
        return parts

    def skip_brackets(self) -> None:
        """Past the next token or, if that opens brackets, past their end."""
        depth = 0
        while word := self.word():
            depth += (word in ("(", "[")) - (word in (")", "]"))
            self.at += 1
            if depth <= 0:
                return
        raise self._unexpected()

    def type_name(self) -> str:
        first = self.at
        self.name()
        if self.word() == "(":
            self.skip_brackets()
        return self.text[slice(*self._span(first))]

    def query(self) -> Node:
        first, selects = self.at, list[Select]()
        self._descend()
        while True:
            if self.take("("):
                selects += self.query().selects
                self.expect(")")
            else:
                selects.append(self._select())
            if self.word() not in _SET_WORDS:
                break
            self.at += 1 + (self.word(1) in ("ALL", "DISTINCT"))
        self._depth -= 1
        span = self._span(first)
        return Node(Kind.SUBQUERY, self.text[slice(*span)], span=span, selects=tuple(selects))

    def settings(self) -> list[str]:
        names: list[str] = []
        while self.take("," if names else "SETTINGS"):
            names.append(self.name())
            self.expect("=")
            self.expression()
        return names

    def _select(self) -> Select:
        select = Select()
        more = self.take("WITH")
        while more:
            if (self.word(1), self.word(2)) == ("AS", "("):
                name = self.name()
                self.expect("AS (")
                select.tables[name] = self.query()
                self.expect(")")
            else:
                select.definitions.append(self._aliased())
            more = self.take(",") and self.word() != "SELECT"
        self.expect("SELECT")
        select.distinct = self.take("DISTINCT")
        while not select.items or (self.take(",") and self.word() != "FROM"):
            select.items.append(self._aliased(bare=True))
            select.item_ends.append(self._end)
        if self.take("FROM"):
            select.source = self._source()
            select.joined = self._joined()
        select.filters = [self._aliased() for word in ("PREWHERE", "WHERE") if self.take(word)]
        select.rows_end = self._end
        select.grouped = self.take("GROUP BY")
        if select.grouped and not self.take("ALL"):
            select.keys = self._keys()
        select.rest = self._late_clauses(select)
        select.settings = self.settings()
        return select

    def _source(self) -> Source:
        first = self.at
        node = self._primary()
        alias = self._alias(bare=True)
        span, modifier = self._span(first), "FINAL" * self.take("FINAL")
        if self.take("SAMPLE"):
            modifier = "SAMPLE"
            self.expression()
        return Source(node, alias, span, modifier)

    def _joined(self) -> list[Node]:
        nodes = []
        while self.word() == "," or self.word() in _JOIN_WORDS:
            while not self.take(",") and not self.take("JOIN"):
                self.expect(self.word() if self.word() in _JOIN_WORDS else "JOIN")
            nodes.append(self._source().node)
            if self.take("ON") or self.take("USING"):
                nodes.append(self.expression())
        return nodes

    def _keys(self) -> list[Node]:
        if self.take("GROUPING SETS ("):
            sets = self._listed(")")
            return [key for keys in sets for key in (keys.args if keys.calls("tuple") else [keys])]
        if self.take("ROLLUP (") or self.take("CUBE ("):
            return self._listed(")")
        keys = [self._aliased()]
        while self.take(","):
            keys.append(self._aliased())
        is_list = len(keys) == 1 and keys[0].calls("tuple") and not keys[0].alias
        return list(keys[0].args) if is_list else keys

    def _late_clauses(self, select: Select | None = None) -> list[Node]:
        nodes: list[Node] = []
        while True:
            first, ahead = self.at, "".join(f"{self.word(n)} " for n in range(3))
            if select is None and self.word() in ("ROWS", "RANGE", "GROUPS"):
                return nodes
            if closed := _CLOSED_PHRASES.match(ahead):
                self.expect(closed[1])
                if select and closed[1] == "WITH FILL":
                    select.fills = True
            elif self.take("WINDOW") or (self.word(2) + self.word(3) == "AS(" and self.take(",")):
                self.name()
                self.expect("AS")
                nodes += self._window()
            elif self.take("INTERPOLATE"):
                if self.word() == "(":
                    self.skip_brackets()  # It can name only columns of the result.
            elif opening := _OPENING_PHRASES.match(ahead):
                self.expect(opening[1])
                nodes.append(self._aliased())
            else:
                return nodes
            if select and (select.limit or ahead.startswith(("LIMIT ", "OFFSET ", "FETCH "))):
                select.limit = (select.limit or self._span(first))[0], self._end

    def _window(self) -> list[Node]:
        if self.word() != "(":
            self.name()
            return []
        opening = self.at
        self.at += 1 + (self.word(2) in ("ORDER", "ROWS", "RANGE"))
        nodes = self._late_clauses()
        self.at = opening
        self.skip_brackets()
        return nodes

    def _listed(self, closer: str) -> list[Node]:
        nodes: list[Node] = []
        while not self.take(closer):
            nodes.append(self._aliased())
            if self.word() != closer:
                self.expect(",")
        return nodes

    def _aliased(self, *, bare: bool = False) -> Node:
        node = self.query() if self.word() in ("SELECT", "WITH") else self.expression()
        return replace(node, alias=alias) if (alias := self._alias(bare=bare)) else node

    def _alias(self, *, bare: bool) -> str:
        is_bare = bare and self._at_name() and self.word() not in _NO_ALIAS
        return self.name() if self.take("AS") or is_bare else ""

    def expression(self, loosest: int = 0) -> Node:
        first, depth = self.at, self._depth
        self._descend()
        node, chain = self._prefixed(), ""
        while longer := self._continued(node, loosest):
            if longer.name == chain and chain in ("and", "or", "concat"):
                longer = replace(longer, args=(*node.args, *longer.args[1:]))
            else:
                self._descend()
            is_between = longer.args[0] is not node and longer.name != chain
            node, chain = replace(longer, span=self._span(first)), "" if is_between else longer.name
        self._depth = depth
        return node

    def _continued(self, left: Node, loosest: int) -> Node | None:
        """The next operator applied to `left`, if it binds tightly enough."""
        if self.take("["):
            return call("arrayElement", left, *self._listed("]"))
        if self.take("::"):
            is_number = left.kind is Kind.NUMBER and not left.bracketed
            return _cast(
                Node(Kind.STRING, f"'{left.name}'") if is_number else left, self.type_name()
            )
        if self.word() == "." and self.word(1).isdecimal():
            self.at += 1
            return call("tupleElement", left, self._primary())
        if not loosest and self.take("->"):
            return call("lambda", left, self.expression())
        if loosest <= 1 and self.take("?"):
            then = self.expression(_OR)
            self.expect(":")
            return call("if", left, then, self.expression(1))
        if loosest <= _AND and self.word() == "$CONDITIONALTEST" and self.word(2) == "AND":
            return call("and", left, self._primary())
        if loosest <= _IS and (self.take("IS NULL") or self.take("IS NOT NULL")):
            return call("isNull" if self.word(-2) == "IS" else "isNotNull", left)
        if loosest <= _BETWEEN and (self.take("BETWEEN") or self.take("NOT BETWEEN")):
            negated, low = self.word(-2) == "NOT", self.expression(_COMPARE)
            self.expect("AND")
            high = self.expression(_COMPARE)
            if negated:
                return call("or", call("less", left, low), call("greater", left, high))
            return call("and", call("greaterOrEquals", left, low), call("lessOrEquals", left, high))
        for spelling, (name, tightness) in OPERATORS.items():
            if tightness >= loosest and self.take(spelling):
                return call(name, left, self.expression(tightness + 1))
        return None

    def _prefixed(self) -> Node:
        first = self.at
        if self.take("NOT"):
            opens, operand = self.word() == "(", self.expression(_NOT)
            if opens and not operand.bracketed:
                raise Declined(Cause.SYNTAX, "versions differ on what `NOT (a) = b` negates")
            node = call("not", operand)
        elif self.take("-"):
            operand = self.expression(_NEGATE)
            is_number = operand.kind is Kind.NUMBER and not operand.bracketed
            if operand.calls("CAST") and re.fullmatch(_NUMBER, self.tokens[first + 1].text):
                raise Declined(Cause.SYNTAX, "a negative number before `::`")
            node = Node(Kind.NUMBER, f"-{operand.name}") if is_number else call("negate", operand)
        else:
            return self._primary()
        return replace(node, span=self._span(first))

    def _primary(self) -> Node:
        first = self.at
        if self.take("("):
            nodes = self._listed(")")
            if len(nodes) == 1 and self.word(-2) != ",":
                return replace(nodes[0], bracketed=True)
            node = call("tuple", *nodes)
        elif self.take("["):
            node = call("array", *self._listed("]"))
        elif self.take("*"):
            node = Node(Kind.STAR, "*")
        elif self._at_name():
            node = self._keyword_form() or self._named()
        else:
            node = self._value()
        return replace(node, span=self._span(first))

    def _value(self) -> Node:
        if not self.word():
            raise self._unexpected()
        token = self.tokens[self.at]
        text, in_dashboard = token.text, self._macros is not None
        if text in (self._macros or ()):
            self.at += 1
            if not self.take("("):
                return Node(Kind.MACRO, text, bare=True)
            joins = (Node(Kind.WORD, "AND"),) * self.take("AND")
            return Node(Kind.MACRO, text, tuple(self._listed(")")), joins)
        if token.kind is TokenKind.STRING and text[0] == "'":
            kind = Kind.VARIABLE if in_dashboard and re.search(VARIABLE, text) else Kind.STRING
        elif re.fullmatch(_NUMBER, text):
            kind = Kind.NUMBER
        elif (in_dashboard and re.fullmatch(VARIABLE, text)) or re.match(r"\{.+:", text):
            kind = Kind.VARIABLE
        else:
            raise self._unexpected()
        self.at += 1
        return Node(kind, text)

    def _keyword_form(self) -> Node | None:
        word, following = self.word(), self.word(1)
        if word in ("NULL", "TRUE", "FALSE", "NAN", "INF"):
            self.at += 1
            return Node(Kind.WORD, word if word == "NULL" else word.lower())
        if word in ("DATE", "TIMESTAMP") and following.startswith("'"):
            self.at += 1
            return call("toDate" if word == "DATE" else "toDateTime", self._primary())
        if word == "INTERVAL" and re.match(r"[\d'$({\[-]", following):
            return self._interval()
        if self.take("CASE"):
            return self._case()
        if self.take("CAST ("):
            value = self.expression()
            if self.take("AS"):
                node = _cast(value, self.type_name())
                self.expect(")")
                return node
            self.expect(",")
            return call("CAST", value, *self._listed(")"))
        if self.word(3) == "FROM" and self.take("EXTRACT ("):
            unit = self._unit()
            self.expect("FROM")
            return call({"Day": "toDayOfMonth"}.get(unit, f"to{unit}"), *self._listed(")"))
        return None

    def _interval(self) -> Node:
        self.expect("INTERVAL")
        count = self.expression(_ADD)
        if (parts := re.fullmatch(r"(-?\d+) +(\w+)", count.text or "")) and (
            unit := _UNIT.fullmatch(parts[2])
        ):
            return call(f"toInterval{unit[1].title()}", Node(Kind.NUMBER, parts[1]))
        return call(f"toInterval{self._unit()}", count)

    def _unit(self) -> str:
        if not (unit := _UNIT.fullmatch(self.word())):
            raise self._unexpected()
        self.at += 1
        return unit[1].title()

    def _case(self) -> Node:
        name = "multiIf" if self.word() == "WHEN" else "caseWithExpression"
        parts = [] if name == "multiIf" else [self.expression()]
        while self.take("WHEN"):
            parts.append(self.expression())
            self.expect("THEN")
            parts.append(self.expression())
        parts.append(self.expression() if self.take("ELSE") else Node(Kind.WORD, "NULL"))
        self.expect("END")
        return call(name, *parts)

    def _named(self) -> Node:
        *qualifier, name = self.dotted_name()
        if self.take(". *"):
            return Node(Kind.STAR, "*")
        if qualifier or not self.take("("):
            return Node(Kind.NAME, name, qualifier=tuple(qualifier))
        parameters, distinct, args = list[Node](), self.take("DISTINCT"), self._listed(")")
        if self.take("("):
            parameters, distinct, args = args, self.take("DISTINCT"), self._listed(")")
        if _TAKES_A_UNIT.fullmatch(name) and len(args) > 2 and args[0].kind is Kind.NAME:
            args[0] = replace(args[0], kind=Kind.WORD)
        if name.lower() == "position" and len(args) == 1 and args[0].calls("in"):
            args = list(reversed(args[0].args))
        if name.lower() in ("count", "countif"):
            args = [argument for argument in args if argument.kind is not Kind.STAR]
        name += "Distinct" * distinct
        if self.take("FILTER ( WHERE"):
            name, args = f"{name}If", args + self._listed(")")
        if self.take("OVER"):
            return Node(Kind.WINDOW, name, (*args, *self._window()), tuple(parameters))
        return Node(Kind.CALL, name, tuple(args), tuple(parameters))

    def _at_name(self, ahead: int = 0) -> bool:
        word = self.word(ahead)
        if len(word) > 2 and word[0] in '`"':
            return self.tokens[self.at + ahead].kind is TokenKind.QUOTED_NAME
        return bool(re.fullmatch(r"\w+", word)) and not re.fullmatch(_NUMBER, word)

    @property
    def _end(self) -> int:
        return self.tokens[self.at - 1].end

    def _span(self, first: int) -> tuple[int, int]:
        return self.tokens[first].start, self._end

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise Declined(Cause.SYNTAX, f"it nests over {_MAX_DEPTH} deep")

    def _unexpected(self) -> Declined:
        if self.at >= len(self.tokens):
            return Declined(Cause.SYNTAX, "it ends too soon")
        token = self.tokens[self.at]
        return Declined(Cause.SYNTAX, f"at `{token.text:.40}`, on its line {token.line}")


def _cast(value: Node, type_name: str) -> Node:
    return call("CAST", value, Node(Kind.STRING, string(type_name)))


def string(text: str) -> str:
    r"""
    >>> print(string("it's a \\"))
    'it\'s a \\'
    """
    return "'" + re.sub(r"[\\']", r"\\\g<0>", text).replace("\n", "\\n") + "'"

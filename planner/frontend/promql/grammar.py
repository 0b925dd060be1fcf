"""The whole grammar of PromQL and MetricsQL, without types. It only recognises a query."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from planner.frontend.promql.literals import number_of
from planner.frontend.promql.tokens import END, Token, tokens_of
from planner.frontend.refusal import QueryError
from planner.functions import BINARY_OPERATORS

_DECIMAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_METRICSQL_NUMBER = re.compile(
    rf"(?:{_DECIMAL}(?:ms|[smhdwyi]))+|{_DECIMAL}[kmgt]i?b?|0b[01]+|0o[0-7]+", re.IGNORECASE
)


@dataclass(slots=True)
class Outline:
    """What a query calls, and the causes for which it is not lowered, by language."""

    functions: list[str] = field(default_factory=list)
    promql_only: list[str] = field(default_factory=list)
    metricsql_only: list[str] = field(default_factory=list)


def outline(text: str) -> Outline | None:
    """None if the text is in neither language. It must be within the limit of nesting.

    >>> outline("abs(x default 0)").metricsql_only, outline("abs(x default)")
    (['operator default is not supported'], None)
    """
    reader = _Reader(tokens_of(text))
    try:
        reader.expression()
        reader.expect(END.text)
    except (_InvalidError, RecursionError):
        return None
    return reader.found


class _InvalidError(Exception):
    pass


class _Reader:
    def __init__(self, tokens: list[Token]) -> None:
        self._tokens, self._position = tokens, 0
        self._templates: set[str] = set()
        self.found = Outline()

    def _peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self._position + ahead, len(self._tokens) - 1)]

    def _next(self) -> Token:
        token = self._peek()
        self._position += 1
        return token

    def _take(self, *words: str) -> str:
        return self._next().word if self._peek().word in words else ""

    def expect(self, word: str) -> None:
        if self._next().word != word:
            raise _InvalidError

    def _extension(self, what: str) -> None:
        self.found.metricsql_only.append(f"{what} is not supported")

    def _items(self, item: Callable[[], object], closer: str, *separators: str) -> int:
        """The rest of a list that has been opened. It gives the count."""
        count = 0
        while not self._take(closer):
            item()
            count += 1
            if not self._take(",", *separators):
                self.expect(closer)
                break
        return count

    def expression(self) -> None:
        self._operand()
        while self._operator():
            self._modifiers()
            self._operand()

    def _operator(self) -> bool:
        if word := self._take("default", "if", "ifnot"):
            self._extension(f"operator {word}")
        elif word := self._take("</", ">/"):
            self.found.promql_only.append(f"the operator {word} of histograms is not supported")
        return bool(word or self._take(*BINARY_OPERATORS))

    def _modifiers(self) -> None:
        self._take("bool")
        if self._clause("on", "ignoring") and self._take("group_left", "group_right"):
            if self._take("("):
                self._items(self._included_label, ")")
            if self._peek(1).kind == "string" and self._take("prefix"):
                self._extension("modifier prefix")
                self._next()
        while self._peek(1).text == "(" and self._take("fill", "fill_left", "fill_right"):
            self._primary()

    def _included_label(self) -> None:
        if self._take("*"):
            self._extension("* for every label")
        else:
            self._label()

    def _clause(self, *keywords: str) -> bool:
        if self._peek(1).text != "(" or not self._take(*keywords):
            return False
        self.expect("(")
        self._items(self._label, ")")
        return True

    def _operand(self) -> None:
        self._term()
        while True:
            if self._take("["):
                self._window()
            elif self._take("offset"):
                self._duration(self._term)
            elif self._take("@"):
                self._time()
            elif word := self._take("anchored", "smoothed"):
                self.found.promql_only.append(f"the modifier {word} is not supported")
            elif self._take("keep_metric_names"):
                self._extension("modifier keep_metric_names")
            else:
                return

    def _window(self) -> None:
        if self._peek().text not in (":", "]"):
            self._duration(self.expression)
        elif self._peek().text == ":":
            self._extension("subquery with no range")
        if self._take(":") and self._peek().text != "]":
            self._duration(self.expression)
        self.expect("]")

    def _duration(self, read: Callable[[], None]) -> None:
        """Its functions are keywords, which the lowering has judged."""
        count = len(self.found.functions)
        read()
        del self.found.functions[count:]

    def _time(self) -> None:
        if self._peek().kind not in ("number", "operator") and self._peek().word not in (
            "start",
            "end",
        ):
            self._extension("expression after @")
        self._term()

    def _term(self) -> None:
        while self._take("+", "-"):
            pass
        self._primary()

    def _primary(self) -> None:
        token = self._peek()
        if token.kind == "number":
            self._number(self._next().text)
        elif token.kind == "string":
            self._next()
        elif self._take("("):
            if self._items(self.expression, ")") != 1:
                self._extension("list of queries in parentheses")
        elif self._take("{"):
            self._items(self._matcher, "}", "or")
        elif token.word == "with" and self._peek(1).text == "(":
            self._with()
        else:
            self._named(self._name())

    def _number(self, text: str) -> None:
        try:
            number_of(text.replace("_", ""))
        except QueryError:
            if not _METRICSQL_NUMBER.fullmatch(text):
                raise _InvalidError from None
            self._extension(f"literal {text[:40]}")

    def _named(self, name: str) -> None:
        grouped = self._clause("by", "without")
        if self._take("("):
            if name not in self._templates:
                self.found.functions.append(name)
            self._items(self.expression, ")")
            if self._peek(-2).text == ",":
                self._extension("comma after the last argument")
            if not grouped:
                self._clause("by", "without")
            if self._peek(1).kind == "number" and self._take("limit"):
                self._extension("modifier limit")
                self._next()
        elif grouped:
            raise _InvalidError
        elif self._take("{"):
            self._items(self._matcher, "}", "or")

    def _with(self) -> None:
        self.found.metricsql_only.append("WITH templates are not supported: write them out")
        self._position += 2
        self._items(self._template, ")")
        self.expression()

    def _template(self) -> None:
        self._templates.add(self._name())
        if self._take("("):
            self._items(self._name, ")")
        self.expect("=")
        self.expression()

    def _matcher(self) -> None:
        quoted = self._peek().kind == "string"
        self._label()
        if self._take("=", "!=", "=~", "!~"):
            self._string()
            while self._take("+"):
                self._extension("+ between strings")
                self._string()
        elif not (quoted or self._templates):
            raise _InvalidError

    def _string(self) -> None:
        token = self._next()
        if token.kind != "string" and not (self._templates and token.kind == "word"):
            raise _InvalidError

    def _label(self) -> None:
        # A label may be named as a keyword is.
        if self._peek().kind == "string" or self._peek().word in (
            "and",
            "or",
            "unless",
            "inf",
            "nan",
        ):
            self._next()
        else:
            self._name()

    def _name(self) -> str:
        """MetricsQL's may have dots, escapes and any letters, so one can be several tokens."""
        first = self._peek()
        if not (first.kind == "word" or first.text in (":", "\\") or first.text.isalpha()):
            raise _InvalidError
        name = self._next().text
        while not (token := self._peek()).spaced and (
            name.endswith("\\") or re.fullmatch(r"[\w.:\\]+", token.text)
        ):
            name += self._next().text
        if not re.fullmatch(r"[\w:]+", name, re.ASCII):
            self._extension(f"unquoted name {name[:40]}")
        return name

"""The statements of a `.sql` file, and which of them ask or define something.

Nothing here parses SQL. Statements are told apart by their tokens, so that one which cannot be
parsed costs only itself, and a query keeps the text that its author wrote.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.tokens import Token, TokenKind, closing, statements, unquoted

_NOT_QUERIES = frozenset(
    """
    abort alter analyze attach backup begin call check checkpoint close cluster comment commit
    copy deallocate declare delete desc describe detach discard do drop end exchange execute
    exists explain export fetch force grant import install kill listen load lock merge notify
    optimize pragma prepare refresh reindex release rename reset restore revoke rollback
    savepoint set show start summarize system truncate undrop unlisten update use vacuum
    """.split()  # noqa: SIM905
)
"""Any other first word starts a query, so that a misspelt SELECT is reported."""
_CREATE_OPTIONS = frozenset(
    ["or", "replace", "temp", "temporary", "unlogged", "global", "local", "foreign", "materialized"]
)
_AFTER_QUERY = re.compile(
    r"on conflict |returning |with (no )?data $|with (local |cascaded )?check option $"
)
_LABEL = re.compile(r"name:\s*([\w.-]+)|([^\W\d][\w.-]*\d):")


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    line: int
    name: str
    """What a comment calls it, or the table that it fills. It may be empty."""
    title: str
    span: tuple[int, int] | None = field(default=None, repr=False, compare=False)
    """Where it stands in the file, unless it is part of another statement."""


@dataclass(frozen=True, slots=True)
class NewTable:
    name: str
    line: int
    columns: str
    """The list of its columns, with the parentheses."""
    like: str = ""
    """The table whose columns it takes instead."""
    statement: str = field(default="", repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class NewView:
    name: str
    line: int
    text: str


@dataclass(frozen=True, slots=True)
class NewEnum:
    name: str
    line: int
    labels: str
    """With the parentheses."""


@dataclass(frozen=True, slots=True)
class Other:
    line: int
    alters_columns: bool = False


Statement: TypeAlias = Question | NewTable | NewView | NewEnum | Other


def read_script(text: str, dialect: Dialect) -> Iterator[Statement]:
    r"""
    >>> script = "DROP TABLE t;\n-- name: total\nINSERT INTO u SELECT sum(x) FROM t;"
    >>> print(*read_script(script, Dialect.DUCKDB), sep="\n")
    Other(line=1, alters_columns=False)
    Question(text='SELECT sum(x) FROM t', line=3, name='total', title='')
    """
    for comments, tokens in statements(text, dialect):
        yield from _Reader(text, comments, tokens).read()


class _Reader:
    def __init__(self, text: str, comments: Sequence[str], tokens: Sequence[Token]) -> None:
        self._text, self._comments, self._tokens = text, comments, tokens
        self._line = tokens[0].line

    def read(self) -> Iterator[Statement]:
        start = 0
        if self._word(0) == "with":
            verbs = ("select", "insert", "update", "delete", "merge")
            start = next((at for at in self._outermost(0) if self._word(at) in verbs), 0)
        verb = self._word(start)
        if verb == "create":
            yield from self._create()
        elif verb == "insert":
            yield self._insert(start)
        elif verb in _NOT_QUERIES or self._tokens[0].kind is TokenKind.COMMAND:
            words = " ".join(map(self._word, self._outermost(0))) if verb == "alter" else ""
            yield Other(self._line, bool(re.search("(add|drop|rename|modify) column", words)))
        else:
            question = self._question(self._between(0, len(self._tokens)), "")
            yield replace(question, span=(self._tokens[0].start, self._tokens[-1].end))

    def _insert(self, start: int) -> Statement:
        into = next((at for at in self._outermost(start) if self._word(at) == "into"), start)
        name, after = self._name(into + 1 + (self._word(into + 1) == "table"))
        for at in self._outermost(after):
            if self._word(at) in ("values", "format", "infile") or self._word(at + 1) == "infile":
                break
            if self._starts_query(at):
                return self._question(f"{self._between(0, start)} {self._query(at)}".strip(), name)
        return Other(self._line)

    def _create(self) -> Iterator[Statement]:
        at = 1
        while self._word(at) in _CREATE_OPTIONS:
            at += 1
        kind, stored = self._word(at), self._word(at - 1) == "materialized"
        if kind == "type" and (enum := self._enum(at + 1)):
            yield enum
            return
        if kind not in ("table", "view"):
            yield Other(self._line)
            return
        name, at = self._name(at + (4 if self._word(at + 1) == "if" else 1))
        if self._word(at) == "on":  # ON CLUSTER name
            at += 3
        listed = range(at, closing(self._tokens, at) + 1) if self._word(at) == "(" else range(0)
        columns = self._between(listed.start, listed.stop)
        # A list with types has two words in a row.
        typed = any(not {self._word(i), self._word(i + 1)} & set("(,)") for i in listed[:-1])
        body = next((i + 1 for i in self._outermost(at) if self._word(i) == "as"), None)
        query = self._query(body) if body and self._starts_query(body) else ""

        if kind == "view" and not stored:
            text = query or self._between(body or 0, len(self._tokens))
            renamed = f"SELECT * FROM ({text}) AS renamed {columns}"
            yield NewView(name, self._line, renamed if columns and not typed else text)
            return
        table = NewTable(name, self._line, "", statement=self._between(0, len(self._tokens)))
        if self._word(at + 1) == "like":
            yield replace(table, like=self._name(at + 2)[0])
        elif typed:
            yield replace(table, columns=columns)
        elif body and not query:
            yield replace(table, like=self._name(body)[0])
        elif not query:
            yield Other(self._line)
        if query:
            yield self._question(query, name)

    def _enum(self, at: int) -> NewEnum | None:
        name, at = self._name(at)
        if (self._word(at), self._word(at + 1)) != ("as", "enum"):
            return None
        return NewEnum(name, self._line, self._between(at + 2, len(self._tokens)))

    def _question(self, text: str, target: str) -> Question:
        lines = [
            line.strip(" \t-#/*") for comment in self._comments for line in comment.splitlines()
        ]
        labels = [found for line in lines if (found := _LABEL.match(line))]
        name = (labels[-1][1] or labels[-1][2]) if labels else target
        title = next((line for line in lines if line and not line.startswith("name:")), "")
        return Question(text, self._line, name, title)

    def _word(self, at: int) -> str:
        return self._tokens[at].text.lower() if 0 <= at < len(self._tokens) else ""

    def _outermost(self, at: int) -> Iterator[int]:
        """The tokens from `at` on that no parenthesis encloses."""
        while at < len(self._tokens):
            yield at
            at = closing(self._tokens, at) + 1 if self._word(at) == "(" else at + 1

    def _starts_query(self, at: int) -> bool:
        while self._word(at) == "(":
            at += 1
        return self._word(at) in ("select", "with", "from", "values")

    def _query(self, start: int) -> str:
        for at in self._outermost(start):
            if _AFTER_QUERY.match(
                "".join(f"{w} " for w in map(self._word, range(at, at + 5)) if w)
            ):
                return self._between(start, at)
        return self._between(start, len(self._tokens))

    def _between(self, start: int, stop: int) -> str:
        tokens = self._tokens[start:stop]
        return self._text[tokens[0].start : tokens[-1].end] if tokens else ""

    def _name(self, at: int) -> tuple[str, int]:
        """A dotted name in lower case, and the position after it."""
        parts = [self._word(at)]
        while self._word(at + 1) == ".":
            at += 2
            parts.append(self._word(at))
        return ".".join(map(unquoted, parts)), at + 1

"""A workload's query as a real engine can be asked it, with the tables and views that it reads."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.parsing import declared_name
from planner.frontend.sql.tokens import Token, TokenKind, tokens, unquoted

_ESTIMATES = re.compile(
    r"approx_\w+|reservoir_quantile|topK\w*|uniq(?!Exact)\w*|(quantiles?|median)(?!Exact)\w*"
)
"""The functions that are read as the exact statistic. Only the first two are DuckDB's."""
_AFTER_FROM = ("select", "on", "using", "where", "prewhere", "group", "having", "order", "qualify")


class UnaskableError(Exception):
    """Why the engine's answer would not be to the same question."""


@dataclass(slots=True)
class Question:
    dialect: Dialect
    sql: str = ""
    tables: dict[str, str] = field(default_factory=dict)
    """By its name in the workload, the name that the text gives it."""
    views: dict[str, str] = field(default_factory=dict)
    """By the name that the text gives it. Each comes after those that it reads."""
    words: set[str] = field(default_factory=set)
    """Every name and keyword of the query and its views, as the engine folds them."""

    @property
    def estimates(self) -> list[str]:
        """The functions in it that the engine only approximates."""
        found = sorted(filter(_ESTIMATES.fullmatch, self.words))
        is_clickhouse = self.dialect is Dialect.CLICKHOUSE
        return [name for name in found if is_clickhouse or name.startswith(("approx", "reservoir"))]

    def column(self, name: str) -> str:
        """How the text spells a column whose declaration does not say."""
        return min((word for word in self.words if word.lower() == name), default=name)


def question_of(
    sql: str, dialect: Dialect, tables: Collection[str], views: Mapping[str, str]
) -> Question:
    question = Question(dialect)

    def without_schemas(text: str) -> str:
        """All are made in one schema."""
        pieces, copied = [], 0
        for path in _paths(text, dialect):
            parts = [_folded(token, dialect) for token in path]
            question.words.update(parts)
            whole = ".".join(parts).lower()
            if (name := declared_name(whole, views)) in views:
                if parts[-1] not in question.views:
                    question.views[parts[-1]] = ""
                    written = without_schemas(views[name])
                    del question.views[parts[-1]]
                    question.views[parts[-1]] = written
            elif (name := declared_name(whole, tables)) not in tables:
                continue
            elif question.tables.setdefault(name, parts[-1]) != parts[-1]:
                raise UnaskableError(f"it spells {name} in two ways")
            pieces.append(text[copied : path[0].start])
            copied = path[-1].start
        return "".join([*pieces, text[copied:]])

    question.sql = without_schemas(sql)
    if len({*question.tables.values()}) < len(question.tables):
        raise UnaskableError("two of its tables differ only in their schemas")
    return question


def code_of(sql: str, dialect: Dialect) -> list[Token]:
    skipped = (TokenKind.SPACE, TokenKind.COMMENT)
    return [token for token in tokens(sql, dialect) if token.kind not in skipped]


def _paths(sql: str, dialect: Dialect) -> Iterator[list[Token]]:
    """Each name, with those before it that dots join to it. Only in a FROM are they joined."""
    path: list[Token] = []
    previous, in_from = "", False
    for token in code_of(sql, dialect):
        if token.kind is TokenKind.QUOTED_NAME or token.text.isidentifier():
            if path and not (previous == "." and in_from):
                yield path
                path = []
            if not path:
                in_from = previous in ("from", "join") or (
                    in_from and token.text.lower() not in _AFTER_FROM
                )
            path.append(token)
        previous = token.text.lower()
    yield from [path] if path else []


def _folded(name: Token, dialect: Dialect) -> str:
    is_kept = dialect is Dialect.CLICKHOUSE or name.kind is TokenKind.QUOTED_NAME
    return unquoted(name.text) if is_kept else name.text.lower()

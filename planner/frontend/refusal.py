"""Why a query cannot be lowered."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

from planner.errors import InputError


class Refusal(StrEnum):
    """The reason code of a skipped query."""

    SYNTAX = "syntax_error"
    UNKNOWN_FUNCTION = "unknown_function"
    LIMIT = "over_limit"
    RESULT_TYPE = "wrong_result_type"
    VARIABLE = "unresolved_variable"
    SETTING = "invalid_setting"
    UNSUPPORTED = "unsupported"
    UNKNOWN_NAME = "unknown_name"
    WRONG_TYPE = "wrong_type"


class QueryError(InputError):
    """One query is unusable. The others in its file may be fine."""

    def __init__(self, code: Refusal, cause: str) -> None:
        super().__init__(cause)
        self.code = code
        self.args = (code, cause)


_QUOTED_LENGTH = 200


@contextmanager
def quoting(text: str) -> Iterator[None]:
    """Add the query, on one line, to any refusal of it."""
    try:
        yield
    except QueryError as error:
        line = " ".join(text.split())
        shown = line if len(line) <= _QUOTED_LENGTH else f"{line[:_QUOTED_LENGTH]}…"
        raise QueryError(error.code, f"{error.cause}, in: {shown}") from None

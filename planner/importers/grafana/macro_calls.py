"""Finds the calls of macros in SQL, outside of strings and comments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from planner.frontend import QueryError, Refusal
from planner.frontend.promql.prescan import check_length
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.tokens import TokenKind, tokens


@dataclass(frozen=True, slots=True)
class MacroCall:
    name: str
    """With its `$` or `$__`."""
    written: Sequence[str] = ()
    """What stands between its commas."""
    before_comma: bool = False

    @property
    def arguments(self) -> list[str]:
        return [text.strip() for text in self.written if text.strip()]

    def needs(self, count: int) -> QueryError:
        return QueryError(Refusal.SYNTAX, f"{self.name} needs {count} argument{'s' * (count > 1)}")


@dataclass(slots=True)
class _Open:
    """A macro whose closing parenthesis is still to come."""

    name: str
    arguments: list[list[str]] = field(default_factory=lambda: [[]])
    depth: int = 0


def expand(query: str, dialect: Dialect, expansion: Callable[[MacroCall], str | None]) -> str:
    """Replace macros, the innermost first. One whose expansion is None stays as it is."""
    found = list(tokens(query, dialect, r"\$\w++\(?|\w++|\\,|."))
    stack = [_Open("")]
    growth = 0
    for token, following in zip(found, [*found[1:], None], strict=False):
        text, top = token.text, stack[-1]
        before_comma = following is not None and following.text == ","
        is_macro = token.kind is TokenKind.PLAIN and text.startswith("$")
        if token.kind is TokenKind.COMMENT and top.name:
            text = " "
        elif is_macro and text.endswith("("):
            stack.append(_Open(text[:-1]))
            continue
        elif is_macro:
            text = expansion(MacroCall(text, (), before_comma)) or text
        elif top.name and not top.depth and text == ",":
            top.arguments.append([])
            continue
        elif top.name and not top.depth and text == ")":
            written = ["".join(pieces) for pieces in stack.pop().arguments]
            expanded = expansion(MacroCall(top.name, written, before_comma))
            text = expanded or f"{top.name}({','.join(written)})"
            check_length(growth := growth + len(text))
        else:
            top.depth += (text in ("(", "[")) - (text in (")", "]"))
        stack[-1].arguments[-1].append(text)
    if len(stack) > 1:
        raise QueryError(Refusal.SYNTAX, f"the ( of {stack[-1].name} is never closed")
    return "".join(stack[0].arguments[0])

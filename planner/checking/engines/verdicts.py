"""Whether an answer is one that the engine could have given. SQL often allows several."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from planner.checking.engines.comparing import Rows, difference, same_value, unmatched
from planner.checking.engines.engine import Result, plain_cell
from planner.checking.engines.question import Question, code_of
from planner.frontend.sql.dialects import Dialect
from planner.frontend.sql.tokens import Token, unquoted

_FLOAT32 = ("Float32", "float4", "FLOAT")
_REORDERED = "its rows are in another order"
_CUTS = ("limit", "offset", "fetch")
_BREAK_TIES = frozenset(
    {*_CUTS, "row_number", "ntile", "lag", "lead", "laginframe", "leadinframe", "rows"}
    | {"first_value", "last_value", "nth_value"}
)
"""With these, a tie between groups is broken by the engine's hash table, whatever the rows'
order."""
_MOMENTS = re.compile(r"(?i)var(_|iance|pop|samp)|std|covar|corr$|regr_|sem$|skewness|kurtosis")
_FEW_DIGITS = 1e-5
_EXACT_ON_FEW_ROWS = re.compile(r"(?!.*(TDigest|HLL12))(uniq|quantile|median)\w*")
"""ClickHouse keeps some thousands of values before these begin to estimate."""


@dataclass(frozen=True, slots=True)
class Mismatch:
    account: str
    excuse: str = ""
    """Why both answers may be right. With none, ours is wrong."""


def mismatch(
    found: Rows, question: Question, ask: Callable[..., Result], *, strict: bool = False
) -> Mismatch | None:
    """`ask` takes a text, and perhaps the number of another order of the same rows."""
    expected, outer = ask(question.sql), _outermost(question)
    keys, all_shown = _sort_keys(outer, expected.columns)
    words = [token.text.lower() for token in code_of(question.sql, question.dialect)]
    # Rows tie by the order of their table, which can be changed. Groups tie by a hash.
    ties_show = strict and not {"group", "distinct", "union", "join"} & set(words)
    if ties_show and not all_shown:
        keys = list(range(len(expected.columns)))
    elif not ties_show:
        keys = _until_rounded(keys, expected.rows)

    def against(result: Result, rows: Rows) -> str | None:
        theirs, ours = _narrowed(result.rows, result.types), _narrowed(rows, result.types)
        if problem := difference(theirs, ours, ordered=False):
            return problem
        orders = ([[row[key] for key in keys] for row in side] for side in (theirs, ours))
        return None if same_value(next(orders), next(orders)) else _REORDERED

    if not (account := against(expected, found)):
        is_typed = question.dialect is Dialect.DUCKDB
        return Mismatch(problem) if is_typed and (problem := _types(expected.rows, found)) else None
    for name in question.estimates:
        if not (strict and _EXACT_ON_FEW_ROWS.fullmatch(name)):
            return Mismatch(account, f"it only estimates {name}")
    if _loses_digits(question, expected) and len(expected.rows) == len(found):
        sides = (_narrowed(rows, expected.types) for rows in (expected.rows, found))
        if not unmatched(next(sides), next(sides), _FEW_DIGITS)[0] and account != _REORDERED:
            return Mismatch(account, "only in digits that its additions lose")
    cuts = [token for token in outer if token.text.lower() in _CUTS]
    if len(expected.rows) == len(found):
        breaks = _CUTS if strict else _BREAK_TIES
        if not ties_show and sum(word in breaks for word in words) > len(cuts):
            return Mismatch(account, "a tie may decide")
        if cuts and _is_other_cut(found, expected, keys, ask(question.sql[: cuts[0].start])):
            return Mismatch(account, "a tie may decide")
    # An unstable sort breaks one tie the same way in half of all orders.
    for order in range(1, 13 if strict else 3):
        if against(expected, ask(question.sql, order).rows):
            return Mismatch(account, "its own answer depends on the order of the rows")
    return Mismatch(account)


def _until_rounded(keys: list[int], rows: Rows) -> list[int]:
    """Two aggregates may tie in one engine and differ by rounding in the other, so a later key
    need not decide between them."""
    rounded = (n for n, key in enumerate(keys) if any(_is_rounded(row[key]) for row in rows))
    return keys[: next(rounded, len(keys)) + 1]


def _is_rounded(cell: object) -> bool:
    return isinstance(cell, float | Decimal) and not (float(cell) * 1024).is_integer()


def _loses_digits(question: Question, expected: Result) -> bool:
    """PostgreSQL adds reals in single precision, and a variance subtracts close numbers."""
    in_reals = "sum" in question.words and "float4" in expected.types
    return in_reals or any(map(_MOMENTS.match, question.words))


def _types(expected: Rows, found: Rows) -> str | None:
    """Equal numbers are printed otherwise as integers, decimals and floats."""
    columns = zip(zip(*expected, strict=True), zip(*found, strict=True), strict=True)
    for place, sides in enumerate(columns, 1):
        theirs, ours = (
            sorted({type(plain_cell(cell)).__name__ for cell in cells}) for cells in sides
        )
        if theirs != ours:
            return f"column {place} has values of {ours}, and should have {theirs}"
    return None


def _is_other_cut(found: Rows, expected: Result, keys: Sequence[int], whole: Result) -> bool:
    """Whether the rows are among those before the LIMIT, and rank as the engine's choice does."""
    theirs, ours = (_narrowed(rows, whole.types) for rows in (expected.rows, found))
    ranks = ([[row[key] for key in keys] for row in side] for side in (theirs, ours))
    return (
        same_value(next(ranks), next(ranks))
        and not unmatched(ours, _narrowed(whole.rows, whole.types))[0]
    )


def _narrowed(rows: Rows, types: Sequence[str]) -> Rows:
    """Engines print a 32-bit float in its own few digits, or in all those of a double."""
    single = [any(name in kind for name in _FLOAT32) for kind in types]

    def cell(value: Any, place: int) -> Any:
        narrow = isinstance(value, float) and single[place:][:1] == [True]
        return float(np.float32(value)) if narrow else plain_cell(value)

    return [[cell(value, place) for place, value in enumerate(row)] for row in rows]


def _outermost(question: Question) -> list[Token]:
    found, depth = [], 0
    for token in code_of(question.sql, question.dialect):
        depth -= token.text in (")", "]")
        found += [] if depth else [token]
        depth += token.text in ("(", "[")
    return found


def _sort_keys(outer: Sequence[Token], columns: Sequence[str]) -> tuple[list[int], bool]:
    """The places in the answer of ORDER BY's keys, for as long as they are its columns, and
    whether they all are."""
    text = " ".join(unquoted(token.text).lower() for token in outer)
    names, keys = [name.lower() for name in columns], list[int]()
    for term in filter(None, text.partition(" order by ")[2].split(" , ")):
        key, *rest = term.split() or [""]
        if rest[:1] not in ([], *([word] for word in ("asc", "desc", "nulls", ";", *_CUTS))):
            return keys, False
        if key.isdecimal() and 0 < int(key) <= len(names):
            keys.append(int(key) - 1)
        elif key in names:
            keys.append(names.index(key))
        else:
            return keys, False
        if set(rest) & set(_CUTS):
            break
    return keys, True

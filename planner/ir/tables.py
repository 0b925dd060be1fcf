"""A table as a stream of samples.

Each row is a sample, at the time in its time column. Its labels are expressions over the row, in
DuckDB's SQL: a column, a time bucket, a condition or any other. A label's value is the
expression's, cast to text, and the label is absent where that is NULL.
"""

import re

from planner.ir.selection import Matcher, MatchOp

_KEYWORDS = frozenset(
    """
    all analyse analyze and anti any array as asc asof asymmetric at authorization binary both
    by case cast check collate collation column columns concurrently constraint create cross
    current_date current_time current_timestamp current_user default deferrable desc describe
    distinct do else end except false fetch for foreign freeze from full generated glob group
    having ilike in initially inner intersect into is isnull join lambda lateral leading left
    like limit localtime localtimestamp map natural not notnull null offset on only or order
    outer overlaps pivot pivot_longer pivot_wider placing positional primary qualify references
    returning right select semi show similar some struct summarize symmetric table tablesample
    then to trailing true try_cast tuple union unique unpack unpivot user using variadic verbose
    when where window with
    """.split()  # noqa: SIM905
)
"""The words that DuckDB does not read as a column's name."""
_BUCKET = re.compile(r"time_bucket\(to_milliseconds\(([1-9]\d*)\)")
_CONDITION, _NULL_TEST = ") IS TRUE", " IS NULL) IS TRUE"


def column_label(name: str) -> str:
    """A name as SQL.

    >>> print(column_label("city"), column_label("order"), column_label('a"b'))
    city "order" "a""b"
    """
    if re.fullmatch("(?!__)[a-z_][a-z0-9_]*", name) and name not in _KEYWORDS:
        return name
    return '"' + name.replace('"', '""') + '"'


def label_value(text: str) -> str:
    """The empty value means an absent label, so the empty text needs another form.

    >>> label_value("Oslo"), label_value(""), label_value("'")
    ('Oslo', "'", "''")
    """
    return f"'{text}" if text[:1] in ("", "'") else text


def cell_text(value: str) -> str | None:
    """The inverse of `label_value`."""
    return value.removeprefix("'") if value else None


def holds(condition: str, *, wanted: bool = True) -> Matcher:
    """The rows where a condition is true or, unless `wanted`, false or NULL."""
    return Matcher(f"({condition}{_CONDITION}", MatchOp.EQUAL, "true" if wanted else "false")


def is_condition(label: str) -> bool:
    return label.endswith(_CONDITION)


def is_null_test(label: str) -> bool:
    return label.endswith(_NULL_TEST)


def bucket_width(label: str) -> int | None:
    """The width of the time bucket that a label is, or is made from.

    >>> bucket_width("time_bucket(to_milliseconds(60000), ts, epoch_ms(0))"), bucket_width("city")
    (60000, None)
    """
    return int(found[1]) if (found := _BUCKET.search(label)) else None

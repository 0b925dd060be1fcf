"""A generated text, with the same meaning in another dialect. It owes nothing to sqlglot."""

import re

from planner.frontend.sql.dialects import Dialect

_FORMS = {
    Dialect.DUCKDB: (),
    Dialect.POSTGRES: (
        (r"median\((\w+)\)", r"quantile_cont(\1, 0.5)"),
        (r"quantile_(\w+)\((\w+), ([\d.]+)\)", r"percentile_\1(\3) WITHIN GROUP (ORDER BY \2)"),
        (r"time_bucket\(INTERVAL '60 seconds', ts\)", "date_trunc('minute', ts)"),
        (r"time_bucket\((.+?), ts\)", r"date_bin(\1, ts, TIMESTAMP '2000-01-01')"),
        (r"var_samp", "variance"),
        (r"log2\(p\)", "log(2, p)"),
        (r"DOUBLE", "DOUBLE PRECISION"),
        (r"DESC", "DESC NULLS LAST"),
    ),
    Dialect.CLICKHOUSE: (
        (r"quantile_cont\((\w+), ([\d.]+)\)", r"quantile(\2)(\1)"),
        (r"count\(DISTINCT (\w+)\)", r"uniqExact(\1)"),
        (r"count\(\*\) FILTER \(WHERE (.+?)\)", r"countIf(\1)"),
        (r"(sum|avg)\((\w+)\) FILTER \(WHERE (.+?)\)", r"\1If(\2, \3)"),
        (r"count\(\*\)", "count()"),
        (r"(var|stddev)_pop", r"\1Pop"),
        (r"(var|stddev)_samp", r"\1Samp"),
        (r"time_bucket\(INTERVAL '60 seconds', ts\)", "toStartOfMinute(ts)"),
        (
            r"time_bucket\(INTERVAL '(\d+) seconds', ts\)",
            r"toStartOfInterval(ts, INTERVAL \1 SECOND)",
        ),
        (r"INTERVAL '(\d+) seconds'", r"\1"),
    ),
}
_LACKS = {Dialect.POSTGRES: "entropy(", Dialect.CLICKHOUSE: "quantile_disc("}


def in_dialect(text: str, dialect: Dialect) -> str | None:
    """None where the dialect has no function for one of the text's statistics."""
    if dialect in _LACKS and _LACKS[dialect] in text:
        return None
    for pattern, form in _FORMS[dialect]:
        text = re.sub(pattern, form, text)
    return text

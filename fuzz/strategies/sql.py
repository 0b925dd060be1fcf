"""SQL texts that overlap, in DuckDB's dialect, and the tables that they read."""

from dataclasses import dataclass, replace

from hypothesis import strategies as st

from fuzz.case import EVENTS, Document
from fuzz.strategies.themes import one_in, variations

OWNERS = "fuzz_owners"

_FILTERS = (
    "",
    "",
    "",
    "job = 'a'",
    "job = 'b'",
    "job <> 'a'",
    "job IN ('a', 'b')",
    "zone = 'a'",
    "job = 'a' AND zone = 'b'",
    "code = 1",
    "job NOT IN ('a', '')",
    "zone = ''",
    "job IS NULL",
    "latency IS NOT NULL",
    "latency > 1",
    "NOT (zone = 'a' OR code > 1)",
    "(job = 'a' OR latency IS NULL)",
)
_SECONDS = (*(300, 60, 90, 120) * 3, 600, 900, 3600, 21_600, 86_400)
"""A long window is offered many widths, and is planned ten times as slowly."""
_WINDOWS = (
    *["ts > {old}"] * 8,
    *["ts >= {old} AND ts < now()"] * 3,
    *["ts BETWEEN {old} AND now()"] * 2,
    "ts >= {old}",
    "ts > {old} AND ts < now()",
    "ts > {old} - INTERVAL '60 seconds' AND ts <= now() - INTERVAL '60 seconds'",
    "ts > {old} AND ts <= now()",
)
_RARER_WINDOWS = (
    "ts >= '2024-10-03 23:00:00' AND ts < '2024-10-03 23:30:00'",
    "ts BETWEEN '2024-10-03 23:15:00' AND '2024-10-04 00:00:00'",
    "ts > '2024-10-03 23:58:00'",
    "ts > {old} AND ts < '2024-10-04 00:01:00'",
    "ts < {old}",
    "",
)
"""A fixed end is never later than the first evaluation, unless a moving one stands beside it."""
_MINUTE, _FIVE_MINUTES = (f"time_bucket(INTERVAL '{n} seconds', ts)" for n in (60, 300))
_KEYS = (
    ("job",),
    ("job", "zone"),
    (),
    ("zone",),
    ("job",),
    ("code", "job", "zone"),
    ("client",),
    ("job", "zone"),
    (_MINUTE,),
    (_FIVE_MINUTES, "job"),
    ("upper(job)", "code"),
)

# In a template, {v} stands for a column of numbers. One with `c` reads each client's count.
_STATISTICS = (
    "sum({v})",
    "count(*)",
    "quantile_cont({v}, 0.9)",
    "max({v})",
    "avg({v})",
    "count(DISTINCT client)",
    "sum({v})",
    "median({v})",
    "count({v})",
    "min({v})",
    "var_pop({v})",
)
_OF_COUNTS = ("sqrt(sum(c * c))", "ln(sum(c)) - sum(c * ln(c)) / sum(c)", "-sum(p * log2(p))")
_RARER_STATISTICS = (
    "var_samp({v})",
    "stddev_pop({v})",
    "stddev_samp({v})",
    "quantile_disc({v}, 0.5)",
    "quantile_cont({v}, 0.99) / 8",
    "count(DISTINCT {v})",
    "count(job)",
    "entropy(client)",
    "sum({v} * 2 + code)",
    "count(*) FILTER (WHERE job = 'a')",
    "sum({v}) FILTER (WHERE code <> 1)",
    "avg({v}) FILTER (WHERE zone IS NULL)",
    *_OF_COUNTS,
    _OF_COUNTS[0],
)
_BESIDE = (*[""] * 12, "count(*)", "avg({v})", "max(ts)", "stddev_samp({v})", "median({v})")
_CLAUSES = (
    *[""] * 9,
    "ORDER BY a DESC LIMIT 5",
    "ORDER BY a DESC LIMIT 2",
    "ORDER BY a DESC LIMIT 3",
    "HAVING {a} > 2",
)
_RARER_CLAUSES = (
    "ORDER BY a LIMIT 3",
    "ORDER BY a DESC, 1 LIMIT 2",
    "ORDER BY a DESC LIMIT 2 OFFSET 1",
    "ORDER BY a NULLS FIRST LIMIT 2",
    "ORDER BY 1",
    "HAVING {a} <= 7 ORDER BY a DESC LIMIT 2",
    "HAVING {a} IS NULL",
)

# {x} and {y} stand for two variations of the theme, with no LIMIT: a tie would decide all above it.
_OUTER = (
    "SELECT max(a) AS most, count(*) AS found FROM ({x}) AS x",
    "SELECT *, a - avg(a) OVER () AS excess FROM ({x}) AS x",
    "SELECT *, count(a) OVER (PARTITION BY a IS NULL) AS peers FROM ({x}) AS x",
    "SELECT x.a, y.a AS other FROM ({x}) AS x CROSS JOIN ({y}) AS y",
    "SELECT a FROM ({x}) AS x UNION ALL SELECT a FROM ({y}) AS y",
)
_OUTER_BY_JOB = (
    "SELECT x.job, x.a, y.a AS other FROM ({x}) AS x JOIN ({y}) AS y ON x.job = y.job",
    "WITH x AS ({x}), y AS ({y}) SELECT x.a, y.a AS other FROM x FULL JOIN y ON x.job = y.job",
    f"SELECT owner, x.a FROM ({{x}}) AS x LEFT JOIN {OWNERS} AS o ON x.job = o.job",
    "SELECT job, lag(a) OVER (ORDER BY job NULLS LAST) AS earlier FROM ({x}) AS x",
    "SELECT job FROM ({x}) AS x EXCEPT DISTINCT SELECT job FROM ({y}) AS y",
    "SELECT job FROM ({x}) AS x INTERSECT DISTINCT SELECT job FROM ({y}) AS y",
)
_ROWS = "SELECT job, {v} AS a FROM {rows} ORDER BY a DESC LIMIT 3"


@dataclass(frozen=True, slots=True)
class Parts:
    statistic: str
    beside: str
    value: str
    filter: str
    seconds: int
    window: str
    keys: tuple[str, ...]
    clauses: str

    @property
    def rows(self) -> str:
        window = self.window.format(old=f"now() - INTERVAL '{self.seconds} seconds'")
        tests = " AND ".join(filter(None, (window, self.filter)))
        return f"{EVENTS} WHERE {tests}" if tests else EVENTS

    @property
    def text(self) -> str:
        names = [key if key.isidentifier() else f"key{n}" for n, key in enumerate(self.keys)]
        shown = [k if k == n else f"{k} AS {n}" for k, n in zip(self.keys, names, strict=True)]
        statistic, rows, keys = self.statistic.format(v=self.value), self.rows, list(self.keys)
        beside = [f"{self.beside.format(v=self.value)} AS b"] if self.beside else []
        if statistic in _OF_COUNTS:
            group = f"PARTITION BY {', '.join(keys)}" if keys else ""
            share = f"CAST(count(*) AS DOUBLE) / sum(count(*)) OVER ({group}) AS p"
            counts = _select(
                [*shown, share if "p" in statistic else "count(*) AS c"],
                rows,
                list(dict.fromkeys([*keys, "client"])),
            )
            shown, rows, keys, beside = names, f"({counts}) AS counts", names, []
        select = _select([*shown, f"{statistic} AS a", *beside], rows, keys)
        return f"{select} {self.clauses.format(a=statistic)}".strip()

    @property
    def partition(self) -> list[str]:
        """The query over two halves of some rows, and over all of those."""
        halves = ("job = 'a'", "job = 'b'", "job IN ('a', 'b')")
        return [replace(self, filter=half).text for half in halves]


def _select(shown: list[str], rows: str, keys: list[str]) -> str:
    return f"SELECT {', '.join(shown)} FROM {rows}" + f" GROUP BY {', '.join(keys)}" * bool(keys)


_PARTS = {
    "statistic": st.sampled_from(_STATISTICS * 3 + _RARER_STATISTICS),
    "beside": st.sampled_from(_BESIDE),
    "value": st.sampled_from(("latency", "latency", "bytes")),
    "filter": st.sampled_from(_FILTERS),
    "seconds": st.sampled_from(_SECONDS),
    "window": st.sampled_from(_WINDOWS * 3 + _RARER_WINDOWS),
    "keys": st.sampled_from(_KEYS),
    "clauses": st.sampled_from(_CLAUSES * 3 + _RARER_CLAUSES),
}
themes = st.builds(Parts, **_PARTS)
_PLAIN = {"beside": st.just(""), "window": st.sampled_from(_WINDOWS)}
_ESTIMATES = (
    "count(DISTINCT client)",
    "quantile_cont({v}, 0.9)",
    _OF_COUNTS[0],
    "count(DISTINCT client)",
)
_OF_FEW_GROUPS = {
    "statistic": st.sampled_from(_ESTIMATES),
    "keys": st.sampled_from((("job",), (), ("job", "zone"))),
    "clauses": st.just(""),
}
_TOP_OF_MANY = {
    "statistic": st.sampled_from(("count(*)", "sum({v})")),
    "keys": st.just(("client",)),
    "clauses": st.sampled_from([clause for clause in _CLAUSES if "LIMIT" in clause]),
}
sketch_themes = st.sampled_from((_OF_FEW_GROUPS, _OF_FEW_GROUPS, _TOP_OF_MANY)).flatmap(
    lambda own: st.builds(Parts, **(_PARTS | _PLAIN | own))
)
"""Where a sketch can pay. Parts that are drawn one by one seldom come to that."""


@st.composite
def texts(draw: st.DrawFn, theme: Parts) -> str:
    parts = draw(variations(theme, _PARTS))
    outer = draw(st.sampled_from(("",) * 48 + _OUTER + _OUTER_BY_JOB + (_ROWS,)))
    if not outer:
        return parts.text
    other = draw(variations(theme, _PARTS)) if "{y}" in outer else parts
    x, y = (
        replace(
            theme,
            keys=("job",) if outer in _OUTER_BY_JOB else theme.keys,
            clauses="" if "ORDER" in theme.clauses else theme.clauses,
        ).text
        for theme in (parts, other)
    )
    return outer.format(x=x, y=y, v=parts.value, rows=parts.rows)


@st.composite
def tables(draw: st.DrawFn) -> dict[str, Document]:
    few, many = st.sampled_from((5, 2, 3, 50)), st.sampled_from((100_000, 1_000, 10_000_000, 10))
    events = {
        "ts": {"type": "timestamp"},
        "job": {"type": "text", "distinct": draw(few)},
        "zone": {"type": "text", "distinct": draw(few), "nullable": not draw(one_in(4))},
        "code": {"type": "integer", "distinct": draw(few), "nullable": False},
        "client": {"type": "text", "distinct": draw(many), "nullable": draw(one_in(3))},
        "latency": {
            "type": "double",
            "distinct": 1_000_000,
            "non_negative": not draw(one_in(3)),
            "nullable": draw(st.booleans()),
        },
        "bytes": {"type": "bigint", "distinct": 10_000, "non_negative": True, "nullable": False},
    }
    owners = {name: {"type": "text", "distinct": 5} for name in ("job", "owner")}
    rate = draw(st.sampled_from((10_000, 100, 1_000, 1_000_000, 1)))
    tables: dict[str, Document] = {
        name: {"type": "table", "rows_per_second": per_second, "rows": rows, "columns": columns}
        for name, per_second, rows, columns in (
            (EVENTS, rate, rate * 10**6, events),
            (OWNERS, 1, 5, owners),
        )
    }
    return {**tables, EVENTS: {**tables[EVENTS], "time_column": "ts"}}

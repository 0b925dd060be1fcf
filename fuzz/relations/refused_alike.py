"""A query with one word wrong is refused cleanly, and just where a real Prometheus refuses it."""

import re
from collections.abc import Sequence
from random import Random

from fuzz.relations.comparison import refuted
from fuzz.relations.relation import HOLDS, Outcome, Relation
from fuzz.relations.servers import PROMETHEUS, joined, lexemes, milliseconds
from fuzz.relations.trial import Trial
from planner.frontend.promql import lower
from planner.frontend.refusal import QueryError, Refusal
from planner.ir.expr import ValueType

_TRIES = 8
_STRAYS = (
    *("1", '"a"', "x", "x[5m]", "time()", "[5m]", "[5m:1m]", "[0s]", "[:1m]", "[5m:0s]", "[5x]"),
    *("bool", "offset 1m", "offset", "@ 1", "@ end()", "@ 1e30", "@", "by (job)", "without ()"),
    *("on (job)", "ignoring ()", "group_left", "group_right (job)", "and", "or", "==", "=", "=~"),
    *("-", "+", "^", ",", "(", ")", "{", "}", "]", "{}", '{job=""}', '{__name__="x"}', '"', "$"),
    *(
        '"("',
        r'"\q"',
        r'"\xff"',
        "sum",
        "topk",
        "rate",
        "abs",
        "nothing",
        "scalar",
        "0x",
        "1e",
        "Inf",
    ),
)
_ONLY_METRICSQL = (
    *("({}) default 0", "({}) if x", "WITH (f(q) = q, n = 1) f({})", "running_sum({})", "({}, x)"),
    *(
        "sum({}) by (job) limit 3",
        "abs({}) keep_metric_names",
        "({}) * 8Ki",
        "abs({},)",
        "({}) or 0",
    ),
    *("rate(({}))", "rate(sum({})[5m])", "sum({}) offset 1h", "sum({}, x)", "({}) + disk.free"),
    *('({}) + x{{a="b" + "c"}}', "({}) + x @ (end() - 1)", "max_over_time(({})[:1m])", "ABS({})"),
    *('({}) * on (job) group_left (*) prefix "p" x', "({}) + rate(x[5i])", "({}) + sum(x[5m])"),
)
"""Each is valid there around any vector, and is not lowered."""


def _check(trial: Trial) -> Outcome | None:
    pairs = zip(trial.case.workload["queries"], trial.workload.queries, strict=True)
    if not (queries := [query for entry, query in pairs if "promql" in entry]):
        return None
    chance, prometheus = trial.chance(), trial.engine(PROMETHEUS)
    query = chance.choice(queries)
    if query.expr.type is ValueType.VECTOR:
        text = chance.choice(_ONLY_METRICSQL).format(f"{query.text}\n")
        if _refusal(text) is None or _refusal(text, metricsql=True) is not Refusal.UNSUPPORTED:
            return refuted(trial, "MetricsQL that is not lowered is not named as such", f"`{text}`")

    def complaint(text: str) -> str | None:
        assert prometheus
        error: str | None = prometheus.server("format_query", query=text).get("error")
        return error

    known = prometheus is not None and not complaint(query.text)
    for _ in range(_TRIES):
        words = _mistyped(lexemes(query.text), chance)
        ours = _refusal(text := joined(words))
        if ours is None and _refusal(text, metricsql=True) is not None:
            return refuted(trial, "PromQL is refused as MetricsQL", f"`{text}`")
        if not known or ours is Refusal.UNSUPPORTED:
            continue
        if (theirs := complaint(text)) and not ours and not _is_newer(words):
            return refuted(trial, "an invalid query is taken", f"Of `{text}`, {theirs}")
        if ours and not theirs:
            return refuted(trial, "a valid query is refused", f"`{text}` is a {ours}.")
    return HOLDS


def _refusal(text: str, *, metricsql: bool = False) -> Refusal | None:
    try:
        lower(text, metricsql=metricsql)
    except QueryError as error:
        return error.code
    return None


def _mistyped(words: Sequence[str], chance: Random) -> list[str]:
    at, stray = chance.randrange(len(words)), lexemes(chance.choice(_STRAYS))
    word, after = words[at : at + 1], words[at + 1 : at + 2]
    # What starts here, up to its closing bracket.
    end, depth = at + 1, 0
    while end < len(words) and (depth or words[end] in "({"):
        depth += (words[end] in "({") - (words[end] in ")}")
        end += 1
    new, replaced = chance.choice(
        (
            *(([], 1), ([*word, *word], 1), ([*after, *word], 2), (stray, 1), (stray, 0)),
            *((stray, end - at), ([*words[at:end], *stray], end - at), ([], end - at)),
            ([*words[at:end], ",", *stray], end - at),
        )
    )
    return [*words[:at], *new, *words[at + replaced :]] or ["("]


def _is_newer(words: Sequence[str]) -> bool:
    """Whether it has what only Prometheus 3 takes: a duration for a number or the reverse, or a
    quoted name."""
    text = joined(list(words))
    durations = sum(milliseconds(word) is not None for word in words)
    offsets = len(re.findall(r"[\w)\]}] offset (?:- )?\d+[a-z]", text))
    quoted = r'[{,] "[^"]*" [,}=!].*}|{ "[^"]*" }|(by|without|on|ignoring|left|right) \( [^)]*"'
    return not durations == offsets == words.count("offset") or bool(re.search(quoted, text))


REFUSED_ALIKE = Relation(
    "refused-alike",
    "A PromQL query with one word wrong is refused cleanly, just where Prometheus refuses it.",
    _check,
    searches=False,
)

"""Cases written out in a line or two."""

from fuzz.case import Case, Recipe
from fuzz.relations import RELATIONS, Trial

EVENTS = "fuzz_events"
EVERY_MINUTE = {"every": "1m", "phase": "0s"}
FACTS = {
    "series": 1000,
    "labels": {"job": 5, "zone": 2, "code": 2},
    "non_negative": True,
}


def case(
    *texts, deployment=None, choices=(0,), data=None, interval="100ms", language="promql", **keys
):
    """Queries over the gauge `x` and the counter `c`, each with the same other keys."""
    facts = {**FACTS, "sample_interval": interval}
    workload = {
        "sources": {"x": {"type": "gauge", **facts}, "c": {"type": "counter", **facts}},
        "deployment": deployment or {},
        "queries": [
            {"id": f"q{number}", language: text, **EVERY_MINUTE, **keys}
            for number, text in enumerate(texts, start=1)
        ],
    }
    return Case(workload, choices, data or Recipe())


def checked(relation, tried, *disabled_rules):
    return RELATIONS[relation].check(Trial(tried, disabled_rules))


def sql_case(*texts, deployment=None, choices=(0,), data=None, nulls=False, **keys):
    """Queries over a small table, which `{t}` names. `{w}` is a window."""
    columns = {
        "ts": {"type": "timestamp"},
        "job": {"type": "text", "distinct": 5},
        "zone": {"type": "text", "distinct": 2},
        "code": {"type": "integer", "distinct": 3, "nullable": False},
        "client": {"type": "text", "distinct": 100_000, "nullable": False},
        "v": {"type": "double", "non_negative": True, "nullable": nulls},
    }
    table = {"type": "table", "rows_per_second": 10_000, "rows": 10**9, "columns": columns}
    table["time_column"] = "ts"
    keys = {"dialect": "duckdb", **EVERY_MINUTE, **keys}
    workload = {
        "sources": {EVENTS: table},
        "deployment": deployment or {},
        "queries": [
            {"id": f"q{number}", "sql": filled(text), **keys}
            for number, text in enumerate(texts, start=1)
        ],
    }
    return Case(workload, choices, data or Recipe())


def filled(text):
    return text.format(t=EVENTS, w="ts > now() - INTERVAL '10 minutes'")

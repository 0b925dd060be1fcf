"""Cases written out in a line or two."""

from fuzz.case import Case, Recipe
from fuzz.relations import RELATIONS, Trial

EVERY_MINUTE = {"every": "1m", "phase": "0s"}
FACTS = {
    "series": 1000,
    "labels": {"job": 5, "zone": 2, "code": 2},
    "non_negative": True,
}


def case(*texts, deployment=None, choices=(0,), data=None, interval="100ms", **keys):
    """Queries over the gauge `x` and the counter `c`, each with the same other keys."""
    facts = {**FACTS, "sample_interval": interval}
    workload = {
        "sources": {"x": {"type": "gauge", **facts}, "c": {"type": "counter", **facts}},
        "deployment": deployment or {},
        "queries": [
            {"id": f"q{number}", "promql": text, **EVERY_MINUTE, **keys}
            for number, text in enumerate(texts, start=1)
        ],
    }
    return Case(workload, choices, data or Recipe())


def checked(relation, tried, *disabled_rules):
    return RELATIONS[relation].check(Trial(tried, disabled_rules))

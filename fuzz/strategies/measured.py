"""Workloads whose facts are small enough to be made true."""

import re
from math import prod

from hypothesis import strategies as st

from fuzz.case import Case, Language
from fuzz.promql.drawing import Taste
from fuzz.strategies.data import CHOICES
from fuzz.strategies.generator import Generator
from fuzz.strategies.promql import picking, queries
from fuzz.strategies.workloads import SCHEDULES, for_text

LABEL_VALUES = {"job": "abc", "zone": "ab", "code": "ab"}
"""Each metric has a series for every combination of these."""
SAMPLE_SECONDS = 5

_LONG = re.compile(r"\b\d+[hdwy]\b")
_PERIODIC = SCHEDULES.filter(lambda schedule: schedule.get("every", "once") != "once")


@st.composite
def _cases(draw: st.DrawFn) -> Case:
    pick, schedule = picking(draw), draw(_PERIODIC)
    estimated = pick((False, False, True))
    texts = draw(queries(3, taste=Taste.ESTIMATED if estimated else Taste.SHARED))
    entries = [{"promql": _LONG.sub("12m", text), **schedule} for text in texts]
    if estimated:
        entries = [
            entry | {"accuracy": for_text({"max_error": 0.5}, entry["promql"])} for entry in entries
        ]
    facts = {
        "series": prod(map(len, LABEL_VALUES.values())),
        "labels": {label: len(values) for label, values in LABEL_VALUES.items()},
        "sample_interval": f"{SAMPLE_SECONDS}s",
        "non_negative": True,
    }
    deployment = {"ingestion": pick((True, False))}
    workload = {"source_defaults": facts, "deployment": deployment, "queries": entries}
    return Case(workload, draw(CHOICES))


MEASURED_WORK = Generator(
    "measured-work",
    lambda _: _cases(),
    Language.PROMQL,
    share=1,
    paths=("planner/optimizer/cost", "planner/operators"),
)

"""Generators of cases that are files, and not one workload."""

from dataclasses import asdict

from hypothesis import strategies as st

from fuzz.case import Case, Language
from fuzz.files.baits import baited
from fuzz.files.damage import EVERY_KEY, damaged
from fuzz.files.dice import Dice
from fuzz.files.mistakes import MISTAKES
from fuzz.files.pull_requests import edits, state
from fuzz.files.repositories import WORKLOAD, repository
from fuzz.files.saving import saved
from fuzz.strategies.data import CHOICES
from fuzz.strategies.generator import Generator

_DAMAGED, _EDITS = 16, 4


@st.composite
def _repositories(draw: st.DrawFn, *, exported: bool) -> Case:
    drawn = repository(Dice(draw), exported=exported)
    return Case({"queries": []}, draw(CHOICES), extra=drawn.to_json())


@st.composite
def _damaged_files(draw: st.DrawFn, turn: int) -> Case:
    """Each is damaged in one way. The plain rule files have only what Prometheus 2 knows."""
    dice = Dice(draw)
    drawn = repository(dice, exported=False)
    ours = {query.file for query in drawn.queries} - {WORKLOAD}
    texts = [
        (name.rpartition("/")[2], text)
        for name, text in drawn.files.items()
        if name in ours or name.endswith(".log")
    ]
    texts += [(WORKLOAD, EVERY_KEY)] * 2
    chosen = (dice.among(texts) for _ in range(_DAMAGED))
    rules = [
        {"record": query.record, "expr": query.text, "labels": query.labels}
        if query.record
        else {
            "alert": "High",
            "expr": query.text,
            "for": "5m",
            "annotations": {"a": "{{ $value }}"},
        }
        for query in drawn.queries
        if query.role != "panel" and not query.skipped
    ]
    groups = [
        {"name": "a", "interval": "30s", "rules": rules[:2]},
        {"name": "b", "rules": rules[2:3]},
    ]
    plain = saved(dice, "rules.yml", [{"groups": groups}])
    extra = {
        "damaged": [[name, damaged(dice, name, text)] for name, text in chosen],
        "mistakes": [
            [template.replace("@", filling) for filling in fillings]
            for template, *fillings in MISTAKES[turn % 3 :: 3]
        ],
        "plain_rules": [plain, *(damaged(dice, "rules.yml", plain) for _ in range(_DAMAGED))],
    }
    return Case({"queries": []}, extra=extra)


@st.composite
def _pull_requests(draw: st.DrawFn, turn: int) -> Case:
    """The edits take turns."""
    before = state(Dice(draw))
    listed = edits(before)
    chosen = [
        {**asdict(edit), "after": None, "says": list(edit.says), "files": edit.after.files()}
        for edit in (
            listed[(turn + number * len(listed) // _EDITS) % len(listed)]
            for number in range(_EDITS)
        )
    ]
    return Case({"queries": []}, draw(CHOICES), extra={"before": before.files(), "edits": chosen})


@st.composite
def _baited_exports(draw: st.DrawFn, turn: int) -> Case:
    return Case({"queries": []}, draw(CHOICES), extra=baited(Dice(draw), turn).to_json())


BAITED_EXPORTS = Generator(
    "baited-exports",
    lambda aim: _baited_exports(aim.turn),
    Language.PROMQL,
    share=0.5,
    topics=lambda: ("new_recordings", "existing_recordings"),
    paths=("planner/backends/prometheus/export", "planner/optimizer/prometheus"),
)
PULL_REQUESTS = Generator(
    "pull-requests",
    lambda aim: _pull_requests(aim.turn),
    Language.PROMQL,
    share=0.25,
    paths=("planner/regression",),
)
VERIFIED_EXPORTS = Generator(
    "verified-exports",
    lambda aim: _repositories(exported=True) if aim.turn % 2 else _baited_exports(aim.turn + 6),
    Language.PROMQL,
    share=0.25,
    paths=("planner/backends/prometheus",),
)
DAMAGED_FILES = Generator(
    "damaged-files",
    lambda aim: _damaged_files(aim.turn),
    Language.PROMQL,
    share=1,
    paths=("planner/importers",),
)
REPOSITORIES = Generator(
    "repositories",
    lambda _: _repositories(exported=False),
    Language.PROMQL,
    share=2,
    paths=("planner/importers",),
)
EXPORTS = Generator(
    "exports",
    lambda _: _repositories(exported=True),
    Language.PROMQL,
    share=1,
    topics=lambda: ("new_recordings", "existing_recordings"),
    paths=("planner/backends/prometheus", "planner/optimizer/prometheus"),
)

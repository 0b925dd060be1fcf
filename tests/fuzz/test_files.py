"""The relations on files, export, the gate, cost and accuracy hold, and each sees its faults."""

import json
import shutil
from dataclasses import replace
from itertools import product

import pytest

from fuzz.campaign.drawing import draw
from fuzz.case import Case
from fuzz.relations import RELATIONS, Trial, Verdict
from fuzz.strategies.generator import Aim
from fuzz.strategies.registry import GENERATORS
from planner import operators as op
from planner.ir.contract import Carries
from planner.ir.expr import Expr
from planner.ir.time import MINUTE, Window
from tests.conftest import unavailable

PROGRAMS = {"promtool-agrees": "promtool", "stats-and-verify": "prometheus"}


def outcomes(relation, count):
    if relation in PROGRAMS and not shutil.which(PROGRAMS[relation]):
        unavailable(f"{PROGRAMS[relation]} is not on PATH; install Debian's `prometheus` package")
    for turn, generator in product(range(count), RELATIONS[relation].generators or ["workloads"]):
        drawn = draw(GENERATORS[generator].cases(Aim(turn)), 1, turn)
        stored = Case.from_json(json.loads(json.dumps(drawn.to_json(), allow_nan=False)))
        if outcome := RELATIONS[relation].check(Trial(stored)):
            yield outcome


@pytest.mark.parametrize(
    ("relation", "count"),
    [
        ("files-load", 15),
        ("damage-is-named", 5),
        ("mistakes-refused", 3),
        ("promtool-agrees", 3),
        ("failures-reported", 3),
        ("export-agrees", 8),
        ("stats-and-verify", 3),
        ("gate-judges", 8),
        ("documents-agree", 8),
        ("work-measured", 15),
        ("bounds-attained", 3),
        ("sketches-hold", 8),
    ],
)
def test_it_holds_of_drawn_cases(relation, count):
    found = list(outcomes(relation, count))
    assert [outcome.detail for outcome in found if outcome.verdict is not Verdict.HOLDS] == []
    assert 2 * len(found) >= count


def _contract(change):
    right = Carries.contract
    return lambda self, node, shapes: change(right(self, node, shapes))


FAULTS = {
    "$__rate_interval lacks the step": (
        "files-load",
        "planner.importers.grafana.timing.rate_interval",
        lambda interval, scrape: 4 * scrape,
    ),
    "no key keeps a group apart": (
        "files-load",
        "planner.importers.scope.other_keys",
        lambda owner, harmless: set(),
    ),
    "a broken file is taken for another tool's": (
        "damage-is-named",
        "planner.importers.foreign.text_is_foreign",
        lambda text, problem: True,
    ),
    "what no ruler loads goes unreported": (
        "promtool-agrees",
        "planner.importers.rule_file.faults_in",
        lambda document: iter(()),
    ),
    "no existing rule is reused": (
        "export-agrees",
        "planner.optimizer.prometheus.capabilities.existing_rules",
        lambda workload: {},
    ),
    "the readers of a rule are overlooked": (
        "export-agrees",
        "planner.optimizer.prometheus.readers.Readers._read_by",
        lambda self, queries: iter(()),
    ),
    "rules run too seldom": (
        "export-agrees",
        "planner.optimizer.prometheus.capabilities.longest_interval",
        lambda query, facts: MINUTE,
    ),
    "a recorded series keeps its name": (
        "export-agrees",
        "planner.backends.prometheus.export.rewriting._drops_name",
        lambda operator: True,
    ),
    "a zoomed panel takes the last value": (
        "export-agrees",
        "planner.backends.prometheus.export.rewriting._mean",
        lambda stream, tick, query: _latest(stream),
    ),
    "a partial reply passes": (
        "failures-reported",
        "planner.backends.prometheus.stats.client.refuse_partial",
        lambda envelope, access: None,
    ),
    "--verify compares nothing": (
        "stats-and-verify",
        "planner.backends.prometheus.verify.comparing._admits",
        lambda expected, found, relative: True,
    ),
    "readers of a rule are not checked": (
        "gate-judges",
        "planner.regression.changes.broken_reads",
        lambda *_: [],
    ),
    "the summary leaves out each query's share": (
        "documents-agree",
        "planner.optimizer.cost.plan_cost.Costed.by_query",
        lambda costed: dict.fromkeys(costed.plan.roots, 0.0),
    ),
    "a series is kept for nothing": (
        "work-measured",
        "planner.operators.kept_steps.SERIES_BYTES",
        0,
    ),
    "a product has one factor's error": (
        "bounds-attained",
        "planner.ir.contract.Carries.contract",
        _contract(lambda terms: replace(terms, adds=False)),
    ),
    "a divisor's error is not turned over": (
        "bounds-attained",
        "planner.ir.contract.Carries.contract",
        _contract(lambda terms: replace(terms, divisor=None)),
    ),
    "a merge forgets all but one pane": (
        "sketches-hold",
        "planner.sketches.frequencies.Frequencies.merge",
        lambda self, lo, hi: self.take(lo),
    ),
}


def _latest(stream):
    return Expr(op.Latest(Window(5 * MINUTE)), (stream,))


@pytest.mark.parametrize("fault", FAULTS)
def test_it_sees_a_planted_fault(fault, monkeypatch):
    relation, target, planted = FAULTS[fault]
    monkeypatch.setattr(target, planted)
    assert any(outcome.verdict is Verdict.VIOLATED for outcome in outcomes(relation, 80))

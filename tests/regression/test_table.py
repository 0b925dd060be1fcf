"""The cost-change table, from snapshots written by hand."""

import json

import pytest
from markdown_it import MarkdownIt

from planner.regression.gate import CostBasis, Gate
from planner.regression.judging import compare
from planner.regression.snapshot import Snapshot
from planner.regression.table import as_markdown, as_text
from planner.regression.table_json import as_json

GATE = Gate(CostBasis.PLAN, above=0.05, query_above=0.5)


def query(text="x", cost=1.0, **keys):
    return {
        "status": "planned",
        "text": text,
        "title": None,
        "settings": "",
        "schedule": "every 1m",
        "target": "exact",
        "reason": None,
        "baseline_cost_per_second": cost,
    } | keys


def snapshot(cost=1.0, queries=None, **keys):
    summary = {
        "status": "infeasible" if cost is None else "optimal",
        "cost_per_second": cost,
        "baseline_cost_per_second": 10.0,
        "node_count": 3,
        "sketches": [],
        "declared": {},
        "queries": queries or {"q": query()},
    }
    return Snapshot({"summary": summary | keys})


def change(before, after, gate=GATE):
    (only,) = compare({"case": before}, {"case": after}, gate).changes
    return only


def test_lost_plans_come_first_then_the_largest_rises():
    after = {"fell": 0.5, "rose": 1.5, "same": 1.0, "soared": 9.0, "was lost": None, "won": 1.0}
    before = dict.fromkeys(after, 1.0) | {"won": None}
    sides = (
        {name: snapshot(cost, node_count=3 + (cost != 1)) for name, cost in side.items()}
        for side in (before, after)
    )
    comparison = compare(*sides, GATE)
    assert [(each.snapshot, each.kind, bool(each.failures)) for each in comparison.changes] == [
        ("was lost", "lost_plan", True),
        ("soared", "changed", True),
        ("rose", "changed", True),
        ("won", "gained_plan", False),
        ("fell", "changed", False),
    ]
    assert as_text(comparison).splitlines()[0] == (
        "Failed. 5 of 6 snapshots changed: "
        "1 lost plan, 2 costlier (up to +800%), 1 cheaper, 1 gained plan."
    )


@pytest.mark.parametrize(
    ("after", "gate", "fails"),
    [
        (snapshot(1.05), GATE, False),
        (snapshot(1.051), GATE, True),
        (snapshot(9.0), Gate(CostBasis.PLAN, None, 0.5), False),
        (snapshot(9.0), Gate(CostBasis.BASELINE, 0.05, 0.5), False),
        (snapshot(baseline_cost_per_second=11.0), GATE, False),
        (snapshot(baseline_cost_per_second=11.0), Gate(CostBasis.BASELINE, 0.05, 0.5), True),
        (snapshot(queries={"q": query(cost=1.5)}), GATE, False),
        (snapshot(queries={"q": query(cost=1.51)}), GATE, True),
        (snapshot(queries={"renamed": query(cost=1.51)}), GATE, True),
        (snapshot(queries={"q": query(), "new": query("y", 99.0)}), GATE, False),
        (snapshot(None), Gate(CostBasis.BASELINE, None, None), True),
    ],
)
def test_the_gate(after, gate, fails):
    assert bool(change(snapshot(), after, gate).failures) == fails


def test_a_rise_from_nothing_fails_and_stays_valid_json():
    comparison = compare({"a": snapshot(0.0)}, {"a": snapshot(1.0)}, GATE)
    assert comparison.failed
    assert json.loads(as_json(comparison))["changes"][0]["change_percent"] is None


@pytest.mark.parametrize(("text", "cause"), [("x", "planner"), ("x(", "queries")])
def test_a_query_that_is_now_skipped_fails_though_the_cost_fell(text, cause):
    skipped = query(text, None, status="skipped", schedule=None, target=None, reason="syntax")
    found = change(snapshot(), snapshot(0.0, {"q": skipped}))
    assert (found.failures, found.cause) == (("1 query is no longer planned",), cause)
    assert [(each.kind, each.reason) for each in found.queries] == [("skipped", "syntax")]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"queries": {"q": query(schedule="every 5m")}, "declared": {"a": 1}}, "queries"),
        ({"queries": {"q": query(target="rank error ≤ 0.01")}}, "queries"),
        ({"queries": {"q": query(settings="offset 1m")}}, "queries"),
        ({"queries": {"q": query(cost=2.0)}, "declared": {"a": 1}}, "facts"),
        ({"queries": {"q": query(cost=2.0)}}, "planner"),
    ],
)
def test_the_cause(keys, cause):
    assert change(snapshot(), snapshot(**keys)).cause == cause


def test_a_query_that_only_changed_its_id_is_a_move():
    def rule(group):
        return query("r", schedule=f'every 1m, group "{group}"')

    before = {"q1": query("a"), "q2": query("b", 5.0), "old.yml#g/r": rule("old.yml#g")}
    after = {
        "q1": query("new", 9.0),
        "q2": query("a"),
        "q3": query("b", 5.0),
        "new.yml#g/r": rule("new.yml#g"),
    }
    found = change(snapshot(queries=before), snapshot(queries=after))
    assert [(each.id, each.kind, each.previous_id) for each in found.queries] == [
        ("q1", "added", None),
        ("new.yml#g/r", "moved", "old.yml#g/r"),
        ("q2", "moved", "q1"),
        ("q3", "moved", "q2"),
    ]
    assert not found.failures


@pytest.mark.parametrize(
    "text", ["a|b", r"a\|b", "`a`` |", "<img src=x> @team #1 [a](b) *c*", "a\n# b", "a\\"]
)
def test_users_text_stays_text_in_markdown(text):
    after = snapshot(2.0, {text: query(title=text, reason=text)})
    markdown = as_markdown(compare({text: snapshot()}, {text: after}, GATE))
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    assert sum(token.type == "tr_open" for token in tokens) == 3
    inline = [child for token in tokens for child in token.children or ()]
    assert {each.type for each in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    # The snapshot's name, and the query's id, title and reason.
    spans = [each.content for each in inline if each.type == "code_inline"]
    assert spans.count(text.replace("\n", " ")) == 4
    assert not any("@" in each.content for each in inline if each.type == "text")


def test_users_text_cannot_drive_a_terminal():
    text = "a\x1b[2J\r\x07"
    after = snapshot(2.0, {text: query(title=text)}, sketches=[text])
    printed = as_text(compare({text: snapshot()}, {text: after}))
    assert all(line.isprintable() for line in printed.split("\n"))


def test_a_large_table_is_cut_and_says_so():
    def side(cost):
        queries = {f"rule-{n}": query(str(n), cost) for n in range(25)}
        return {f"case-{n}": snapshot(cost, queries, node_count=int(cost)) for n in range(150)}

    comparison = compare(side(1.0), side(2.0), GATE)
    markdown = as_markdown(comparison)
    cut = 150 - markdown.count("| `case-")
    assert len(markdown.encode()) < 65_536
    assert f"Cut for length: {cut} more rows, {cut} of them failing." in markdown
    assert "and 22 more queries" in markdown
    rows = json.loads(as_json(comparison))["changes"]
    assert [len(row["queries"]) for row in rows] == [25] * 150


def on_prometheus(baseline, plan, queries):
    return snapshot(
        plan,
        {name: query(name, cost) for name, (_, cost) in queries.items()},
        baseline_cost_per_second=baseline,
        declared={"deployment": {"engine": "prometheus"}},
        files={name: file for name, (file, _) in queries.items()},
    )


def test_on_prometheus_the_baseline_leads_and_queries_go_by_their_files():
    rule, panel = "../rules/a.yml#g/r", "uid/2/A"
    before = on_prometheus(4.0, 4.0, {rule: ("rules/a.yml", 1.0), panel: ("old.json", 3.0)})
    after = on_prometheus(8.0, 2.0, {rule: ("rules/a.yml", 8.0)})
    assert as_markdown(compare({"q": before}, {"q": after})).split("\n")[2:7] == [
        "| Snapshot | Baseline | Change | CPU | Memory | With recording rules | Cause "
        "| What differs |",
        "|---|--:|--:|--:|--:|--:|---|---|",
        "| `q` | 4 → 8 | +100% | +4 | 0 | 4 → 2 (saves 75%) | queries |  |",
        "| ↳ `rules/a.yml#g/r` | 1 → 8 | +700% | +7 | 0 |  |  |  |",
        "| ↳ `old.json#uid/2/A` | 3 → - | removed | -3 | 0 |  |  |  |",
    ]
    assert "2 → 4 (no saving)" in as_text(compare({"q": after}, {"q": before}))


def test_another_engines_plan_is_not_called_recording_rules():
    table = as_text(
        compare({"q": snapshot()}, {"q": snapshot(2.0)}, Gate(CostBasis.BASELINE, 0, 0))
    )
    assert "recording" not in table
    assert "1 → 2 (saves 80%)" in table
    assert "cost_per_second: 1.0 → 2.0" in table, "no query explains the row"


def test_moving_a_dashboard_changes_no_plan():
    before, after = (on_prometheus(1.0, 1.0, {"uid/2/A": (file, 1.0)}) for file in "ab")
    assert not compare({"q": before}, {"q": after}).changes

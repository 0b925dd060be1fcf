"""What the table says of why a cost moved. Figures follow from the default facts and prices."""

import json

import pytest

from planner.ir.deployment import UnitCosts
from planner.regression.edits.query import edits_of
from planner.regression.entries import Entry
from planner.regression.folder import parse, read_folder
from planner.regression.gate import CostBasis, Gate
from planner.regression.judging import compare
from planner.regression.stages import snapshot_of
from planner.regression.table import as_markdown, as_text
from planner.regression.table_json import as_json
from tests.conftest import ROOT
from tests.regression.gating import GATE, alert, dashboard, group, record, review, side
from tests.regression.project import case
from tests.regression.test_table import query, snapshot

SQL = "SELECT a, count(*) FROM t WHERE ts > now() - INTERVAL '5' MINUTE AND b = 'x' GROUP BY a"
CHAIN = " + ".join(f"rate(m{number}[5m])" for number in range(300))


def edits(before, after):
    queries = (query(**side) if isinstance(side, dict) else query(side) for side in (before, after))
    entries = (Entry("case", "uid/1/A", stored, {}, True) for stored in queries)
    return [edit.words(str) for edit in edits_of(*entries)]


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ("rate(x[5m])", "rate(x[1h])", ["[5m] → [1h]"]),
        ('x{a="1",b="2"}', 'x{b="2"}', ['matcher a="1" dropped']),
        (
            'requests{a="1"}',
            'requests{a=~"1|2", b="${v}"}',
            ['a="1" → a=~"1|2"', 'matcher b="${v}" added'],
        ),
        ("sum by (a) (x)", "sum(x) by (pod, a)", ["label pod added"]),
        ("sum(rate(x[5m]))", "max(rate(y[5m]))", ["sum → max", "x → y"]),
        ("sum by (a) (rate(x[5m]))", "rate(x[1h])", ["sum by (a) (…) dropped", "[5m] → [1h]"]),
        ("rate(x[5m])", "rate(x[5m]) / rate(y[5m])", ["… / rate(y[5m]) added"]),
        ("errors > 1", "errors >= 2", ["> → >=", "1 → 2"]),
        ("x", "x offset 1d", ["modifier offset 1d added"]),
        ("max_over_time(x[1h:1m])", "max_over_time(x[1h:5s])", ["[1h:1m] → [1h:5s]"]),
        ("a * b", "a * on (i) group_left (j) b", ["matching on (i) group_left (j) added"]),
        ('sum(x{a="1",b="2"}) # c', 'sum ((x{b="2", a="1"}))', []),
        ("rate(x[60s])", "rate(x[1m])", []),
        ("f(x, 1", "f(x, 2", ["1 → 2"]),
        (CHAIN, CHAIN.replace("m7[5m]", "m7[1h]"), ["5m → 1h"]),
        (SQL, SQL.replace("'5' MINUTE", "'1' DAY"), ["INTERVAL '5' MINUTE → INTERVAL '1' DAY"]),
        (SQL, SQL.replace(" AND b = 'x'", ""), ["condition b = 'x' dropped"]),
        (SQL, SQL.replace("a,", "a, c,") + ", c", ["column c added", "group key c added"]),
        (SQL, SQL + " LIMIT 5", ["LIMIT 5 added"]),
        (SQL, SQL.lower(), []),
        ({"schedule": 'every 1m, group "a"'}, {"schedule": "every 5s"}, ["every 1m → every 5s"]),
        ({}, {"settings": "offset 1m"}, ["offset 1m added"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_edit_is_named(before, after, said):
    assert edits(before, after) == said


def only_query(comparison):
    (change,) = json.loads(as_json(comparison))["changes"]
    return change, change["queries"][0]


def test_what_an_edit_reads_and_writes_and_how_much_is_memory(tmp_path):
    rules = [
        [record("r", f"sum by ({by}) (rate(x[{w}]))")] for by, w in (("a", "5m"), ("a, b", "1h"))
    ]
    change, found = only_query(comparison := review(tmp_path, *rules))
    # 1,000 series of a sample every 15 s, read each minute.
    assert found["samples_per_second"] == pytest.approx({"before": 333.33, "after": 4000})
    assert found["series_written"] == {"before": 10, "after": 100}
    memory = {"before": 10 * 4096 * 1.25e-7, "after": 100 * 4096 * 1.25e-7}
    assert found["memory"] == change["memory"] == pytest.approx(memory)
    assert found["cpu"]["after"] == pytest.approx(found["after"] - memory["after"], 1e-3)
    said = "label `b` added, `[5m]` → `[1h]`; reads ≈333 → 4,000 samples/s; writes ≈10 → 100 series"
    assert said in as_text(comparison)
    assert said in as_markdown(comparison)
    assert "≈ marks" in as_text(comparison)
    facts = {"x": {"series": 1000, "sample_interval": "15s", "labels": {"a": 10, "b": 10}}}
    assert "≈" not in as_text(review(tmp_path, *rules, facts=facts))


def test_a_reader_of_a_changed_rule_says_so(tmp_path):
    def rules(by):
        return [record("job:x:sum", f"sum by ({by}) (x)"), alert("A", "job:x:sum > 1")]

    assert "the rule for `job:x:sum` changed" in as_text(
        review(tmp_path, rules("a"), rules("a, b"))
    )


def test_a_rule_that_exists_is_the_cheaper_way(tmp_path):
    def files(window):
        expr = f"sum by (job) (rate(x[{window}]))"
        rules = group(
            record("job:x:rate1h", "sum by (job) (rate(x[1h]))"),
            alert("A", f"{expr} > 1"),
            interval="15s",
        )
        return {"rules.yml": rules, "d.json": dashboard(expr)}

    (change,) = review(tmp_path, files("5m"), files("1h")).changes
    assert [query.why.cheaper.rules for query in change.queries] == [("job:x:rate1h",)] * 2


def test_a_new_price_is_told_from_a_new_plan(document_of, monkeypatch):
    def plans():
        cases = {
            "kept": case("max_over_time(x[10m])"),
            "raw": case("abs(x)", deployment={"ingestion": False, "keep_results": False}),
            "raw too": case("sum(x)", deployment={"ingestion": False, "keep_results": False}),
        }
        return {name: snapshot_of(document_of(workload)) for name, workload in cases.items()}

    before = plans()
    defaults = UnitCosts.__init__.__defaults__
    monkeypatch.setattr(UnitCosts.__init__, "__defaults__", (1e-12, *defaults[1:]))
    comparison = compare(before, plans(), Gate(CostBasis.PLAN, 0.05, 0.5))
    found = {c["snapshot"]: c["same_plan"] for c in json.loads(as_json(comparison))["changes"]}
    assert found["raw"] and found["raw too"]  # noqa: PT018
    assert (
        "the unit cost `read_sample` went from 8e-05 to 1e-12" in as_text(comparison).split("\n")[1]
    )


def test_a_rule_that_is_lost_is_named_first(document_of):
    workload = case("max_over_time(x[10m])")
    before = snapshot_of(document_of(workload, rules=["exact_accumulator", "tumbling_panes"]))
    after = snapshot_of(document_of(workload, rules=["exact_accumulator"]))
    comparison = compare({"a": before, "b": snapshot()}, {"a": after, "b": snapshot(9.0)})
    new, repriced = json.loads(as_json(comparison))["changes"]
    assert (new["same_plan"], new["rules_gained"], repriced["same_plan"]) == (False, [], True)
    assert "tumbling_panes" in new["rules_lost"]
    assert as_text(comparison).split("\n")[1] == "Rules that offer less: `tumbling_panes` (1 case)."


def test_the_first_releases_plans_are_compared_too(tmp_path):
    """It recorded a panel each minute, which is further apart than the panel's steps."""
    stored = ROOT / "tests/regression/first_release"
    old = parse(read_folder(stored, nested=False)["."], "")
    files = {f"monitoring/{file.name}": file.read_text() for file in stored.glob("monitoring/*")}
    (change,) = compare({"monitoring": old}, side(tmp_path / "r", files)).changes
    assert (change.plans.same_plan, change.plans.rules_lost) == (False, ("new_recordings",))


def test_500_changed_queries_fit_a_comment_with_the_worst_first():
    def rules(window, costs):
        name = "rules/" + "é" * 150
        queries = {f"{name}#g/r{n}": query(f"rate(m{n}[{window}])", costs(n)) for n in range(500)}
        return {"queries": snapshot(1.0, queries)}

    markdown = as_markdown(
        compare(rules("5m", lambda n: 1.0), rules("1h", lambda n: 2.0 + n), GATE)
    )
    assert len(markdown.encode()) < 65_536 - 1000
    assert "#g/r499" in next(line for line in markdown.split("\n") if "↳" in line)
    assert "490 failing; `[5m]` → `[1h]` in 490" in markdown

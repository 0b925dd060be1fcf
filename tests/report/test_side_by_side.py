"""The page of `planner diff`, and of a finding."""

import json
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from fuzz.case import Case
from fuzz.findings.evidence import violation
from fuzz.relations import Trial
from planner.errors import InputError
from planner.regression.judging import compare
from planner.regression.page import as_html
from planner.regression.stages import snapshot_of
from planner.report.html.side_by_side import Mark, marks
from tests.cli.calling import call
from tests.fuzz.planted import demand_half_the_cost
from tests.regression.project import priced
from tests.report.pages import HOSTILE, card, expect_only_text, planned


def reading(folder, metrics, price=0.001):
    """Each metric's scan costs 1,000 times the price."""
    queries = [{"id": each, "promql": f"max_over_time({each}[10m])"} for each in metrics]
    return planned(folder, priced(price, queries=queries))


def page_of(before, after):
    return as_html(compare(before, after), before, after)


def test_a_row_opens_both_plans_with_their_differences_marked(visit, tmp_path):
    (tmp_path / "old.json").write_text(json.dumps(reading(tmp_path, ["stays", "goes"])))
    (tmp_path / "new.json").write_text(json.dumps(reading(tmp_path, ["stays", "comes"], 0.002)))
    result = call("diff", "old.json", "new.json", "--format", "html", cwd=tmp_path)
    assert result.returncode == 1
    page = visit(result.stdout)
    expect(page.locator(".changes tbody tr").first).to_contain_text("2 → 4")
    expect(page.locator(".failure").first).to_contain_text("rose by more than 5%")

    page.get_by_role("cell", name="+100%", exact=True).first.click()
    left, right = page.locator("#left"), page.locator("#right")
    expect(page.locator("#tools")).to_have_text("Nodes: 3 added, 3 removed, 1 re-costed")
    expect(left.locator(".badge", has_text="− removed")).to_have_count(4)  # with the query
    expect(right.locator(".badge", has_text="+ added")).to_have_count(4)
    expect(page.locator("#left .node.added, #right .node.removed")).to_have_count(0)
    expect(page.locator(".re-costed .badge")).to_have_text(["Δ re-costed 1 → 2"] * 2)

    left.locator(".re-costed").click()
    expect(page.locator(".node.current")).to_have_count(2)
    expect(page.locator("#panel .differs td")).to_have_text(["Cost ≠1", "Cost ≠2"])
    page.locator("#search").fill("scan comes")
    page.keyboard.press("Enter")
    expect(right.locator(".node.current")).to_contain_text("comes")
    page.get_by_role("link", name="Table").click()
    expect(page.locator(".changes")).to_be_visible()


def test_a_large_plan_shows_only_the_parts_that_differ(visit, tmp_path):
    same = [f"m{number}" for number in range(12)]
    before, after = ({"s": snapshot_of(reading(tmp_path, m))} for m in (same, [*same, "a", "b"]))
    page = visit(page_of(before, after), "#row=s")
    expect(page.locator("option")).to_have_text(["1 of 2: a", "2 of 2: b"])
    page.locator("select").select_option("1")
    expect(page.locator("#right .query .title")).to_have_text(["b"])
    expect(page.locator("#left")).to_contain_text("none of these queries")


def test_a_side_with_no_plan_says_why_and_markup_stays_text(visit, tmp_path):
    queries = [{"id": HOSTILE, "promql": f'max_over_time(x{{job="{HOSTILE}"}}[10m])'}]
    document = planned(tmp_path, priced(0.001, queries=queries))
    before = {"short": snapshot_of(reading(tmp_path, ["x"])["summary"])}
    page = visit(page_of(before, {HOSTILE: snapshot_of(document)}))
    page.get_by_role("link", name=HOSTILE).click()
    expect(page.locator("#left")).to_contain_text("no such snapshot")
    card(page, "Scan").click()
    expect(page.locator("#panel td").nth(1)).to_contain_text(HOSTILE)
    expect_only_text(page)
    page.go_back()
    page.keyboard.press("Escape")
    page.get_by_role("link", name="short").click()
    expect(page.locator("#left")).to_contain_text("Only its summary is kept")


def test_no_change_is_a_page_too(visit, tmp_path):
    side = {"s": snapshot_of(reading(tmp_path, ["x"]))}
    expect(visit(page_of(side, side)).locator(".headline")).to_have_text("No change in 1 snapshot.")


def test_a_finding_opens_on_the_selected_plan_beside_its_witness(visit):
    trial = Trial(Case(priced(0.001)))
    outcome = demand_half_the_cost(trial)
    outcome = replace(outcome, plans={"original": outcome.plans["selected"], **outcome.plans})
    failure = violation("planted", outcome, trial)
    page = visit(failure.attachments["plans.html"])
    sides = ["selected costs 1 in 3 nodes", "witness costs 0.5 in 3 nodes"]
    expect(page.locator("#pair section h2")).to_have_text(sides)
    expect(page.locator(".re-costed .badge")).to_have_text(["Δ re-costed 1 → 0.5"] * 2)
    expect(page.locator("h1")).to_contain_text("<b>")


def test_another_way_is_a_change_and_rounding_is_none():
    node = {"operator": "Panes(kll)", "parameters": "Kll(k=269)", "cost": 1.0}
    after = {"rounded": node | {"cost": 1.0001}, "resized": node | {"parameters": "Kll(k=547)"}}
    assert marks(dict.fromkeys(after, node), after, 2e-4) == {"resized": Mark.CHANGED}


@pytest.mark.parametrize("damage", [{"nodes": {}}, {"nodes": {"a": {"cost": "much"}}}])
def test_a_damaged_snapshot_is_named(tmp_path, damage):
    snapshot = snapshot_of(reading(tmp_path, ["x"]))
    snapshot.stages["stage3"].update(damage)
    with pytest.raises(InputError, match=r"case/stage3\.json: not a valid"):
        page_of({}, {"case": snapshot})

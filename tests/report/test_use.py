"""Both pages on a phone, by keyboard, across a reload, and with awkward names."""

import pytest
import yaml
from playwright.sync_api import expect

from planner.regression.gate import CostBasis, Gate
from planner.regression.judging import compare
from planner.regression.page import as_html
from planner.regression.stages import snapshot_of
from tests.regression.project import case, priced
from tests.report.pages import page_of, planned

LONG = "a_name_with_no_place_to_break" * 4
RULES = ["Disk I/O", "5xx/total {high}", "a#b/c~d", LONG]
IDS = ["team/p99", "issue#1/p99", "__proto__", "?x&y=%2F"]
GO = """(hash) => {
  history.replaceState(null, "", hash);
  dispatchEvent(new Event("hashchange"));
}"""
OVERFLOWING = """() => [...document.querySelectorAll("body, main, #panel, #list")]
  .filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.id || "body")"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("use")

    def document(window):
        rules = [{"alert": name, "expr": f"max_over_time({LONG}[{window}]) > 1"} for name in RULES]
        (folder / "r.yml").write_text(yaml.safe_dump({"groups": [{"name": "g", "rules": rules}]}))
        queries = [{"id": name, "promql": f"sum_over_time(x[{window}])"} for name in IDS]
        return planned(folder, case(include=["r.yml"], queries=queries))

    old, new = document("5m"), document("1h")
    before, after = ({LONG: snapshot_of(side)} for side in (old, new))
    comparison = compare(before, after, Gate(CostBasis.PLAN, 0.05, 0.5))
    return {"plan": page_of(new), "diff": as_html(comparison, before, after)}


def test_a_name_is_shown_whole(visit, pages):
    page = visit(pages["plan"], "#view=plan")
    names = page.locator("#queries > a > span:first-child").all_text_contents()
    assert {*RULES[:-1], *IDS} < set(names)
    for name in IDS:
        page.locator("#queries > a", has_text=name).click()
        expect(page.locator("#panel h2")).to_have_text(name)
    assert "Disk I/O" in visit(pages["diff"], f"#row={LONG}&part=0").locator("body").text_content()


@pytest.mark.parametrize(
    ("kind", "addresses"),
    [
        ("plan", ["#view=overview", "#view=plan&node=C1", "#view=memo&node=G3", "#view=pruned"]),
        ("diff", ["#row=", f"#row={LONG}"]),
    ],
)
def test_nothing_is_off_a_narrow_screen(visit, pages, kind, addresses):
    page = visit(pages[kind])
    for width in (375, 601, 820, 901):
        page.set_viewport_size({"width": width, "height": 700})
        for address in addresses:
            page.evaluate(GO, address)
            assert page.evaluate(OVERFLOWING) == [], (width, address)
        page.locator("#search").fill("")
        page.locator("#search").fill("a")
        box = page.locator("#found").bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= width
        assert box["y"] + box["height"] <= 700


def test_a_candidate_is_reached_by_keyboard_and_focus_is_never_lost(visit, pages):
    page = visit(pages["plan"], "#view=memo")
    focused = page.locator(":focus")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
            expect(focused).to_be_visible()

    press("q", "ArrowDown")
    name = focused.get_attribute("title")
    press("Enter")
    expect(page.locator("#queries [aria-current]:focus")).to_have_attribute("title", name)
    press("g")
    nodes = page.locator("a.node").evaluate_all("nodes => nodes.map((node) => node.dataset.key)")
    page.locator("a.node").first.focus()
    for key in nodes[1:]:
        press("Tab")
        expect(focused).to_have_attribute("data-key", key)
    press("Enter")
    expect(page.locator(".node.current:focus")).to_have_attribute("data-key", nodes[-1])
    press("Enter", "ArrowDown")
    expect(focused).to_have_text(f"{nodes[-1]}[0]")
    press("Enter")
    expect(page.locator("#panel:focus h2")).to_contain_text(f"Candidate {nodes[-1]}[0]")
    page.keyboard.type("/G3")
    page.keyboard.press("Enter")
    expect(page.locator("#panel:focus h2")).to_have_text("Group G3")


@pytest.mark.parametrize("kind", ["plan", "diff"])
def test_the_theme_outlives_a_reload(visit, pages, kind):
    page = visit(pages[kind])
    page.keyboard.press("t")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_the_largest_change_is_first_with_cpu_and_memory_apart(visit, tmp_path):
    def side(**prices):
        return {name: snapshot_of(planned(tmp_path, priced(p))) for name, p in prices.items()}

    before, after = side(a=0.001, b=0.009, c=0.001), side(a=0.002, b=0.001, c=0.004)
    page = visit(as_html(compare(before, after), before, after))
    expect(page.locator(".changes > tbody > tr:first-child a")).to_have_text(["b", "c", "a"])
    first = page.locator(".changes > tbody > tr").first
    expect(first.locator("[data-head=CPU], [data-head=Memory]")).to_have_text(["-8", "0"])


def test_plans_side_by_side_have_their_queries_and_their_largest_moves(visit, pages):
    page = visit(pages["diff"], f"#row={LONG}&node=%3Fteam%2Fp99")
    texts = ["sum_over_time(x[5m])", "sum_over_time(x[1h])"]
    expect(page.locator("#panel .texts pre")).to_have_text(texts)
    moves = page.locator(".moves td:nth-child(2)").all_text_contents()
    sizes = [float(move.lstrip("+−")) for move in moves]
    assert len(set(sizes)) > 1
    assert sizes == sorted(sizes, reverse=True)

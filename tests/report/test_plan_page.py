"""The page of one stage document, clicked through in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from planner.ir.options import Stage
from tests.regression.project import case, priced
from tests.report.pages import HOSTILE, card, expect_only_text, page_of, pick, planned, show

# Two quantiles that share one chain of KLL panes, and a sum that has nothing to do with them.
RANK = {"max_error": 0.01, "metric": "rank"}
QUANTILES = case(
    deployment={"raw_retained": False},
    queries=[
        {"id": "p50", "promql": "quantile_over_time(0.5, x[10m])", "accuracy": RANK},
        {"id": "p99", "promql": "quantile_over_time(0.99, x[10m])", "accuracy": RANK},
        {"id": "total", "promql": "sum_over_time(y[10m])"},
    ],
)


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    return planned(tmp_path_factory.mktemp("quantiles"), QUANTILES)


@pytest.fixture(scope="module")
def html(document):
    return page_of(document)


def test_the_overview_has_the_costs_the_assumed_facts_and_the_skipped_queries(visit, tmp_path):
    (tmp_path / "rules.yml").write_text(
        "groups: [{name: g, rules: [{record: broken, expr: 'sum('}]}]"
    )
    # At 1,000 samples a second for each 10 minutes, these cost 1 and 3.
    queries = [{"id": f"q{n}", "promql": f"sum_over_time(x{n}[{n}0m])"} for n in (1, 3)]
    workload = priced(0.001, queries=queries, include=["rules.yml"])
    workload["queries"].append({"id": "free", "promql": "vector(1)"})
    page = visit(page_of(planned(tmp_path, workload)))

    expect(page.locator(".headline")).to_contain_text("Planned 3 queries and skipped 1")
    expect(page.locator(".tiles b")).to_contain_text(["4", "4", "100%"])
    rows = page.locator("#by-query tbody tr")
    expect(rows.locator("td:nth-child(-n+2)")).to_have_text(["q3", "3", "q1", "1", "free", "0"])
    long, short, _ = (bar.bounding_box()["width"] for bar in rows.locator("rect.cpu").all())
    assert long == pytest.approx(3 * short, rel=0.01)
    expect(page.locator("#assumed")).to_contain_text("10 values per label")
    expect(page.locator("#skipped")).to_contain_text(re.compile(r"broken.*sum\(", re.DOTALL))

    page.get_by_role("link", name="q1").click()
    expect(page.locator("#panel pre")).to_have_text("sum_over_time(x1[10m])")


def test_the_plan_tells_timings_apart_and_marks_the_frontier_and_what_is_shared(visit, html):
    page = visit(html)
    show(page, "Plan")
    panes, merge = (card(page, "θ=Kll(k=269)").filter(has_text=k) for k in ("Panes", "Merge"))
    expect(panes).to_contain_text("ingestion · kept 10m · 2 queries")
    expect(panes.locator(".badge")).to_have_text("frontier")
    expect(merge).to_contain_text("query time · 2 queries")
    line = page.locator(".frontier-line path").bounding_box()["y"]
    above, below = (each.locator(".frame").last.bounding_box() for each in (merge, panes))
    assert above["y"] + above["height"] < line < below["y"]
    costs = page.locator(".node .figure").all_text_contents()
    total = float(page.locator(".tiles b").first.text_content())
    assert sum(map(float, costs)) == pytest.approx(total, rel=0.01)


def test_picking_a_query_lights_its_nodes_and_says_what_its_guarantee_bounds(visit, html):
    page = visit(html, "#view=plan")
    pick(page, "p99")
    lit = page.locator(".node:not(.dim) .title").all_text_contents()
    assert sorted(lit) == ["Panes", "Scan", "SummaryEstimate", "SummaryMerge", "p99"]
    expect(page.locator("#accepted")).to_have_text("rank error ≤ 0.009966, δ = 0.01")
    expect(page.locator("#panel")).to_contain_text("Rank error bounds the rank of the estimate")
    pick(page, "total")
    expect(page.locator("#accepted")).to_have_text("exact")


def test_the_memo_goes_step_by_step_and_marks_what_each_added(visit, html):
    page = visit(html, "#view=memo&query=p99")
    page.get_by_role("link", name="stage0").click()
    state = card(page, "kll state of x[10m]")
    expect(state).to_have_count(0)
    expect(page.locator(".badge")).to_have_count(0)

    page.get_by_role("link", name="pass1").click()
    expect(state.locator(".badge")).to_have_text("+7 new")  # one for each listed error
    state.click()
    entries = page.locator("#panel li")
    expect(entries).to_contain_text(["+ new"] * 7)
    expect(entries.filter(has_text="θ=Kll(k=269)")).to_contain_text("from kll")

    page.keyboard.press("]")
    expect(state.locator(".badge")).to_contain_text("−3 pruned")  # errors 0.1, 0.05 and 0.02
    expect(entries.filter(has_text="below_floor")).to_have_count(3)
    expect(entries.first).to_contain_text(re.compile("✓ selected.*ω=tumbling 60000ms"))
    card(page, "Function").filter(has_text="0.99").click()
    expect(entries.filter(has_text="from kll")).to_contain_text("floor Kll(k=269)")


def test_a_candidate_lists_every_producer_with_its_verdict(visit, html, document):
    root = document["stage3_plan_selection"]["selected_dag"]["roots"]["p99"]
    candidates = document["stage2_physical_asap_optimization"]["physical_candidates"]
    ((edges,),) = ([i["edges"] for i in c["inputs"]] for c in candidates if c["id"] == root)
    assert {bool(edge["rejection"]) for edge in edges} == {True, False}

    page = visit(html, "#view=plan")
    page.locator(f"[data-key={root}]").click()
    entries = page.locator("#panel li")
    expect(entries).to_have_count(len(edges))
    shown = {text.split()[1]: text for text in entries.all_text_contents()}
    for edge in edges:
        text = shown[edge["producer"]]
        assert text[0] == ("✗" if edge["rejection"] else "✓")
        assert (edge["rejection"] or "") in text
    (chosen,) = (edge["producer"] for edge in edges if edge["selected"])
    expect(page.locator("#panel li.chosen")).to_contain_text(f"✓ {chosen} selected")

    # A larger sketch was admissible, and lost on cost.
    entries.filter(has_text="✓").filter(has_text="k=2863").first.get_by_text("why not?").click()
    expect(page.locator(".why")).to_contain_text(f"where the search chose {chosen}")


def test_each_stage_lists_what_it_pruned_and_links_to_what_dominates(visit, html, document):
    page = visit(html)
    show(page, "Pruned")
    rows, why = page.locator("#list tr[data-id]"), page.locator(".why")
    rows.filter(has_text="Kll(k=132)").get_by_text("why not?").click()
    expect(why).to_contain_text(re.compile(r"Stage 1: below_floor.*floor is Kll\(k=269\)"))

    page.get_by_role("link", name="Stage 2").click()
    page.get_by_role("link", name="raw_not_retained").click()
    expect(rows.filter(has_not_text="Scan(")).to_have_count(0)
    rows.first.get_by_text("why not?").click()
    expect(why).to_contain_text("the deployment keeps none")

    page.get_by_role("link", name="Stage 3").click()
    pruned = document["stage3_plan_selection"]["pruned_candidates"]
    expect(rows).to_have_count(len(pruned))
    loser = next(each for each in pruned if each["dominated_by"])
    page.locator(f"#list [data-id={loser['id']}]").get_by_text(loser["dominated_by"]).click()
    expect(page.locator("#panel h2")).to_contain_text(f"Candidate {loser['dominated_by']}")


def test_every_candidate_is_either_selected_or_says_why_not(visit, html, document):
    stage2 = document["stage2_physical_asap_optimization"]
    nodes = document["stage3_plan_selection"]["selected_dag"]["nodes"]
    ids = {each["id"] for each in stage2["physical_candidates"] + stage2["pruned_candidates"]}
    groups = (group for step in document["memo"]["steps"] for group in step["groups"])
    ids |= {f"{group['id']}[{each['id']}]" for group in groups for each in group["candidates"]}
    chosen = {n["id"] for n in nodes} | {f"{n['group']}[{n['index_in_group']}]" for n in nodes}
    answers = visit(html).evaluate(
        """ids => ids.map((id) => {
          history.replaceState(null, "", `#view=pruned&rows=1&node=${id}`);
          dispatchEvent(new Event("hashchange"));
          return [id, document.querySelector(".why")?.textContent];
        })""",
        sorted(ids),
    )
    assert {name for name, why in answers if why is None} == chosen
    for name, why in answers:
        explained = r"Pruned in Stage \d: \w+ \w|where the search chose C\d|placed it nowhere"
        assert name in chosen or re.search(explained, why), (name, why)


def test_why_not_compares_costs_worked_out_by_hand(visit, tmp_path):
    """Raw: 60,000 samples a minute at 0.001, so 1 a second. Panes are free but for memory."""
    workload = priced(0.001)
    workload["deployment"]["ingestion"] = True
    page = visit(page_of(planned(tmp_path, workload)), "#view=memo")
    card(page, "Function").click()
    page.locator("#panel li").filter(has_text="from query").get_by_text("why not?").click()
    expect(page.locator("[data-term=added] .number")).to_have_text("+1")
    expect(page.locator("[data-term=swapped] .number")).to_have_text("1")


def test_search_links_and_the_keyboard(visit, html):
    page = visit(html)
    page.keyboard.type("/panes k=269 ingestion")
    page.keyboard.press("Enter")
    expect(page.locator("#panel pre")).to_have_text("Panes(kll)")
    expect(page.locator("#found")).to_be_hidden()

    page = visit(html, "#" + page.url.partition("#")[2])
    title, current = page.locator("#panel pre"), page.locator(".node.current .title")
    expect(current).to_have_text("Panes")
    page.locator("#canvas > svg").focus()
    for key, reached in ("Down", "Scan"), ("Up", "Panes"), ("Up", "SummaryMerge"):
        page.keyboard.press(f"Arrow{key}")
        expect(current).to_have_text(reached)
    expect(title).to_have_text("SummaryMerge([10m])")
    page.keyboard.press("3")
    expect(current).to_have_text("SummaryAgg")  # the merge's group
    page.keyboard.press("Escape")
    expect(current).to_have_count(0)
    page.go_back()
    expect(current).to_have_text("SummaryAgg")


def test_pan_zoom_and_themes(visit, html):
    page = visit(html, "#view=plan")
    node = card(page, "p99")
    start = node.bounding_box()
    page.mouse.move(start["x"] + 20, start["y"] + 15)
    page.mouse.down()
    page.mouse.move(start["x"] + 120, start["y"] + 65, steps=3)
    page.mouse.up()
    moved = node.bounding_box()
    assert (moved["x"] - start["x"], moved["y"] - start["y"]) == pytest.approx((100, 50), abs=1)
    assert "query" not in page.url  # A drag is not a click.
    page.keyboard.press("+")
    assert node.bounding_box()["width"] == pytest.approx(1.3 * start["width"], rel=0.02)
    page.get_by_role("button", name="Fit").click()
    assert node.bounding_box() == pytest.approx(start)
    page.locator("#canvas").hover()
    page.mouse.wheel(0, 600)
    expect(page.locator("#canvas .far")).to_have_count(1)

    body, white = page.locator("body"), "rgb(255, 255, 255)"
    expect(body).to_have_css("background-color", white)
    page.emulate_media(color_scheme="dark")
    expect(body).not_to_have_css("background-color", white)
    page.get_by_role("button", name="Theme").click()
    expect(body).to_have_css("background-color", white)


def test_markup_in_a_label_an_id_or_a_skipped_query_stays_text(visit, tmp_path):
    (tmp_path / "rules.yml").write_text(
        f"groups: [{{name: g, rules: [{{alert: '{HOSTILE}', expr: '{HOSTILE}'}}]}}]"
    )
    text = f'sum_over_time(x{{job="{HOSTILE}"}}[10m])'
    queries = [{"id": name, "promql": text} for name in (HOSTILE, "__proto__", "constructor")]
    page = visit(page_of(planned(tmp_path, case(queries=queries, include=["rules.yml"]))))
    expect(page.locator("#skipped pre")).to_have_text(HOSTILE)
    page.locator("#by-query").get_by_role("link", name="</script>").click()
    expect(page.locator("#panel pre")).to_have_text(text)
    card(page, "Scan").click()
    expect(page.locator("#panel pre")).to_have_text(f'Scan(x{{job="{HOSTILE}"}})')
    for view in ("Memo", "Pruned", "Overview", "Plan"):
        show(page, view)
        expect_only_text(page)
    pick(page, "__proto__")
    page.locator("#search").fill("onerror")
    expect(page.locator("#found")).to_contain_text(HOSTILE)
    expect_only_text(page)


def test_the_policy_stops_a_script_that_is_not_the_pages_own(visit, html):
    page = visit(html.replace("<body>", "<body><script>document.title = 'ran'</script>"))
    assert page.title() == "a workload"
    assert "Content Security Policy" in visit.trouble.pop()
    policy = page.locator("meta[http-equiv]").get_attribute("content")
    assert policy.startswith("default-src 'none'; ")
    assert not re.search(r"http|\*|unsafe|connect-src", re.sub("'sha256-.*?'", "", policy))


@pytest.mark.parametrize(
    ("workload", "options", "said"),
    [
        (QUANTILES, {"memo": False}, "The plan is optimal"),
        (QUANTILES, {"run_until": Stage.STAGE0}, "Planning stopped"),
        (QUANTILES, {"run_until": Stage.STAGE2}, "Planning stopped"),
        (QUANTILES, {"ignore_accuracy_guarantees": True}, "No accuracy guarantee"),
        (QUANTILES | {"queries": [{"promql": "quantile_over_time(0.5, x[1h])"}]}, {}, "No plan"),
    ],
    ids=["no memo", "stage0", "stage2", "accuracy ignored", "infeasible"],
)
def test_every_view_opens_whatever_the_document_holds(visit, tmp_path, workload, options, said):
    page = visit(page_of(planned(tmp_path, workload, **options)))
    expect(page.locator("#overview")).to_contain_text(said)
    for view in ("Plan", "Pruned", "Memo"):
        show(page, view)
    page.locator("#queries > a").first.click()
    expect(page.locator("#panel")).to_contain_text("Schedule")
    page.locator(".node:not(.dim, .query)", has_text="Function").first.click()
    page.locator("#panel .why-not").first.click()
    expect(page.locator(".why p").first).not_to_be_empty()


def test_a_large_workload_is_drawn_a_component_or_a_query_at_a_time(visit, tmp_path):
    apart = [{"id": f"apart{n}", "promql": f"sum_over_time(a{n}[10m])"} for n in range(3)]
    joined = [{"id": f"joined{n}", "promql": f"sum_over_time(x[20m]) > {n}"} for n in range(25)]
    page = visit(page_of(planned(tmp_path, priced(0.001, queries=apart + joined))))
    expect(page.locator("#overview")).to_be_visible()
    expect(page.locator(".node")).to_have_count(0)
    show(page, "Plan")
    drawn = page.locator(".node.query .title")
    expect(page.locator("#queries h3")).to_have_count(4)
    expect(drawn).to_have_count(25)
    pick(page, "joined7")
    expect(drawn).to_have_text(["joined7"])
    page.get_by_role("link", name="Draw the whole component").click()
    expect(drawn).to_have_count(25)
    pick(page, "apart1")
    expect(drawn).to_have_text(["apart1"])


def test_kube_prometheus_fits_in_15_mb(visit, tmp_path, real_files):
    workload = {"include": [str(real_files / "rules" / "kube-prometheus")]}
    html = page_of(planned(tmp_path, workload))
    assert len(html.encode()) < 15_000_000
    page = visit(html)
    page.locator("#by-query a").first.click()
    page.locator(".node:not(.dim, .query)").first.click()
    expect(page.locator("#panel h2")).to_contain_text("✓ selected")

""" "Why not?" for every candidate of several corpus cases, held to `plan_cost`."""

import pytest

from planner import Planner, check_accuracy, load_workload, plan_cost, validate_plan
from planner.documents.stages import stage_document
from planner.optimizer.physical.space import Selection
from planner.report.html import page
from planner.report.html.plan_page import plan_page
from tests.conftest import ROOT

CASES = (
    "corpus/burn-rate/base.yaml",
    "corpus/quantile-ratio/base.yaml",
    "corpus/quantile-nested-windows/base.yaml",
)
# The page's own functions are private to its module, so this copy hands one out.
EXPOSED = "globalThis.swapsOf = (id) => swaps([id]);"
SHOWN = """ids => ids.map((id) => {
  history.replaceState(null, "", `#view=pruned&rows=1&node=${id}`);
  dispatchEvent(new Event("hashchange"));
  const rows = [...document.querySelectorAll(".why [data-term]")];
  const terms = Object.fromEntries(rows.map(({ dataset }) => [dataset.term, +dataset.value]));
  const plans = swapsOf(id).slice(0, 2).map(({ plan, difference }) =>
    ({ roots: plan.roots, nodes: Object.fromEntries(plan.nodes), difference }));
  return [id, terms, plans, document.querySelector(".why").textContent];
})"""


def number(candidate):
    return int(candidate[1:]) - 1


@pytest.mark.parametrize("file", CASES)
def test_no_loser_is_cheaper_and_each_sum_is_a_real_plans_cost(visit, monkeypatch, file):
    asset = page._asset
    monkeypatch.setattr(page, "_asset", lambda name: asset(name) + EXPOSED * (name == "swap.js"))
    run = Planner().run_stages(load_workload(ROOT / file))
    document = stage_document(run, max_enumerated=0)
    chosen = {node["id"] for node in document["stage3_plan_selection"]["selected_dag"]["nodes"]}
    losers = sorted(document["stage3_plan_selection"]["candidate_costs"].keys() - chosen)
    answers = visit(plan_page(document, file)).evaluate(SHOWN, losers)

    compared = 0
    for position, (name, terms, plans, text) in enumerate(answers):
        if terms:
            compared += 1
            assert terms["selected"] == pytest.approx(run.cost)
            assert terms["swapped"] >= terms["selected"], name
            parts = sum(terms[key] for key in ("selected", "added", "dropped", "memory"))
            assert terms["swapped"] == pytest.approx(parts), name
        else:
            assert "would miss its accuracy target" in text or "unreachable" in text, (name, text)
        for swap in plans:
            if swap["difference"] >= 0 and position % (1 + len(answers) // 60):
                continue
            roots = {query: number(root) for query, root in swap["roots"].items()}
            inputs = {number(n): tuple(map(number, read)) for n, read in swap["nodes"].items()}
            plan = run.space.plan(Selection(roots, inputs), run.workload)
            validate_plan(plan)
            assert name in swap["nodes"]
            assert plan_cost(plan) == pytest.approx(run.cost + swap["difference"]), name
            if swap["difference"] < 0:
                assert any(verdict.problem for verdict in check_accuracy(plan).values()), name
    assert compared > len(answers) / 2

"""`planner view`, and what a page is made of. None of this needs a browser."""

import json
import re

import pytest

from planner.documents.reading import read_stages
from planner.errors import InputError
from planner.ir.reasons import PruneReason
from planner.optimizer.validation.edges import Rejection
from planner.report.html import reasons
from planner.report.html.graph import with_queries
from planner.report.html.layout import lay_out
from planner.report.overview import overview
from tests.cli.calling import call
from tests.regression.project import Project, case
from tests.report.pages import planned


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return json.dumps(planned(tmp_path_factory.mktemp("stored"), case()))


def test_a_workload_and_its_stage_document_give_the_same_page(tmp_path):
    project = Project(tmp_path)
    project.write("workload/w.json", json.dumps(case()))
    call("plan", "w.json", "--format", "json", "--out", "../w.json", cwd=tmp_path / "workload")
    # As PowerShell would have saved it.
    (tmp_path / "w.json").write_text((tmp_path / "w.json").read_text(), encoding="utf-16")
    for folder, seed in (".", "1"), ("workload", "2"):
        result = project.planner(
            "view", "w.json", "--out", "p.html", cwd=folder, PYTHONHASHSEED=seed
        )
        assert (result.returncode, result.stdout) == (0, "")
    assert (tmp_path / "p.html").read_text() == (tmp_path / "workload" / "p.html").read_text()


def test_a_workload_with_no_plan_gets_its_page_and_fails(tmp_path):
    project = Project(tmp_path)
    workload = case("quantile_over_time(0.5, x[1h])", deployment={"raw_retained": False})
    project.write("w.yaml", workload)
    assert call("view", "w.yaml", "--out", "p.html", cwd=tmp_path).returncode == 1
    assert "No plan: 1 of 1 query" in (tmp_path / "p.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("v1.json --out p.html", "'asap-stage-pipeline/v1', and this version reads asap-stage"),
        ("cut.json --out p.html", "cut.json: not JSON"),
        ("d.json --example slo --out p.html", "viewed alone"),
        ("d.json --disable-rule kll --out p.html", "planned already"),
        ("d.json --out d.json", "would overwrite"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(tmp_path, stored, arguments, said):
    project = Project(tmp_path)
    project.write("d.json", stored)
    project.write("v1.json", stored.replace("pipeline/v2", "pipeline/v1"))
    project.write("cut.json", stored[:500])
    result = call("view", *arguments.split(), cwd=tmp_path)
    assert result.returncode == 2
    assert said in result.stderr
    assert not (tmp_path / "p.html").exists()
    assert (tmp_path / "d.json").read_text() == stored


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (r'"added": true', '"added": "yes"', "added: Input should be a valid boolean"),
        (r'"producer": "C\d+"', '"producer": "C999"', "refers to 'C999'"),
        (r'"children": \["G\d+"', '"children": ["G999"', "refers to 'G999'"),
        (r'"children": \["C\d+"', '"children": ["C999"', "refers to 'C999'"),
        (r'"total": [\d.e-]+', '"total": NaN', "NaN is not a finite number"),
        (r'"total": [\d.e-]+', '"total": 1e999', "finite number"),
        (r"asap-stage-pipeline/v2", "planner-summary/v1", "planner plan --format json"),
    ],
)
def test_a_damaged_document_is_refused_with_the_place(stored, old, new, said):
    with pytest.raises(InputError, match=re.escape(said)):
        read_stages(re.sub(old, new, stored, count=1).encode(), "d.json")


def test_every_reason_has_words():
    assert reasons.PRUNED.keys() == set(PruneReason)
    assert reasons.REJECTED.keys() == set(Rejection)


def test_a_long_chain_that_rereads_one_input_is_laid_out_with_every_edge():
    """`x + x + x + ...`: its edges pass half a million rows in all."""
    chain = {"0": [], **{str(n): [str(n - 1), "0"] for n in range(1, 1000)}}
    drawing = lay_out(with_queries(chain, {"q": "999"}), 100, lambda _: 50)
    assert len(drawing["edges"]) == 2 * 998 + 2
    boxes = drawing["boxes"]
    assert all(boxes[reader][1] + 26 < boxes[source][1] for reader, source, _ in drawing["edges"])


def test_an_edge_of_a_cycle_runs_from_its_reader_to_its_input():
    drawing = lay_out(with_queries({"a": ["b"], "b": ["a"]}, {"q": "a"}), 100, lambda _: 50)
    falls = {(a, b): points[1] < points[-1] for a, b, points in drawing["edges"]}
    assert falls == {("?q", "a"): True, ("a", "b"): True, ("b", "a"): False}


def test_the_report_says_what_a_guarantee_bounds_or_that_there_is_none(tmp_path):
    target = {"max_error": 0.01, "metric": "frequency"}
    top = {"promql": "topk(3, sum_over_time(x_total[10m]))", "accuracy": target}
    workload = case(queries=[top], source_defaults={"series": 1_000_000})
    summary = planned(tmp_path, workload)["summary"]
    assert "not which series" in summary["queries"][0]["accepted"]["bounds"][0]
    assert "Frequency error bounds each reported value" in overview(summary)
    assert "No accuracy guarantee" not in overview(summary)

    workload = case("quantile_over_time(0.5, x[1h]) + 1", deployment={"raw_retained": False})
    report = overview(planned(tmp_path, workload, ignore_accuracy_guarantees=True)["summary"])
    assert "No accuracy guarantee: --ignore-accuracy-guarantees chose this plan." in report
    assert "1 query misses its target, 1 with no bound on the error at all." in report

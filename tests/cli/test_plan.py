import json
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest

import planner
from planner.documents.reading import json_schema, read_document
from planner.errors import InputError
from planner.optimizer.rules import RULES
from tests.building import ROOT, command
from tests.cli.calling import call

SCHEMAS = {"json": "asap-stage-pipeline/v2", "summary": "planner-summary/v1"}


def published(name):
    return json.loads((ROOT / "docs/schemas" / f"{name.replace('/', '-')}.json").read_text("utf-8"))


@pytest.mark.parametrize(("output", "name"), SCHEMAS.items())
def test_documents_follow_their_published_schemas(output, name):
    done = call("plan", "--example", "slo", "--format", output, "--max-candidates", 2)
    assert done.returncode == 0
    assert published(name) == json_schema(name), "run scripts/run python scripts/write_schemas.py"
    jsonschema.validate(json.loads(done.stdout), published(name))
    assert read_document(done.stdout.encode(), "x")["format"] == name


def test_another_version_is_refused_by_name():
    with pytest.raises(InputError, match=r"old\.json: its format is 'asap-stage-pipeline/v1'"):
        read_document(b'{"format": "asap-stage-pipeline/v1"}', "old.json")


def test_the_report_says_what_is_dear_shared_kept_skipped_and_assumed(tmp_path):
    (tmp_path / "rules.yml").write_text(
        "groups:\n- name: api\n  rules:\n"
        "  - {record: cheap, expr: 'sum(rate(hits_total[5m]))'}\n"
        "  - {record: dear, expr: 'sum(rate(hits_total[1h]))'}\n"
        "  - {alert: Broken, expr: 'sum('}\n"
    )
    done = call("plan", "rules.yml", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    lines = [line.split() for line in done.stdout.splitlines()]
    assert lines[0][:6] == ["Planned", "2", "queries", "and", "skipped", "1."]
    places = [line[-2:] for line in lines if line and line[-1].startswith("rules.yml:")]
    assert places == [["dear", "rules.yml:5"], ["cheap", "rules.yml:4"], ["Broken", "rules.yml:6"]]
    for said in ("Modelled cost", "by cheap, dear", "counter panes of hits_total", "1,000 series"):
        assert said in done.stdout
    assert call("plan", "rules.yml", "--strict", cwd=tmp_path).returncode == 2


def test_stages_print_as_text_up_to_the_one_asked_for():
    early = call("plan", "--example", "p99", "--run-until", "stage1_pass2").stdout
    for said in ("G3", "[1]", "floor Kll(k=269)", "θ=Kll(k=269)", "ω=tumbling 60000ms", "new"):
        assert said in early
    assert "== stage2" not in early
    whole = call("plan", "--example", "p99", "--run-until", "stage3").stdout
    for said in ("✓", "✗", "raw_not_retained", "dominated by C", "accepted: rank error"):
        assert said in whole


def test_the_selection_agrees_with_the_memo_and_the_edges():
    stages = json.loads(call("plan", "--example", "slo", "--format", "json").stdout)
    nodes = stages["stage3_plan_selection"]["selected_dag"]["nodes"]
    picked = {(node["group"], node["index_in_group"]) for node in nodes}
    memo = stages["memo"]
    assert picked == {(g, i) for g, indexes in memo["selected_candidates"].items() for i in indexes}
    assert picked <= {
        (g["id"], c["id"]) for g in memo["steps"][-1]["groups"] for c in g["candidates"]
    }
    selected = [
        (each["id"], edge["producer"], edge["rejection"])
        for each in stages["stage2_physical_asap_optimization"]["physical_candidates"]
        for source in each["inputs"]
        for edge in source["edges"]
        if edge["selected"]
    ]
    # Stage 2 lists candidates by number, and the DAG lists each node after its inputs.
    numbered = sorted(nodes, key=lambda node: int(node["id"].removeprefix("C")))
    assert selected == [(n["id"], child, None) for n in numbered for child in n["children"]]
    cost = stages["stage3_plan_selection"]["cost"]
    assert sum(each["total"] for each in cost["per_node"].values()) == pytest.approx(cost["total"])


def test_no_memo_and_out(tmp_path):
    done = call(
        "plan", "--example", "p99", "--format", "json", "--no-memo", "--out", tmp_path / "p"
    )
    assert (done.returncode, done.stdout) == (0, "")
    assert [path.name for path in tmp_path.iterdir()] == ["p"]
    assert "memo" not in json.loads((tmp_path / "p").read_text("utf-8"))


def test_no_plan_exits_1_and_says_why():
    case = ROOT / "corpus/infeasible/exact-quantile.yaml"
    done = call("plan", "--workload", case, "--format", "summary")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "infeasible")
    assert "no plan for exact: an exact quantile_over_time" in done.stderr
    ignoring = call("plan", case, "--ignore-accuracy-guarantees")
    assert ignoring.returncode == 0
    assert "MISSED: the target is exact" in ignoring.stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((), "nothing to plan"),
        (("missing.yaml",), "missing.yaml"),
        (("--example", "nope"), "p99, "),
        (("--example", "p99", "--only-rules", "kll,tumbling"), "Did you mean tumbling_panes"),
        (("--example", "p99", "--time-limit", "soon"), "--time-limit"),
        (("--example", "p99", "--format", "summary", "--run-until", "stage0"), "every stage"),
        (("--example", "p99", "--out", "no/such/folder"), "cannot write it"),
        (("--example", "slo", "--search", "exhaustive"), "gave up"),
    ],
)
def test_bad_input_exits_2_with_a_message(arguments, said, tmp_path):
    done = call("plan", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


def test_users_text_cannot_drive_the_terminal(tmp_path):
    query = {"id": "a\x1b[2Jé", "promql": 'sum(x{l="\x9b31m"})', "every": "1m"}
    (tmp_path / "w.json").write_text(json.dumps({"queries": [query]}))
    done = command("plan", tmp_path / "w.json", "--run-until", "stage3", LC_ALL="C")
    assert "a\\x1b[2Jé" in done.stdout
    assert not {"\x1b", "\x9b"} & set(done.stdout)


def test_rules_lists_every_rule():
    names = [line.split()[0] for line in call("rules").stdout.splitlines()]
    assert names == [rule.name for rule in RULES.values()]


def test_help_imports_no_heavy_library():
    done = command("--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert (done.returncode, "planner.cli" in imported) == (0, True)
    assert not imported & {"cvxpy", "highspy", "numpy", "typer"}


def test_every_public_name_loads():
    assert [getattr(planner, name).__name__ for name in planner.__all__] == planner.__all__


RULE = "groups: [{name: g, rules: [{record: r, expr: up}]}]"


@pytest.mark.parametrize(
    ("arguments", "out"),
    [
        ("plan w.yaml", "w.yaml"),
        ("plan w.yaml", "facts.yaml"),
        ("plan rules", "link"),
        ("compile rules", "rules/r.yml"),
        ("run w.yaml", "rules/r.yml"),
        ("diff facts.yaml w.yaml", "w.yaml"),
    ],
)
def test_out_never_replaces_a_file_that_is_read(arguments, out, tmp_path):
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules/r.yml").write_text(RULE)
    (tmp_path / "link").symlink_to("rules/r.yml")
    (tmp_path / "facts.yaml").write_text("source_defaults: {series: 5}")
    (tmp_path / "w.yaml").write_text("include: [rules, facts.yaml]")
    before = (tmp_path / out).read_bytes()
    done = call(*arguments.split(), "--out", out, cwd=tmp_path)
    assert (done.returncode, (tmp_path / out).read_bytes()) == (2, before)
    assert "would overwrite this input" in done.stderr


@pytest.mark.parametrize("making", ["plan --format summary", "plan --format json", "compile"])
def test_our_own_output_is_named_and_may_be_written_again(making, tmp_path):
    (tmp_path / "r.yml").write_text(RULE)
    for _ in range(2):
        assert call(*making.split(), ".", "--out", "out.json", cwd=tmp_path).returncode == 0
    done = call("plan", "out.json", cwd=tmp_path)
    assert done.returncode == 2
    assert "out.json: this is the planner's own output" in done.stderr


def test_a_reader_that_stops_early_fails_no_check():
    arguments = [sys.executable, "-m", "planner", "plan", "--example", "slo", "--format", "json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_behind_standard_output_is_a_message():
    with Path("/dev/full").open("w") as full:
        arguments = [sys.executable, "-m", "planner", "rules"]
        done = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("error: standard output: cannot write it")
    assert done.stderr.count("\n") == 1


def test_rules_of_one_name_are_counted_where_they_share(tmp_path):
    (tmp_path / "r.yml").write_text(
        "groups:\n- name: g\n  rules:\n"
        "  - {alert: Slow, expr: 'sum(rate(x[5m])) > 1', labels: {severity: ticket}}\n"
        "  - {alert: Slow, expr: 'sum(rate(x[5m])) > 9', labels: {severity: page}}\n"
    )
    assert "    by Slow (2 rules)\n" in call("plan", tmp_path / "r.yml").stdout


def test_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert command("--version").stdout.split() == [project["name"], project["version"]]

"""What commit 7705637 wrote opens and runs, and gives the answers that it gave.

`write.sh` had that commit write everything in `7705637/` but the inputs. Users keep files like
these, so never edit one. A later release gets a folder of its own.
"""

import base64
import json
import re
import shutil
import zlib
from pathlib import Path

import pytest

from planner import load_workload
from planner.regression.folder import parse, read_folder
from tests.cli.calling import call
from tests.fuzz.campaigns import Desk
from tests.regression.project import Project

STORED = Path(__file__).with_name("7705637")


def stored(pattern):
    paths = sorted(STORED.glob(pattern))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(STORED)))


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def output(*arguments, status=0):
    result = call(*arguments, cwd=STORED)
    assert result.returncode == status, result.stderr
    return result.stdout


def rounded(value):
    """Sums may be taken in another order. Prometheus writes its numbers as text."""
    match value:
        case dict():
            return {key: rounded(inner) for key, inner in value.items()}
        case list():
            return [rounded(inner) for inner in value]
        case float():
            return float(f"{value:.10g}")
        case str() if re.fullmatch(r"-?\d+\.\d+(e-?\d+)?", value):
            return f"{float(value):.10g}"
        case _:
            return value


def answers(text):
    lines = [rounded(json.loads(line)) for line in text.splitlines()]
    assert any(line["result"] for line in lines)
    return {(line.pop("query"), line.pop("time")): line for line in lines}


def run(file, name, *flags):
    plan = read(STORED / f"plans/{name}.json")
    tables = [f"{table}=data/{table}.csv" for table in plan["facts"].get("tables", ())]
    data = [f"--data={path}" for path in tables or ["data/samples.om"]]
    return answers(output("run", file, *data, "--start=540", "--end=600", *flags))


def released_answers(name):
    return answers((STORED / f"answers/{name}.jsonl").read_text(encoding="utf-8"))


def test_the_files_hold_every_operator_state_and_dialect_of_that_release():
    plans = "".join(path.read_text(encoding="utf-8") for path in STORED.glob("plans/*.json"))
    names = """Scan Steps Range Latest Constant Function Aggregate Binary Remainder SummaryAgg Panes
        PanesFromStates SummaryMerge InnerMerge RaggedMerge KeyFilter Regroup Union KeptSteps
        ReadKept FinalizeExactAccumulator SummaryEstimate"""
    assert [name for name in names.split() if f'{{"{name}": ' not in plans] == []
    states = "sum count min max avg variance last latest last_two counter changes regression"
    assert [name for name in states.split() if f'"summary": "{name}"' not in plans] == []
    assert set(re.findall(r'"family": "(\w+)"', plans)) == {
        *("kll", "ddsketch", "hll", "kmv", "univmon", "hydra"),
        *("count_min_heap", "count_sketch_heap"),
    }
    assert {"clickhouse", "duckdb", "postgres"} <= {path.stem for path in STORED.glob("plans/*")}
    assert "ReadRecorded" in (STORED / "documents/imported.json").read_text(encoding="utf-8")


@stored("plans/*.json")
def test_a_compiled_plan_gives_the_same_answers(path):
    assert run(path, path.stem) == released_answers(path.stem)


@pytest.mark.parametrize(
    "name", ["small", "language", "accumulators", "reuse", "clickhouse", "duckdb", "postgres"]
)
def test_an_exact_workload_is_planned_anew_and_gives_the_same_answers(name):
    assert run(f"corpus/{name}.yaml", name, "--strict") == released_answers(name)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What `planner init` left, committed, and then with its snapshots written again."""
    project = Project(tmp_path_factory.mktemp("released"))
    for folder in ("corpus", "snapshots", "rules", "dashboards"):
        shutil.copytree(STORED / folder, project.root / folder)
    # The changelog's upgrade step for a top-k sketch.
    top = project.root / "corpus/count_sketch_heap.yaml"
    top.write_text(top.read_text().replace("0.05}", "0.05, metric: frequency}"))
    project.git("init", "--quiet", "--initial-branch=main")
    project.commit()
    project.update("corpus")
    return project


def test_every_case_meets_its_expect_and_plans_the_same_queries(repository):
    def statuses(folder):
        return {
            (str(path.relative_to(folder)), name): query["status"]
            for path in folder.rglob("summary.json")
            for name, query in read(path)["queries"].items()
        }

    assert statuses(repository.root / "snapshots") == statuses(STORED / "snapshots")


def test_the_snapshots_diff_against_todays(repository):
    status, table = repository.diff("HEAD")
    assert status == 0
    assert table["unchanged"] + len(table["changes"]) == len(
        list(STORED.glob("snapshots/**/summary.json"))
    )
    # A recording rule has since come to pay for what it writes.
    assert "queries" in [change["snapshot"] for change in table["changes"]]
    for change in table["changes"]:
        before = read(STORED / "snapshots" / change["snapshot"] / "summary.json")
        assert change["kind"] == "changed"
        now = {*before["rules_used"], *change["rules_gained"]} - {*change["rules_lost"]}
        stored = read_folder(repository.root / "snapshots")[change["snapshot"]]
        assert now == set(parse(stored, "").summary["rules_used"])
        assert change["before"]["cost_per_second"] == before["cost_per_second"]
    for form in ("text", "markdown", "html"):
        assert "queries" in repository.call("diff", "HEAD", "--format", form).stdout


def test_a_plan_that_has_not_changed_needs_no_new_snapshot(repository):
    """Its stages say "upkeep" where today's say "maintenance"."""
    assert "upkeep" in (STORED / "snapshots/small/stage2.json").read_text(encoding="utf-8")
    assert repository.git("status", "--porcelain", "snapshots/small") == ""


@stored("documents/*.json")
def test_a_document_diffs(path):
    table = json.loads(output("diff", path, path, "--format=json"))
    assert (table["unchanged"], table["changes"]) == (1, [])


def test_a_document_is_the_same_plan_as_the_snapshot_of_its_case():
    table = json.loads(output("diff", "documents/small.json", "snapshots/small", "--format=json"))
    assert table["changes"] == []


@pytest.mark.parametrize("name", ["small", "pass1", "hll", "imported", "infeasible"])
def test_a_stage_document_is_shown(name, tmp_path):
    document = STORED / f"documents/{name}.json"
    output("view", document, "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    (packed,) = re.findall(r">\s*(eJ[\w+/=]+)\s*<", page)
    shown = zlib.decompress(base64.b64decode(packed)).decode()
    for query in read(document)["stage0_logical"]["queries"]:
        assert json.dumps(query["text"])[1:-1] in shown


@pytest.mark.parametrize("language", ["promql", "sql"])
def test_shards_merge_and_their_finding_replays(language, tmp_path):
    shutil.copytree(STORED / "campaigns", tmp_path, dirs_exist_ok=True)
    desk = Desk(tmp_path)
    desk.run(f"merge {language}-1 {language}-2 --out whole", 1)
    whole, shards = desk.summary("whole"), [desk.summary(f"{language}-{n}") for n in (1, 2)]
    for key in ("cases", "checks"):
        assert whole[key] == sum(shard[key] for shard in shards)
    assert whole["findings"] == shards[1]["findings"]

    finding = "whole/" + whole["findings"][0]["path"]
    assert "Reproduced: longer-window violated" in desk.run(f"replay {finding}", 1)
    rules = "--enable-rule tumbling_panes --enable-rule ragged_edges"
    assert "Clean" in desk.run(f"replay {finding} {rules}", 0)


@stored("campaigns/*/findings/*/*.yaml")
def test_a_findings_workload_loads(path):
    written = len(re.findall(r"^- id:", path.read_text(encoding="utf-8"), re.M))
    assert len(load_workload([path]).queries) == written > 0


@stored("campaigns/*/findings/*/plan-*.json")
def test_a_findings_plan_runs_and_agrees_with_its_baseline(path):
    output("run", path, "--check")

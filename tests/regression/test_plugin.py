"""The pytest plugin, from outside."""

import json
import shutil

from tests.conftest import ROOT
from tests.regression.project import case, priced

FILES = {"stage0", "stage1_pass1", "stage1_pass2", "stage2", "stage3", "compile", "summary"}
RULES = "groups:\n- name: g\n  rules:\n  - {record: r, expr: sum(x)}\n  - {alert: A, expr: sum(}\n"


def stages(project, name):
    return {path.stem for path in (project.root / "snapshots" / name).glob("*.json")}


def test_every_file_of_the_corpus_is_a_case(empty):
    empty.write("corpus/slo/burn-rate.yaml", case())
    empty.write("corpus/build/v1.2 é.yml", case(snapshot="summary"))
    empty.write("corpus/plain.json", json.dumps(case(include=["_data", "_facts.yaml"])))
    empty.write("corpus/stock.yaml", case(deployment={"engine": "prometheus"}))
    empty.write("corpus/_data/rules.yml", RULES)
    empty.write("corpus/_data/broken.yml", "groups: [")
    empty.write("corpus/_facts.yaml", {"sources": {"x": {"series": 5}}})
    empty.write("corpus/README.md", "Not a case.")
    empty.write("elsewhere.yaml", case())

    missing = empty.pytest()
    assert "4 failed" in missing.stdout
    assert "slo/burn-rate has no snapshot yet" in missing.stdout
    assert "(file skipped)" in missing.stdout, "a skipped file is a warning"
    assert not empty.snapshots()

    empty.update()
    assert stages(empty, "slo/burn-rate") == stages(empty, "plain") == FILES
    assert stages(empty, "build/v1.2 é") == {"summary"}
    assert stages(empty, "stock") == FILES - {"compile"}
    stored = b"".join(filter(None, empty.snapshots().values())).decode()
    assert "_data/rules.yml#g/A" in stored
    for unwanted in (str(empty.root), "corpus/", "broken.yml", '"line"', '"seconds"', '"choices"'):
        assert unwanted not in stored
    assert "1 passed" in empty.pytest("burn-rate.yaml", cwd="corpus/slo").stdout


def test_it_does_nothing_unless_asked(project):
    (project.root / "conftest.py").unlink()
    shutil.rmtree(project.root / "corpus/slo")
    before = project.snapshots()
    output = project.update()
    assert "1 passed" in output
    assert "cost changes" not in output
    assert project.snapshots() == before


def test_the_folders_are_options(empty):
    empty.write("pytest.ini", "[pytest]\nplanner_corpus = ops/cases\nplanner_snapshots = ops/plans")
    empty.write("ops/cases/a.yaml", case())
    empty.write("corpus/b.yaml", "not a case")
    empty.commit()
    empty.update()
    assert set(empty.snapshots("ops/plans")) == {"a", *(f"a/{each}.json" for each in FILES)}
    _, table = empty.diff("HEAD", "--snapshots", "ops/plans")
    assert [(row["snapshot"], row["kind"]) for row in table["changes"]] == [("a", "added")]


def test_snapshots_do_not_depend_on_hash_seed_workers_or_place(empty):
    shutil.copytree(ROOT / "planner/examples", empty.root / "corpus")
    empty.write("corpus/rules.yaml", case(include=["_rules.yml"]))
    empty.write("corpus/_rules.yml", RULES)
    empty.update(PYTHONHASHSEED="1")
    first = empty.snapshots()
    assert "slo/stage3.json" in first
    shutil.rmtree(empty.root / "snapshots")
    empty.update("-n", "2", cwd="corpus", PYTHONHASHSEED="2")
    assert empty.snapshots() == first


def test_a_unit_cost_fails_its_case_and_shows_in_the_table(project):
    project.write("corpus/a.yaml", priced(0.003))
    project.write("corpus/a/nested.yaml", priced(0.001))

    failed = project.pytest("corpus/a.yaml")
    assert failed.returncode == 1
    assert "a differs from its snapshot at stage3, then at summary" in failed.stdout
    assert "cost › total: 1.0 → 3.0" in failed.stdout
    assert "Reproduce: pytest corpus/a.yaml\n" in failed.stdout
    assert ".py" not in failed.stdout, "no traceback"
    assert len(failed.stdout.splitlines()) < 25

    printed = project.update("-n", "2")
    assert "2 of 3 snapshots changed: 1 costlier (up to +200%), 1 cheaper." in printed
    fold = "2 snapshots keep their plans and are repriced, as the unit cost `read_sample` changed"
    assert f"{fold}: -50% to +200%, most in `a`. In all, CPU +1 and memory 0.\n" in printed
    assert "a/nested" not in printed
    changed = {line.split("/")[-1] for line in project.git("diff", "--name-only").splitlines()}
    assert changed == {"a.yaml", "nested.yaml", "stage3.json", "summary.json"}

    status, table = project.diff("HEAD")
    assert (status, table["format"], table["unchanged"]) == (1, "planner-diff/v1", 1)
    costlier, cheaper = table["changes"]
    assert (costlier["snapshot"], cheaper["snapshot"]) == ("a", "a/nested")
    assert (costlier["kind"], costlier["cause"], costlier["first_stage"]) == (
        "changed",
        "facts",
        "stage3",
    )
    # A scan, its range and the sum.
    figures = {"cost_per_second": 3, "baseline_cost_per_second": 3, "node_count": 3, "sketches": []}
    assert costlier["after"] == figures
    assert [(q["id"], q["before"], q["after"]) for q in costlier["queries"]] == [("q", 1, 3)]


def test_a_change_in_the_planner_is_not_blamed_on_the_author(project):
    disable = "from planner.optimizer import pipeline\npipeline.choose_rules = lambda *_: ()\n"
    project.write("conftest.py", (ROOT / "conftest.py").read_text() + disable)
    project.update("corpus/slo")
    (row,) = project.diff("HEAD")[1]["changes"]
    assert (row["cause"], row["first_stage"], row["queries"]) == ("planner", "stage1_pass1", [])
    assert row["after"]["cost_per_second"] == row["before"]["baseline_cost_per_second"]


def test_failures_survive_an_update_and_leave_snapshots_alone(project):
    project.write("corpus/a.yaml", priced(0.005, snapshot="summary", expect={"sketches": ["Kll"]}))
    lost = case("quantile_over_time(0.5, x[5m])", deployment={"raw_retained": False})
    project.write("corpus/a/nested.yaml", lost)
    project.write("corpus/slo/burn-rate.yaml", "queries: [")
    project.write("corpus/no-why.yaml", {"queries": [{"promql": "x"}]})
    project.write("corpus/typo.yaml", case(expect={"rules_unused": ["kept_step"]}))
    project.write("corpus/who.yaml", case(expect={"not_shared": [["q", "nobody"]]}))
    project.write("corpus/twin.yaml", case())
    project.write("corpus/twin.yml", case())
    before = project.snapshots()
    result = project.pytest("--snapshot-update")
    assert "8 failed, 1 passed" in result.stdout
    for message in (
        "sketches: expected Kll, but the plan has none",
        "no plan for q: an exact",
        "not valid YAML",
        "corpus/no-why.yaml: a case needs `why`",
        "Did you mean kept_steps?",
        "no query has the id `nobody`",
        "twin.yaml and twin.yml would share one snapshot",
        "Cases that failed keep their old snapshots",
    ):
        assert message in result.stdout
    assert "case.py" not in result.stdout
    assert project.snapshots() == before


def test_a_broken_invariant_fails_an_update(project):
    mispriced = "import planner.optimizer.selection.select as s\ns.fixed_cost = lambda _: 1e9\n"
    project.write("conftest.py", (ROOT / "conftest.py").read_text() + mispriced)
    before = project.snapshots()
    result = project.pytest("--snapshot-update", "corpus/a.yaml")
    assert result.returncode == 1
    assert "broke an invariant" in result.stdout
    assert project.snapshots() == before


def test_only_a_whole_run_judges_orphans(project):
    (project.root / "corpus/slo").rename(project.root / "corpus/sla")
    (project.root / "corpus/a.yaml").unlink()
    project.write("snapshots/notes.json", "{}")
    before = project.snapshots()
    for subset in (["corpus/a/nested.yaml"], ["-k", "nested"], ["tests"]):
        assert "orphan" not in project.update(*subset)
        assert project.snapshots() == before
    assert project.pytest("tests").returncode == 0

    plain = project.pytest()
    assert "snapshots/a belongs to no case" in plain.stdout
    assert "snapshots/slo/burn-rate belongs to no case" in plain.stdout
    assert project.snapshots() == before

    assert "1 added, 2 removed" in project.update("-n", "2")
    kept = {name.removesuffix(".json") for name in project.snapshots()}
    cases = ("a/nested", "sla/burn-rate")
    assert kept == {"notes", "a", "sla", *cases, *(f"{c}/{f}" for c in cases for f in FILES)}


def test_the_last_case_takes_its_snapshots_with_it(project):
    project.write("pytest.ini", "[pytest]\ntestpaths = tests corpus\n")
    shutil.rmtree(project.root / "corpus")
    plain = project.pytest("-n", "2")
    assert (plain.returncode, "1 passed" in plain.stdout) == (1, True)
    (project.root / "tests/test_other.py").unlink()
    assert "3 removed" in project.update()
    assert not project.snapshots()


def test_an_update_mends_stale_and_damaged_files_and_keeps_close_ones(project):
    project.write("corpus/a.yaml", priced(0.001, snapshot="summary"))
    project.write("snapshots/slo/burn-rate/stage2.json", "<<<<<<< HEAD\n")
    close = project.root / "snapshots/a/nested/stage3.json"
    nudged = close.read_bytes().replace(b'"total": 2.0', b'"total": 2.0001').replace(b"\n", b"\r\n")
    assert b"2.0001" in nudged
    close.write_bytes(nudged)

    plain = project.pytest()
    assert "2 failed, 2 passed" in plain.stdout
    assert "a no longer keeps stage0.json" in plain.stdout
    assert "snapshots/slo/burn-rate/stage2.json: not a valid snapshot file" in plain.stdout

    project.update()
    assert stages(project, "a") == {"summary"}
    assert close.read_bytes() == nudged
    assert project.git("status", "--short", "snapshots/slo") == ""


def test_an_expected_failure_is_strict_and_keeps_its_snapshot(empty):
    # Raw samples are all that these cases have, so each costs exactly its baseline.
    known = {"cost_at_most": 0.5, "fails": "no rule yet"}
    empty.write("corpus/known.yaml", priced(0.001, expect=known))
    assert "1 xfailed" in empty.update()
    stored = empty.snapshots()
    assert "known/summary.json" in stored

    empty.write("corpus/known.yaml", priced(0.002, expect=known))
    empty.write("corpus/mended.yaml", priced(0.001, expect=known | {"cost_at_most": 1}))
    empty.write("corpus/no-reason.yaml", priced(0.001, expect=known | {"fails": True}))
    result = empty.pytest()
    assert "3 failed" in result.stdout
    assert "known differs from its snapshot" in result.stdout
    assert "mended now meets its `expect`. Delete `fails: no rule yet`" in result.stdout
    assert "the reason why the case does not meet" in result.stdout
    assert empty.snapshots() == stored


def test_a_folder_asks_for_guarantees_to_be_ignored(empty):
    names = ("sketches/ignore-accuracy-guarantees/a", "ignore-accuracy-guarantees")
    for name in names:
        empty.write(f"corpus/{name}.yaml", case())
    assert "a.yaml --ignore-accuracy-guarantees" in empty.pytest().stdout
    empty.update()
    stored = [json.loads(empty.snapshots()[f"{name}/summary.json"]) for name in names]
    assert [each["accuracy_ignored"] for each in stored] == [True, False]

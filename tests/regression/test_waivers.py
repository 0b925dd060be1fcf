"""Accepting a rise on purpose."""

import re

import pytest

from planner.regression.judging import compare
from planner.regression.table import as_markdown, as_text
from planner.regression.waivers import Waiver, Waivers
from tests.regression.gating import GATE
from tests.regression.project import Project
from tests.regression.test_merging import RATE, Repository, put
from tests.regression.test_table import query, snapshot

DIFF = ("diff", "main", "--metric", "baseline")


def costing(**costs):
    queries = {name: query(f"{name} > {cost}", cost) for name, cost in costs.items()}
    return {"case": snapshot(1.0, queries, baseline_cost_per_second=sum(costs.values()))}


def judged(after, *waivers):
    return compare(costing(a=1.0, b=1.0, c=8.0), after, GATE, waivers=Waivers(waivers))


@pytest.mark.parametrize(
    ("costs", "failures"),
    [
        ({"a": 5.0}, []),
        ({"a": 5.0, "b": 1.4}, []),
        ({"a": 5.1}, ["cost rose", "over its waiver's ceiling", "1 query rose"]),
        ({"a": 2.0, "b": 1.6}, ["cost rose", "1 query rose"]),
        # Room that is left under the ceiling is no one else's.
        ({"a": 2.0, "c": 9.0}, ["cost rose"]),
        ({"a": 2.0, "new": 1.0}, ["cost rose"]),
    ],
)
def test_a_waiver_covers_its_query_and_nothing_else(costs, failures):
    after = costing(**{"a": 1.0, "b": 1.0, "c": 8.0} | costs)
    (change,) = judged(after, Waiver("a", 5.0, "Needed")).changes
    assert len(change.failures) == len(failures)
    assert all(part in said for part, said in zip(failures, change.failures, strict=True))


def test_a_waiver_excuses_no_lost_query():
    skipped = query("a(", None, status="skipped", reason="syntax")
    assert judged({"case": snapshot(1.0, {"a": skipped})}, Waiver("a", 9, "Needed")).failed


def test_the_fewest_waivers_are_asked_for_and_they_pass():
    after = costing(a=1.1, b=1.2, c=11.0, new=2.0)
    (change,) = judged(after).changes
    assert [(w.query, w.ceiling) for w in change.waivers_wanted] == [("c", 13), ("new", 2.2)]
    assert not judged(after, *change.waivers_wanted).failed


def test_idle_waivers_are_reported_and_fail_nothing():
    waivers = [Waiver(name, 9, "Needed") for name in ("a", "b", "gone")]
    comparison = judged(costing(a=1.1, b=1.0, c=8.0), *waivers, Waiver("a", 9, "Needed", "other"))
    assert not comparison.failed
    assert [why for _, why in comparison.idle_waivers] == [
        "the rise passes without it",
        "its query did not rise",
        *["no query has that name"] * 2,
    ]


def test_a_reason_stays_text():
    comparison = judged(costing(a=3.0, b=1.0, c=8.0), Waiver("a", 5, "@team |\n<b>\x1b"))
    assert r"waived up to 5: `@team \| <b>\x1b`" in as_markdown(comparison)
    assert "\x1b" not in as_text(comparison)


@pytest.fixture
def risen(tmp_path):
    repository = Repository.of(tmp_path, "prometheus")
    repository.git("checkout", "--quiet", "-b", "longer")
    put("api/fast", "Busy", RATE.format("6h") + " > 100")(groups := repository.rules())
    repository.change(groups)
    return repository


def test_what_the_table_says_to_write_is_enough(risen):
    failed = risen.call(*DIFF, "--format", "markdown")
    assert failed.returncode == 1
    file, text = re.search(r"commit this as `(.*)`:\n\n```yaml\n([^`]*)```", failed.stdout).groups()
    risen.write(file, text.replace("Say here why the rise is worth it.", "Quiet at night"))
    passed = risen.call(*DIFF, cwd="rules")
    assert passed.returncode == 0
    assert "1 rise is waived" in passed.stdout
    assert "Quiet at night" in passed.stdout

    assert risen.call(*DIFF, "longer").returncode == 1, "a ref has only what is committed"
    risen.commit()
    risen.git("checkout", "--quiet", "main")
    assert risen.call(*DIFF, "longer").returncode == 0
    risen.git("merge", "--quiet", "longer")
    assert (
        f"no longer needed: its query did not rise. Delete it from `{file}:1`"
        in risen.call(*DIFF).stdout
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- {query: a, ceiling: 1}", "w.yaml:1: this waiver has no `reason`"),
        ("- {query: a, ceiling: 50%, reason: r}", "must be a number"),
        ("- {query: a, cieling: 1, reason: r}", "ceiling"),
        ("- [", "not valid YAML"),
    ],
)
def test_a_bad_waiver_is_bad_input(project, text, message):
    project.write("cost-waivers/w.yaml", text)
    result = project.call("diff", "HEAD")
    assert (result.returncode, message in result.stderr) == (2, True)


def test_a_mistyped_name_is_not_called_needless():
    def rules(cost):
        return costing(**{"r.yml#api/Errors": cost, "r.yml#api/Latency": 1.0})

    waivers = [Waiver(f"r.yml#api/{name}", 9, "Needed", place="w:1") for name in ("Erors", "Gone")]
    text = as_text(compare(rules(1.0), rules(3.0), GATE, waivers=Waivers(waivers)))
    assert "no query has that name. In `w:1`, did you mean `r.yml#api/Errors`?" in text
    assert "`r.yml#api/Gone` is no longer needed" in text


def test_an_unnamed_sql_query_is_waived_by_its_id_and_its_line_leads_there(tmp_path):
    def write(span):
        table = "CREATE TABLE t (ts TIMESTAMP, v DOUBLE);"
        select = f"SELECT sum(v) FROM t WHERE ts > now() - INTERVAL '{span}';"
        project.write("sql/r.sql", f"{table}\n{select}\n")

    project = Project(tmp_path)
    write("1 hour")
    project.git("init", "--quiet", "--initial-branch=main")
    assert project.call("init", "sql", "--dialect", "duckdb").returncode == 0
    project.commit()
    write("30 days")
    project.update("corpus")
    project.write("cost-waivers/a.yaml", "{query: 'sql/r.sql:2', ceiling: 1000000, reason: Yes.}")
    result = project.call(*DIFF)
    assert (result.returncode, "was `query~" in result.stdout) == (1, False)
    (name,) = re.findall("did you mean `(.*)`", result.stdout)
    project.write("cost-waivers/a.yaml", f"{{query: '{name}', ceiling: 1000000, reason: Yes.}}")
    assert project.call(*DIFF).returncode == 0

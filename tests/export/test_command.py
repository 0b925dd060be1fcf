"""`planner export`, and the files that it writes."""

import json
import re
from pathlib import Path

import pytest
import yaml

from planner.backends.prometheus.export.files import export_of
from planner.backends.prometheus.export.folder import write_export
from planner.errors import InputError
from tests.cli.calling import call
from tests.export.exporting import chosen, dashboard, group, rewriting
from tests.prometheus.server import promtool

RATE = "sum by (job) (rate(x[1m]))"
SLOW = "sum(rate(x[1d]))"


def exported(*paths):
    choice = chosen(*paths)
    return export_of(choice.workload, choice.rewriting)


def tree(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_it_writes_rules_and_copies_and_says_what_changes(write):
    board = write("repo/boards/d.json", dashboard(RATE, "sum(increase(x[$__range]))", "sum(", "x"))
    write(
        "repo/rules/r.yml",
        {"groups": [group({"alert": "A", "expr": "sum(rate(x[1m])) > 1"}, interval="1m")]},
    )
    before = tree("repo")
    done = call("export", "repo/boards", "repo/rules", "--out", "out")
    assert (done.returncode, done.stderr, tree("repo")) == (0, "", before)

    assert yaml.safe_load(Path("out/recording-rules.yml").read_text())["groups"] == [
        {
            "name": "planner-20s",
            "interval": "20s",
            "rules": [{"record": "job:x:rate1m", "expr": "sum by (job) (rate(x[1m]))"}],
        }
    ]
    rewritten = board.read_text().replace(RATE, "sum by (job) (job:x:rate1m)")
    assert Path("out/boards/d.json").read_text() == rewritten
    assert Path("out/rules/r.yml").read_bytes() == before[Path("repo/rules/r.yml")]
    assert re.match(r"1 new recording rule, 10 new series, a modelled saving of \d", done.stdout)
    for said in (
        "up to one interval old: at most 20s",
        "No file says how often these are scraped: x.",
        "only on request (--rewrite-alerts) (1):\n  r.yml#g/A (repo/rules/r.yml:1)",
        "would lose a variable (1):\n  d/2/A (repo/boards/d.json:1): $__range",
        "could not be read (1):\n  d/3/A",
        "more than it saves (1):\n  d/4/A",
    ):
        assert said in done.stdout

    done = call("export", "repo/boards", "repo/rules", "--out", "out", "--rewrite-alerts")
    assert "1 alert can fire and resolve up to one interval later" in done.stdout
    assert "rate(x[1m])" not in Path("out/rules/r.yml").read_text()


def test_a_workload_files_queries_are_printed_and_the_file_is_not_copied(write):
    query = {"promql": SLOW, "every": "1m", "range": {"span": "6h", "step": "1m"}}
    done = call("export", write("w.yaml", {"queries": [query]}), "--out", "out")
    assert "use instead: sum(global:x:rate1d)" in done.stdout
    assert list(tree("out")) == [Path("out/recording-rules.yml")]


def test_a_dashboard_in_a_manifest_is_printed_and_not_counted_in_its_copy(write):
    board = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "data": {"d.json": json.dumps(dashboard(RATE))},
    }
    manifest = write("m.yaml", yaml.safe_dump_all([board, {"groups": [group(("r", SLOW))]}]))
    said = call("export", manifest, "--out", "out").stdout
    assert "use instead: sum by (job) (job:x:rate1m)" in said
    assert "out/m.yaml: unchanged" in said


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f"{SLOW} * 2  # twice", "'r * 2'  # twice"),
        (f"{SLOW}\n        * 2", "'r * 2'"),
        (f'"{SLOW} * 2"', '"r * 2"'),
        (f"!!str &name '{SLOW} * 2'", "!!str &name 'r * 2'"),
        (f"| # twice\n        {SLOW}\n          * 2\n", "| # twice\n        r * 2\n"),
        (f">-\n        {SLOW}\n        * 2\n      # next", ">-\n        r * 2\n      # next"),
    ],
)
def test_a_copy_differs_only_in_the_rewritten_query(write, old, new, line_end):
    def text(expr):
        lines = [
            "\ufeff# Café 🙂",
            "groups:",
            "  - name: g",
            "    rules:",
            f"    - {{record: r,   expr: '{SLOW}'}}",
            "    - record: s",
            f"      expr: {expr}",
            "      labels: {k: v}",
        ]
        return "\n".join(lines).replace("\n", line_end)

    Path("r.yml").write_bytes(text(old).encode())
    assert exported(Path("r.yml")).contents[Path("r.yml")] == text(new).encode()


def test_users_text_stays_text(write):
    value = "it's \"#: \\ \n\u2028\ufffdé"
    query = f"sum(rate(x{{k={json.dumps(value)}}}[5m]))"
    board = write("d.json", {**dashboard(query), "uid": "a\nb: \x1b[2J"})
    write_export(exported(board), Path("out"))
    assert "1 rules found" in promtool("check", "rules", "out/recording-rules.yml")
    # The rule is taken for the query's own only if the value came through intact.
    again = rewriting(board, Path("out/recording-rules.yml"))
    assert (again.rules, len(again.reused)) == ([], 1)


def test_an_export_of_an_export_changes_nothing(write):
    write_export(exported(write("d.json", dashboard(RATE))), Path("out"))
    again = exported(Path("out")).contents
    assert yaml.safe_load(again.pop(Path("recording-rules-2.yml"))) == {"groups": []}
    assert {"out" / path: text for path, text in again.items()} == tree("out")


def test_each_datasource_gets_its_own_rule_file(write):
    panels = [
        {"datasource": {"type": "prometheus", "uid": uid}, "targets": [{"expr": RATE}]}
        for uid in ("../eu", "us")
    ]
    files = exported(write("d.json", dashboard(*panels))).rule_files
    assert files == {"../eu": Path("recording-rules-eu.yml"), "us": Path("recording-rules-us.yml")}


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("boards", "never edits in place"),
        ("link", "never edits in place"),
        (".", "never edits in place"),
        ("boards/d.json", "not a folder"),
        ("notes", "not part of this export"),
        ("theirs", "no export wrote"),
        ("notes/a.txt/out", "cannot write it"),
    ],
)
def test_it_overwrites_nothing_but_its_own_output(write, out, cause):
    export = exported(write("boards/d.json", dashboard(RATE)))
    write("notes/a.txt", "mine")
    write("theirs/recording-rules.yml", "groups: []")
    Path("link").symlink_to("boards")
    before = tree()
    with pytest.raises(InputError, match=cause):
        write_export(export, Path(out))
    assert tree() == before


def test_a_failed_write_leaves_the_earlier_export_whole(write):
    export = exported(write("d.json", dashboard(RATE)))
    write_export(export, Path("out"))
    before = tree()
    export.contents.update({Path("d.json"): b"new", Path("x" * 300): b"its name is too long"})
    with pytest.raises(InputError, match="cannot write it"):
        write_export(export, Path("out"))
    assert tree() == before


def test_exports_of_the_real_dashboards_pass_promtool(real_files, tmp_path):
    choice = chosen(real_files / "dashboards")
    found = choice.rewriting
    export = export_of(choice.workload, found)
    write_export(export, tmp_path / "out")
    files = [tmp_path / "out" / name for name in export.rule_files.values()]
    assert len(found.rules) > 20
    promtool("check", "rules", "--lint=all", "--lint-fatal", *files)

    # Prometheus must be able to parse the rewritten panels too.
    panels = [
        (f"panel{number}", re.sub(r"\[\$\w+]", "[1m]", text))
        for number, text in enumerate(found.texts.values())
    ]
    (tmp_path / "panels.yml").write_text(yaml.safe_dump({"groups": [group(*panels)]}))
    assert f"{len(panels)} rules found" in promtool("check", "rules", tmp_path / "panels.yml")


def test_rules_that_the_queries_have_come_to_read_are_never_lost(write):
    board = write("repo/d.json", dashboard(RATE))
    write_export(exported(board), Path("out"))
    board.write_bytes(Path("out/d.json").read_bytes())
    before = tree("out")
    with pytest.raises(InputError, match="job:x:rate1m, whose rule would be lost"):
        write_export(exported(board), Path("out"))
    assert tree("out") == before


def test_new_rules_never_take_the_file_name_of_an_earlier_export(write):
    earlier = write("rules/recording-rules.yml", {"groups": [group(("r", SLOW))]})
    export = exported(earlier, write("boards/d.json", dashboard(RATE)))
    assert list(export.rule_files.values()) == [Path("recording-rules-2.yml")]


def test_it_says_why_nothing_pays_and_what_would_change_that(write):
    write("d.json", dashboard('sum(rate(x{job="$job"}[5m]))', span="5m"))
    write("r.yml", {"groups": [group(("r", "sum(rate(y[5m]))"))]})
    write("w.yml", {"dashboards": {"viewers": 0.001}})
    said = call("export", "d.json", "r.yml", "w.yml", "--out", "out").stdout
    assert "would not save (1):\n  r.yml#g/r" in said
    assert "`dashboards: {viewers: 10}`" in said


@pytest.mark.parametrize("edited", ["d.json", "recording-rules.yml"])
@pytest.mark.parametrize("edit", [lambda data: b" " + data, lambda data: data + b"\n# mine\n"])
def test_a_second_export_replaces_no_file_that_was_edited(write, edited, edit):
    write_export(exported(write("d.json", dashboard(RATE))), Path("out"))
    second = exported(write("d.json", dashboard(RATE, SLOW)))
    file = Path("out", edited)
    first = file.read_bytes()
    file.write_bytes(edit(first))
    before = tree("out")
    with pytest.raises(InputError, match=f"(?s){edited}.*the change would be lost"):
        write_export(second, Path("out"))
    assert tree("out") == before

    file.write_bytes(first)
    write_export(second, Path("out"))
    assert file.read_bytes() == second.contents[Path(edited)] != first


@pytest.mark.parametrize("kind", ["PrometheusRule", "VMRule"])
def test_new_rules_are_a_resource_that_the_operator_selects_like_the_users(write, kind):
    for name in "ab":
        labels = {"release": "on: 1", "component": name}
        metadata = {"name": name, "namespace": "monitoring", "labels": labels, "uid": "1"}
        spec = {"groups": [group((name, f"sum({name}_count)"))]}
        write(f"repo/{name}.yml", {"kind": kind, "metadata": metadata, "spec": spec})
    folder = write("repo/d.json", dashboard(RATE)).parent
    write_export(exported(folder), Path("out"))
    written = yaml.safe_load(Path("out/recording-rules.yml").read_text())
    assert (written["kind"], written["metadata"]) == (
        kind,
        {
            "name": "planner-recording-rules",
            "namespace": "monitoring",
            "labels": {"release": "on: 1"},
        },
    )
    assert "1 rules found" in promtool("check", "rules", write("spec.yml", written["spec"]))


def test_an_export_that_could_read_no_query_fails(write):
    assert call("export", write("d.json", dashboard("sum(")), "--out", "out").returncode == 2


@pytest.mark.parametrize("saving", ["much", "-1", "nan", ""])
def test_a_saving_that_is_no_number_is_refused(write, saving):
    board = write("d.json", dashboard(RATE))
    done = call("export", board, "--out", "out", f"--min-saving={saving}")
    assert (done.returncode, Path("out").exists()) == (2, False)
    assert "--min-saving" in done.stderr

"""Reading files: their encodings and limits, folders and includes."""

import json
from pathlib import Path

import pytest

from planner.errors import InputError
from planner.importers import load_workload
from planner.importers.document import MAX_BYTES
from planner.ir.schedule import Schedule
from planner.ir.target import Target
from planner.ir.time import MINUTE, SECOND

RULES = "groups: [{name: g, rules: [{alert: A, expr: up}]}]"
HELM = "{{- if .Values.enabled }}\ngroups: []\n{{- end }}"


def ids(*paths, **options):
    return [query.id for query in load_workload(list(map(Path, paths)), **options).queries]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("größe.yaml", 'queries:\n- id: größe\n  promql: |\n    x{a="日本"}\n    + y\n'),
        ("größe.json", json.dumps({"queries": [{"id": "😀", "promql": "x"}]}, indent="\t")),
    ],
)
def test_a_byte_order_mark_and_crlf_change_nothing(write, name, text):
    path = write(name, text)
    clean = load_workload([path])
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_workload([path]) == clean
    assert clean.queries[0].id in ("größe", "😀")


def test_anchors_and_merge_keys(load):
    workload = load("queries:\n- &a {id: a, promql: x, every: 5m}\n- {id: b, <<: *a}")
    assert [(q.id, q.schedule.every) for q in workload.queries] == [("a", 300_000), ("b", 300_000)]


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
LADDER = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("w.yaml", b"", "w.yaml: the file is empty"),
        ("w.yaml", b"a:\n- caf\xe9", "w.yaml:2: not UTF-8"),
        ("w.yaml", RULES.encode("utf-16"), "w.yaml:1: not UTF-8"),
        ("w.yaml", b"a:\n- \x00", "w.yaml:2: holds the control character"),
        ("w.yaml", b"queries:\n\t- x", "w.yaml:2: not valid YAML.*not tabs"),
        ("w.yaml", b'queries:\n- promql: x{a="b: c"}', "w.yaml:2: not valid YAML.*single quotes"),
        ("w.yaml", b"a: &a [*a]", "w.yaml:1: .*no finished anchor"),
        ("w.yaml", BOMB.encode(), "aliases expand past the limit"),
        ("w.yaml", LADDER.encode(), "limit of 100 levels"),
        ("w.yaml", b"[" * 101 + b"]" * 101, "limit of 100 levels"),
        ("w.yaml", b"[" * 200_000, "w.yaml:1: .*nest"),
        ("w.json", b"[" * 200_000, "limit of 100 levels"),
        ("w.yaml", HELM.encode(), "render it first"),
        ("w.yaml", b"queries: []\n---\nqueries: []", "w.yaml:3: .*one document"),
        ("w.yaml", b"just some words", "not a workload file"),
        ("w.json", b'{"queries":\n[,]}', "w.json:2: not valid JSON"),
        ("w.json", b'{"queries": [],\n"queries": []}', "w.json:2: .*given twice"),
        ("w.json", b'{"queries": [],\n\n"sorces": {}}', "w.json:3: .*`sources`"),
        ("w.json", b'{"queries": [],\n}', "remove the comma"),
        ("w.json", b'// a note\n{"queries": []}', "w.json:1: .*no comments"),
        ("w.json", b" \n", "the file is empty"),
        ("w.yaml", "why:\xa0a\nqueries: []".encode(), "no-break space"),
        ("w.yaml", b"```yaml\nqueries: []\n```", "Markdown fence"),
        ("w.sql", b"select 1", "dialect is not known; pass --dialect"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file(write, name, content, message):
    write(name, "").write_bytes(content)
    with pytest.raises(InputError, match=message):
        ids(name)


def test_a_file_that_is_too_large_or_absent(write):
    with pytest.raises(InputError, match="limit of 16 MiB"):
        ids(write("w.yaml", "#" * (MAX_BYTES + 1)))
    with pytest.raises(InputError, match=r"absent\.yaml: cannot be read: No such file"):
        ids("absent.yaml")


def test_a_folder_skips_what_it_cannot_read(write):
    write("all/team/good.rules", RULES)
    bad = {
        "helm.yaml": HELM,
        "interval.yml": "groups: [{name: g, interval: soon}]",
        "report.sql": "select 1",
    }
    for name, content in {**bad, "README.md": "# Rules", ".git/a.yml": RULES}.items():
        write(f"all/{name}", content)
    Path("all/team/loop").symlink_to("..")
    workload = load_workload([Path("all")])
    assert [query.id for query in workload.queries] == ["team/good.rules#g/A"]
    skipped = sorted(warning.split(":")[0] for warning in workload.provenance.warnings)
    assert skipped == [f"all/{name}" for name in bad]
    with pytest.raises(InputError, match="render it first"):
        ids("all", strict=True)


def test_a_folder_with_nothing_to_read_lists_every_suffix(write):
    with pytest.raises(InputError, match=r"holds no \.yml, \.yaml, \.json, \.rules, \.sql file"):
        ids(write("all/README.md", "# Rules").parent)


def test_ids_do_not_depend_on_how_a_path_is_spelled(write, tmp_path, monkeypatch):
    write("repo/rules/a.yml", RULES)
    write("repo/w.yaml", "include: [./rules/../rules/*.yml]")
    assert ids("repo/rules/a.yml") == ids(tmp_path / "repo/rules") == ["a.yml#g/A"]
    assert ids("repo/w.yaml") == ["rules/a.yml#g/A"]
    monkeypatch.chdir("repo/rules")
    assert ids(".") == ids("a.yml", "../rules/a.yml") == ["a.yml#g/A"]
    (query,) = load_workload([Path("../w.yaml")]).queries
    assert (query.id, query.origin.file) == ("rules/a.yml#g/A", "../rules/a.yml")


def test_files_of_one_name_are_told_apart_only_where_ids_collide(write):
    paths = [write("eu/r.yml", RULES), write("us/r.yml", RULES)]
    other = write("asia/r.yml", RULES.replace("name: g", "name: h"))
    assert ids(*paths, other) == ["eu/r.yml#g/A", "us/r.yml#g/A", "r.yml#h/A"]
    assert len({query.schedule for query in load_workload(paths).queries}) == 2
    paths = [write(name, "queries: [{promql: x}]") for name in ("a.yaml", "b.yaml")]
    assert ids(*paths) == ["a.yaml#q1", "b.yaml#q1"]


def test_an_include_passes_defaults_down(write, load):
    write("rules/a.yml", RULES)
    write("rules/old-b.yml", RULES)
    workload = load("""
        defaults: {every: 5m, accuracy: {max_error: 0.1}}
        include:
          - {path: rules, exclude: [old-*], defaults: {datasource: eu}}
          - {path: rules/a.yml, defaults: {datasource: us, every: 10s, phase: 0s}}
    """)
    assert [(query.id, query.schedule, query.target) for query in workload.queries] == [
        ("rules/a.yml#g~eu/A", Schedule(MINUTE, group="rules/a.yml#g~eu"), Target(0.1)),
        ("rules/a.yml#g~us/A", Schedule(10 * SECOND, 0, group="rules/a.yml#g~us"), Target(0.1)),
    ]
    assert list(workload.facts.metrics) == [("eu", "up"), ("us", "up")]


@pytest.mark.parametrize("name", ["a.yaml", "z.yaml"])
def test_a_file_both_found_and_included_is_read_once_as_included(write, name):
    write("repo/m.yaml", RULES)
    write(f"repo/{name}", "include: [{path: '*.yaml', defaults: {every: 5s}}]")
    (query,) = load_workload([Path("repo")]).queries
    assert query.schedule.every == 5 * SECOND


@pytest.mark.parametrize(
    ("include", "message"),
    [
        ("nothing/*.yml", "w.yaml:1: `nothing/\\*.yml` matches no file"),
        ("{path: back.yaml, exclude: '*'}", "all excluded"),
        ("back.yaml", "back.yaml:1: .*w.yaml → back.yaml → w.yaml"),
    ],
)
def test_a_bad_include(write, load, include, message):
    write("back.yaml", "include: [w.yaml]")
    with pytest.raises(InputError, match=message):
        load(f"include: [{include}]")


@pytest.mark.parametrize(("folder", "at_least"), [("rules", 700), ("dashboards", 800)])
def test_real_files_lower(real_files, folder, at_least):
    workload = load_workload([real_files / folder])
    lowered, skipped = workload.queries, workload.provenance.skipped
    assert len(lowered) + len(skipped) >= at_least
    assert len(lowered) >= 0.97 * (len(lowered) + len(skipped))
    assert len({each.id for each in (*lowered, *skipped)}) == len(lowered) + len(skipped)
    assert all("Helm template" in warning for warning in workload.provenance.warnings)
